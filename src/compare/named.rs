//! The functions that are named after a measure, and take its options as arguments.

use alignment::{Measure, Metric, Options};

use super::arguments::text;
use super::join::NsaTables;
use super::pointwise::compare_pointwise;
use super::spaces::{Spaces, compare_spaces};
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::record::ResultSet;

export!(
    nsa,
    nsa_pointwise,
    nsa_tables,
    nsa_tables_pointwise,
    geodesic_nsa,
    local_nsa,
    cka,
    procrustes,
    svcca,
    rsa,
    pairwise_correlation,
    distance_correlation,
    knn_overlap,
    knn_overlap_pointwise,
    triplet_accuracy,
    rtd
);

fn nsa(spaces: Spaces<2>, options: Options) -> Option<f64> {
    compare_spaces(spaces, Measure::Nsa(options))
}

fn nsa_pointwise(result: ResultSet, spaces: Spaces<2>, options: Options) {
    compare_pointwise(result, spaces, Measure::Nsa(options));
}

fn nsa_tables(NsaTables { join, options }: NsaTables) -> Option<f64> {
    nsa(Spaces::Tables(join), options)
}

fn nsa_tables_pointwise(result: ResultSet, NsaTables { join, options }: NsaTables) {
    nsa_pointwise(result, Spaces::Tables(join), options);
}

fn geodesic_nsa(spaces: Spaces<2>, neighbors: i32) -> Option<f64> {
    let neighbors = fewer_than_rows(neighbors, &spaces);
    compare_spaces(spaces, Measure::GeodesicNsa { neighbors })
}

fn local_nsa(spaces: Spaces<2>, neighbors: i32) -> Option<f64> {
    let neighbors = fewer_than_rows(neighbors, &spaces);
    compare_spaces(spaces, Measure::LocalNsa { neighbors })
}

/// As in 0.1.0, these two refuse too few rows, where other functions return NULL.
fn fewer_than_rows(neighbors: i32, spaces: &Spaces<2>) -> i64 {
    if let Spaces::Matrices([x, _]) = spaces {
        alignment::neighbor_count(neighbors.into(), x.shape.nodes()).or_raise();
    }
    neighbors.into()
}

fn cka(spaces: Spaces<2>, debiased: bool) -> Option<f64> {
    compare_spaces(spaces, Measure::Cka { debiased })
}

fn procrustes(spaces: Spaces<2>) -> Option<f64> {
    compare_spaces(spaces, Measure::Procrustes)
}

fn svcca(spaces: Spaces<2>, variance: f64) -> Option<f64> {
    compare_spaces(spaces, Measure::Svcca { variance })
}

fn rsa(spaces: Spaces<2>, metric: Metric) -> Option<f64> {
    compare_spaces(spaces, Measure::Rsa { metric })
}

fn pairwise_correlation(spaces: Spaces<2>) -> Option<f64> {
    compare_spaces(spaces, Measure::PairwiseCorrelation)
}

fn distance_correlation(spaces: Spaces<2>) -> Option<f64> {
    compare_spaces(spaces, Measure::DistanceCorrelation)
}

fn knn_overlap(spaces: Spaces<2>, neighbors: i32, metric: Metric) -> Option<f64> {
    compare_spaces(spaces, Measure::KnnOverlap { neighbors: neighbors.into(), metric })
}

fn knn_overlap_pointwise(result: ResultSet, spaces: Spaces<2>, neighbors: i32, metric: Metric) {
    compare_pointwise(result, spaces, Measure::KnnOverlap { neighbors: neighbors.into(), metric });
}

fn triplet_accuracy(spaces: Spaces<2>, triplets: i32, seed: i64) -> Option<f64> {
    compare_spaces(spaces, Measure::TripletAccuracy { triplets: triplets.into(), seed })
}

fn rtd(spaces: Spaces<2>, sample: i32, trials: i32, seed: i64) -> Option<f64> {
    compare_spaces(spaces, Measure::Rtd { sample: sample.into(), trials: trials.into(), seed })
}

impl Argument for Metric {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is `text`.
        Metric::named(&unsafe { text(arguments.datum()) }).or_raise()
    }
}
