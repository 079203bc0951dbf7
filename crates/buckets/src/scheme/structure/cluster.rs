//! Deciding which rows share a bucket: by k-medians on their signatures, and later by the nearest
//! centre. Graphs that share features leave their region with few bits.

use matching::Signature;
use memory::MakeRoom;
use pulp::Arch;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use super::region::{centre, signature};
use crate::scheme::traits::Partition;
use crate::scheme::{halves, nearest};
use crate::store::{Entries, Entry, Region};

/// The rows to train on, for each centre.
const SAMPLE_PER_CENTRE: usize = 48;
const ROUNDS: usize = 5;

/// The bits that most of the signatures have.
pub fn majority(signatures: impl Iterator<Item = Signature>) -> Signature {
    let (mut votes, mut voters, mut result) = ([0_u32; Signature::BITS], 0, Signature::EMPTY);
    for signature in signatures {
        signature.bits().for_each(|bit| votes[bit] += 1);
        voters += 1;
    }
    for (bit, &votes) in votes.iter().enumerate() {
        result.0[bit / 64] |= u64::from(2 * votes > voters) << (bit % 64);
    }
    result
}

#[derive(Default)]
pub struct Centres(Vec<Signature>);

impl Centres {
    /// Trains up to `count` centres on a sample of the entries at `members`, which has some.
    pub fn train(entries: &Entries, members: &[u32], count: usize, pause: &dyn Fn()) -> Self {
        let mut rng = SmallRng::seed_from_u64(0);
        let drawn = members.choose_multiple(&mut rng, (count * SAMPLE_PER_CENTRE).max(256));
        let mut sample = memory::collect(drawn.map(|&at| (0, signature(entries.get(at)))));
        let mut centres = Self(sample.iter().take(count).map(|&(_, first)| first).collect());
        for _ in 0..ROUNDS {
            for (part, signature) in &mut sample {
                pause();
                *part = centres.nearest(signature);
            }
            sample.sort_unstable_by_key(|&(part, _)| part);
            for part in sample.chunk_by(|a, b| a.0 == b.0) {
                centres.0[part[0].0] = majority(part.iter().map(|&(_, signature)| signature));
            }
        }
        centres
    }

    fn nearest(&self, signature: &Signature) -> usize {
        // For the instruction that counts bits.
        Arch::new().dispatch(
            #[inline(always)]
            || {
                let mut nearest = (u32::MAX, 0);
                for (at, centre) in self.0.iter().enumerate() {
                    nearest = nearest.min((centre.distance(signature), at));
                }
                nearest.1
            },
        )
    }
}

impl Partition for Centres {
    fn part_of(&mut self, entry: Entry) -> usize {
        self.nearest(&signature(entry))
    }
}

impl nearest::Centres for Centres {
    type Point = Signature;

    fn set(&mut self, number: usize, region: &Region<&[u8]>) {
        match self.0.get_mut(number) {
            Some(held) => *held = centre(region),
            None => self.0.make_room(1).push(centre(region)),
        }
    }

    fn point_of_entry(&self, entry: Entry) -> Signature {
        signature(entry)
    }

    fn point_of_centre(&self, number: u32) -> Signature {
        self.0[number as usize]
    }

    fn measure(
        &self,
        from: &mut Signature,
        numbers: impl Iterator<Item = u32>,
        mut visit: impl FnMut(u32, f64),
    ) {
        Arch::new().dispatch(
            #[inline(always)]
            || {
                for number in numbers {
                    visit(number, self.0[number as usize].distance(from).into());
                }
            },
        );
    }
}

pub fn bisect(entries: &Entries) -> [Vec<u32>; 2] {
    let Centres(centres) = Centres::train(entries, &entries.all(), 2, &|| ());
    halves(entries, |entry| {
        let [first, second] = [0, 1].map(|at| i64::from(centres[at].distance(&signature(entry))));
        first - second
    })
}
