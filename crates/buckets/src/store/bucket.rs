//! A bucket's chain of pages: reading it, adding to it, and replacing it.
//!
//! A page's `owner` is its bucket's id and its position in the chain.

use bytemuck::Zeroable;

use super::directory::{Bucket, NewDownlink, Region};
use super::entries::{self, Entries, Entry, OnPage};
use super::filter::Filter;
use super::open::{CHAIN_LIMIT, ID_LIMIT, Store};
use crate::error::{Result, ensure};
use crate::page::{BODY_BYTES, Block, Kind, NO_BLOCK, Page, Pages, space};
use crate::row::RowId;

impl Page {
    /// The id of the page's bucket, if it has one.
    pub(crate) fn bucket(&self) -> Option<u64> {
        (self.kind == Kind::ENTRIES).then_some(self.owner / CHAIN_LIMIT)
    }
}

/// Makes `page` the one at `position` in the chain of a bucket, with `entries` on it.
fn fill<'a>(
    page: &mut Page,
    id: u64,
    position: usize,
    entries: impl IntoIterator<Item = Entry<'a>>,
) {
    assert!(id <= ID_LIMIT && (position as u64) < CHAIN_LIMIT);
    page.reset(Kind::ENTRIES, id * CHAIN_LIMIT + position as u64);
    entries::append(page, BODY_BYTES, entries);
}

/// Whether `page`, the `position`th in the chain of `bucket`, is still that bucket's.
fn belongs(page: &Page, bucket: Bucket, block: Block, position: usize) -> Result<bool> {
    let is_own = page.bucket() == Some(bucket.id);
    let is_in_order = page.owner % CHAIN_LIMIT == position as u64;
    ensure(!is_own || is_in_order, block, "a bucket's pages are out of order").map(|()| is_own)
}

impl<P: Pages> Store<P> {
    /// Advises that a bucket will be read soon.
    pub fn prefetch_bucket(&self, bucket: Bucket) {
        self.pages.prefetch_page(bucket.head);
    }

    /// Advises that these buckets may be read before long.
    pub fn read_buckets_ahead(&self, buckets: impl Iterator<Item = Bucket>) {
        // A bucket is written last page first, so its pages are mostly the blocks up to its head.
        let geometry = self.geometry;
        let pages =
            (geometry.capacity() * geometry.entry_bytes(geometry.most_words / 8)) / BODY_BYTES;
        let blocks = |Bucket { head, .. }| head.saturating_sub(pages as Block)..=head;
        self.pages.read_ahead(buckets.flat_map(blocks));
    }

    /// Visits the entries of a bucket that pass `filter`, page by page, and returns how many do.
    /// Returns `None`, perhaps after some, if it is gone.
    pub fn read_bucket(
        &self,
        bucket: Bucket,
        filter: &Filter,
        mut visit: impl FnMut(Block, &mut OnPage),
    ) -> Result<Option<u64>> {
        let (mut block, mut position, mut count) = (bucket.head, 0, 0);
        // The entries that pass are copied to a page of their own, which keeps the filter out of
        // every scheme's inner loop.
        let mut passed = (!filter.admits_all()).then(|| Box::new(Page::zeroed()));
        loop {
            let page = self.pages.read(block)?;
            if !belongs(&page, bucket, block, position)? {
                return Ok(None);
            }
            self.pages.prefetch_page(page.next);
            let mut shown = &*page;
            if let Some(passed) = &mut passed {
                let mut all = OnPage::new(&page, self.geometry);
                passed.count = 0;
                entries::append(
                    passed,
                    BODY_BYTES,
                    all.by_ref().filter(|entry| filter.admits(entry)),
                );
                all.finish(block)?;
                shown = passed;
            }
            let mut entries = OnPage::new(shown, self.geometry);
            visit(block, &mut entries);
            entries.finish(block)?;
            count += u64::from(shown.count);
            if page.next == NO_BLOCK {
                return Ok(Some(count));
            }
            (block, position) = (page.next, position + 1);
        }
    }

    /// Passes the entry of `row` to `visit`, if it is still on a page where it once was.
    pub fn read_entry<T>(
        &self,
        row: RowId,
        block: Block,
        visit: impl FnOnce(Entry) -> T,
    ) -> Result<Option<T>> {
        let page = self.pages.read(block)?;
        let mut entries = OnPage::new(&page, self.geometry);
        Ok(page.bucket().and_then(|_| entries.find(|entry| entry.header.row == row)).map(visit))
    }

    /// Takes a bucket for writing, unless it is gone.
    pub(crate) fn own_bucket(&self, bucket: Bucket) -> Result<Option<OwnedBucket<'_, P>>> {
        self.lock_chain(bucket, |block| self.pages.lock(block).map(Some))
    }

    /// The same without waiting, for a caller that owns another. Any page in use makes it give up.
    pub(crate) fn try_own_bucket(&self, bucket: Bucket) -> Result<Option<OwnedBucket<'_, P>>> {
        self.lock_chain(bucket, |block| Ok(self.pages.try_lock(block)))
    }

    fn lock_chain<'a>(
        &'a self,
        bucket: Bucket,
        lock: impl Fn(Block) -> Result<Option<P::Exclusive<'a>>>,
    ) -> Result<Option<OwnedBucket<'a, P>>> {
        let (mut block, mut chain) = (bucket.head, Vec::new());
        loop {
            let Some(page) = lock(block)? else { return Ok(None) };
            if !belongs(&page, bucket, block, chain.len())? {
                return if chain.is_empty() { Ok(None) } else { Err(bucket.lost()) };
            }
            let room = OnPage::new(&page, self.geometry).finish(block)?;
            block = page.next;
            chain.push((page, room));
            if block == NO_BLOCK {
                return Ok(Some(OwnedBucket { store: self, bucket, chain }));
            }
        }
    }

    /// Adds a bucket on the first directory page from `block` on that has room, and returns that
    /// page. Nobody else may be using the index.
    pub(crate) fn add_bucket(&self, block: Block, contents: (&Entries, Region)) -> Result<Block> {
        let (downlink, block) = (self.write_bucket(contents)?, self.page_with_room(block, 1)?);
        let mut page = self.pages.lock(block)?;
        let slot = self.vacancy(&page, block).expect("a build is alone");
        self.pages.change([&mut page], |[page]| self.write_slot(page, slot, Some(&downlink)));
        Ok(block)
    }

    /// Divides entries, in their order, into the fewest pages.
    fn paginate<'a, 'b>(&self, entries: &'a [Entry<'b>]) -> Vec<&'a [Entry<'b>]> {
        let (mut pages, mut first, mut used) = (Vec::new(), 0, 0);
        for (at, entry) in entries.iter().enumerate() {
            let bytes = self.geometry.entry_bytes(entry.words.len());
            if used + bytes > BODY_BYTES {
                pages.push(&entries[first..at]);
                (first, used) = (at, 0);
            }
            used += bytes;
        }
        pages.push(&entries[first..]);
        pages
    }

    /// Writes the pages of a new bucket. Until it has a slot, they are orphans for VACUUM to free.
    fn write_bucket(&self, (entries, region): (&Entries, Region)) -> Result<NewDownlink> {
        let (id, mut next) = (self.take_bucket_id()?, NO_BLOCK);
        // Runs of one length spare a search a mispredicted branch for each entry.
        let mut ordered: Vec<_> = entries.iter().collect();
        ordered.sort_by_key(|entry| entry.words.len());
        for (position, part) in self.paginate(&ordered).into_iter().enumerate().rev() {
            let (block, mut page) = space::allocate(&self.pages);
            self.pages.change([&mut page], |[page]| {
                fill(page, id, position, part.iter().copied());
                page.next = next;
            });
            next = block;
        }
        Ok(NewDownlink { id, head: next, region })
    }

    /// Frees the pages, from `block` on, of a bucket that has no slot. VACUUM may be at it too.
    fn free_bucket(&self, id: u64, block: Block) -> Result<()> {
        space::free_chain(&self.pages, block, |page| page.bucket() == Some(id))
    }
}

/// A bucket that nobody else can change.
pub(crate) struct OwnedBucket<'a, P: Pages> {
    store: &'a Store<P>,
    bucket: Bucket,
    /// Its pages, and the room in each.
    chain: Vec<(P::Exclusive<'a>, usize)>,
}

impl<P: Pages> OwnedBucket<'_, P> {
    pub fn entries(&self) -> Entries {
        let mut entries = Entries::default();
        let pages = self.chain.iter().map(|(page, _)| OnPage::new(page, self.store.geometry));
        pages.flatten().for_each(|entry| entries.push(entry));
        entries
    }

    /// Whether it can take an entry. It may go a little over its capacity, to fill its pages.
    pub fn has_room(&self, entry: Entry) -> bool {
        let count: usize = self.chain.iter().map(|(page, _)| usize::from(page.count)).sum();
        let capacity = self.store.geometry.capacity();
        count < capacity + self.page_for(entry).map_or(0, |_| capacity / 4)
    }

    fn page_for(&self, entry: Entry) -> Option<usize> {
        let bytes = self.store.geometry.entry_bytes(entry.words.len());
        self.chain.iter().rposition(|&(_, room)| room >= bytes)
    }

    /// Adds an entry that the bucket's region holds.
    pub fn append(mut self, entry: Entry) -> Result<()> {
        let (pages, length) = (&self.store.pages, self.chain.len());
        if let Some(position) = self.page_for(entry) {
            let (page, room) = &mut self.chain[position];
            pages.change([page], |[page]| entries::append(page, *room, [entry]));
        } else {
            ensure((length as u64) < CHAIN_LIMIT, self.bucket.head, "a bucket is too long")?;
            let (block, mut page) = space::allocate(pages);
            pages.change([&mut self.chain[length - 1].0, &mut page], |[last, page]| {
                last.next = block;
                fill(page, self.bucket.id, length, [entry]);
            });
        }
        Ok(())
    }

    pub fn region(&self) -> Result<Region> {
        let page = self.store.pages.read(self.bucket.slot.block)?;
        Ok(self.store.downlink(&page, self.bucket)?.region.to_owned())
    }

    pub fn set_region(&self, region: Region) -> Result<()> {
        let (store, Bucket { id, head, slot }) = (self.store, self.bucket);
        let mut page = store.pages.lock(slot.block)?;
        store.downlink(&page, self.bucket)?;
        let downlink = NewDownlink { id, head, region };
        store.pages.change([&mut page], |[page]| store.write_slot(page, slot, Some(&downlink)));
        Ok(())
    }

    /// Keeps only the entries at `positions`, which ascend and count as in [`Self::entries`].
    /// A bucket that this leaves empty is dropped, and a sparse one is written afresh.
    pub fn retain(mut self, positions: &[u32], enclose: impl Fn(&Entries) -> Region) -> Result<()> {
        let (store, kept) = (self.store, self.entries().select(positions));
        if positions.is_empty() && self.bucket.slot != store.first_slot() {
            return self.replace(None, None).map(drop);
        }
        if 2 * store.paginate(&Vec::from_iter(kept.iter())).len() <= self.chain.len() {
            return self.replace(Some((&kept, enclose(&kept))), None).map(drop);
        }
        let mut first = 0;
        for (page, _) in &mut self.chain {
            let (before, numbers) = (**page, first..first + u32::from(page.count));
            let keep = |number: &u32| positions.binary_search(number).is_ok();
            if !numbers.clone().all(|number| keep(&number)) {
                let entries = numbers.clone().zip(OnPage::new(&before, store.geometry));
                store.pages.change([page], |[page]| {
                    page.count = 0;
                    entries::append(page, BODY_BYTES, entries.filter(|e| keep(&e.0)).map(|e| e.1));
                });
            }
            first = numbers.end;
        }
        self.set_region(enclose(&kept))
    }

    /// Replaces the bucket by an heir in its slot, or by none; and by a sibling on a directory page
    /// that is no earlier. Returns those that there are, or `None`, with nothing changed, if that
    /// page has no vacancy.
    pub fn replace(
        self,
        heir: Option<(&Entries, Region)>,
        sibling: Option<((&Entries, Region), Block)>,
    ) -> Result<Option<Vec<Bucket>>> {
        let Self { store, bucket, mut chain } = self;
        // From here on, readers that have passed the first page need not wait.
        chain.truncate(1);
        let (pages, (mut head, _), slot) = (&store.pages, chain.remove(0), bucket.slot);
        let roomy = sibling.as_ref().map_or(slot.block, |&(_, block)| block);
        let heir = heir.map(|contents| store.write_bucket(contents)).transpose()?;
        let sibling = sibling.map(|(contents, _)| store.write_bucket(contents)).transpose()?;

        let mut own = pages.lock(slot.block)?;
        store.downlink(&own, bucket)?;
        let mut later = (roomy != slot.block).then(|| pages.lock(roomy)).transpose()?;
        let vacancy = store.vacancy(later.as_deref().unwrap_or(&own), roomy);
        if sibling.is_some() && vacancy.is_none() {
            drop((later, own, head));
            let mut unlisted = heir.into_iter().chain(sibling);
            return unlisted.try_for_each(|new| store.free_bucket(new.id, new.head)).map(|()| None);
        }
        let retire = |head: &mut Page, own: &mut Page| {
            head.kind = Kind::FREE;
            store.write_slot(own, slot, heir.as_ref());
        };
        let list = |page: &mut Page| {
            if let (Some(sibling), Some(vacancy)) = (&sibling, vacancy) {
                store.write_slot(page, vacancy, Some(sibling));
            }
        };
        match &mut later {
            Some(later) => pages.change([&mut head, &mut own, later], |[head, own, later]| {
                retire(head, own);
                store.count_departure(own);
                list(later);
            }),
            None => pages.change([&mut head, &mut own], |[head, own]| {
                retire(head, own);
                list(own);
            }),
        }
        let rest = head.next;
        drop((later, own, head));
        pages.note_room(bucket.head, space::WHOLE_PAGE);
        store.free_bucket(bucket.id, rest)?;
        let listed = heir.zip(Some(slot)).into_iter().chain(sibling.zip(vacancy));
        Ok(Some(listed.map(|(new, slot)| new.in_slot(slot)).collect()))
    }

    /// Replaces this bucket and `later`, whose directory page is no earlier, by one heir. Returns it,
    /// or `None`, with nothing changed, if that would leave the directory's first slot vacant.
    pub fn merge(mut self, mut later: Self, heir: (&Entries, Region)) -> Result<Option<Bucket>> {
        let (store, pages) = (self.store, &self.store.pages);
        let is_one_page = self.bucket.slot.block == later.bucket.slot.block;
        if self.bucket.slot == store.first_slot() {
            return if is_one_page { later.merge(self, heir) } else { Ok(None) };
        }
        let buckets = [self.bucket, later.bucket];
        let [mut a, mut b] = [&mut self, &mut later].map(|owned| {
            owned.chain.truncate(1);
            owned.chain.remove(0).0
        });
        let (heir, [vacated, kept]) =
            (store.write_bucket(heir)?, buckets.map(|bucket| bucket.slot));

        let mut first = pages.lock(vacated.block)?;
        let mut second = (!is_one_page).then(|| pages.lock(kept.block)).transpose()?;
        store.downlink(&first, buckets[0])?;
        store.downlink(second.as_deref().unwrap_or(&first), buckets[1])?;
        let retire = |a: &mut Page, b: &mut Page, first: &mut Page| {
            (a.kind, b.kind) = (Kind::FREE, Kind::FREE);
            store.write_slot(first, vacated, None);
        };
        match &mut second {
            Some(second) => {
                pages.change([&mut a, &mut b, &mut first, second], |[a, b, first, second]| {
                    retire(a, b, first);
                    store.count_departure(first);
                    store.write_slot(second, kept, Some(&heir));
                })
            }
            None => pages.change([&mut a, &mut b, &mut first], |[a, b, first]| {
                retire(a, b, first);
                store.write_slot(first, kept, Some(&heir));
            }),
        }
        let rests = [a.next, b.next];
        drop((second, first, a, b));
        for (bucket, rest) in buckets.into_iter().zip(rests) {
            pages.note_room(bucket.head, space::WHOLE_PAGE);
            store.free_bucket(bucket.id, rest)?;
        }
        Ok(Some(heir.in_slot(kept)))
    }
}
