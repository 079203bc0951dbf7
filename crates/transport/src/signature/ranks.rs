//! Ranking a column's values without sorting it.

/// For a few coordinates at once, the seven largest positive values and the sum of the others.
#[derive(Default)]
pub(super) struct Ranks {
    top: [[f32; Self::LANES]; 7],
    rest: [f64; Self::LANES],
}

impl Ranks {
    pub const LANES: usize = 4;

    /// Each value sinks through the ranks, without branches, and the least falls off the end.
    #[inline(always)]
    pub fn add(&mut self, values: [f32; Self::LANES]) {
        let mut sinking = values.map(|value| if value > 0.0 { value } else { 0.0 });
        for held in &mut self.top {
            let (a, b) = (sinking, *held);
            *held = std::array::from_fn(|lane| if a[lane] > b[lane] { a[lane] } else { b[lane] });
            sinking = std::array::from_fn(|lane| if a[lane] < b[lane] { a[lane] } else { b[lane] });
        }
        self.rest = std::array::from_fn(|lane| self.rest[lane] + f64::from(sinking[lane]));
    }

    /// The sum of the ranks from `start` up to `end`, or of all from `start` on.
    pub fn sum(&self, lane: usize, start: usize, end: Option<usize>) -> f64 {
        let top = self.top[start..end.unwrap_or(self.top.len())].iter();
        let rest = if end.is_none() { self.rest[lane] } else { 0.0 };
        top.map(|values| f64::from(values[lane])).sum::<f64>() + rest
    }
}
