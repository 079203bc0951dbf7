//! Running the `transport` crate on the backend's own thread, where a statement can be cancelled.

use std::cell::Cell;

use transport::{Costs, Match, Workspace};

use crate::matrix::Matrix;
use crate::pg::error::OrRaise;

pub fn distance(graph: &Matrix, query: &Matrix, costs: Costs) -> f64 {
    with_workspace(|workspace| workspace.distance(graph.view(), query.view(), costs, &poll))
        .or_raise()
}

/// As [`distance`], but `None` for a pair that has none.
pub fn try_distance(graph: &Matrix, query: &Matrix, costs: Costs) -> Option<f64> {
    with_workspace(|workspace| workspace.distance(graph.view(), query.view(), costs, &poll)).ok()
}

pub fn matching(graph: &Matrix, query: &Matrix, costs: Costs) -> Vec<Match> {
    with_workspace(|workspace| workspace.matching(graph.view(), query.view(), costs, &poll))
        .or_raise()
}

pub fn coordinate_distances(graph: &Matrix, query: &Matrix, costs: Costs) -> Vec<f64> {
    transport::coordinate_distances(graph.view(), query.view(), costs, &poll).or_raise()
}

/// Lends out this thread's workspace. If an interrupt unwinds through `solve`, the workspace is
/// dropped in whatever state it had reached, and the next call makes another.
#[inline]
pub fn with_workspace<T>(solve: impl FnOnce(&mut Workspace) -> T) -> T {
    thread_local! {
        static IDLE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
    }
    let mut workspace = IDLE.take().unwrap_or_default();
    let result = solve(&mut workspace);
    IDLE.set(Some(workspace));
    result
}

/// Cancels by raising the server's own error, which says why. For the main thread only.
pub fn poll() -> bool {
    pgrx::check_for_interrupts!();
    false
}
