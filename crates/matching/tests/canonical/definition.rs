//! The definition in `src/canonical/mod.rs`, followed word for word, with no pruning or shortcut.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use labelgraph::{Graph, Node};

type Relation<'a> = (Option<&'a str>, Option<&'a str>);
type Cell = Vec<usize>;
type Trace = Vec<(usize, usize)>;

const UNRELATED: Relation = (None, None);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Leaf<'a> {
    trace: Trace,
    certificate: Vec<BTreeSet<(Relation<'a>, usize)>>,
    order: Vec<usize>,
}

/// The label of the edge from each node to each.
struct Matrix<'a>(Vec<Vec<Option<&'a str>>>);

pub fn canonical_form(graph: &Graph) -> Graph {
    let nodes = Vec::from_iter(0..graph.nodes().len());
    let mut matrix = Matrix(vec![vec![None; nodes.len()]; nodes.len()]);
    for edge in graph.edges() {
        let [u, v] = [edge.source, edge.target].map(usize::from);
        matrix.0[u][v] = Some(graph.label(edge.label));
        if !graph.is_directed() {
            matrix.0[v][u] = matrix.0[u][v];
        }
    }
    let key =
        |u: usize| (graph.label(graph.nodes()[u]), matrix.0[u][u], matrix.links(u, &nodes).len());
    let mut cells = Vec::from_iter(group(&nodes, key).into_values());
    let (queue, mut trace) = (cells.clone().into(), Trace::new());
    matrix.refine(&mut cells, queue, &mut trace);
    let mut positions = vec![0; nodes.len()];
    for (position, node) in matrix.search(cells, trace).order.into_iter().enumerate() {
        positions[node] = position as Node;
    }
    graph.renumbered(&positions)
}

fn group<K: Ord>(nodes: &[usize], key: impl Fn(usize) -> K) -> BTreeMap<K, Cell> {
    let mut groups = BTreeMap::<K, Cell>::new();
    nodes.iter().for_each(|&node| groups.entry(key(node)).or_default().push(node));
    groups
}

fn first_largest(cells: &[Cell]) -> usize {
    (0..cells.len()).rev().max_by_key(|&index| cells[index].len()).unwrap()
}

/// Returns the start of the node's cell.
fn isolate(cells: &mut Vec<Cell>, node: usize) -> usize {
    let index = cells.iter().position(|cell| cell.contains(&node)).unwrap();
    cells[index].retain(|&other| other != node);
    cells.insert(index + 1, vec![node]);
    cells.retain(|cell| !cell.is_empty());
    cells.iter().flatten().position(|&other| other == node).unwrap()
}

impl<'a> Matrix<'a> {
    fn relation(&self, u: usize, v: usize) -> Relation<'a> {
        if u == v { UNRELATED } else { (self.0[u][v], self.0[v][u]) }
    }

    fn links(&self, u: usize, order: &[usize]) -> BTreeSet<(Relation<'a>, usize)> {
        let all = order.iter().map(|&v| self.relation(u, v)).zip(0..);
        all.filter(|&(relation, _)| relation != UNRELATED).collect()
    }

    fn refine(&self, cells: &mut Vec<Cell>, mut queue: VecDeque<Cell>, trace: &mut Trace) {
        while let Some(taken) = queue.pop_front() {
            let links = taken.iter().flat_map(|&u| self.links(u, &cells.concat()));
            for relation in BTreeSet::from_iter(links.map(|(relation, _)| relation)) {
                let count = |v| taken.iter().filter(|&&u| self.relation(u, v) == relation).count();
                for cell in std::mem::take(cells) {
                    let mut parts = Vec::from_iter(group(&cell, count).into_values());
                    for index in (1..parts.len()).rev() {
                        let start = cells.iter().chain(&parts[..index]).map(Vec::len).sum();
                        trace.push((start, count(parts[index][0])));
                    }
                    cells.extend(parts.clone());
                    match queue.iter_mut().find(|waiting| **waiting == cell) {
                        Some(place) => *place = parts.remove(0),
                        None => drop(parts.remove(first_largest(&parts))),
                    }
                    queue.extend(parts);
                }
            }
        }
        trace.push((0, 0));
    }

    fn pieces(&self, cells: &[Cell]) -> Vec<Cell> {
        let unsettled = || cells.iter().filter(|cell| cell.len() > 1);
        let mut pieces = Vec::from_iter(unsettled().flatten().map(|&node| vec![node]));
        for (from, to) in unsettled().flat_map(|from| unsettled().map(move |to| (from, to))) {
            let pairs = from.iter().flat_map(|&u| to.iter().map(move |&v| (u, v)));
            let pairs = Vec::from_iter(pairs.filter(|(u, v)| u != v));
            let mut counts = HashMap::<Relation, usize>::new();
            pairs.iter().for_each(|&(u, v)| *counts.entry(self.relation(u, v)).or_default() += 1);
            let usual = counts.into_iter().find(|&(_, count)| 2 * count > pairs.len());
            for (u, v) in pairs {
                if self.relation(u, v) != usual.map_or(UNRELATED, |(relation, _)| relation) {
                    let joined = pieces.extract_if(.., |p| p.contains(&u) || p.contains(&v));
                    let joined = joined.flatten().collect();
                    pieces.push(joined);
                }
            }
        }
        pieces.retain(|piece| 2 * piece.len() <= unsettled().flatten().count());
        pieces
    }

    fn search(&self, mut cells: Vec<Cell>, mut trace: Trace) -> Leaf<'a> {
        let mut pieces = Vec::from_iter(self.pieces(&cells).into_iter().map(|piece| {
            let mut restricted = cells.clone();
            restricted.iter_mut().for_each(|cell| cell.retain(|node| piece.contains(node)));
            restricted.retain(|cell| !cell.is_empty());
            let leaf = self.search(restricted, Trace::new());
            (piece.len(), leaf.certificate, leaf.order)
        }));
        pieces.sort();
        for node in pieces.into_iter().flat_map(|(_, _, order)| order) {
            isolate(&mut cells, node);
        }
        trace.push((0, cells.len()));

        let order = cells.concat();
        if order.len() == cells.len() {
            let certificate = order.iter().map(|&u| self.links(u, &order)).collect();
            return Leaf { trace, certificate, order };
        }
        let children = cells[first_largest(&cells)].iter().map(|&node| {
            let (mut cells, mut trace) = (cells.clone(), trace.clone());
            trace.push((isolate(&mut cells, node), 0));
            self.refine(&mut cells, [vec![node]].into(), &mut trace);
            self.search(cells, trace)
        });
        children.max().unwrap()
    }
}
