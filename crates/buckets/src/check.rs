//! Describing an index, and checking it against its table.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use memory::MakeRoom;

use crate::error::{Error, Result, ensure};
use crate::page::records::Records;
use crate::page::{Block, Kind, Pages, Place};
use crate::row::RowId;
use crate::scheme::{AnyCoder, Class, Index, Projection};
use crate::sort::sort;
use crate::store::{DirectoryScan, Downlink, Entries, Entry, Filter, Rank, Region, Word};

/// What an index holds. Dead rows count until they are vacuumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub rows: u64,
    pub buckets: u64,
    pub directory_pages: u64,
    pub entry_pages: u64,
    pub payload_pages: u64,
    pub centroid_pages: u64,
    pub free_pages: u64,
}

impl Shape {
    /// Reads every page. The counts are approximate while the index is changing.
    pub fn of<C: Class, P: Pages>(index: &Index<C, P>) -> Result<Self> {
        let (store, mut shape) = (&index.store, Self::default());
        for block in 1..store.pages.count() {
            store.pages.pause();
            let page = store.pages.read(block)?;
            match page.kind {
                Kind::FREE => shape.free_pages += 1,
                Kind::DIRECTORY => shape.directory_pages += 1,
                Kind::ENTRIES => shape.entry_pages += 1,
                Kind::RECORDS => shape.payload_pages += Records::of(&page, block).map(|_| 1)?,
                Kind::CENTROIDS => shape.centroid_pages += 1,
                _ => ensure(false, block, "the page is of no known kind")?,
            }
        }
        let mut buckets = Vec::new();
        store.read_directory(|downlink| buckets.make_room(1).push(downlink.bucket))?;
        for bucket in buckets {
            store.pages.pause();
            shape.buckets += 1;
            store.read_bucket(bucket, Filter::NONE, |_, page| shape.rows += index.rows(page))?;
        }
        Ok(shape)
    }
}

/// One entry, boiled down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Summary {
    row: RowId,
    table: u16,
    /// Its bucket's number in [`Checker::regions`].
    bucket: u32,
    checksum: u32,
    /// Where it was. Its words are read from there when the row is at hand.
    block: Block,
}

/// Checks that a search would find each row of a snapshot, with the right bounds. It takes no
/// lasting lock, and about 20 bytes for each entry.
pub struct Checker<C: Class> {
    summaries: Vec<Summary>,
    regions: Vec<Region>,
    coder: AnyCoder<C::Value>,
}

fn checksum(tag: Word, key: &[u8], ranks: &[Rank], payload: &[u8], is_null: bool) -> u32 {
    FixedState::default().hash_one((tag, key, ranks, payload, is_null)) as u32
}

impl<C: Class> Checker<C> {
    /// Reads the index, checking its structure. The snapshot must have been taken already.
    pub fn new<P: Pages>(index: &Index<C, P>) -> Result<Self> {
        Shape::of(index)?;
        index.store.check_covers()?;
        let (Index { store, scheme }, mut scan) = (index, DirectoryScan::default());
        let (mut summaries, mut regions, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        let noted = |downlink: Downlink| (downlink.bucket, downlink.region.to_owned());
        scan.discover(store, None, |downlink| waiting.make_room(1).push(noted(downlink)))?;
        while let Some((bucket, region)) = waiting.pop() {
            store.pages.pause();
            let (mut entries, mut blocks) = (Entries::default(), Vec::new());
            let count = store.read_bucket(bucket, Filter::NONE, |block, page| {
                page.for_each(|entry| entries.push(entry));
                blocks.resize(entries.len(), block);
            })?;
            if count.is_none() {
                scan.discover(store, Some(bucket), |link| waiting.make_room(1).push(noted(link)))?;
                continue;
            }
            let is_issued = bucket.id < store.next_bucket_id()?;
            ensure(is_issued, bucket.slot.block, "a bucket's id was never issued")?;
            for (Entry { header, key, ranks, .. }, block) in entries.iter().zip(blocks) {
                let sum = |payload: &[u8]| {
                    checksum(header.tag, key, ranks, payload, header.payload == Place::NULL)
                };
                let checksum =
                    store.read_payload(header.row, header.payload, sum)?.unwrap_or(sum(&[]));
                let (row, table, bucket) = (header.row, scheme.table(key), regions.len() as u32);
                summaries.make_room(1).push(Summary { row, table, bucket, checksum, block });
            }
            regions.make_room(1).push(region);
        }
        sort(&mut summaries, &|| store.pages.pause());
        Ok(Self { summaries, regions, coder: scheme.coder(store)? })
    }

    /// Checks one row of the snapshot. A split may have left an entry twice; both must be right.
    pub fn check<P: Pages>(
        &self,
        index: &Index<C, P>,
        row: RowId,
        value: Option<&C::Value>,
        ranks: &[Rank],
    ) -> Result<()> {
        let Index { store, scheme } = index;
        let Projection { tag, keys, payload } = scheme.project(value);
        let require =
            |sound: bool, fault| sound.then_some(()).ok_or(Error::WrongRow { row, fault });
        let has_words = |entry: Entry| match (&self.coder, value) {
            (Some(coder), Some(value)) => coder.describes(entry.words, value),
            _ => entry.words.is_empty(),
        };

        let later = &self.summaries[self.summaries.partition_point(|summary| summary.row < row)..];
        let own = &later[..later.partition_point(|summary| summary.row == row)];
        let mut tables = own.chunk_by(|a, b| a.table == b.table);
        for key in keys.chunks_exact(store.geometry.key_bytes) {
            let found = tables.next().filter(|found| found[0].table == scheme.table(key));
            require(found.is_some(), "there is no entry")?;
            let expected = checksum(tag, key, ranks, store.storable(&payload), value.is_none());
            for summary in found.unwrap_or_default() {
                require(summary.checksum == expected, "the key or the payload is wrong")?;
                let region = &self.regions[summary.bucket as usize];
                require(scheme.holds(region, key, value), "the bucket's region is too small")?;
                // An entry that a split or a vacuum has moved since it was read passes unchecked.
                if self.coder.is_some() {
                    let verdict = store.read_entry(row, summary.block, has_words)?;
                    require(verdict != Some(false), "the entry's codes are wrong")?;
                }
            }
        }
        require(tables.next().is_none(), "there is a stray entry")
    }
}
