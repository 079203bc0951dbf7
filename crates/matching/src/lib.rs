//! Containment, isomorphism and edit distance of labelled graphs, and what rules most pairs out.

mod canonical;
pub mod census;
mod condition;
pub mod edit;
mod features;
mod matcher;
mod pattern;
mod signature;

pub use canonical::{are_isomorphic, canonical_form, fingerprint};
pub use condition::{Condition, Relation};
pub use features::Features;
pub use matcher::Matcher;
pub use pattern::Pattern;
pub use signature::Signature;
