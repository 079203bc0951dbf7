//! What a type's values become in the store, and the lower bounds that follow.
//!
//! A type is a [`Class`], which has one or more [`Scheme`]s. Those of `nodematrix` are `sorted` and
//! `fourier`, and that of `labelgraph` is [`structure`].

mod fourier;
mod frontier;
mod halves;
mod index;
pub mod matrix;
mod nearest;
mod nodematrix;
mod queue;
mod sorted;
mod stage;
pub mod structure;
mod traits;

pub use fourier::{Form, FourierOptions};
pub use frontier::Frontier;
use halves::halves;
pub use index::Index;
pub use nodematrix::{MAX_WIDTH, NodeMatrix};
pub use queue::Queue;
pub use stage::{Answer, Candidate, Cascade, Demand, Progress, Source, Stage};
pub use traits::{
    AnyCoder, Class, Coder, Partition, Placement, Projection, Projector, Recipe, Router, Scheme,
    SchemeOf,
};
