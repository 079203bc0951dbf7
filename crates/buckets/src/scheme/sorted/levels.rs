//! A priority queue that takes an item in constant time, by rounding its priority down.
//!
//! A search may queue every row that it reads. Here that costs an append, and the priority itself
//! takes no memory.

use std::mem;

use memory::MakeRoom;

/// A level is the exponent and the top six mantissa bits of a float32: under 1.6% wide.
const SHIFT: u32 = 17;
const LEVELS: usize = 1 << (31 - SHIFT);

pub(crate) struct Levels<T> {
    /// Each item, with the link to the one before it in its level.
    items: Vec<(T, Link)>,
    /// The latest place in `items` that has been vacated, which links to the one before.
    vacant: Link,
    /// For each level, the link to its latest item. Only the exponents in use take room.
    tops: Vec<Link>,
    /// Likewise, the number of its items.
    counts: Vec<u32>,
    /// For each exponent, where its levels begin in `tops`, or 0 if they are not there yet.
    starts: [u16; LEVELS / 64],
    /// A bit for each level that has an item.
    occupied: [u64; LEVELS / 64],
    /// The lowest level with an item, or `LEVELS`.
    lowest: usize,
    taken: u64,
}

/// A position in [`Levels::items`] plus one, or 0 for none.
type Link = u32;

fn floor_of(level: usize) -> f64 {
    f32::from_bits((level as u32) << SHIFT).into()
}

impl<T> Default for Levels<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            vacant: 0,
            tops: vec![0],
            counts: vec![0],
            starts: [0; LEVELS / 64],
            occupied: [0; LEVELS / 64],
            lowest: LEVELS,
            taken: 0,
        }
    }
}

impl<T: Copy> Levels<T> {
    /// How many items have been popped.
    pub fn taken(&self) -> u64 {
        self.taken
    }

    #[inline(always)]
    fn slot(&self, level: usize) -> usize {
        usize::from(self.starts[level / 64]) + level % 64
    }

    /// About the highest priority of the first `count` items; infinite if there are fewer.
    pub fn ceiling_of_first(&self, count: u64) -> f64 {
        let mut seen = 0;
        for (at, mut word) in self.occupied.iter().copied().enumerate().skip(self.lowest / 64) {
            while word != 0 {
                let level = 64 * at + word.trailing_zeros() as usize;
                seen += u64::from(self.counts[self.slot(level)]);
                if seen >= count {
                    return floor_of(level + 1);
                }
                word &= word - 1;
            }
        }
        f64::INFINITY
    }

    /// `priority` must not be negative or NaN.
    #[inline(always)]
    pub fn push(&mut self, priority: f64, item: T) {
        // The conversion rounds to nearest, or to infinity; one bit less is not above.
        let bits = (priority as f32).to_bits().saturating_sub(1);
        let level = (bits >> SHIFT) as usize % LEVELS;
        if self.starts[level / 64] == 0 {
            self.starts[level / 64] = self.tops.len() as u16;
            self.tops.extend([0; 64]);
            self.counts.extend([0; 64]);
        }
        let slot = self.slot(level);
        let before = self.tops[slot];
        let linked = (item, before);
        self.counts[slot] += 1;
        self.tops[slot] = match self.vacant {
            0 => {
                self.items.make_room(1).push(linked);
                Link::try_from(self.items.len()).expect("under 2^32 rows wait at once")
            }
            link => {
                self.vacant = mem::replace(&mut self.items[link as usize - 1], linked).1;
                link
            }
        };
        if before == 0 {
            self.occupied[level / 64] |= 1 << (level % 64);
            self.lowest = self.lowest.min(level);
        }
    }

    /// A number that no item's priority is below; infinite if there is no item.
    pub fn floor(&self) -> f64 {
        match self.lowest {
            LEVELS => f64::INFINITY,
            level => floor_of(level),
        }
    }

    /// Takes an item of the lowest level.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let slot = (self.lowest < LEVELS).then(|| self.slot(self.lowest))?;
        let top = &mut self.tops[slot];
        let (item, link) = &mut self.items[*top as usize - 1];
        let (item, before) = (*item, mem::replace(link, self.vacant));
        self.vacant = mem::replace(top, before);
        self.counts[slot] -= 1;
        self.taken += 1;
        if before == 0 {
            self.occupied[self.lowest / 64] &= !(1 << (self.lowest % 64));
            let mut words = self.occupied.iter().enumerate().skip(self.lowest / 64);
            let first = words.find(|&(_, &word)| word != 0);
            self.lowest =
                first.map_or(LEVELS, |(at, word)| 64 * at + word.trailing_zeros() as usize);
        }
        Some(item)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_floor_is_just_below_every_priority_left() {
        let mut priorities = vec![0.0, 1e-300, 1e-44, 1.0 - 1e-12, 1.0, 1.01, 1.02, 3e38, 1e45];
        let mut levels = Levels::default();
        priorities.iter().rev().for_each(|&priority| levels.push(priority, priority));
        while !priorities.is_empty() {
            let floor = levels.floor();
            assert!(floor <= priorities[0]);
            assert!(floor >= priorities[0].min(3e38) * 0.98 - 1e-39);
            let taken = levels.pop().unwrap();
            priorities.retain(|&priority| priority != taken);
        }
        assert_eq!(levels.floor(), f64::INFINITY);
    }

    #[test]
    fn memory_follows_the_items_that_wait() {
        let mut levels = Levels::default();
        levels.push(1e9, 0);
        for item in 1..1000 {
            [2.0, 1.0].into_iter().for_each(|priority| levels.push(priority, item));
            assert_eq!([levels.pop(), levels.pop()], [Some(item); 2]);
        }
        assert_eq!((levels.items.len(), levels.pop(), levels.pop()), (3, Some(0), None));
    }
}
