//! What the schemes of `nodematrix` share: its queries, and the quantized matrix as a payload.

use std::cell::RefCell;
use std::rc::Rc;

use bytemuck::{bytes_of, pod_read_unaligned};
use ndarray::{Array2, ArrayRef2};
use transport::quantized::{self, Method, QuantizedMatrix, QuantizedQuery};
use transport::{Costs, Isa};

use super::stage::{Answer, Candidate, Cascade, Demand, Progress, Source, Stage};
use crate::error::Result;
use crate::page::Pages;
use crate::store::Store;

pub type Matrix = ArrayRef2<f32>;

/// A graph to measure from, and its costs.
pub struct Goal {
    pub query: Array2<f32>,
    pub costs: Costs,
}

/// What to search for.
#[derive(Default)]
pub struct Query {
    /// Rows come nearest to the first of these first, and NULLs last. The others break ties.
    pub orders: Vec<Goal>,
    /// Only rows within each of these radii are wanted, and so no NULLs.
    pub balls: Vec<(Goal, f64)>,
}

impl Query {
    /// The goals that bounds are worked out for, the order's first.
    pub fn goals(&self) -> impl Iterator<Item = (&Goal, Role)> {
        let order = self.orders.first().map(|goal| (goal, Role::Order));
        let ball = |&(ref goal, radius)| (goal, Role::Ball { unit: Goal::unit(goal), radius });
        order.into_iter().chain(self.balls.iter().map(ball))
    }

    /// A cascade of `source`, then the quantized matrices.
    pub(super) fn cascade<P: Pages>(
        &self,
        store: &Store<P>,
        source: Box<dyn Source<P>>,
    ) -> Cascade<P> {
        let is_small = |(goal, _): &(&Goal, _)| {
            store.pages.pause();
            goal.query.nrows() * quantized::row_bytes(store.width()) <= MOST_QUERY_BYTES
        };
        let prepare = |(goal, role): (&Goal, _)| {
            (QuantizedQuery::new(Isa::default(), goal.query.view(), goal.costs), role)
        };
        let goals = Rc::new(RefCell::new(self.goals().filter(is_small).map(prepare).collect()));
        let stage =
            |method| Box::new(Quantized { goals: Rc::clone(&goals), method, ahead: 0 }) as _;
        let stages = vec![stage(Method::Minima), stage(Method::Auction)];
        let (unit, wants_nulls) = (self.orders.first().map(Goal::unit), self.balls.is_empty());
        Cascade { source, stages, unit, wants_nulls }
    }
}

impl Goal {
    fn unit(&self) -> f64 {
        self.costs.unit()
    }
}

/// What a goal's distance means to a search.
#[derive(Clone, Copy)]
pub enum Role {
    Order,
    Ball { unit: f64, radius: f64 },
}

impl Role {
    /// A row's bound, once `found` has been found for this goal. Infinity leaves the row out.
    #[inline(always)]
    pub fn raise(self, bound: f64, found: f64) -> f64 {
        match self {
            Self::Order if found > bound => found,
            Self::Ball { unit, radius } if found * unit > radius => f64::INFINITY,
            _ => bound,
        }
    }
}

/// A larger query skips the quantized matrices, since it is rounded and kept once for each scale.
const MOST_QUERY_BYTES: usize = 1 << 18;
/// A larger graph has no payload.
const MOST_PAYLOAD_BYTES: usize = 1 << 20;
/// The rows whose payloads are prefetched at once.
pub(super) const BATCH: usize = 16;
/// A payload begins with two bytes that say whether its codes are signed, and four of rounding.
const HEADER_BYTES: usize = 6;

pub(super) fn payload(graph: Option<&Matrix>) -> Vec<u8> {
    let fits =
        |graph: &&Matrix| graph.nrows() * quantized::row_bytes(graph.ncols()) <= MOST_PAYLOAD_BYTES;
    let Some(graph) = graph.filter(fits) else { return Vec::new() };
    let mut codes = Vec::new();
    let QuantizedMatrix { rounding, signed, codes } = quantized::encode(graph.view(), &mut codes);
    let mut payload = memory::with_capacity(HEADER_BYTES + codes.len());
    for part in [bytes_of(&u16::from(signed)), bytes_of(&rounding), codes] {
        payload.extend_from_slice(part);
    }
    payload
}

#[inline]
fn parse(payload: &[u8], width: usize) -> Option<QuantizedMatrix<'_>> {
    let (header, codes) = payload.split_at_checked(HEADER_BYTES)?;
    let (signed, rounding) = (header[..2] != [0; 2], pod_read_unaligned(&header[2..]));
    let is_whole = !codes.is_empty() && codes.len().is_multiple_of(quantized::row_bytes(width));
    is_whole.then_some(QuantizedMatrix { rounding, signed, codes })
}

/// A stage that bounds a row by its quantized matrix.
struct Quantized {
    goals: Rc<RefCell<Vec<(QuantizedQuery, Role)>>>,
    method: Method,
    /// How much of a payload to prefetch, judging by the last.
    ahead: usize,
}

impl<P: Pages> Stage<P> for Quantized {
    fn demand(&self, _: Progress) -> Option<Demand> {
        let demand = match self.method {
            Method::Minima => Demand { ties: BATCH, share: 16, ..Demand::ONE },
            Method::Auction => Demand::ONE,
        };
        (!self.goals.borrow().is_empty()).then_some(demand)
    }

    fn run(&mut self, store: &Store<P>, rows: &mut [(Candidate, Answer)]) -> Result<()> {
        let counted = store.counters.get();
        rows.iter()
            .for_each(|(candidate, _)| store.prefetch_payload(candidate.payload, self.ahead));
        for (candidate, answer) in rows {
            store.pages.pause();
            store.read_payload(candidate.row, candidate.payload, |payload| {
                self.ahead = payload.len().min(512) + 64;
                if let (Some(graph), Answer::Bound(bound)) = (parse(payload, store.width()), answer)
                {
                    for (query, role) in self.goals.borrow_mut().iter_mut() {
                        *bound = role.raise(*bound, query.bound(graph, self.method));
                    }
                }
            })?;
        }
        if self.method == Method::Auction {
            // Each row's payload counts once, and the stage before has counted these.
            store.counters.set(counted);
        }
        Ok(())
    }
}
