//! Choosing the bucket for a new entry. Any choice is correct; a good one keeps regions small.

use transport::signature::{Layout, Probe, Signature};
use transport::{Costs, Isa, Rounding};

use crate::directory::Bucket;
use crate::fourier::keys::{self, Key};
use crate::hash::{Hash, Hashed};
use crate::{Index, Pages, Result};

/// The directory as a writer once read it. It lists at least one bucket.
pub(crate) enum Routes {
    Centres {
        layout: Layout,
        buckets: Vec<(Bucket, Rounding)>,
        centres: Vec<u8>,
    },
    /// In order.
    Ranges(Vec<((Key, Key), Bucket)>),
}

impl Routes {
    pub fn read<P: Pages>(index: &Index<P>) -> Result<Self> {
        match &index.hash {
            Hash::Sorted(layout) => {
                let (mut buckets, mut centres) = (Vec::new(), Vec::new());
                index.read_directory(|listing| {
                    buckets.push((listing.bucket, listing.region.centre().rounding));
                    centres.extend_from_slice(listing.region.centre);
                })?;
                Ok(Self::Centres { layout: layout.clone(), buckets, centres })
            }
            Hash::Fourier(_) => {
                let mut ranges = Vec::new();
                index.read_directory(|listing| {
                    ranges.push((keys::range(&listing.region), listing.bucket));
                })?;
                ranges.sort();
                Ok(Self::Ranges(ranges))
            }
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Centres { buckets, centres, .. } => size_of_val(&buckets[..]) + centres.len(),
            Self::Ranges(ranges) => size_of_val(&ranges[..]),
        }
    }

    /// For the entry of `row` that has these `codes`: the bucket with the nearest centre, or the
    /// last whose range does not begin after its key.
    pub fn choose(&self, row: &Hashed, codes: &[u8]) -> Bucket {
        match self {
            Self::Centres { layout, buckets, centres } => {
                let mut probe = Probe::new(Isa::default(), layout, row.sums.clone(), Costs::EDIT);
                let centres = buckets.iter().zip(centres.chunks_exact(codes.len()));
                let mut nearest = (f64::INFINITY, &buckets[0].0);
                probe.bound_signatures(
                    centres.map(|((bucket, rounding), codes)| {
                        (bucket, Signature { rounding: *rounding, codes })
                    }),
                    |bucket, gap| {
                        if gap < nearest.0 {
                            nearest = (gap, bucket)
                        }
                    },
                );
                *nearest.1
            }
            Self::Ranges(ranges) => {
                let key = Key::read(codes);
                ranges[ranges[1..].partition_point(|&((low, _), _)| low <= key)].1
            }
        }
    }
}
