//! Finding a near centre among those of an index's buckets, without comparing with them all.
//!
//! About the square root of them are *leaders*, and each belongs to the group of its nearest leader.
//! An entry is compared with the leaders, and then with the groups of the nearest few.

use memory::MakeRoom;

use super::traits::{Partition, Router};
use crate::store::{Entry, Region};

/// Fewer centres are all compared.
const LEAST_GROUPED: usize = 512;
const GROUPS_SEARCHED: usize = 4;
/// The centres that are put in groups with each search, until all are. That spreads the work over
/// the inserts that gain from it, and leaves no long step to cancel.
const GROUPED_PER_SEARCH: usize = 32;

/// A scheme's centres, numbered from 0.
pub trait Centres {
    /// What distances are measured from.
    type Point;

    /// Replaces a centre, or adds the next.
    fn set(&mut self, number: usize, region: &Region<&[u8]>);

    fn point_of_entry(&self, entry: Entry) -> Self::Point;

    fn point_of_centre(&self, number: u32) -> Self::Point;

    /// Passes to `visit` each of these centres, in order, with its distance.
    fn measure(
        &self,
        from: &mut Self::Point,
        numbers: impl Iterator<Item = u32>,
        visit: impl FnMut(u32, f64),
    );
}

pub struct Nearest<C> {
    centres: C,
    count: u32,
    /// Every so manyth centre is a leader.
    stride: u32,
    groups: Vec<Vec<u32>>,
    /// The centres from this one on are in no group yet.
    grouped: u32,
}

impl<C: Centres> Nearest<C> {
    pub fn new(centres: C) -> Self {
        Self { centres, count: 0, stride: 0, groups: Vec::new(), grouped: 0 }
    }

    /// The nearest `N` groups, of which there must be so many.
    fn nearest_groups<const N: usize>(&self, point: &mut C::Point) -> [usize; N] {
        let leaders = (0..self.groups.len() as u32).map(|group| group * self.stride);
        let mut best = [(f64::INFINITY, 0); N];
        self.centres.measure(point, leaders, |leader, distance| {
            if distance < best[N - 1].0 {
                best[N - 1] = (distance, leader / self.stride);
                best.sort_by(|a, b| a.0.total_cmp(&b.0));
            }
        });
        best.map(|(_, group)| group as usize)
    }

    fn group_some(&mut self) {
        // Leaders are chosen afresh each time that the centres have doubled.
        if self.count as usize >= LEAST_GROUPED.max(2 * self.stride as usize * self.groups.len()) {
            self.stride = self.count.isqrt() / 2;
            (self.groups, self.grouped) =
                (memory::filled(Vec::new(), (self.count / self.stride) as usize), 0);
        }
        if !self.groups.is_empty() {
            for number in (self.grouped..self.count).take(GROUPED_PER_SEARCH) {
                let [group] = self.nearest_groups(&mut self.centres.point_of_centre(number));
                self.groups[group].make_room(1).push(number);
                self.grouped += 1;
            }
        }
    }
}

impl<C: Centres> Router for Nearest<C> {
    /// A centre that is replaced stays in its group.
    fn set(&mut self, number: usize, region: &Region<&[u8]>) {
        self.centres.set(number, region);
        self.count = self.count.max(number as u32 + 1);
    }
}

impl<C: Centres> Partition for Nearest<C> {
    fn part_of(&mut self, entry: Entry) -> usize {
        self.group_some();
        let (mut point, mut best) = (self.centres.point_of_entry(entry), (f64::INFINITY, 0));
        let groups =
            (!self.groups.is_empty()).then(|| self.nearest_groups::<GROUPS_SEARCHED>(&mut point));
        let members = groups.into_iter().flatten().flat_map(|group| &self.groups[group]).copied();
        self.centres.measure(
            &mut point,
            members.chain(self.grouped..self.count),
            |number, distance| {
                if (distance, number) < best {
                    best = (distance, number);
                }
            },
        );
        best.1 as usize
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use bytemuck::Zeroable;
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::store::Header;

    /// Points of three bytes, under the L1 distance.
    #[derive(Default)]
    struct Points(Vec<Vec<u8>>, Cell<usize>);

    fn distance(a: &[u8], b: &[u8]) -> f64 {
        a.iter().zip(b).map(|(a, b)| f64::from(a.abs_diff(*b))).sum()
    }

    impl Centres for Points {
        type Point = Vec<u8>;

        fn set(&mut self, _: usize, region: &Region<&[u8]>) {
            self.0.push(region.body.to_vec());
        }

        fn point_of_entry(&self, entry: Entry) -> Vec<u8> {
            entry.key.to_vec()
        }

        fn point_of_centre(&self, number: u32) -> Vec<u8> {
            self.0[number as usize].clone()
        }

        fn measure(
            &self,
            from: &mut Vec<u8>,
            numbers: impl Iterator<Item = u32>,
            mut visit: impl FnMut(u32, f64),
        ) {
            for number in numbers {
                self.1.update(|count| count + 1);
                visit(number, distance(from, &self.0[number as usize]));
            }
        }
    }

    #[test]
    fn the_nearest_of_many_centres_is_mostly_found_by_comparing_with_few() {
        let (mut rng, mut router) = (SmallRng::seed_from_u64(0), Nearest::new(Points::default()));
        let (header, mut found) = (&Header::zeroed(), 0);
        for number in 0..20_000 {
            router.set(number, &Region { header: [0; 12], body: &rng.random::<[u8; 3]>() });
            let key = &rng.random::<[u8; 3]>();
            let part = router.part_of(Entry { header, key, words: &[], ranks: &[] });
            let compared = router.centres.1.take();
            if number >= 19_800 {
                let all = &router.centres.0;
                found +=
                    usize::from(all.iter().all(|c| distance(key, c) >= distance(key, &all[part])));
                assert!(compared < 2000, "{compared}");
            }
        }
        assert!(found >= 190, "{found} of 200");
    }
}
