//! A priority queue that takes an item in constant time, by rounding its priority down.
//!
//! A search queues every signature that it reads and takes back only a few. Here that costs an
//! append, and the priority itself takes no memory.

/// A level is the exponent and the top six mantissa bits of a float32: under 1.6% wide.
const SHIFT: u32 = 17;
const PER_OCTAVE: usize = 64;
const OCTAVES: usize = 256;

pub(crate) struct Levels<T> {
    octaves: Vec<Option<Box<[Vec<T>; PER_OCTAVE]>>>,
    /// The lowest level with an item, or `usize::MAX`.
    lowest: usize,
}

impl<T> Default for Levels<T> {
    fn default() -> Self {
        Self {
            octaves: (0..OCTAVES).map(|_| None).collect(),
            lowest: usize::MAX,
        }
    }
}

impl<T> Levels<T> {
    /// `priority` must not be negative or NaN.
    #[inline(always)]
    pub fn push(&mut self, priority: f64, item: T) {
        // The conversion rounds to nearest, or to infinity; one bit less is not above.
        let bits = (priority as f32).to_bits().saturating_sub(1);
        let level = (bits >> SHIFT) as usize % (OCTAVES * PER_OCTAVE);
        let octave = self.octaves[level / PER_OCTAVE].get_or_insert_with(empty_octave);
        octave[level % PER_OCTAVE].push(item);
        self.lowest = self.lowest.min(level);
    }

    /// A number that no item's priority is below; infinite if there is no item.
    pub fn floor(&self) -> f64 {
        match self.lowest {
            usize::MAX => f64::INFINITY,
            level => f32::from_bits((level as u32) << SHIFT).into(),
        }
    }

    /// Moves up to `limit` items of the lowest level, which must exist, to `out`.
    pub fn take(&mut self, limit: usize, out: &mut Vec<T>) {
        let octave = self.octaves[self.lowest / PER_OCTAVE]
            .as_mut()
            .expect("there is an item");
        let items = &mut octave[self.lowest % PER_OCTAVE];
        out.extend(items.drain(items.len().saturating_sub(limit)..));
        if items.is_empty() {
            items.shrink_to(limit);
            let octaves = self
                .octaves
                .iter()
                .enumerate()
                .skip(self.lowest / PER_OCTAVE);
            let mut octaves =
                octaves.filter_map(|(number, octave)| Some((number, octave.as_ref()?)));
            let lowest = octaves.find_map(|(number, octave)| {
                Some(number * PER_OCTAVE + octave.iter().position(|items| !items.is_empty())?)
            });
            self.lowest = lowest.unwrap_or(usize::MAX);
        }
    }
}

#[cold]
fn empty_octave<T>() -> Box<[Vec<T>; PER_OCTAVE]> {
    Box::new(std::array::from_fn(|_| Vec::new()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_floor_is_just_below_every_priority_left() {
        let mut priorities = vec![0.0, 1e-300, 1e-44, 1.0 - 1e-12, 1.0, 1.01, 1.02, 3e38, 1e45];
        let mut levels = Levels::default();
        priorities
            .iter()
            .rev()
            .for_each(|&priority| levels.push(priority, priority));
        while !priorities.is_empty() {
            let floor = levels.floor();
            assert!(floor <= priorities[0]);
            assert!(floor >= priorities[0].min(3e38) * 0.98 - 1e-39);
            let mut taken = Vec::new();
            levels.take(1, &mut taken);
            priorities.retain(|&priority| priority != taken[0]);
        }
        assert_eq!(levels.floor(), f64::INFINITY);
    }
}
