//! The cross-barcode of two distance matrices, `a` and `b`, in dimension 1.
//!
//! Its definition doubles the points, to build the cone of the Rips complex of `a` inside that of
//! min(a, b). The same homology can be read off the points themselves, over the field of two
//! elements: each edge is a generator from min(a, b) on; it becomes a relation at `a`; and three
//! edges sum to a relation as soon as they form a triangle.
//!
//! The generators are reduced as cocycles, youngest first. Triangles are never listed: those that
//! an edge completes are a row of bits, so memory is n³/16 bytes and cancelling is prompt, neither
//! of which holds for libraries that take an explicit boundary matrix.

use std::collections::HashMap;

use memory::MakeRoom;
use ndarray::Array2;

use crate::error::poll;
use crate::{Result, Stop};

/// The total length of the bars.
pub(crate) fn cross_barcode_length(a: &Array2<f64>, b: &Array2<f64>, stop: Stop) -> Result<f64> {
    let filtration = Filtration::new(a, b, stop)?;
    let mut reduced = HashMap::new();
    let mut total = 0.0;
    for (birth, event) in filtration.events.iter().enumerate().rev() {
        // An edge that completes a triangle is cancelled by it at once, in a bar of length 0.
        if event.kind == Kind::Generator && filtration.first_apex(event).is_none() {
            let death = filtration.reduce(birth, &mut reduced, stop)?;
            total += filtration.events[death].time - event.time;
        }
    }
    Ok(total)
}

/// Two points, the greater first.
type Edge = (u16, u16);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Generator,
    Relation,
}

struct Event {
    time: f64,
    edge: Edge,
    kind: Kind,
}

/// A relation: the event that brings it, and for a triangle, the point opposite the event's edge.
type Relation = (usize, Option<usize>);

struct Filtration {
    points: usize,
    events: Vec<Event>,
    /// For each edge, the points with which it completes a triangle on appearing.
    apexes: Bits,
}

impl Filtration {
    fn new(a: &Array2<f64>, b: &Array2<f64>, stop: Stop) -> Result<Self> {
        let points = a.nrows();
        let mut events = memory::with_capacity(points * (points - 1));
        for (i, j) in (0..points).flat_map(|i| (0..i).map(move |j| (i, j))) {
            let (a, b, edge) = (a[(i, j)], b[(i, j)], (i as u16, j as u16));
            let times = [(a.min(b), Kind::Generator), (a, Kind::Relation)];
            events.extend(times.map(|(time, kind)| Event { time, edge, kind }));
        }
        events.sort_unstable_by_key(|event| (event.time.to_bits(), event.edge, event.kind));

        let mut apexes = Bits::new(events.len() / 2, points);
        let mut graph = Bits::new(points, points);
        for event in events.iter().filter(|event| event.kind == Kind::Generator) {
            poll(stop)?;
            let (i, j) = graph.ends(event.edge);
            let common = i.iter().zip(j).map(|(i, j)| i & j);
            for (word, common) in apexes.row_mut(index(event.edge)).iter_mut().zip(common) {
                *word = common;
            }
            graph.toggle(event.edge);
        }
        Ok(Self { points, events, apexes })
    }

    fn first_apex(&self, event: &Event) -> Option<usize> {
        first_bit(self.apexes.row(index(event.edge)).iter().copied())
    }

    /// The first relation of an event that an odd number of `cocycle`'s edges are in.
    fn first_broken(&self, at: usize, cocycle: &Bits) -> Option<Relation> {
        let Event { edge, kind, .. } = self.events[at];
        if kind == Kind::Relation {
            return cocycle.has(edge).then_some((at, None));
        }
        let own = if cocycle.has(edge) { u64::MAX } else { 0 };
        let (i, j) = cocycle.ends(edge);
        let words = self.apexes.row(index(edge)).iter().zip(i.iter().zip(j));
        let apex = first_bit(words.map(|(apexes, (i, j))| apexes & (i ^ j ^ own)))?;
        Some((at, Some(apex)))
    }

    /// The event at which the class born at `birth` dies.
    ///
    /// Its cocycle is mended with younger ones until it breaks a relation that none of them ends
    /// on. Mending breaks no earlier relation, so one pass over the events is enough.
    fn reduce(
        &self,
        birth: usize,
        reduced: &mut HashMap<Relation, Vec<Edge>>,
        stop: Stop,
    ) -> Result<usize> {
        let mut cocycle = Bits::new(self.points, self.points);
        cocycle.toggle(self.events[birth].edge);
        for (at, event) in self.events.iter().enumerate().skip(birth + 1) {
            if at % 1024 == 0 {
                poll(stop)?;
            }
            while let Some(relation @ (_, apex)) = self.first_broken(at, &cocycle) {
                if apex.is_some() && apex == self.first_apex(event) {
                    cocycle.toggle(event.edge);
                } else if let Some(edges) = reduced.get(&relation) {
                    poll(stop)?;
                    edges.iter().for_each(|&edge| cocycle.toggle(edge));
                } else {
                    reduced.make_room(1).insert(relation, cocycle.edges());
                    return Ok(at);
                }
            }
        }
        unreachable!("every edge ends as a relation, so no class lives for ever")
    }
}

/// The position of an edge among all edges.
fn index((i, j): Edge) -> usize {
    let (i, j) = (usize::from(i), usize::from(j));
    i * (i - 1) / 2 + j
}

fn first_bit(words: impl Iterator<Item = u64>) -> Option<usize> {
    let (at, word) = words.enumerate().find(|&(_, word)| word != 0)?;
    Some(at * 64 + word.trailing_zeros() as usize)
}

/// A matrix of bits. A square, symmetric one is a set of edges.
struct Bits {
    words: Vec<u64>,
    stride: usize,
}

impl Bits {
    fn new(rows: usize, columns: usize) -> Self {
        let stride = columns.div_ceil(64);
        let words = memory::filled(0, rows * stride);
        Self { words, stride }
    }

    fn row(&self, row: usize) -> &[u64] {
        &self.words[row * self.stride..][..self.stride]
    }

    fn row_mut(&mut self, row: usize) -> &mut [u64] {
        &mut self.words[row * self.stride..][..self.stride]
    }

    fn ends(&self, (i, j): Edge) -> (&[u64], &[u64]) {
        (self.row(i.into()), self.row(j.into()))
    }

    fn has(&self, (i, j): Edge) -> bool {
        self.row(i.into())[usize::from(j / 64)] >> (j % 64) & 1 == 1
    }

    fn toggle(&mut self, (i, j): Edge) {
        self.row_mut(i.into())[usize::from(j / 64)] ^= 1 << (j % 64);
        self.row_mut(j.into())[usize::from(i / 64)] ^= 1 << (i % 64);
    }

    fn edges(&self) -> Vec<Edge> {
        let mut edges = Vec::new();
        for (at, mut word) in self.words.iter().copied().enumerate() {
            while word != 0 {
                let j = at % self.stride * 64 + word.trailing_zeros() as usize;
                edges.make_room(1).push(((at / self.stride) as u16, j as u16));
                word &= word - 1;
            }
        }
        edges.retain(|(i, j)| i > j);
        memory::copied(&edges)
    }
}
