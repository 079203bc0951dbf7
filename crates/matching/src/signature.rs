//! A graph's features in a fixed number of bits. If one graph contains another, it has all its bits.

use std::array;

use bytemuck::{Pod, Zeroable};
use labelgraph::Graph;

use crate::features::{Features, Reach};

const WORDS: usize = 16;
/// The first words are for local features, which tell even tangled graphs apart.
const LOCAL_WORDS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Signature(pub [u64; WORDS]);

impl Signature {
    pub const BITS: usize = 64 * WORDS;
    pub const EMPTY: Self = Self([0; WORDS]);
    pub const FULL: Self = Self([u64::MAX; WORDS]);

    /// `visit` is given the graph's features too.
    pub fn of(graph: &Graph, features: &mut Features, mut visit: impl FnMut(u64)) -> Self {
        let mut words = [0; WORDS];
        let is_whole = features.list(graph, |reach, hash| {
            let words = match reach {
                Reach::Local => &mut words[..LOCAL_WORDS],
                Reach::Walked => &mut words[LOCAL_WORDS..],
            };
            words[(hash as u32 >> 6) as usize % words.len()] |= 1 << (hash % 64);
            visit(hash);
        });
        if !is_whole {
            words[LOCAL_WORDS..].fill(u64::MAX);
        }
        Self(words)
    }

    #[inline(always)]
    pub fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |lacking, (own, other)| lacking | other & !own) == 0
    }

    #[inline(always)]
    pub fn union(&self, other: &Self) -> Self {
        Self(array::from_fn(|at| self.0[at] | other.0[at]))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(array::from_fn(|at| self.0[at] & other.0[at]))
    }

    /// The bits in which two differ.
    #[inline(always)]
    pub fn distance(&self, other: &Self) -> u32 {
        self.0.iter().zip(other.0).map(|(own, other)| (own ^ other).count_ones()).sum()
    }

    /// How many of the other's bits this lacks.
    #[inline(always)]
    pub fn lacks(&self, other: &Self) -> u32 {
        self.0.iter().zip(other.0).map(|(own, other)| (other & !own).count_ones()).sum()
    }

    pub fn bits(&self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(at, word)| {
            let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
            rests
                .take_while(|&rest| rest != 0)
                .map(move |rest| 64 * at + rest.trailing_zeros() as usize)
        })
    }
}
