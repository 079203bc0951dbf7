//! A bucket's chain of signature pages: reading it, adding to it, and replacing it.

use transport::signature::{Region, Signature};

use crate::directory::{self, Bucket, NewListing};
use crate::entries::{self, Entries, Entry, EntrySlice, per_page};
use crate::error::ensure;
use crate::hash::Hash;
use crate::page::{Kind, NO_BLOCK};
use crate::{Block, Index, Page, Pages, Result};

/// A longer chain is damaged. This is part of the format; [`max_pages`] is not.
const CHAIN_LIMIT: usize = 64;

/// The pages at which a full bucket splits. Smaller buckets have tighter regions, but every scan
/// reads the whole directory.
fn max_pages(hash: &Hash) -> usize {
    (224 / per_page(hash)).clamp(1, 16)
}

/// The entries at which a bucket is full.
pub(crate) fn capacity(hash: &Hash) -> usize {
    max_pages(hash) * per_page(hash)
}

/// Whether `page`, the `position`th in the chain of `bucket`, is still that bucket's.
fn belongs(
    page: &Page,
    hash: &Hash,
    bucket: Bucket,
    block: Block,
    position: usize,
) -> Result<bool> {
    if !page.is(Kind::SIGNATURES, bucket.id) {
        return Ok(false);
    }
    ensure(position < CHAIN_LIMIT, block, "a bucket's chain does not end")?;
    ensure(usize::from(page.count) <= per_page(hash), block, "the page has too many entries")?;
    Ok(true)
}

impl<P: Pages> Index<P> {
    /// Visits a bucket's entries page by page. Returns false, perhaps after some, if it is gone.
    pub(crate) fn read_bucket(
        &self,
        bucket: Bucket,
        mut visit: impl FnMut(EntrySlice),
    ) -> Result<bool> {
        let (mut block, mut position) = (bucket.head, 0);
        loop {
            let page = self.pages.read(block)?;
            if !belongs(&page, &self.hash, bucket, block, position)? {
                return Ok(false);
            }
            self.prefetch_page(page.next);
            visit(EntrySlice::of(&page, &self.hash));
            if page.next == NO_BLOCK {
                return Ok(true);
            }
            (block, position) = (page.next, position + 1);
        }
    }

    /// Takes a bucket for writing, unless it is gone.
    pub(crate) fn own_bucket(&self, bucket: Bucket) -> Result<Option<OwnedBucket<'_, P>>> {
        let head = self.pages.lock(bucket.head)?;
        let exists = belongs(&head, &self.hash, bucket, bucket.head, 0)?;
        Ok(exists.then(|| OwnedBucket { index: self, bucket, chain: vec![(bucket.head, head)] }))
    }

    /// Writes the pages of a new bucket. Until it is listed, they are orphans for VACUUM to free.
    pub(crate) fn write_bucket(&self, entries: EntrySlice) -> Result<NewListing> {
        let id = self.take_bucket_id()?;
        let (count, per_page) = (entries.entries.len(), per_page(&self.hash));
        let mut next = NO_BLOCK;
        for first in (0..count.max(1)).step_by(per_page).rev() {
            let (block, mut page) = self.allocate();
            self.pages.change([&mut page], |[page]| {
                page.reset(Kind::SIGNATURES, id);
                page.next = next;
                for at in first..count.min(first + per_page) {
                    entries::append(page, &self.hash, entries.get(at));
                }
            });
            next = block;
        }
        Ok(NewListing { id, head: next, region: self.hash.enclose(entries) })
    }
}

/// A bucket that nobody else can change.
pub(crate) struct OwnedBucket<'a, P: Pages> {
    index: &'a Index<P>,
    bucket: Bucket,
    /// The pages locked so far, from the first.
    chain: Vec<(Block, P::Exclusive<'a>)>,
}

impl<P: Pages> OwnedBucket<'_, P> {
    fn last(&self) -> &Page {
        &self.chain[self.chain.len() - 1].1
    }

    /// Locks one more page, if there is one.
    fn advance(&mut self) -> Result<bool> {
        let block = self.last().next;
        if block != NO_BLOCK {
            let page = self.index.pages.lock(block)?;
            if !belongs(&page, &self.index.hash, self.bucket, block, self.chain.len())? {
                return Err(self.bucket.lost());
            }
            self.chain.push((block, page));
        }
        Ok(block != NO_BLOCK)
    }

    pub fn entries(&mut self) -> Result<Entries> {
        while self.advance()? {}
        let mut entries = Entries::new(&self.index.hash);
        for (_, page) in &self.chain {
            entries.extend(EntrySlice::of(page, &self.index.hash).iter());
        }
        Ok(entries)
    }

    /// Adds an entry, unless the bucket is full.
    pub fn append(&mut self, entry: (Entry, &[u8])) -> Result<bool> {
        let Index { pages, hash, .. } = self.index;
        let is_full = |page: &Page| usize::from(page.count) == per_page(hash);
        while is_full(self.last()) && self.advance()? {}
        if is_full(self.last()) && self.chain.len() >= max_pages(hash) {
            return Ok(false);
        }

        self.widen(Signature { rounding: entry.0.rounding, codes: entry.1 })?;
        let (_, last) = self.chain.last_mut().expect("the first page is locked");
        if is_full(last) {
            let (block, mut page) = self.index.allocate();
            pages.change([last, &mut page], |[last, page]| {
                last.next = block;
                page.reset(Kind::SIGNATURES, self.bucket.id);
                entries::append(page, hash, entry);
            });
        } else {
            pages.change([last], |[page]| entries::append(page, hash, entry));
        }
        Ok(true)
    }

    fn widen(&self, signature: Signature) -> Result<()> {
        let page = self.index.pages.read(self.bucket.slot.block)?;
        let mut region = self.index.listing(&page, self.bucket)?.region.to_owned();
        drop(page);
        if self.index.hash.widen(&mut region, signature) { self.set_region(region) } else { Ok(()) }
    }

    fn set_region(&self, region: Region) -> Result<()> {
        let (Index { pages, hash, .. }, Bucket { id, head, slot }) = (self.index, self.bucket);
        let mut page = pages.lock(slot.block)?;
        self.index.listing(&page, self.bucket)?;
        pages.change([&mut page], |[page]| NewListing { id, head, region }.write(page, hash, slot));
        Ok(())
    }

    /// Keeps only the entries at `positions`, which ascend and count as in [`Self::entries`].
    /// A bucket that this leaves empty is dropped, and a sparse one is written afresh.
    pub fn retain(mut self, positions: &[u32]) -> Result<()> {
        let Index { pages, hash, .. } = self.index;
        let kept = self.entries()?.select(positions);
        if positions.is_empty() && self.bucket.slot != directory::Slot::FIRST {
            return self.replace(None, None);
        }
        if 2 * positions.len().div_ceil(per_page(hash)).max(1) <= self.chain.len() {
            return self.replace(Some(&kept), None);
        }

        let mut first = 0;
        for (_, page) in &mut self.chain {
            let count = u32::from(page.count);
            let doomed =
                (0..count).rev().filter(|at| positions.binary_search(&(first + at)).is_err());
            let doomed: Vec<_> = doomed.collect();
            if !doomed.is_empty() {
                pages.change([page], |[page]| {
                    doomed.iter().for_each(|&at| entries::swap_remove(page, hash, at as usize));
                });
            }
            first += count;
        }
        self.set_region(hash.enclose(kept.as_slice()))
    }

    /// Replaces the bucket by up to two new ones, of which the `heir` takes its slot.
    pub fn replace(mut self, heir: Option<&Entries>, sibling: Option<&Entries>) -> Result<()> {
        while self.advance()? {}
        let blocks: Vec<Block> = self.chain.iter().map(|&(block, _)| block).collect();
        // From here on, readers that have passed the first page need not wait.
        self.chain.truncate(1);
        let Self { index, bucket, mut chain } = self;
        let (Index { pages, hash, .. }, slot) = (index, bucket.slot);

        let write = |entries: Option<&Entries>| {
            entries.map(|e| index.write_bucket(e.as_slice())).transpose()
        };
        let (heir, sibling) = (write(heir)?, write(sibling)?);
        let retire = |head: &mut Page, listed: &mut Page| {
            head.kind = Kind::FREE;
            match &heir {
                Some(heir) => heir.write(listed, hash, slot),
                None => directory::vacate(listed, hash, slot),
            }
        };

        let head = &mut chain[0].1;
        loop {
            let vacant = match sibling {
                Some(_) => index.page_with_vacancy(slot.block)?,
                None => slot.block,
            };
            let mut listed = pages.lock(slot.block)?;
            index.listing(&listed, bucket)?;
            let Some(sibling) = &sibling else {
                pages.change([head, &mut listed], |[head, listed]| retire(head, listed));
                break;
            };
            let mut later = (vacant != slot.block).then(|| pages.lock(vacant)).transpose()?;
            let Some(vacancy) =
                directory::vacancy(later.as_deref().unwrap_or(&listed), hash, vacant)
            else {
                continue;
            };
            match &mut later {
                Some(later) => pages.change([head, &mut listed, later], |[head, listed, later]| {
                    retire(head, listed);
                    sibling.write(later, hash, vacancy);
                }),
                None => pages.change([head, &mut listed], |[head, listed]| {
                    retire(head, listed);
                    sibling.write(listed, hash, vacancy);
                }),
            }
            break;
        }
        drop(chain);

        pages.note_room(bucket.head, crate::space::WHOLE_PAGE);
        blocks[1..].iter().try_for_each(|&block| index.free_page_of(bucket.id, block))
    }
}
