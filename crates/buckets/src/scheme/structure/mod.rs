//! The class of `labelgraph`, and its one scheme.
//!
//! An entry's key has its graph's signature and counts, and its payload is the graph itself, so that
//! a row is verified without its table. A region has every bit of any of its entries, and the range
//! of each count.

mod cluster;
mod query;
mod region;
mod screen;
mod source;
mod verify;

use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use labelgraph::{Graph, stored};
use matching::Features;

use self::cluster::Centres;
pub use self::query::{Judge, Query};
use self::region::{KEY_BYTES, REGION_BYTES, Summary};
use self::screen::Screen;
use self::source::Buckets;
use self::verify::Verify;
use super::nearest::Nearest;
use super::stage::Cascade;
use super::traits::{
    Class, Partition, Placement, Projection, Projector, Recipe, Router, Scheme, SchemeOf,
};
use crate::error::Result;
use crate::page::Pages;
use crate::store::{Entries, Entry, Geometry, Region, Settings, Store};

pub struct LabelGraph;

impl Class for LabelGraph {
    const ID: u32 = 2;
    type Value = Graph;
    type Query = Rc<Query>;

    fn bytes(graph: &Graph) -> usize {
        16 * (graph.nodes().len() + graph.edges().len())
            + graph.labels().map(|label| label.len() + 24).sum::<usize>()
    }

    fn scheme<P: Pages>(
        settings: &Settings,
    ) -> std::result::Result<SchemeOf<Self, P>, &'static str> {
        match settings.scheme {
            0 => Ok(Box::new(Structure::default())),
            _ => Err("the scheme is of no known kind"),
        }
    }
}

impl Recipe<Graph> for LabelGraph {
    fn settings(&self) -> Settings {
        Settings::default()
    }
}

/// It keeps a workspace for each thread that has needed one at once.
#[derive(Default)]
struct Structure(Mutex<Vec<Features>>);

impl Structure {
    fn with_features<T>(&self, work: impl FnOnce(&mut Features) -> T) -> T {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut features = idle().pop().unwrap_or_default();
        let result = work(&mut features);
        idle().push(features);
        result
    }
}

impl Projector for Structure {
    type Value = Graph;

    /// NULL has the key of a graph with no nodes.
    fn project(&self, graph: Option<&Graph>) -> Projection {
        Projection {
            keys: self.with_features(|features| {
                region::key(graph.unwrap_or(&Graph::default()), features)
            }),
            payload: graph.map(stored::write).unwrap_or_default(),
            ..Projection::default()
        }
    }
}

impl<P: Pages> Scheme<P> for Structure {
    type Query = Rc<Query>;

    fn holds(&self, region: &Region, key: &[u8], _: Option<&Graph>) -> bool {
        !Summary::of_region(region).widen(&Summary::of_key(key))
    }

    fn cascade(&self, store: &Store<P>, query: &Rc<Query>, is_exact: bool) -> Result<Cascade<P>> {
        let pause = &|| store.pages.pause();
        let screen =
            self.with_features(|features| Screen::new(query.clone(), is_exact, features, pause));
        Ok(Cascade {
            source: Box::new(Buckets::new(store, screen)?),
            stages: vec![Box::new(Verify::new(query.clone()))],
            unit: query.orders.first().map(|_| 1.0),
            wants_nulls: query.wants_nulls(),
        })
    }
}

impl Placement for Structure {
    fn name(&self) -> &'static str {
        "structure"
    }

    fn geometry(&self) -> Geometry {
        Geometry {
            key_bytes: KEY_BYTES,
            region_bytes: REGION_BYTES,
            cover: Some(region::cover),
            ..Geometry::default()
        }
    }

    fn enclose(&self, entries: &Entries) -> Region {
        let mut summary = Summary::NOTHING;
        entries.iter().for_each(|entry| _ = summary.widen(&Summary::of_key(entry.key)));
        summary.to_region(&cluster::majority(entries.iter().map(region::signature)))
    }

    fn widen(&self, region: &mut Region, entry: Entry) -> bool {
        let mut summary = Summary::of_region(region);
        let has_grown = summary.widen(&Summary::of_key(entry.key));
        if has_grown {
            *region = summary.to_region(&region::centre(region));
        }
        has_grown
    }

    fn router(&self) -> Box<dyn Router> {
        Box::new(Nearest::new(Centres::default()))
    }

    fn partition(
        &self,
        entries: &Entries,
        sample: &[u32],
        count: usize,
        pause: &dyn Fn(),
    ) -> Box<dyn Partition> {
        Box::new(Centres::train(entries, sample, count, pause))
    }

    fn bisect(&self, entries: &Entries) -> [Vec<u32>; 2] {
        cluster::bisect(entries)
    }
}
