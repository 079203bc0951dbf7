//! Merging the buckets that a vacuum has left small into their neighbours.

use std::collections::HashMap;

use memory::MakeRoom;

use super::routes::Routes;
use crate::error::Result;
use crate::page::{Block, Pages};
use crate::scheme::{Class, Index};
use crate::store::{Bucket, Downlink, Geometry, Slot};

/// The slots of the buckets that lost rows and are now small, each with its number of entries.
/// Others may be small for a good reason, such as that their rows are unlike all the rest.
#[derive(Default)]
pub struct Thinned(HashMap<Slot, usize>);

impl Thinned {
    pub fn note(&mut self, geometry: Geometry, bucket: Bucket, entries: usize) {
        if (1..geometry.capacity() / 4).contains(&entries) {
            self.0.make_room(1).insert(bucket.slot, entries);
        }
    }
}

/// Only VACUUM may call this, since it relies on the order of the directory's pages.
pub fn merge<C: Class, P: Pages>(index: &Index<C, P>, Thinned(small): Thinned) -> Result<()> {
    if small.is_empty() {
        return Ok(());
    }
    let Index { store, scheme } = index;
    let (capacity, mut movers) = (store.geometry.capacity(), Vec::new());
    let (mut order, mut room) = (HashMap::<Block, usize>::new(), 0);
    // Enough of the small buckets stay to take the others, and be half full.
    let mut hosts = Routes::read(index, |bucket| {
        let position = order.len();
        order.make_room(1).entry(bucket.slot.block).or_insert(position);
        match small.get(&bucket.slot) {
            Some(&entries) if entries <= room && bucket.slot != store.first_slot() => {
                room -= entries;
                movers.make_room(1).push(bucket);
                return false;
            }
            Some(&entries) => room += capacity / 2 - entries,
            None => {}
        }
        true
    })?;

    for mover in movers {
        store.pages.pause();
        let Some(guest) = store.own_bucket(mover)? else { continue };
        let mut entries = guest.entries();
        let Some((number, host)) = entries.iter().next().map(|entry| hosts.choose(entry)) else {
            continue;
        };
        let Some(owned) = store.try_own_bucket(host)? else { continue };
        owned.entries().iter().for_each(|entry| entries.push(entry));
        let [earlier, later] = match order[&host.slot.block] <= order[&mover.slot.block] {
            true => [owned, guest],
            false => [guest, owned],
        };
        if entries.len() <= capacity * 3 / 4 {
            let region = scheme.enclose(&entries);
            if let Some(bucket) = earlier.merge(later, (&entries, region.clone()))? {
                hosts.set(number, Downlink { bucket, region: region.borrowed() });
            }
        }
    }
    Ok(())
}
