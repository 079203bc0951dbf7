//! What a search of graphs asks for, and how a graph is judged by it.

use labelgraph::{Graph, Pause};
use matching::edit::{Goal, Solver, TooLarge};
use matching::{Condition, Matcher};

use crate::scheme::stage::Answer;

/// A row must satisfy every condition, and lie in every ball.
#[derive(Default)]
pub struct Query {
    pub conditions: Vec<Condition>,
    /// Each with its radius.
    pub balls: Vec<(Goal, f64)>,
    /// The first orders the rows, and any others break ties.
    pub orders: Vec<Goal>,
}

/// A distance as a search counts it, where Infinity would drop the row.
#[inline(always)]
pub fn finite(distance: f64) -> f64 {
    distance.min(f64::MAX)
}

impl Query {
    pub fn has_distances(&self) -> bool {
        !self.balls.is_empty() || !self.orders.is_empty()
    }

    pub fn wants_nulls(&self) -> bool {
        self.conditions.is_empty() && self.balls.is_empty()
    }

    /// Whether it wants every row, in any order.
    pub fn is_empty(&self) -> bool {
        self.wants_nulls() && self.orders.is_empty()
    }
}

/// The memory for judging graphs.
#[derive(Default)]
pub struct Judge {
    matcher: Matcher,
    solver: Solver,
}

impl Judge {
    pub fn satisfies(&mut self, graph: &Graph, query: &Query, pause: Pause) -> bool {
        query.conditions.iter().all(|condition| condition.holds(graph, &mut self.matcher, pause))
    }

    /// A quick bound, for a query that has an order.
    pub fn screen(&mut self, graph: &Graph, query: &Query, pause: Pause) -> Answer {
        Answer::Bound(finite(self.solver.screen(graph, &query.orders[0], 0.0, pause)))
    }

    /// The answer, if the graph's distance is about as low as its `bound`. Otherwise a higher bound.
    pub fn solve(
        &mut self,
        graph: &Graph,
        query: &Query,
        bound: f64,
        pause: Pause,
    ) -> Result<Answer, TooLarge> {
        // A wide ball is dear, so it is tested only once the search is as wide, or the row is due.
        let reach =
            query.orders.first().map_or(f64::INFINITY, |goal| goal.costs().next_radius(bound));
        let balls =
            |are_narrow| query.balls.iter().filter(move |ball| (ball.1 <= reach) == are_narrow);
        if !self.satisfies(graph, query, pause) || !self.is_in_all(graph, balls(true), pause)? {
            return Ok(Answer::Rejected);
        }
        let mut distances = Vec::new();
        if let Some(goal) = query.orders.first() {
            let bounds = self.solver.advance(graph, goal, bound, pause)?;
            if bounds.lower < bounds.upper {
                return Ok(Answer::Bound(bounds.lower));
            }
            distances.push(finite(bounds.upper));
        }
        if !self.is_in_all(graph, balls(false), pause)? {
            return Ok(Answer::Rejected);
        }
        for goal in query.orders.iter().skip(1) {
            distances.push(finite(self.solver.distance(graph, goal, pause)?));
        }
        Ok(Answer::Exact(distances))
    }

    fn is_in_all<'a>(
        &mut self,
        graph: &Graph,
        balls: impl Iterator<Item = &'a (Goal, f64)>,
        pause: Pause,
    ) -> Result<bool, TooLarge> {
        for (goal, radius) in balls {
            if !self.solver.is_within(graph, goal, *radius, pause)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
