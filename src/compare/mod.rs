//! Comparing embedding spaces: NSA and the other measures, over matrices, groups and tables.
//!
//! A function is written once. It takes any [`Measure`](alignment::Measure), and its
//! [`Spaces`](spaces::Spaces) are matrices or tables as its SQL declaration says.

mod aggregate;
mod arguments;
mod budget;
mod compute;
mod embedding;
mod error;
mod estimate;
mod join;
mod maps;
mod named;
mod pointwise;
mod report;
mod spaces;
mod stacks;
mod statistics;
mod table;

pub use budget::define_setting;
