//! What bits and counts say of graphs, for one query.

use std::rc::Rc;

use matching::edit::Counts;
use matching::{Features, Relation, Signature};

use super::query::{Query, finite};
use super::region::Summary;

/// About how many bits of a signature one edit changes, or somewhat fewer.
const BITS_PER_EDIT: f64 = 10.0;

pub struct Screen {
    query: Rc<Query>,
    /// The graphs that a row must contain, and those that it must lie in.
    parts: Vec<(Signature, Counts)>,
    wholes: Vec<(Signature, Counts)>,
    /// Of the query that orders an approximate search.
    near: Option<Signature>,
}

impl Screen {
    pub fn new(
        query: Rc<Query>,
        is_exact: bool,
        features: &mut Features,
        pause: &dyn Fn(),
    ) -> Self {
        let (mut parts, mut wholes) = (Vec::new(), Vec::new());
        for (relation, graph) in query.conditions.iter().map(|condition| condition.parts()) {
            pause();
            let known = (Signature::of(graph, features, drop), Counts::of(graph));
            parts.extend((relation != Relation::IsContainedIn).then_some(known));
            wholes.extend((relation != Relation::Contains).then_some(known));
        }
        let order = query.orders.first().filter(|_| !is_exact);
        let near = order.map(|goal| Signature::of(goal.query(), features, drop));
        Self { query, parts, wholes, near }
    }

    pub fn is_approximate(&self) -> bool {
        self.near.is_some()
    }

    /// Whether any of these graphs may be wanted.
    #[inline(always)]
    pub fn admits_some(&self, Summary { bits, spread }: &Summary) -> bool {
        let mut is_admitted = true;
        // Plain loops, so that they are compiled for the caller's instruction set.
        for (part, counts) in &self.parts {
            is_admitted = is_admitted && bits.covers(part) && spread.may_contain(counts);
        }
        for (_, counts) in &self.wholes {
            is_admitted = is_admitted && spread.may_be_in(counts);
        }
        for (goal, radius) in &self.query.balls {
            is_admitted = is_admitted && goal.bound(spread) <= *radius;
        }
        is_admitted
    }

    #[inline(always)]
    pub fn admits(&self, graph: &Summary) -> bool {
        self.admits_some(graph) && self.wholes.iter().all(|(whole, _)| whole.covers(&graph.bits))
    }

    /// Their lower bound. In an approximate search it is instead a rank, by a guess at the distance
    /// of one with the `typical` bits. Ranks are below any bound but 0, so they are looked into first.
    #[inline(always)]
    pub fn priority(&self, graphs: &Summary, typical: &Signature) -> f64 {
        let Some(goal) = self.query.orders.first() else { return 0.0 };
        let bound = finite(goal.bound(&graphs.spread));
        let Some(near) = &self.near else { return bound };
        let edits =
            [near.lacks(typical), typical.lacks(near)].map(|bits| f64::from(bits) / BITS_PER_EDIT);
        finite(bound + goal.costs().of(edits[0], edits[1])) * 1e-100
    }
}
