//! The bounds for one goal of a search.

use transport::copy::{self, ByteMatrix};
use transport::{Isa, check_pair};

use super::{Goal, Request};
use crate::{Index, Result};

/// A larger query skips the copies, since it would be rounded and kept once for each scale.
const MAX_ROUNDED_QUERY: usize = 1 << 16;

pub(super) struct Probe {
    pub copies: Option<copy::Probe>,
    pub limit: Limit,
}

#[derive(Clone, Copy)]
pub(super) struct Limit {
    unit: f64,
    /// None for the goal that orders the rows.
    radius: Option<f64>,
}

impl Probe {
    /// A probe for each goal.
    pub fn all<P>(index: &Index<P>, request: &Request) -> Result<Vec<Self>> {
        let goals = request.goals();
        goals.map(|(goal, radius)| Self::new(index, goal, radius)).collect()
    }

    fn new<P>(index: &Index<P>, Goal { query, costs }: Goal, radius: Option<f64>) -> Result<Self> {
        check_pair((1, index.width), query.dim())?;
        let isa = Isa::default();
        let small = query.nrows() * copy::row_bytes(index.width) <= MAX_ROUNDED_QUERY;
        Ok(Self {
            copies: small.then(|| copy::Probe::new(isa, query, costs)),
            limit: Limit { unit: costs.unit(), radius },
        })
    }

    pub fn reads_copies(&self) -> bool {
        self.copies.is_some()
    }

    pub fn raise_by_copy(&mut self, priority: f64, copy: ByteMatrix) -> f64 {
        let bound = self.copies.as_mut().map_or(0.0, |probe| probe.bound(copy));
        self.limit.raise(priority, bound)
    }
}

impl Limit {
    /// A priority after a probe has found `bound`. Infinity means that the row is left out.
    #[inline(always)]
    pub fn raise(self, priority: f64, bound: f64) -> f64 {
        match self.radius {
            None if bound > priority => bound,
            Some(radius) if bound * self.unit > radius => f64::INFINITY,
            _ => priority,
        }
    }
}
