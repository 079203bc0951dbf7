//! NSA with X's distances measured along its nearest-neighbour graph.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use memory::MakeRoom;

use crate::error::poll;
use crate::neighbors::{Neighbor, nearest, neighbor_count};
use crate::sweep::in_order;
use crate::{Cloud, Pair, Result, Scales, Stop};

/// The working memory of [`geodesic_nsa`]: each edge from both ends, with room to grow.
pub(crate) fn geodesic_bytes(rows: usize, neighbors: usize) -> usize {
    rows * (neighbors + 2) * 4 * size_of::<Neighbor>()
}

/// The scale of each space is half its largest distance. Norms would not do: they mean nothing
/// along a manifold, and a perfect unrolling must score 0.
pub(crate) fn geodesic_nsa(pair: Pair, neighbors: i64, stop: Stop) -> Result<f64> {
    let mut graph = Graph::new(pair.x, neighbor_count(neighbors, pair.rows())?, stop)?;
    graph.join_components(pair.x, stop)?;

    // The paths are found twice, because keeping them would take N × N numbers.
    let larger = |[a, b]: [f64; 2], [x, y]: [f64; 2]| [a.max(x), b.max(y)];
    let [x, y] = graph.fold(pair.y, stop, |distances| distances, larger)?;
    let scales = Scales::new(x / 2.0, y / 2.0)?;
    let gap = |[x, y]: [f64; 2]| (x / scales.x - y / scales.y).abs();
    Ok(graph.fold(pair.y, stop, gap, |a, b| a + b)? / (pair.rows() as f64).powi(2))
}

/// The edges at each row. An edge is listed at both of its ends.
struct Graph(Vec<Vec<Neighbor>>);

impl Graph {
    fn new(cloud: Cloud, k: usize, stop: Stop) -> Result<Self> {
        let mut graph = Self(memory::filled(Vec::new(), cloud.len()));
        let link = |(i, found): (_, Vec<_>)| found.into_iter().for_each(|to| graph.link(i, to));
        nearest(cloud, k, stop, |i, j| i != j, |i, found| (i, found), link)?;
        for edges in &mut graph.0 {
            poll(stop)?;
            edges.sort_unstable();
            edges.dedup();
        }
        Ok(graph)
    }

    fn link(&mut self, from: usize, to: Neighbor) {
        self.0[from].make_room(1).push(to);
        self.0[to.row].make_room(1).push(Neighbor::new(to.distance(), from));
    }

    /// Adds the shortest edges that connect the graph, by Borůvka's algorithm.
    fn join_components(&mut self, cloud: Cloud, stop: Stop) -> Result<()> {
        loop {
            let (labels, count) = self.components();
            if count == 1 {
                return Ok(());
            }
            // Ties go by both ends, so that two components never choose different equal edges.
            let mut exits = memory::filled((Neighbor::new(f64::INFINITY, 0), 0), count);
            nearest(
                cloud,
                1,
                stop,
                |i, j| labels[i] != labels[j],
                |i, found| (i, found[0]),
                |(i, to)| {
                    let edge = (Neighbor::new(to.distance(), to.row.min(i)), to.row.max(i));
                    exits[labels[i]] = exits[labels[i]].min(edge);
                },
            )?;
            exits.into_iter().for_each(|(to, from)| self.link(from, to));
        }
    }

    /// The number of each row's component, and how many there are.
    fn components(&self) -> (Vec<usize>, usize) {
        const UNSEEN: usize = usize::MAX;
        let mut labels = memory::filled(UNSEEN, self.0.len());
        let mut count = 0;
        for start in 0..labels.len() {
            if labels[start] != UNSEEN {
                continue;
            }
            labels[start] = count;
            let mut waiting = vec![start];
            while let Some(row) = waiting.pop() {
                for edge in &self.0[row] {
                    if labels[edge.row] == UNSEEN {
                        labels[edge.row] = count;
                        waiting.make_room(1).push(edge.row);
                    }
                }
            }
            count += 1;
        }
        (labels, count)
    }

    /// Combines `term` of every ordered pair's length of path and distance in `y`.
    fn fold<T: Copy + Default + Send>(
        &self,
        y: Cloud,
        stop: Stop,
        term: impl Fn([f64; 2]) -> T + Sync,
        combine: impl Fn(T, T) -> T + Sync,
    ) -> Result<T> {
        let work = |lengths: &mut Vec<f64>, source| {
            let mut total = T::default();
            self.shortest_paths(source, lengths, stop, |row, length| {
                total = combine(total, term([length, y.distance(source, row)]));
            })?;
            Ok(total)
        };
        let mut total = T::default();
        let merge = |row| total = combine(total, row);
        in_order(0..self.0.len(), 4096, Vec::new, work, merge)?;
        Ok(total)
    }

    /// Dijkstra's algorithm. Calls `reach` once for each row, with the length of the path to it.
    fn shortest_paths(
        &self,
        source: usize,
        lengths: &mut Vec<f64>,
        stop: Stop,
        mut reach: impl FnMut(usize, f64),
    ) -> Result<()> {
        lengths.clear();
        lengths.make_room(self.0.len()).resize(self.0.len(), f64::INFINITY);
        lengths[source] = 0.0;
        let mut frontier = BinaryHeap::from([Reverse(Neighbor::new(0.0, source))]);
        while let Some(Reverse(next)) = frontier.pop() {
            if next.distance() > lengths[next.row] {
                continue;
            }
            poll(stop)?;
            reach(next.row, next.distance());
            for edge in &self.0[next.row] {
                let length = next.distance() + edge.distance();
                if length < lengths[edge.row] {
                    lengths[edge.row] = length;
                    frontier.make_room(1).push(Reverse(Neighbor::new(length, edge.row)));
                }
            }
        }
        Ok(())
    }
}
