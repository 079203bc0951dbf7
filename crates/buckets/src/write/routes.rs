//! What a writer remembers of the directory, to choose a bucket for each entry.

use memory::MakeRoom;

use crate::error::Result;
use crate::page::Pages;
use crate::scheme::{Class, Index, Router};
use crate::store::{Bucket, Downlink, Entry, Store};

/// The directory is read again once others are known to have split this share of its buckets. So
/// each split costs a writer a few slots, however many there are.
const STALE_SHARE: usize = 16;

/// Any of it may be out of date, and a bucket may be here twice.
pub struct Routes {
    buckets: Vec<Bucket>,
    rule: Box<dyn Router>,
    /// The buckets found replaced, whose siblings are not among these.
    stale: usize,
}

impl Routes {
    /// For the buckets that are `wanted`.
    pub fn read<C: Class, P: Pages>(
        index: &Index<C, P>,
        mut wanted: impl FnMut(Bucket) -> bool,
    ) -> Result<Self> {
        let mut routes = Self { buckets: Vec::new(), rule: index.scheme.router(), stale: 0 };
        index.store.read_directory(|downlink| {
            if wanted(downlink.bucket) {
                routes.set(routes.len(), downlink);
            }
        })?;
        Ok(routes)
    }

    pub fn len(&self) -> usize {
        self.buckets.len()
    }

    /// A bucket for an entry, and its number here. There must be one.
    pub fn choose(&mut self, entry: Entry) -> (usize, Bucket) {
        let number = self.rule.part_of(entry);
        (number, self.buckets[number])
    }

    /// Replaces a bucket, or adds the next.
    pub fn set(&mut self, number: usize, Downlink { bucket, region }: Downlink) {
        self.rule.set(number, &region);
        match self.buckets.get_mut(number) {
            Some(held) => *held = bucket,
            None => self.buckets.make_room(1).push(bucket),
        }
    }

    /// Notes that a bucket's entries are now those of another.
    pub fn follow(&mut self, old: Bucket, new: Bucket) {
        self.buckets.iter_mut().filter(|bucket| **bucket == old).for_each(|bucket| *bucket = new);
    }

    /// Takes up the heir of a bucket that is gone. Returns false if it is time to read them all.
    pub fn mend<P: Pages>(&mut self, store: &Store<P>, number: usize) -> Result<bool> {
        let gone = self.buckets[number];
        // This comes first, since it is also what tells a bucket that is lost from one replaced.
        let has_heir = store.read_heir(gone, |heir| self.set(number, heir))?;
        // A bucket that left its slot vacant is likely to have moved with half of its page.
        let is_moved = self.buckets[number].slot != gone.slot;
        self.stale += if is_moved { store.slots_per_page() / 2 } else { 1 };
        Ok(has_heir && self.stale * STALE_SHARE <= self.len())
    }
}
