//! The stage that bounds a row by the cheapest assignment of its node codes.

use transport::Workspace;

use super::codebook::Tables;
use crate::error::Result;
use crate::page::Pages;
use crate::scheme::stage::{Answer, Candidate, Demand, Progress, Stage};
use crate::store::Store;

/// The stage is given up when this credit runs out. A row costs 1, and earns [`REWARD`] if its
/// bound is raised, since that mostly saves fetching it.
const CREDIT: u32 = 64;
const REWARD: u32 = 3;

pub struct Assignment {
    tables: Tables,
    workspace: Workspace,
    credit: u32,
}

impl Assignment {
    pub fn new(tables: Tables) -> Self {
        let credit = if tables.iter().any(|(table, _)| table.is_some()) { CREDIT } else { 0 };
        Self { tables, workspace: Workspace::default(), credit }
    }
}

impl<P: Pages> Stage<P> for Assignment {
    fn demand(&self, progress: Progress) -> Option<Demand> {
        (self.credit > 0 && !progress.next_is_parallel).then_some(Demand::ONE)
    }

    fn run(&mut self, store: &Store<P>, rows: &mut [(Candidate, Answer)]) -> Result<()> {
        for (candidate, answer) in rows {
            let Answer::Bound(bound) = answer else { continue };
            store.read_entry(candidate.row, candidate.block, |entry| {
                let (graph, before) = (bytemuck::cast_slice(entry.words), *bound);
                if graph.is_empty() {
                    return;
                }
                for (table, role) in
                    self.tables.iter().filter_map(|(t, role)| Some((t.as_ref()?, role)))
                {
                    *bound =
                        role.raise(*bound, table.bound_by_assignment(graph, &mut self.workspace));
                }
                let earned = if *bound > 1.02 * before { REWARD } else { 0 };
                self.credit = (self.credit + earned).saturating_sub(1).min(CREDIT);
            })?;
        }
        Ok(())
    }
}
