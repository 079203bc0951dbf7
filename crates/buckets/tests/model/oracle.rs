//! Random searches, compared with the distance to every row.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use buckets::{Goal, Ranked, Request, Rerank, RowId, Search};
use rand::Rng;
use rand::seq::{IndexedRandom, IteratorRandom};
use transport::{Costs, Workspace};

use crate::data::Graph;
use crate::server::{Server, Session};

/// The rows that a search may return: each one's version, and its distances. NULL has none.
struct Answers<'a> {
    server: &'a Server,
    rows: BTreeMap<RowId, (usize, Vec<f64>)>,
    least_batch: usize,
}

impl Answers<'_> {
    /// A row that dies during a search may be left out: a standby would cancel the query.
    fn find(&self, row: RowId) -> Option<Ranked> {
        let (number, distances) = self.rows.get(&row)?.clone();
        let is_dead = self.server.table().is_dead(number, self.server.now());
        (!is_dead).then_some(Ranked { row, distances })
    }
}

impl Rerank for Answers<'_> {
    fn least_batch(&self) -> usize {
        self.least_batch
    }

    fn rerank(&mut self, rows: &[RowId]) -> Vec<Ranked> {
        rows.iter().filter_map(|&row| self.find(row)).collect()
    }
}

/// Sorts as ORDER BY does.
fn sort_key(ranked: &Ranked) -> (bool, &[f64]) {
    (ranked.distances.is_empty(), &ranked.distances)
}

fn goal((query, costs): &(Graph, Costs)) -> Goal<'_> {
    Goal { query: query.view(), costs: *costs }
}

fn distance(workspace: &mut Workspace, graph: &Graph, Goal { query, costs }: Goal) -> f64 {
    let distance = workspace.distance(graph.view(), query, costs, &|| false);
    distance.unwrap()
}

impl Session<'_> {
    /// A stored graph, so that bounds are tight, or a new one.
    fn some_graph(&mut self) -> Graph {
        let table = self.server.table();
        let stored = table.versions.iter().choose(&mut self.rng);
        let stored = stored.and_then(|version| version.value.clone());
        let stored = stored.filter(|_| self.rng.random());
        stored.unwrap_or_else(|| self.server.data.graph(&mut self.rng))
    }

    fn some_query(&mut self) -> (Graph, Costs) {
        let prices = [(1.0, 1.0), (0.0, 1.0), (1.0, 0.0), (0.5, 3.0), (2.0, 0.25)];
        let &(insert, delete) = prices.choose(&mut self.rng).unwrap();
        (self.some_graph(), Costs::new(insert, delete).unwrap())
    }

    /// Searches with an order, a ball, both or neither, for some of the rows or all of them.
    pub fn search(&mut self) {
        let (order, ball, edge) = (self.some_query(), self.some_query(), self.some_graph());
        let radius = distance(&mut Workspace::default(), &edge, goal(&ball));
        let request = Request {
            order: self.rng.random_ratio(3, 4).then(|| goal(&order)),
            within: Vec::from_iter(self.rng.random_ratio(1, 3).then(|| (goal(&ball), radius))),
            candidates: NonZeroU32::new([0, 0, 0, 1, 5][self.rng.random_range(0..5)]),
        };
        let limit = [1, 10, usize::MAX, usize::MAX][self.rng.random_range(0..4)];
        self.search_for(&request, limit);
    }

    pub fn search_for(&mut self, request: &Request, limit: usize) {
        let (mut workspace, breaks_ties) = (Workspace::default(), self.rng.random_ratio(1, 4));
        let mut answers = Answers {
            server: self.server,
            rows: BTreeMap::new(),
            least_batch: self.rng.random_range(1..4),
        };
        let table = self.server.table();
        for (row, number) in table.live(self.server.now()) {
            let value = table.versions[number].value.as_ref();
            let mut to = |goal| value.map(|graph| distance(&mut workspace, graph, goal));
            let mut balls = request.within.iter();
            if balls.all(|&(goal, radius)| to(goal).is_some_and(|gap| gap <= radius)) {
                let first = request.order.and_then(to);
                let second = first.filter(|_| breaks_ties).map(|_| (number % 7) as f64);
                let distances = first.into_iter().chain(second).collect();
                answers.rows.insert(row, (number, distances));
            }
        }
        drop(table);
        self.compare(request, limit, answers);
    }

    fn compare(&self, request: &Request, limit: usize, mut answers: Answers) {
        let mut search = Search::new(&self.index, request).unwrap();
        let found = std::iter::from_fn(|| search.next(&self.index, &mut answers).unwrap());
        let found: Vec<_> = found.take(limit).collect();

        let relaxed = request.order.and(request.candidates).is_some();
        assert!(relaxed || found.is_sorted_by_key(sort_key), "out of order: {found:?}");
        for Ranked { row, distances } in &found {
            let expected = answers.rows.remove(row).map(|answer| answer.1);
            assert_eq!(Some(distances), expected.as_ref(), "the row at {row}");
        }
        for left in answers.rows.keys().filter_map(|&row| answers.find(row)) {
            assert!(
                found.len() == limit && (relaxed || sort_key(&found[limit - 1]) <= sort_key(&left)),
                "missing: {left:?}"
            );
        }
    }
}
