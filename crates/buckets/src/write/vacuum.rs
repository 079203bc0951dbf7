//! Removing dead rows, merging what is left, and freeing the pages that an interrupted split left behind.

use memory::MakeRoom;

use super::merge::{Thinned, merge};
use crate::error::Result;
use crate::page::space::WHOLE_PAGE;
use crate::page::{Block, Kind, Pages, records};
use crate::row::RowId;
use crate::scheme::{Class, Index};
use crate::store::DirectoryScan;

/// The outcome of a vacuum. Rows that a split moves meanwhile may be counted twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Vacuumed {
    pub rows_removed: u64,
    pub rows_left: u64,
    pub free_pages: Block,
}

/// Removes every trace of the rows that `is_dead`, which is asked about each row at least once.
/// Inserts and searches may go on meanwhile.
pub fn vacuum<C: Class, P: Pages>(
    index: &Index<C, P>,
    is_dead: &mut dyn FnMut(RowId) -> bool,
) -> Result<Vacuumed> {
    let (store, pages, mut outcome) = (&index.store, &index.store.pages, Vacuumed::default());
    // A split that took a lower id owns a listed bucket, so the scan waits for it to end, and then
    // sees its buckets or their heirs. Those that it does not see are never listed again, and their
    // pages can go.
    let first_unsettled = store.next_bucket_id()?;
    let (scan, thinned) = vacuum_buckets(index, is_dead, &mut outcome)?;
    let seen = scan.into_seen();
    merge(index, thinned)?;
    let is_orphan = |id| id < first_unsettled && seen.binary_search(&id).is_err();
    store.vacuum_directory()?;

    for block in 0..pages.count() {
        pages.pause();
        let mut page = pages.lock(block)?;
        let room = match page.kind {
            Kind::FREE => WHOLE_PAGE,
            Kind::RECORDS => records::vacuum(pages, (block, &mut page), is_dead)?,
            _ if page.bucket().is_some_and(is_orphan) => {
                pages.change([&mut page], |[page]| page.kind = Kind::FREE);
                WHOLE_PAGE
            }
            _ => 0,
        };
        drop(page);
        pages.note_room(block, room);
        outcome.free_pages += Block::from(room == WHOLE_PAGE);
    }
    Ok(outcome)
}

fn vacuum_buckets<C: Class, P: Pages>(
    index: &Index<C, P>,
    is_dead: &mut dyn FnMut(RowId) -> bool,
    outcome: &mut Vacuumed,
) -> Result<(DirectoryScan, Thinned)> {
    let (store, mut scan, mut waiting) = (&index.store, DirectoryScan::default(), Vec::new());
    let mut thinned = Thinned::default();
    scan.discover(store, None, |downlink| waiting.make_room(1).push(downlink.bucket))?;
    while let Some(bucket) = waiting.pop() {
        store.pages.pause();
        let Some(owned) = store.own_bucket(bucket)? else {
            scan.discover(store, Some(bucket), |downlink| {
                waiting.make_room(1).push(downlink.bucket)
            })?;
            continue;
        };
        let entries = owned.entries();
        let mut live = entries.all();
        live.retain(|&at| !is_dead(entries.get(at).header.row));
        let rows_left = index.rows(live.iter().map(|&at| entries.get(at)));
        outcome.rows_left += rows_left;
        outcome.rows_removed += index.rows(entries.iter()) - rows_left;
        if live.len() < entries.len() {
            owned.retain(&live, |kept| index.scheme.enclose(kept))?;
            thinned.note(store.geometry, bucket, live.len());
        }
    }
    Ok((scan, thinned))
}
