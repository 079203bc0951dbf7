//! The greatest trace so far, against which the current path is compared as it is written.

use memory::MakeRoom;

/// The current path's trace is less than the greatest, so no leaf below it can win.
pub struct Beaten;

#[derive(Default)]
pub struct Trace {
    pairs: Vec<u32>,
    /// How many of the pairs the current path has written.
    pub written: usize,
    /// Whether the current path has overtaken the best leaf. If so, its first leaf will be the best.
    pub is_ahead: bool,
}

impl Trace {
    /// Both numbers are at most the number of nodes.
    #[inline]
    pub fn write(&mut self, start: usize, count: usize) -> Result<(), Beaten> {
        let pair = (start << 16 | count) as u32;
        match self.pairs.get(self.written) {
            Some(&greatest) if pair < greatest => return Err(Beaten),
            Some(&greatest) if pair == greatest => {}
            _ => {
                self.pairs.truncate(self.written);
                self.pairs.make_room(1).push(pair);
                self.is_ahead = true;
            }
        }
        self.written += 1;
        Ok(())
    }
}
