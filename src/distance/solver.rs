//! Running the `transport` crate on the backend's own thread, where a statement can be cancelled.

use std::cell::Cell;
use std::mem::ManuallyDrop;

use transport::{Costs, Match, Workspace};

use crate::matrix::Matrix;
use crate::pg::error::OrRaise;
use crate::pg::guard::check_for_interrupts;

pub fn distance(graph: &Matrix, query: &Matrix, costs: Costs) -> f64 {
    with_workspace(|workspace| workspace.distance(graph.view(), query.view(), costs, &poll))
        .or_raise()
}

pub fn is_within(graph: &Matrix, query: &Matrix, costs: Costs, radius: f64) -> bool {
    with_workspace(|workspace| {
        workspace.is_within(graph.view(), query.view(), costs, radius, &poll)
    })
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

/// Lends out the main thread's workspace. If an interrupt unwinds through `solve`, the workspace is
/// dropped in whatever state it had reached, and the next call makes another.
#[inline]
pub fn with_workspace<T>(solve: impl FnOnce(&mut Workspace) -> T) -> T {
    thread_local! {
        static IDLE: ManuallyDrop<Cell<Option<Box<Workspace>>>> =
            const { ManuallyDrop::new(Cell::new(None)) };
    }
    let mut workspace = IDLE.with(|idle| idle.take()).unwrap_or_default();
    let result = solve(&mut workspace);
    IDLE.with(|idle| idle.set(Some(workspace)));
    result
}

/// Cancels by raising the server's own error, which says why. For the main thread only.
pub fn poll() -> bool {
    check_for_interrupts();
    false
}
