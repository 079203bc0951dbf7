//! A bucket's chain of signature pages: reading it, adding to it, and replacing it.

use transport::signature::{Region, Signature};

use crate::directory::{self, Bucket, NewListing};
use crate::entries::{self, Entries, Entry, OnPage, most_per_page};
use crate::error::ensure;
use crate::hash::Hash;
use crate::page::{BODY_BYTES, CHAIN_LIMIT, Kind, NO_BLOCK};
use crate::{Block, Index, Page, Pages, Result};

/// The entries at which a bucket is full. Smaller buckets have tighter regions, but every scan
/// reads the whole directory. Cells can at most make them take half of [`CHAIN_LIMIT`].
pub(crate) fn capacity(hash: &Hash) -> usize {
    (224 / most_per_page(hash)).clamp(1, 16) * most_per_page(hash)
}

/// Divides entries, in their order, into the fewest pages.
fn paginate<'a, 'b>(entries: &'a [Entry<'b>]) -> Vec<&'a [Entry<'b>]> {
    let (mut pages, mut first, mut used) = (Vec::new(), 0, 0);
    for (at, entry) in entries.iter().enumerate() {
        if used + entry.bytes() > BODY_BYTES {
            pages.push(&entries[first..at]);
            (first, used) = (at, 0);
        }
        used += entry.bytes();
    }
    pages.push(&entries[first..]);
    pages
}

/// Whether `page`, the `position`th in the chain of `bucket`, is still that bucket's.
fn belongs(page: &Page, bucket: Bucket, block: Block, position: usize) -> Result<bool> {
    if page.bucket() != Some(bucket.id) {
        return Ok(false);
    }
    ensure(
        page.owner % CHAIN_LIMIT == position as u64,
        block,
        "a bucket's pages are out of order",
    )?;
    Ok(true)
}

impl<P: Pages> Index<P> {
    /// Visits a bucket's entries page by page. Returns false, perhaps after some, if it is gone.
    pub(crate) fn read_bucket(
        &self,
        bucket: Bucket,
        mut visit: impl FnMut(Block, &mut OnPage),
    ) -> Result<bool> {
        let (mut block, mut position) = (bucket.head, 0);
        loop {
            let page = self.pages.read(block)?;
            if !belongs(&page, bucket, block, position)? {
                return Ok(false);
            }
            self.prefetch_page(page.next);
            let mut entries = entries::on_page(&page, &self.hash);
            visit(block, &mut entries);
            entries.finish(block)?;
            if page.next == NO_BLOCK {
                return Ok(true);
            }
            (block, position) = (page.next, position + 1);
        }
    }

    /// Takes a bucket for writing, unless it is gone.
    pub(crate) fn own_bucket(&self, bucket: Bucket) -> Result<Option<OwnedBucket<'_, P>>> {
        let head = self.pages.lock(bucket.head)?;
        let exists = belongs(&head, bucket, bucket.head, 0)?;
        if exists {
            entries::on_page(&head, &self.hash).finish(bucket.head)?;
        }
        Ok(exists.then(|| OwnedBucket { index: self, bucket, chain: vec![(bucket.head, head)] }))
    }

    /// Writes the pages of a new bucket. Until it is listed, they are orphans for VACUUM to free.
    pub(crate) fn write_bucket(&self, entries: &Entries) -> Result<NewListing> {
        let id = self.take_bucket_id()?;
        // Runs of one length spare a search a mispredicted branch for each entry.
        let mut ordered: Vec<_> = entries.iter().collect();
        ordered.sort_by_key(|entry| entry.cells.len());
        let mut next = NO_BLOCK;
        for (position, part) in paginate(&ordered).into_iter().enumerate().rev() {
            let (block, mut page) = self.allocate();
            self.pages.change([&mut page], |[page]| {
                page.reset_in_bucket(id, position);
                page.next = next;
                entries::append(page, &self.hash, part.iter().copied());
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
            if !belongs(&page, self.bucket, block, self.chain.len())? {
                return Err(self.bucket.lost());
            }
            entries::on_page(&page, &self.index.hash).finish(block)?;
            self.chain.push((block, page));
        }
        Ok(block != NO_BLOCK)
    }

    pub fn entries(&mut self) -> Result<Entries> {
        while self.advance()? {}
        let mut entries = Entries::new(&self.index.hash);
        for (_, page) in &self.chain {
            entries.extend(entries::on_page(page, &self.index.hash));
        }
        Ok(entries)
    }

    /// Adds an entry, unless the bucket is full.
    pub fn append(&mut self, entry: Entry) -> Result<bool> {
        let Index { pages, hash, .. } = self.index;
        while self.advance()? {}
        let count: usize = self.chain.iter().map(|(_, page)| usize::from(page.count)).sum();
        let has_room =
            |(_, page): &(_, P::Exclusive<'_>)| entries::room(page, hash) >= entry.bytes();
        let roomy = self.chain.iter().rposition(has_room);
        // A bucket may go a little over its capacity, to fill the pages that it has.
        if count >= capacity(hash) + roomy.map_or(0, |_| capacity(hash) / 4) {
            return Ok(false);
        }

        self.widen(entry.signature())?;
        if let Some(position) = roomy {
            pages.change([&mut self.chain[position].1], |[page]| {
                entries::append(page, hash, [entry])
            });
        } else {
            let position = self.chain.len();
            let (_, last) = &mut self.chain[position - 1];
            let (block, mut page) = self.index.allocate();
            pages.change([last, &mut page], |[last, page]| {
                last.next = block;
                page.reset_in_bucket(self.bucket.id, position);
                entries::append(page, hash, [entry]);
            });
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
        if 2 * paginate(&Vec::from_iter(kept.iter())).len() <= self.chain.len() {
            return self.replace(Some(&kept), None);
        }

        let mut first = 0;
        for (_, page) in &mut self.chain {
            let count = entries::on_page(page, hash).count();
            let keep = |at| positions.binary_search(&((first + at) as u32)).is_ok();
            if !(0..count).all(keep) {
                pages.change([page], |[page]| entries::retain(page, hash, keep));
            }
            first += count;
        }
        self.set_region(hash.enclose(&kept))
    }

    /// Replaces the bucket by up to two new ones, of which the `heir` takes its slot.
    pub fn replace(mut self, heir: Option<&Entries>, sibling: Option<&Entries>) -> Result<()> {
        while self.advance()? {}
        let blocks: Vec<Block> = self.chain.iter().map(|&(block, _)| block).collect();
        // From here on, readers that have passed the first page need not wait.
        self.chain.truncate(1);
        let Self { index, bucket, mut chain } = self;
        let (Index { pages, hash, .. }, slot) = (index, bucket.slot);

        let write = |entries: Option<&Entries>| entries.map(|e| index.write_bucket(e)).transpose();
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
