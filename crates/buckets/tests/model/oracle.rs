//! Random searches, compared with the distance to every row.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use buckets::scheme::{Answer, Candidate, Demand, Progress, Stage};
use buckets::store::{Filter, Ranks, Store};
use buckets::{Ranked, Result, RowId, Search, TableStages};
use rand::Rng;
use rand::seq::IteratorRandom;

use crate::data::{Data, Value};
use crate::server::{Server, Session, columns};

/// What to search for.
pub struct Request<D: Data> {
    pub order: Option<D::Goal>,
    pub ball: Option<(D::Goal, f64)>,
    pub candidates: Option<NonZeroU32>,
    pub filter: Option<Condition>,
}

/// On the filter columns, and on whether the value is NULL.
#[derive(Clone, Copy)]
pub struct Condition {
    either: [u64; 2],
    least: u64,
    is_null: Option<bool>,
}

impl Condition {
    fn holds(self, number: usize, is_null: bool) -> bool {
        let [few, many] = columns(number);
        self.either.contains(&few) && many >= self.least && self.is_null != Some(!is_null)
    }

    fn filter(self) -> Filter {
        let (among, between) = (self.either.to_vec(), self.least..=u64::MAX);
        Filter {
            conditions: vec![(0, Ranks::Among(among)), (1, Ranks::Between(between))],
            omits_nulls: self.is_null == Some(false),
            omits_values: self.is_null == Some(true),
        }
    }
}

impl<D: Data> Request<D> {
    pub const EVERY_ROW: Self = Self { order: None, ball: None, candidates: None, filter: None };
}

/// The rows that a search may return: each one's version, and its distances. NULL has none.
struct Answers<'a, D: Data> {
    server: &'a Server<D>,
    rows: BTreeMap<RowId, (usize, Vec<f64>)>,
}

impl<D: Data> Answers<'_, D> {
    /// A row that dies during a search may be left out: a standby would cancel the query.
    fn find(&self, row: RowId) -> Option<Ranked> {
        let (number, distances) = self.rows.get(&row)?.clone();
        let is_dead = self.server.table().is_dead(number, self.server.now());
        (!is_dead).then_some(Ranked { row, distances })
    }
}

/// A stage that reads the table. One that is not the last comes and goes, as the GPU's does, and
/// gives each kind of answer.
struct Verify<'a, D: Data> {
    answers: &'a Answers<'a, D>,
    is_last: bool,
    rows: usize,
}

impl<P, D: Data> Stage<P> for Verify<'_, D> {
    fn demand(&self, progress: Progress) -> Option<Demand> {
        let demand = Demand { rows: self.rows, share: 1, ..Demand::ONE };
        (self.is_last || progress.returned % 5 == 1).then_some(demand)
    }

    fn run(&mut self, _: &Store<P>, rows: &mut [(Candidate, Answer)]) -> Result<()> {
        for (Candidate { row, .. }, answer) in rows {
            match self.answers.find(*row) {
                None => *answer = Answer::Rejected,
                Some(found) if self.is_last || row.0[2] % 3 == 0 => {
                    *answer = Answer::Exact(found.distances)
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

/// Sorts as ORDER BY does.
fn sort_key(ranked: &Ranked) -> (bool, &[f64]) {
    (ranked.distances.is_empty(), &ranked.distances)
}

impl<D: Data> Session<'_, D> {
    /// A stored value, so that bounds are tight, or a new one.
    fn some_value(&mut self) -> Value<D> {
        let table = self.server.table();
        let stored = table.versions.iter().choose(&mut self.rng);
        let stored = stored.and_then(|version| version.value.clone());
        let stored = stored.filter(|_| self.rng.random());
        stored.unwrap_or_else(|| self.server.data.any(&mut self.rng))
    }

    pub fn some_goal(&mut self) -> D::Goal {
        D::goal(&self.some_value(), &mut self.rng)
    }

    /// Searches with an order, a ball, both or neither, for some of the rows or all of them.
    pub fn search(&mut self) {
        let (order, ball) = (self.some_goal(), self.some_goal());
        let radius = D::distance(&self.some_value(), &ball);
        let condition = Condition {
            either: [self.rng.random_range(0..2), self.rng.random_range(2..7)],
            least: self.rng.random_range(0..200),
            is_null: [None, None, Some(false), Some(true)][self.rng.random_range(0..4)],
        };
        let is_filtered = self.server.data.columns() == 2 && self.rng.random_ratio(1, 4);
        let request = Request {
            filter: is_filtered.then_some(condition),
            order: self.rng.random_ratio(3, 4).then_some(order),
            ball: self.rng.random_ratio(1, 3).then_some((ball, radius)),
            candidates: NonZeroU32::new([0, 0, 0, 1, 5][self.rng.random_range(0..5)]),
        };
        let limit = [1, 10, usize::MAX, usize::MAX][self.rng.random_range(0..4)];
        self.search_for(request, limit);
    }

    pub fn search_for(&mut self, request: Request<D>, limit: usize) {
        let breaks_ties = self.rng.random_ratio(1, 4);
        let mut answers = Answers { server: self.server, rows: BTreeMap::new() };
        let table = self.server.table();
        for (row, number) in table.live(self.server.now()) {
            let value = table.versions[number].value.as_ref();
            let to = |goal| value.map(|value| D::distance(value, goal));
            if request.filter.is_none_or(|filter| filter.holds(number, value.is_none()))
                && request.ball.iter().all(|(goal, radius)| to(goal).is_some_and(|d| d <= *radius))
            {
                let first = request.order.as_ref().and_then(to);
                let second = first.filter(|_| breaks_ties).map(|_| (number % 7) as f64);
                answers.rows.insert(row, (number, first.into_iter().chain(second).collect()));
            }
        }
        drop(table);
        self.compare(request, limit, answers);
    }

    fn compare(&mut self, request: Request<D>, limit: usize, mut answers: Answers<D>) {
        let Request { order, ball, candidates, filter } = request;
        let relaxed = order.is_some() && candidates.is_some();
        let stages = [false, true].into_iter().skip(self.rng.random_range(0..2)).map(|is_last| {
            Box::new(Verify { answers: &answers, is_last, rows: self.rng.random_range(1..4) }) as _
        });
        let query = D::query(order, ball);
        let filter = filter.map(Condition::filter).unwrap_or_default();
        let stages = TableStages { first: Vec::new(), last: stages.collect() };
        let mut search = Search::new(&self.index, &query, filter, candidates, stages).unwrap();
        let found = std::iter::from_fn(move || search.next(&self.index.store).unwrap());
        let found: Vec<_> = found.take(limit).collect();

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
