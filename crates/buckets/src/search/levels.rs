//! A priority queue that takes an item in constant time, by rounding its priority down.
//!
//! A search queues every signature that it reads and takes back only a few. Here that costs an
//! append, and the priority itself takes no memory.

/// A level is the exponent and the top six mantissa bits of a float32: under 1.6% wide.
const SHIFT: u32 = 17;
const LEVELS: usize = 1 << (31 - SHIFT);

pub(crate) struct Levels<T> {
    /// Every item pushed, each with the link to the one before it in its level.
    items: Vec<(T, Link)>,
    /// For each level, the link to its latest item.
    tops: Box<[Link; LEVELS]>,
    /// A bit for each level that has an item.
    occupied: [u64; LEVELS / 64],
    /// The lowest level with an item, or `LEVELS`.
    lowest: usize,
}

/// A position in [`Levels::items`] plus one, or 0 for none.
type Link = u32;

impl<T> Default for Levels<T> {
    fn default() -> Self {
        let tops = vec![0; LEVELS].try_into().expect("the length is right");
        Self { items: Vec::new(), tops, occupied: [0; LEVELS / 64], lowest: LEVELS }
    }
}

impl<T: Copy> Levels<T> {
    /// Saves growing the queue step by step. Memory that is never used costs nothing.
    pub fn expect(&mut self, items: usize) {
        self.items.reserve(items.min(1 << 20));
    }

    /// `priority` must not be negative or NaN.
    #[inline(always)]
    pub fn push(&mut self, priority: f64, item: T) {
        // The conversion rounds to nearest, or to infinity; one bit less is not above.
        let bits = (priority as f32).to_bits().saturating_sub(1);
        let level = (bits >> SHIFT) as usize % LEVELS;
        let before = self.tops[level];
        self.items.push((item, before));
        self.tops[level] =
            Link::try_from(self.items.len()).expect("a search reads under 2^32 rows");
        if before == 0 {
            self.occupied[level / 64] |= 1 << (level % 64);
            self.lowest = self.lowest.min(level);
        }
    }

    /// A number that no item's priority is below; infinite if there is no item.
    pub fn floor(&self) -> f64 {
        match self.lowest {
            LEVELS => f64::INFINITY,
            level => f32::from_bits((level as u32) << SHIFT).into(),
        }
    }

    /// Takes an item of the lowest level.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let top = self.tops.get_mut(self.lowest)?;
        let (item, before) = self.items[*top as usize - 1];
        *top = before;
        if before == 0 {
            self.occupied[self.lowest / 64] &= !(1 << (self.lowest % 64));
            let mut words = self.occupied.iter().enumerate().skip(self.lowest / 64);
            let first = words.find(|&(_, &word)| word != 0);
            self.lowest =
                first.map_or(LEVELS, |(at, word)| 64 * at + word.trailing_zeros() as usize);
            if self.lowest == LEVELS {
                self.items.clear();
            }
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
}
