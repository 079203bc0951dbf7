//! The search: a priority queue over a source and a list of stages.
//!
//! Whatever has the lowest bound moves one stage on. A row is returned once its exact distance is
//! no larger than every bound still waiting, so rows come in order for as long as they are asked
//! for, and no work is done for rows that are not. An approximate search is the same, but stops
//! waiting for a stage that has had its share of the candidates allowed, and for those before it.

mod results;

use std::collections::HashSet;
use std::num::NonZeroU32;

use memory::MakeRoom;

pub use self::results::Ranked;
use self::results::Results;
use crate::error::Result;
use crate::page::{Pages, Place};
use crate::row::RowId;
use crate::scheme::{
    Answer, Candidate, Cascade, Class, Demand, Index, Progress, Queue, Source, Stage,
};
use crate::store::{Filter, Store};

/// The moves that earlier steps may make to gather a batch, for each row that it should have.
const PATIENCE: usize = 64;

/// A stage, and the rows that wait for it.
struct Step<'a, P> {
    stage: Box<dyn Stage<P> + 'a>,
    waiting: Queue<Candidate>,
    demand: Option<Demand>,
    taken: usize,
    /// The moves made to gather its next batch.
    waited: usize,
}

impl<P> Step<'_, P> {
    fn would_wait(&self) -> bool {
        self.demand.is_some_and(|d| self.waiting.len().max(self.waited / PATIENCE) < d.rows)
    }
}

/// The stages that need the table, which go before and after the scheme's own.
pub struct TableStages<'a, P> {
    pub first: Vec<Box<dyn Stage<P> + 'a>>,
    /// The last of all must want every row.
    pub last: Vec<Box<dyn Stage<P> + 'a>>,
}

/// A search in progress. It holds no page between calls.
pub struct Search<'a, P> {
    source: Box<dyn Source<P>>,
    filter: Filter,
    steps: Vec<Step<'a, P>>,
    results: Results,
    /// The rows whose value is NULL, if they are wanted.
    nulls: Option<Vec<Candidate>>,
    /// The rows that have come to the last stage, which a replaced bucket may offer again.
    seen: HashSet<RowId, foldhash::fast::RandomState>,
    unit: f64,
    /// The candidates asked for, and one more for each row returned.
    allowed: u64,
    returned: usize,
    batch: Vec<(Candidate, Answer)>,
}

impl<'a, P: Pages> Search<'a, P> {
    /// Starts a search for the rows that the index has now. It may also find later ones.
    ///
    /// With `candidates` the order is relaxed: about so many rows reach the last stage ahead of
    /// each one returned. The same rows come in the end, once each.
    pub fn new<C: Class>(
        index: &Index<C, P>,
        query: &C::Query,
        filter: Filter,
        candidates: Option<NonZeroU32>,
        TableStages { first, last }: TableStages<'a, P>,
    ) -> Result<Self>
    where
        P: 'a,
    {
        let Cascade { source, stages, unit, wants_nulls } =
            index.scheme.cascade(&index.store, query, candidates.is_none())?;
        let stages = stages.into_iter().map(|stage| stage as Box<dyn Stage<P> + 'a>);
        let stages = first.into_iter().chain(stages).chain(last);
        let step =
            |stage| Step { stage, waiting: Queue::default(), demand: None, taken: 0, waited: 0 };
        Ok(Self {
            source,
            filter,
            steps: stages.map(step).collect(),
            results: Results::default(),
            nulls: wants_nulls.then(Vec::new),
            seen: HashSet::default(),
            unit: unit.unwrap_or(1.0),
            allowed: unit.and(candidates).map_or(u64::MAX, |candidates| candidates.get().into()),
            returned: 0,
            batch: Vec::new(),
        })
    }

    /// The next row. `store` must be that of the index.
    pub fn next(&mut self, store: &Store<P>) -> Result<Option<Ranked>> {
        let (all, last) = (self.steps.len(), self.steps.len() - 1);
        loop {
            store.pages.pause();
            self.ask_stages();
            let (mut next, floor) = self.lowest(all, self.allowed);
            if let Some(row) = self.results.take(floor * self.unit) {
                (self.allowed, self.returned) = (self.allowed.saturating_add(1), self.returned + 1);
                return Ok(Some(row));
            }
            if floor.is_finite() {
                // A stage that likes a batch waits for one, if those before it can go on.
                while let Some(at) = next
                    && self.steps[at].would_wait()
                    && let (earlier, ..f64::INFINITY) = self.lowest(at, self.allowed)
                {
                    self.steps[at].waited += 1;
                    next = earlier;
                }
                match next {
                    Some(at) => self.run(store, at)?,
                    None => self.read_source(store)?,
                }
            } else if self.lowest(all, u64::MAX).1.is_finite() {
                // Every candidate that was allowed has been rejected.
                self.allowed += 1;
            } else if let Some(null) = self.nulls.as_mut().and_then(Vec::pop) {
                self.steps[last].waiting.push(0.0, null);
            } else {
                return Ok(None);
            }
        }
    }

    fn ask_stages(&mut self) {
        for step in &mut self.steps {
            step.demand =
                step.stage.demand(Progress { taken: step.taken, returned: self.returned });
        }
    }

    /// The lowest bound that waits before step `end`, and its step, or `None` for the source. Among
    /// equal bounds the later step goes first, so that ties need not all be read.
    fn lowest(&self, end: usize, allowed: u64) -> (Option<usize>, f64) {
        let mut lowest = (None, f64::INFINITY);
        for (at, step) in self.steps[..end].iter().enumerate().rev() {
            if step.demand.is_some_and(|demand| step.taken as u64 / demand.share >= allowed) {
                return lowest;
            }
            if step.waiting.floor() < lowest.1 {
                lowest = (Some(at), step.waiting.floor());
            }
        }
        Some((None, self.source.floor(allowed)))
            .filter(|source| source.1 < lowest.1)
            .unwrap_or(lowest)
    }

    fn read_source(&mut self, store: &Store<P>) -> Result<()> {
        let (first, nulls) = (queue_from(&mut self.steps, 0), &mut self.nulls);
        self.source.advance(
            store,
            &self.filter,
            self.allowed,
            &mut |bound, candidate| match nulls {
                _ if candidate.payload != Place::NULL => first.push(bound, candidate),
                Some(nulls) => nulls.make_room(1).push(candidate),
                None => {}
            },
        )
    }

    fn run(&mut self, store: &Store<P>, at: usize) -> Result<()> {
        let (is_last, step) = (at + 1 == self.steps.len(), &mut self.steps[at]);
        let (Demand { rows, ties, .. }, floor) =
            (step.demand.unwrap_or(Demand::ONE), step.waiting.floor());
        while (self.batch.len() < rows || self.batch.len() < ties && step.waiting.floor() == floor)
            && let Some((bound, candidate)) = step.waiting.pop()
        {
            if !is_last || self.seen.make_room(1).insert(candidate.row) {
                self.batch.push((candidate, Answer::Bound(bound)));
            }
        }
        step.waited = 0;
        if step.demand.is_some() {
            step.taken += self.batch.len();
            self.batch.sort_unstable_by_key(|(candidate, _)| candidate.row);
            step.stage.run(store, &mut self.batch)?;
        }
        for (candidate, answer) in self.batch.drain(..) {
            match answer {
                Answer::Bound(bound) if is_last => {
                    self.seen.remove(&candidate.row);
                    self.steps[at].waiting.push(bound, candidate);
                }
                Answer::Bound(bound) => queue_from(&mut self.steps, at + 1).push(bound, candidate),
                Answer::Exact(distances)
                    if is_last || self.seen.make_room(1).insert(candidate.row) =>
                {
                    self.results.add(candidate.row, &distances);
                }
                Answer::Exact(_) | Answer::Rejected => {}
            }
        }
        Ok(())
    }
}

/// The queue of the first stage, from `first` on, that wants rows.
fn queue_from<'a, P>(steps: &'a mut [Step<P>], first: usize) -> &'a mut Queue<Candidate> {
    let step = steps[first..].iter_mut().find(|step| step.demand.is_some());
    &mut step.expect("the last stage wants every row").waiting
}
