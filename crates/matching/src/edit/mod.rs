//! Graph edit distance: the least cost of turning a query into a graph.
//!
//! A *map* pairs some of the graph's nodes with the query's. It *keeps* those nodes, and the edges
//! that it lays on edges. All else is deleted or inserted, so the best map is the one whose *gain*
//! over deleting and inserting everything is greatest.
//!
//! | | |
//! | --- | --- |
//! | `costs` | From costs to gains in whole numbers, and back |
//! | `counts` | A lower bound from 32 bytes, for the index |
//! | `relaxation`, `sweep` | A lower bound that is seldom far below the distance, and that rises with work |
//! | `rounding`, `greedy`, `climb` | Good maps: from the relaxation, in linear time, or from others |
//! | `search` | Branch and bound, which closes the gap |
//! | `path` | The edits that a map stands for |

mod climb;
mod costs;
mod counts;
mod goal;
mod greedy;
mod lanes;
mod path;
mod relaxation;
mod rounding;
mod rows;
mod search;
mod sweep;

pub use costs::{Costs, InvalidCost};
pub use counts::{Counts, Spread};
pub use goal::Goal;
pub use path::{Edit, edits};
pub use search::{Bounds, Solver, TooLarge};

/// The query's node for each of the graph's.
pub type Map = [Option<labelgraph::Node>];
