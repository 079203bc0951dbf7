//! The `sorted` scheme. A row has one entry, whose key is its signature and whose words are its
//! node codes. A bucket is a cluster of signatures, and its region a box and a ball around them.

mod cluster;
mod codebook;
mod levels;
mod source;
mod stored;

use transport::codes::{self, record_floats};
use transport::signature::Layout;

use self::cluster::{Centres, Means};
use self::codebook::NodeCoder;
use self::source::Buckets;
use self::stored::{cover, pack, signature, unpack};
use super::matrix::{self, Matrix, Query};
use super::nearest::Nearest;
use super::stage::Cascade;
use super::traits::{
    AnyCoder, Partition, Placement, Projection, Projector, Recipe, Router, Scheme,
};
use crate::error::Result;
use crate::page::Pages;
use crate::store::{Entries, Entry, Geometry, Region, Settings, Store};

/// Wider matrices have no node codes: a search could afford too few centroids for them to help.
const MOST_CODED_WIDTH: usize = 1024;

pub struct Sorted {
    width: usize,
    layout: Layout,
}

impl Sorted {
    pub const ID: u64 = 0;

    pub fn new(width: usize) -> Self {
        Self { width, layout: Layout::new(width) }
    }

    fn has_codes(&self) -> bool {
        self.width <= MOST_CODED_WIDTH
    }

    /// A NULL has the signature of a graph of zeros, so NULLs gather in buckets of their own.
    fn sums(&self, graph: Option<&Matrix>) -> Vec<f64> {
        graph.map_or_else(|| vec![0.0; self.layout.bytes()], |graph| self.layout.sums(graph.view()))
    }
}

impl Recipe<Matrix> for Sorted {
    fn settings(&self) -> Settings {
        Settings { width: self.width as u64, scheme: Self::ID, ..Settings::default() }
    }
}

impl Projector for Sorted {
    type Value = Matrix;

    fn project(&self, graph: Option<&Matrix>) -> Projection {
        let mut keys = vec![0; self.layout.bytes()];
        let tag = bytemuck::cast(self.layout.encode(&self.sums(graph), &mut keys));
        Projection { tag, keys, payload: matrix::payload(graph) }
    }
}

impl<P: Pages> Scheme<P> for Sorted {
    type Query = Query;

    fn holds(&self, region: &Region, _: &[u8], graph: Option<&Matrix>) -> bool {
        self.layout.holds(&unpack(region).to_owned(), &self.sums(graph))
    }

    fn coder(&self, store: &Store<P>) -> Result<AnyCoder<Matrix>> {
        self.has_codes().then(|| Ok(Box::new(NodeCoder::read(store)?) as _)).transpose()
    }

    fn cascade(&self, store: &Store<P>, query: &Query, _: bool) -> Result<Cascade<P>> {
        let table = |(goal, role)| match self.has_codes() {
            true => Ok((codebook::lookup_table(store, goal)?, role)),
            false => Ok((None, role)),
        };
        let tables = query.goals().map(table).collect::<Result<_>>()?;
        let source = Buckets::new(store, &self.layout, query, tables)?;
        Ok(query.cascade(store, Box::new(source)))
    }
}

impl Placement for Sorted {
    fn name(&self) -> &'static str {
        "sorted"
    }

    fn geometry(&self) -> Geometry {
        let key_bytes = self.layout.bytes();
        let (most_words, centroid_bytes) = match self.has_codes() {
            true => (codes::MAX_NODES, 4 * record_floats(self.width)),
            false => (0, 0),
        };
        let (region_bytes, cover) = (3 * key_bytes, Some(cover as _));
        Geometry { key_bytes, most_words, region_bytes, centroid_bytes, cover, columns: 0 }
    }

    fn enclose(&self, entries: &Entries) -> Region {
        pack(self.layout.enclose(entries.iter().map(signature)))
    }

    fn widen(&self, region: &mut Region, entry: Entry) -> bool {
        let mut wider = unpack(region).to_owned();
        let has_grown = self.layout.widen(&mut wider, signature(entry));
        *region = pack(wider);
        has_grown
    }

    fn router(&self) -> Box<dyn Router> {
        Box::new(Nearest::new(Centres::new(&self.layout)))
    }

    fn partition(
        &self,
        entries: &Entries,
        sample: &[u32],
        count: usize,
        pause: &dyn Fn(),
    ) -> Box<dyn Partition> {
        Box::new(Means::train(&self.layout, entries, sample, count, pause))
    }

    fn bisect(&self, entries: &Entries) -> [Vec<u32>; 2] {
        cluster::bisect(&self.layout, entries)
    }
}
