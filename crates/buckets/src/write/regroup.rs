//! Dividing the buckets of a full directory page between it and a new one, so that both have small covers.

use crate::error::Result;
use crate::page::{Block, Pages};
use crate::scheme::{Class, Index};
use crate::store::{Bucket, Entries, Filter};

/// One entry in so many has a vote on where its bucket goes.
const VOTER_EVERY: usize = 12;

/// Does nothing unless the page is full and has a cover. The caller must hold no lock. Buckets move
/// one at a time, each as if it split and gave all its entries to its sibling.
pub fn regroup<C: Class, P: Pages>(
    index: &Index<C, P>,
    block: Block,
    mut moved: impl FnMut(Bucket, Bucket),
) -> Result<()> {
    let Index { store, scheme } = index;
    let buckets = if store.has_covers() { store.buckets_on(block)? } else { return Ok(()) };
    if buckets.len() < store.slots_per_page() {
        return Ok(());
    }
    let movers = farther_half(index, buckets)?;
    let empty = store.page_with_room(block, store.slots_per_page())?;
    for bucket in movers.into_iter().filter(|bucket| bucket.slot != store.first_slot()) {
        store.pages.pause();
        // While the bucket is listed, its page cannot move behind the empty one.
        let Some(owned) = store.own_bucket(bucket)? else { continue };
        let entries = owned.entries();
        let heirs = owned.replace(None, Some(((&entries, scheme.enclose(&entries)), empty)))?;
        heirs.into_iter().flatten().for_each(|heir| moved(bucket, heir));
    }
    Ok(())
}

/// Bisects a sample of the buckets' entries, and returns the half that lean most to the second part.
fn farther_half<C: Class, P: Pages>(
    Index { store, scheme }: &Index<C, P>,
    buckets: Vec<Bucket>,
) -> Result<Vec<Bucket>> {
    let (mut sample, mut owners) = (Entries::default(), Vec::new());
    for (number, &bucket) in buckets.iter().enumerate() {
        store.pages.pause();
        store.read_bucket(bucket, Filter::NONE, |_, entries| {
            entries.step_by(VOTER_EVERY).for_each(|entry| sample.push(entry));
        })?;
        owners.resize(sample.len(), number);
    }
    let mut votes = Vec::from_iter(buckets.into_iter().map(|bucket| (0, bucket)));
    if sample.len() >= 2 {
        for (part, vote) in scheme.bisect(&sample).into_iter().zip([-1, 1]) {
            part.into_iter().for_each(|at| votes[owners[at as usize]].0 += vote);
        }
    }
    votes.sort_unstable();
    Ok(votes[votes.len() / 2..].iter().map(|&(_, bucket)| bucket).collect())
}
