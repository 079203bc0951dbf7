//! Adding a row to a live index, and splitting a bucket that is full.

use super::encode::Encoder;
use super::regroup::regroup;
use super::routes::Routes;
use crate::error::Result;
use crate::page::{Block, Pages};
use crate::row::RowId;
use crate::scheme::{Class, Index};
use crate::store::{Bucket, Downlink, Entry, OwnedBucket, Rank};

/// What one process remembers between its inserts into one index. Any of it may be out of
/// date, but it must not be taken to a copy of the index, which can come to have other centroids.
pub struct Writer<C: Class> {
    nonce: u64,
    encoder: Option<Encoder<C>>,
    payload_page: Option<Block>,
    routes: Option<Routes>,
    route_bytes: usize,
}

impl<C: Class> Default for Writer<C> {
    fn default() -> Self {
        Self { nonce: 0, encoder: None, payload_page: None, routes: None, route_bytes: 0 }
    }
}

impl<C: Class> Writer<C> {
    /// About the memory that it takes.
    pub fn bytes(&self) -> usize {
        let coder = self.encoder.as_ref().and_then(|encoder| encoder.coder.as_ref());
        coder.map_or(0, |coder| coder.bytes()) + self.route_bytes
    }

    /// Adds a row's entries one by one. If that is cut short, the row is dead and VACUUM removes them.
    pub fn insert<P: Pages>(
        &mut self,
        index: &Index<C, P>,
        row: RowId,
        value: Option<&C::Value>,
        ranks: &[Rank],
    ) -> Result<()> {
        assert_eq!(ranks.len(), index.store.geometry.columns);
        if self.nonce != index.store.meta.nonce {
            *self = Self { nonce: index.store.meta.nonce, ..Self::default() };
        }
        let encoder = match &mut self.encoder {
            Some(encoder) => encoder,
            None => self.encoder.insert(Encoder::new(index)?),
        };
        let (encoded, mut recent) =
            (encoder.encode(&mut &index.store, row, value)?, self.payload_page);
        encoded.store(&index.store, &mut recent, ranks, |entry| self.add(index, entry))?;
        self.payload_page = recent;
        Ok(())
    }

    fn add<P: Pages>(&mut self, index: &Index<C, P>, entry: Entry) -> Result<()> {
        let Index { store, scheme } = index;
        // A full bucket, and the directory page that had room for its sibling.
        let mut roomy = None;
        loop {
            let (number, bucket, owned) = self.take_bucket(index, entry)?;
            if owned.has_room(entry) {
                let mut region = owned.region()?;
                if scheme.widen(&mut region, entry) {
                    owned.set_region(region)?;
                }
                return owned.append(entry);
            }
            let Some((_, block)) = roomy.take().filter(|&(full, _)| full == bucket) else {
                drop(owned);
                let routes = self.routes.as_mut().expect("the bucket was found by them");
                regroup(index, bucket.slot.block, |old, new| routes.follow(old, new))?;
                roomy = Some((bucket, store.page_with_room(bucket.slot.block, 1)?));
                continue;
            };
            let mut entries = owned.entries();
            entries.push(entry);
            let parts = scheme.bisect(&entries).map(|part| entries.select(&part));
            let [heir, sibling] = parts.each_ref().map(|part| (part, scheme.enclose(part)));
            let regions = [heir.1.clone(), sibling.1.clone()];
            if let Some(buckets) = owned.replace(Some(heir), Some((sibling, block)))? {
                let routes = self.routes.as_mut().expect("the bucket was found by them");
                for ((bucket, region), at) in
                    buckets.into_iter().zip(regions).zip([number, routes.len()])
                {
                    routes.set(at, Downlink { bucket, region: region.borrowed() });
                }
                return Ok(());
            }
            store.pages.pause();
        }
    }

    /// A bucket for an entry, with its number among the routes.
    fn take_bucket<'a, P: Pages>(
        &mut self,
        index: &'a Index<C, P>,
        entry: Entry,
    ) -> Result<(usize, Bucket, OwnedBucket<'a, P>)> {
        let store = &index.store;
        loop {
            let routes = match &mut self.routes {
                Some(routes) => routes,
                None => self.routes.insert(Routes::read(index, |_| true)?),
            };
            self.route_bytes = routes.len() * (size_of::<Bucket>() + entry.key.len());
            let (number, bucket) = routes.choose(entry);
            if let Some(owned) = store.own_bucket(bucket)? {
                return Ok((number, bucket, owned));
            }
            // Every new bucket replaces an old one, so this is how others' splits are learned.
            if !routes.mend(store, number)? {
                self.routes = None;
            }
            store.pages.pause();
        }
    }
}
