//! A toy type, written against the crate's public traits alone: strings of bytes.
//!
//! Two are as far apart as their lengths, plus the places at which they differ. The key is the
//! length, a region is a range of lengths, and the payload is the string, which may span pages.

use std::sync::Arc;

use buckets::scheme::{
    Answer, Candidate, Cascade, Class, Demand, Frontier, Partition, Placement, Progress,
    Projection, Projector, Recipe, Router, Scheme, SchemeOf, Source, Stage,
};
use buckets::store::{Entries, Entry, Filter, Geometry, Region, Settings, Store};
use buckets::{Pages, Result};
use bytemuck::{cast, pod_read_unaligned};
use rand::Rng;
use rand::rngs::SmallRng;

use crate::data::{Data, Value};

/// A directory page has room for three buckets and their cover.
const REGION_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub struct Strings;

#[derive(Clone)]
pub struct Query {
    order: Option<Vec<u8>>,
    ball: Option<(Vec<u8>, f64)>,
}

impl Query {
    /// A row's bound, from a lower bound on its distance to any string.
    fn bound(&self, to: impl Fn(&[u8]) -> f64) -> f64 {
        match &self.ball {
            Some((goal, radius)) if to(goal) > *radius => f64::INFINITY,
            _ => self.order.as_deref().map_or(0.0, to),
        }
    }

    fn rank(&self, region: &Region<&[u8]>) -> (f64, ()) {
        (self.bound_lengths(range(region)), ())
    }

    fn bound_lengths(&self, (low, high): (u32, u32)) -> f64 {
        self.bound(|goal| {
            (goal.len() as u32).abs_diff((goal.len() as u32).min(high).max(low)).into()
        })
    }
}

fn distance(a: &[u8], b: &[u8]) -> f64 {
    (a.len().abs_diff(b.len()) + a.iter().zip(b).filter(|(a, b)| a != b).count()) as f64
}

fn length(entry: Entry) -> u32 {
    pod_read_unaligned(&entry.key[..4])
}

fn range<Body>(region: &Region<Body>) -> (u32, u32) {
    let [low, high, _] = cast(region.header);
    (low, high)
}

fn cover(_: usize, regions: &[Region<&[u8]>]) -> Region {
    let (low, high) =
        regions.iter().map(range).fold((u32::MAX, 0), |a, b| (a.0.min(b.0), a.1.max(b.1)));
    Region { header: cast([low, high, 0]), body: vec![0; REGION_BYTES] }
}

fn by_length(entries: &Entries, mut members: Vec<u32>) -> Vec<u32> {
    members.sort_by_key(|&at| length(entries.get(at)));
    members
}

impl Class for Strings {
    const ID: u32 = 1000;
    type Value = [u8];
    type Query = Query;

    fn bytes(value: &[u8]) -> usize {
        value.len()
    }

    fn scheme<P: Pages>(_: &Settings) -> std::result::Result<SchemeOf<Self, P>, &'static str> {
        Ok(Box::new(Self))
    }
}

impl Recipe<[u8]> for Strings {
    fn settings(&self) -> Settings {
        Settings::default()
    }
}

impl Projector for Strings {
    type Value = [u8];

    fn project(&self, value: Option<&[u8]>) -> Projection {
        let payload = value.unwrap_or_default().to_vec();
        let mut keys = (payload.len() as u32).to_ne_bytes().to_vec();
        keys.resize(self.geometry().key_bytes, 0);
        Projection { keys, payload, ..Projection::default() }
    }
}

impl<P: Pages> Scheme<P> for Strings {
    type Query = Query;

    fn holds(&self, region: &Region, _: &[u8], value: Option<&[u8]>) -> bool {
        let (low, high) = range(region);
        (low..=high).contains(&(value.unwrap_or_default().len() as u32))
    }

    fn cascade(&self, store: &Store<P>, query: &Query, _: bool) -> Result<Cascade<P>> {
        let waiting = Frontier::new(store, true, |region: &Region<&[u8]>| query.rank(region))?;
        let source = Box::new(Lengths { query: query.clone(), waiting });
        let (unit, wants_nulls) = (query.order.as_ref().map(|_| 1.0), query.ball.is_none());
        Ok(Cascade { source, stages: vec![Box::new(query.clone())], unit, wants_nulls })
    }
}

impl Placement for Strings {
    fn name(&self) -> &'static str {
        "lengths"
    }

    /// Padded, so that a few hundred rows make buckets of several pages and a long directory.
    fn geometry(&self) -> Geometry {
        Geometry {
            key_bytes: 2000,
            region_bytes: REGION_BYTES,
            cover: Some(cover),
            ..Geometry::default()
        }
    }

    fn enclose(&self, entries: &Entries) -> Region {
        let mut region = Region { header: cast([u32::MAX, 0, 0]), body: vec![0; REGION_BYTES] };
        entries.iter().for_each(|entry| _ = self.widen(&mut region, entry));
        region
    }

    fn widen(&self, region: &mut Region, entry: Entry) -> bool {
        let ((low, high), length) = (range(region), length(entry));
        region.header = cast([low.min(length), high.max(length), 0]);
        !(low..=high).contains(&length)
    }

    fn router(&self) -> Box<dyn Router> {
        Box::new(Nearest(Vec::new()))
    }

    fn partition(
        &self,
        entries: &Entries,
        sample: &[u32],
        count: usize,
        _: &dyn Fn(),
    ) -> Box<dyn Partition> {
        let sample = by_length(entries, sample.to_vec());
        let lengths =
            (0..count).map(|part| length(entries.get(sample[part * sample.len() / count])));
        Box::new(Nearest(lengths.collect()))
    }

    fn bisect(&self, entries: &Entries) -> [Vec<u32>; 2] {
        let mut shorter = by_length(entries, entries.all());
        let longer = shorter.split_off(shorter.len() / 2);
        [shorter, longer]
    }
}

/// A length for each part.
struct Nearest(Vec<u32>);

impl Partition for Nearest {
    fn part_of(&mut self, entry: Entry) -> usize {
        (0..self.0.len()).min_by_key(|&part| self.0[part].abs_diff(length(entry))).unwrap()
    }
}

impl Router for Nearest {
    fn set(&mut self, number: usize, region: &Region<&[u8]>) {
        self.0.resize(self.0.len().max(number + 1), 0);
        self.0[number] = range(region).0.midpoint(range(region).1);
    }
}

struct Lengths {
    query: Query,
    waiting: Frontier<()>,
}

impl<P: Pages> Source<P> for Lengths {
    fn floor(&self, _: u64) -> f64 {
        self.waiting.floor()
    }

    fn advance(
        &mut self,
        store: &Store<P>,
        filter: &Filter,
        _: u64,
        found: &mut dyn FnMut(f64, Candidate),
    ) -> Result<()> {
        let rank = |region: &Region<&[u8]>| self.query.rank(region);
        let Some((_, (), bucket)) = self.waiting.pop(store, rank)? else { return Ok(()) };
        let count = store.read_bucket(bucket, filter, |_, entries| {
            for entry in entries {
                let bound = self.query.bound_lengths((length(entry), length(entry)));
                found(bound, Candidate::new(entry));
            }
        })?;
        count.map_or_else(|| self.waiting.discover(store, Some(bucket), rank), |_| Ok(()))
    }
}

/// The bound from a payload is the distance itself, so one wrong byte puts a row out of order.
impl<P: Pages> Stage<P> for Query {
    fn demand(&self, _: Progress) -> Option<Demand> {
        Some(Demand::ONE)
    }

    fn run(&mut self, store: &Store<P>, rows: &mut [(Candidate, Answer)]) -> Result<()> {
        for (Candidate { row, payload, .. }, answer) in rows {
            store.read_payload(*row, *payload, |value| {
                *answer = Answer::Bound(self.bound(|goal| distance(value, goal)));
            })?;
        }
        Ok(())
    }
}

impl Data for Strings {
    type Class = Self;
    type Owned = Vec<u8>;
    type Goal = Vec<u8>;

    fn recipe(self) -> Box<dyn Recipe<[u8]>> {
        Box::new(Self)
    }

    fn value(self, rng: &mut SmallRng) -> Option<Value<Self>> {
        rng.random_ratio(24, 25).then(|| self.any(rng))
    }

    /// Empty, short, about as long as one page or two can take, or longer.
    fn any(self, rng: &mut SmallRng) -> Value<Self> {
        let least = [0, 0, 0, 100, 100, 100, 8130, 16_265, 20_000][rng.random_range(0..9)];
        let (length, step) = (least + rng.random_range(0..16), rng.random_range(1..4));
        Arc::new((0..length).map(|at| (at * step % 251) as u8).collect())
    }

    fn size(value: &Vec<u8>) -> usize {
        match value.len() {
            ..100 => 1,
            100..8000 => 2,
            8000..20_000 => 3,
            _ => 8,
        }
    }

    fn goal(value: &Vec<u8>, _: &mut SmallRng) -> Vec<u8> {
        value.clone()
    }

    fn distance(value: &Vec<u8>, goal: &Vec<u8>) -> f64 {
        distance(value, goal)
    }

    fn query(order: Option<Vec<u8>>, ball: Option<(Vec<u8>, f64)>) -> Query {
        Query { order, ball }
    }
}
