//! The `fourier` scheme, as published: a hash table for each coordinate.
//!
//! A coordinate's values are padded, sorted, and mapped to [features] whose inner product with a
//! query's estimates how alike the two are. Its [code](codes) is the signs of random projections of
//! those features. The tables lie end to end in one space of [keys], of which a bucket holds a range.
//!
//! Codes are stored, so they must be the same in every release and on every platform. They depend
//! only on IEEE arithmetic, on `libm`, and on a [generator](random) of our own.

mod codes;
mod features;
mod keys;
mod parameters;
mod random;
mod source;

use std::cell::OnceCell;

use self::codes::Hasher;
use self::features::Side;
use self::keys::{Key, Ranges};
use self::parameters::Parameters;
pub use self::parameters::{FourierOptions, Sample};
use self::source::Tables;
use super::matrix::{self, Matrix, Query};
use super::stage::Cascade;
use super::traits::{Partition, Placement, Projection, Router, Scheme};
use crate::error::Result;
use crate::page::Pages;
use crate::store::{Entries, Entry, Geometry, Region, Settings, Store};

pub struct Fourier {
    parameters: Parameters,
    /// Drawn on first use, since only writers need it.
    stored: OnceCell<Hasher>,
}

impl Fourier {
    pub const ID: u64 = parameters::SCHEME;

    pub fn new(settings: &Settings) -> std::result::Result<Self, &'static str> {
        let parameters =
            Parameters::of(settings).ok_or("a parameter of the hash is out of range")?;
        Ok(Self { parameters, stored: OnceCell::new() })
    }
}

impl<P: Pages> Scheme<P> for Fourier {
    type Value = Matrix;
    type Query = Query;

    /// A row has a key in each table. A NULL is in the first table only.
    fn project(&self, graph: Option<&Matrix>) -> Projection {
        let keys = graph.map_or(Key::NULL.bytes().into(), |graph| {
            let hasher = self.stored.get_or_init(|| Hasher::new(&self.parameters, Side::Stored));
            let codes = (0..).zip(hasher.codes(graph.view()));
            codes.flat_map(|(table, code)| Key { table, code }.bytes()).collect()
        });
        Projection { keys, payload: matrix::payload(graph), ..Projection::default() }
    }

    fn holds(&self, region: &Region, key: &[u8], _: Option<&Matrix>) -> bool {
        let (low, high) = keys::range(region);
        (low..=high).contains(&Key::read(key))
    }

    fn cascade(&self, store: &Store<P>, query: &Query, is_exact: bool) -> Result<Cascade<P>> {
        let relaxed = query.orders.first().filter(|_| !is_exact);
        let codes =
            relaxed.map(|goal| Hasher::new(&self.parameters, Side::Query).codes(goal.query.view()));
        Ok(query.cascade(store, Box::new(Tables::new(store, codes)?)))
    }
}

impl Placement for Fourier {
    fn name(&self) -> &'static str {
        "fourier"
    }

    fn geometry(&self) -> Geometry {
        Geometry { key_bytes: Key::BYTES, region_bytes: 3 * Key::BYTES, ..Geometry::default() }
    }

    fn table(&self, key: &[u8]) -> u16 {
        Key::read(key).table
    }

    fn enclose(&self, entries: &Entries) -> Region {
        let all = || entries.iter().map(|entry| Key::read(entry.key));
        keys::region(all().min().unwrap_or(Key::LAST), all().max().unwrap_or(Key::FIRST))
    }

    fn widen(&self, region: &mut Region, entry: Entry) -> bool {
        let ((low, high), key) = (keys::range(region), Key::read(entry.key));
        *region = keys::region(low.min(key), high.max(key));
        key < low || key > high
    }

    fn router(&self) -> Box<dyn Router> {
        Box::new(Ranges::default())
    }

    fn partition(
        &self,
        entries: &Entries,
        sample: &[u32],
        count: usize,
        pause: &dyn Fn(),
    ) -> Box<dyn Partition> {
        let ordered = keys::in_order(entries, sample, pause);
        let first = |part| Key::read(entries.get(ordered[part * ordered.len() / count]).key);
        Box::new(Ranges::from_firsts((0..count).map(first)))
    }

    fn bisect(&self, entries: &Entries) -> [Vec<u32>; 2] {
        let mut first = keys::in_order(entries, &entries.all(), &|| ());
        let second = first.split_off(first.len() / 2);
        [first, second]
    }

    /// Keys have an order to cut along. Some room is left, or the first inserts would all split.
    fn divide(&self, entries: &Entries, members: &[u32], pause: &dyn Fn()) -> Vec<Vec<u32>> {
        let ordered = keys::in_order(entries, members, pause);
        memory::collect(ordered.chunks(self.geometry().capacity() * 9 / 10).map(memory::copied))
    }
}
