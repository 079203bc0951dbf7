//! The `fourier` schemes: a hash table for each coordinate.
//!
//! A coordinate's values are padded, sorted, mapped to [features] whose inner product with a
//! query's estimates how alike the two are, and [projected](codes) at random. There are two forms.
//!
//! The plain form is the published one. A code is the signs of the projections. The tables lie end
//! to end in one space of [keys], of which a bucket holds a range, and a search probes them by
//! Hamming distance.
//!
//! The [learned] form is ours. A code is a leaf of a [tree] over the projections, which is fitted to
//! a [sample]. A search [ranks](ranking) rows by what their codes cost the query, summed over the
//! tables. That takes all of a row's codes at once, so they are in a single entry.
//!
//! Codes are stored, so they must be the same in every release and on every platform. They depend
//! only on IEEE arithmetic, on `libm`, and on a [generator](random) of our own.

mod codes;
mod features;
mod keys;
mod learned;
mod parameters;
mod random;
mod ranking;
mod sample;
mod source;
mod tree;

use std::sync::OnceLock;

use self::codes::Hasher;
use self::features::Side;
use self::keys::{Key, Ranges};
use self::learned::{CodeCosts, Codebook};
use self::parameters::Parameters;
pub use self::parameters::{Form, FourierOptions};
use self::ranking::Ranking;
pub use self::sample::Sample;
use self::source::Tables;
use super::matrix::{self, Matrix, Query};
use super::stage::{Cascade, Source};
use super::traits::{AnyCoder, Partition, Placement, Projection, Projector, Router, Scheme};
use crate::error::Result;
use crate::page::Pages;
use crate::store::{Entries, Entry, Geometry, Region, Settings, Store};

pub struct Fourier {
    form: Form,
    parameters: Parameters,
    /// The plain form's. It is drawn on first use, since only writers need it.
    stored: OnceLock<Hasher>,
}

impl Fourier {
    pub fn new(form: Form, settings: &Settings) -> std::result::Result<Self, &'static str> {
        let parameters =
            Parameters::of(settings).ok_or("a parameter of the hash is out of range")?;
        Ok(Self { form, parameters, stored: OnceLock::new() })
    }
}

impl Projector for Fourier {
    type Value = Matrix;

    fn project(&self, graph: Option<&Matrix>) -> Projection {
        let keys = match (graph, self.form) {
            (None, _) => Key::NULL.bytes().into(),
            (Some(graph), Form::Learned) => Key::scattered(graph).bytes().into(),
            (Some(graph), Form::Plain) => {
                let hasher =
                    self.stored.get_or_init(|| Hasher::new(&self.parameters, Side::Stored));
                let codes = (0..).zip(hasher.codes(graph.view()));
                codes.flat_map(|(table, code)| Key { table, code }.bytes()).collect()
            }
        };
        Projection { keys, payload: matrix::payload(graph), ..Projection::default() }
    }
}

impl<P: Pages> Scheme<P> for Fourier {
    type Query = Query;

    fn holds(&self, region: &Region, key: &[u8], _: Option<&Matrix>) -> bool {
        let (low, high) = keys::range(region);
        (low..=high).contains(&Key::read(key))
    }

    fn coder(&self, store: &Store<P>) -> Result<AnyCoder<Matrix>> {
        Ok(match self.form {
            Form::Plain => None,
            Form::Learned => Some(Box::new(Codebook::read(store, &self.parameters)?)),
        })
    }

    fn cascade(&self, store: &Store<P>, query: &Query, is_exact: bool) -> Result<Cascade<P>> {
        let relaxed = query.orders.first().filter(|_| !is_exact);
        let source: Box<dyn Source<P>> = match (relaxed, self.form) {
            (None, _) => Box::new(Tables::new(store, None)?),
            (Some(goal), Form::Plain) => {
                let codes = Hasher::new(&self.parameters, Side::Query).codes(goal.query.view());
                Box::new(Tables::new(store, Some(codes))?)
            }
            (Some(goal), Form::Learned) => {
                Box::new(Ranking::new(store, CodeCosts::read(store, &self.parameters, goal)?)?)
            }
        };
        Ok(query.cascade(store, source))
    }
}

impl Placement for Fourier {
    fn name(&self) -> &'static str {
        "fourier"
    }

    /// The same for both forms, since it is the sample that decides between them. The plain form
    /// has no words, and never reads the centroids.
    fn geometry(&self) -> Geometry {
        Geometry {
            key_bytes: Key::BYTES,
            most_words: learned::MOST_TABLES / 2,
            region_bytes: 3 * Key::BYTES,
            centroid_bytes: learned::RECORD_BYTES,
            ..Geometry::default()
        }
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
    fn divide(
        &self,
        entries: &Entries,
        members: &[u32],
        most: usize,
        pause: &dyn Fn(),
    ) -> Vec<Vec<u32>> {
        let ordered = keys::in_order(entries, members, pause);
        memory::collect(ordered.chunks(most * 9 / 10).map(memory::copied))
    }
}
