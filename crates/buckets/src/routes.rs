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

    /// For the entry of `row` that has these `codes`: the bucket with the nearest centre, or the
    /// last whose range does not begin after its key.
    pub fn choose(&self, row: &Hashed, codes: &[u8]) -> Bucket {
        match self {
            Self::Centres { layout, buckets, centres } => {
                let mut probe = Probe::new(Isa::default(), layout, row.sums.clone(), Costs::EDIT);
                let centres = buckets.iter().zip(centres.chunks_exact(codes.len()));
                let mut gaps = Vec::with_capacity(buckets.len());
                probe.bound_signatures(
                    centres.map(|(&(_, rounding), codes)| Signature { rounding, codes }),
                    |gap| gaps.push(gap),
                );
                let nearest = gaps.iter().zip(buckets).min_by(|a, b| a.0.total_cmp(b.0));
                nearest.expect("the directory lists a bucket").1.0
            }
            Self::Ranges(ranges) => {
                let key = Key::read(codes);
                ranges[ranges[1..].partition_point(|&((low, _), _)| low <= key)].1
            }
        }
    }
}
