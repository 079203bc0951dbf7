//! The list of measures. Whatever takes a [`Measure`] serves them all.

use std::f64::consts::SQRT_2;

use serde::{Deserialize, Serialize};

use crate::centered::components_bytes;
use crate::cka::cka;
use crate::correlation::pairwise_correlation;
use crate::distance_correlation::distance_correlation;
use crate::geodesic::{geodesic_bytes, geodesic_nsa};
use crate::local::local_nsa;
use crate::overlap::Neighborhoods;
use crate::procrustes::{procrustes, procrustes_bytes};
use crate::resampling::mean;
use crate::rsa::{rsa, rsa_bytes};
use crate::rtd::{rtd, rtd_bytes};
use crate::svcca::svcca;
use crate::triplets::triplet_accuracy;
use crate::{Error, Metric, Options, Pair, Result, Scales, Size, Stop, neighbor_count, row_means};

/// A measure with its options, which are checked when it is used.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Measure {
    Nsa(Options),
    GeodesicNsa { neighbors: i64 },
    LocalNsa { neighbors: i64 },
    Cka { debiased: bool },
    Procrustes,
    Svcca { variance: f64 },
    Rsa { metric: Metric },
    PairwiseCorrelation,
    DistanceCorrelation,
    KnnOverlap { neighbors: i64, metric: Metric },
    TripletAccuracy { triplets: i64, seed: i64 },
    Rtd { sample: i64, trials: i64, seed: i64 },
}

/// Which values mean that two spaces are alike.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Lower,
    Higher,
}

impl Measure {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nsa(_) => "nsa",
            Self::GeodesicNsa { .. } => "geodesic_nsa",
            Self::LocalNsa { .. } => "local_nsa",
            Self::Cka { .. } => "cka",
            Self::Procrustes => "procrustes",
            Self::Svcca { .. } => "svcca",
            Self::Rsa { .. } => "rsa",
            Self::PairwiseCorrelation => "pairwise_correlation",
            Self::DistanceCorrelation => "distance_correlation",
            Self::KnnOverlap { .. } => "knn_overlap",
            Self::TripletAccuracy { .. } => "triplet_accuracy",
            Self::Rtd { .. } => "rtd",
        }
    }

    /// The lowest and the highest value.
    pub fn range(self) -> [f64; 2] {
        use Measure::*;
        match self {
            Nsa(options) if options.quantile.fraction() < 1.0 => [0.0, f64::INFINITY],
            LocalNsa { .. } | Rtd { .. } => [0.0, f64::INFINITY],
            Nsa(_) | GeodesicNsa { .. } => [0.0, 2.0],
            Procrustes => [0.0, SQRT_2],
            Cka { debiased: true } | Rsa { .. } | PairwiseCorrelation => [-1.0, 1.0],
            Cka { .. } | Svcca { .. } | DistanceCorrelation => [0.0, 1.0],
            KnnOverlap { .. } | TripletAccuracy { .. } => [0.0, 1.0],
        }
    }

    pub fn direction(self) -> Direction {
        use Measure::*;
        match self {
            Nsa(_) | GeodesicNsa { .. } | LocalNsa { .. } | Procrustes | Rtd { .. } => {
                Direction::Lower
            }
            Cka { .. } | Svcca { .. } | Rsa { .. } | PairwiseCorrelation | DistanceCorrelation => {
                Direction::Higher
            }
            KnnOverlap { .. } | TripletAccuracy { .. } => Direction::Higher,
        }
    }

    /// The working memory, beyond the input and [`BYTES_PER_ROW`](crate::BYTES_PER_ROW).
    pub fn bytes(self, size: Size) -> Result<usize> {
        use Measure::*;
        Ok(match self {
            GeodesicNsa { .. } => geodesic_bytes(size.rows, self.neighbors()?),
            Procrustes => procrustes_bytes(size),
            Svcca { .. } => components_bytes(size),
            Rsa { metric } => rsa_bytes(size, metric),
            KnnOverlap { metric, .. } => Neighborhoods::bytes(size, self.neighbors()?, metric),
            Rtd { sample, .. } => rtd_bytes(size.rows, sample)?,
            Nsa(_) | LocalNsa { .. } | Cka { .. } | TripletAccuracy { .. } => 0,
            PairwiseCorrelation | DistanceCorrelation => 0,
        })
    }

    /// Whether [`Measure::value`] takes about as long as waking a thread. If so, it can be called
    /// outside any pool, and then uses none.
    pub fn is_brief(self, pair: Pair) -> bool {
        !matches!(self, Self::Rtd { .. }) && pair.rows() <= 64 && pair.work() <= 1 << 17
    }

    pub fn value(self, pair: Pair, stop: Stop) -> Result<f64> {
        pair.require_rows(self.neighbors()? + 1)?;
        match self {
            Self::Nsa(_) | Self::KnnOverlap { .. } => Ok(mean(&self.pointwise(pair, stop)?)),
            Self::GeodesicNsa { neighbors } => geodesic_nsa(pair, neighbors, stop),
            Self::LocalNsa { neighbors } => local_nsa(pair, neighbors, stop),
            Self::Cka { debiased } => cka(pair, debiased, stop),
            Self::Procrustes => procrustes(pair, stop),
            Self::Svcca { variance } => svcca(pair, variance, stop),
            Self::Rsa { metric } => rsa(pair, metric, stop),
            Self::PairwiseCorrelation => pairwise_correlation(pair, stop),
            Self::DistanceCorrelation => distance_correlation(pair, stop),
            Self::TripletAccuracy { triplets, seed } => {
                triplet_accuracy(pair, triplets, seed as u64, stop)
            }
            Self::Rtd { sample, trials, seed } => rtd(pair, sample, trials, seed as u64, stop),
        }
    }

    /// Checks that the measure is the mean of a value for each item.
    pub fn check_pointwise(self) -> Result<()> {
        match self {
            Self::Nsa(_) | Self::KnnOverlap { .. } => Ok(()),
            _ => Err(Error::NotPointwise(self.name())),
        }
    }

    /// Those values.
    pub fn pointwise(self, pair: Pair, stop: Stop) -> Result<Vec<f64>> {
        pair.require_rows(self.neighbors()? + 1)?;
        match self {
            Self::Nsa(options) => row_means(pair, Scales::of(pair, options, stop)?, stop),
            Self::KnnOverlap { neighbors, metric } => {
                Neighborhoods::new(pair, neighbors, metric, stop)?.overlaps(|row| row, stop)
            }
            _ => Err(Error::NotPointwise(self.name())),
        }
    }

    /// How many neighbours it looks at, if any.
    fn neighbors(self) -> Result<usize> {
        match self {
            Self::GeodesicNsa { neighbors }
            | Self::LocalNsa { neighbors }
            | Self::KnnOverlap { neighbors, .. } => neighbor_count(neighbors, usize::MAX),
            _ => Ok(0),
        }
    }
}
