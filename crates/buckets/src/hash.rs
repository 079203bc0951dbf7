//! The two hashes, as storage sees them: what entries a row has, and which of them belong together.

use std::sync::Arc;

use ndarray::ArrayView2;
use transport::Rounding;
use transport::signature::{Layout, Region, Signature};

use crate::cluster::{self, Centres};
use crate::entries::{Entries, Entry};
use crate::fourier::keys::{self, Key};
use crate::fourier::{Fourier, FourierOptions};

/// The hash that a new index is to have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Sorted,
    Fourier(FourierOptions),
}

#[derive(Clone)]
pub(crate) enum Hash {
    /// A row has one entry, whose codes are its signature.
    Sorted(Layout),
    /// A row has an entry in each table, whose codes are its [`Key`].
    Fourier(Arc<Fourier>),
}

/// What a hash makes of a row.
#[derive(Default)]
pub(crate) struct Hashed {
    pub rounding: Rounding,
    /// The codes of its entries, table by table.
    pub codes: Vec<u8>,
    /// Its unrounded signature, if the hash has signatures.
    pub sums: Vec<f64>,
}

impl Hash {
    /// The length of an entry's codes.
    #[inline]
    pub fn bytes(&self) -> usize {
        match self {
            Self::Sorted(layout) => layout.bytes(),
            Self::Fourier(_) => Key::BYTES,
        }
    }

    pub fn of(&self, graph: Option<ArrayView2<f32>>) -> Hashed {
        match self {
            Self::Sorted(layout) => {
                // A NULL has the signature of a graph of zeros, so NULLs gather in buckets of their
                // own with no special handling.
                let sums =
                    graph.map_or_else(|| vec![0.0; layout.bytes()], |graph| layout.sums(graph));
                let mut codes = vec![0; layout.bytes()];
                let rounding = layout.encode(&sums, &mut codes);
                Hashed { rounding, codes, sums }
            }
            Self::Fourier(fourier) => Hashed {
                codes: fourier.keys(graph).into_iter().flat_map(Key::bytes).collect(),
                ..Hashed::default()
            },
        }
    }

    /// The table that an entry is in. Every row has one entry in table 0.
    pub fn table(&self, codes: &[u8]) -> u16 {
        match self {
            Self::Sorted(_) => 0,
            Self::Fourier(_) => Key::read(codes).table,
        }
    }

    /// The rows that these entries count for.
    pub fn rows<'a>(&self, entries: impl Iterator<Item = Entry<'a>>) -> u64 {
        entries.filter(|entry| self.table(entry.codes) == 0).count() as u64
    }

    /// A tight region that holds these entries.
    pub fn enclose(&self, entries: &Entries) -> Region {
        match self {
            Self::Sorted(layout) => layout.enclose(entries.iter().map(Entry::signature)),
            Self::Fourier(_) => {
                let mut region = keys::empty_region();
                for entry in entries.iter() {
                    keys::widen(&mut region, Key::read(entry.codes));
                }
                region
            }
        }
    }

    /// Widens a region to hold an entry. Returns false if it already did.
    pub fn widen(&self, region: &mut Region, entry: Signature) -> bool {
        match self {
            Self::Sorted(layout) => layout.widen(region, entry),
            Self::Fourier(_) => keys::widen(region, Key::read(entry.codes)),
        }
    }

    /// Whether a region holds the entry of `row` that has these `codes`.
    pub fn holds(&self, region: &Region, row: &Hashed, codes: &[u8]) -> bool {
        match self {
            Self::Sorted(layout) => layout.holds(region, &row.sums),
            Self::Fourier(_) => {
                let (low, high) = keys::range(region);
                (low..=high).contains(&Key::read(codes))
            }
        }
    }

    /// Divides the positions of two or more entries in two parts, neither of them empty.
    pub fn bisect(&self, entries: &Entries) -> [Vec<u32>; 2] {
        match self {
            Self::Sorted(layout) => cluster::bisect(layout, entries),
            Self::Fourier(_) => {
                let mut first = keys::in_order(entries, &entries.all());
                let second = first.split_off(first.len() / 2);
                [first, second]
            }
        }
    }

    /// Learns from a sample, which has some entries, how to divide their like in up to `count` parts.
    pub fn partition(&self, sample: &Entries, count: usize, pause: &dyn Fn()) -> Partition {
        match self {
            Self::Sorted(layout) => {
                Partition::Centres(Centres::train(layout, sample, &sample.all(), count, pause))
            }
            Self::Fourier(_) => Partition::Ranges(keys::quantiles(sample, count)),
        }
    }
}

/// A rule that gives each entry a part.
pub(crate) enum Partition {
    Centres(Centres),
    /// The first key of each.
    Ranges(Vec<Key>),
}

impl Partition {
    pub fn len(&self) -> usize {
        match self {
            Self::Centres(centres) => centres.len(),
            Self::Ranges(firsts) => firsts.len(),
        }
    }

    pub fn part_of(&mut self, entry: Signature) -> usize {
        match self {
            Self::Centres(centres) => centres.nearest(entry),
            Self::Ranges(firsts) => {
                let key = Key::read(entry.codes);
                firsts[1..].partition_point(|&first| first <= key)
            }
        }
    }
}
