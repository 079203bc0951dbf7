//! What makes a node matrix valid, and its text and binary forms.
//!
//! Readers hand over one checked row at a time, and writers one row's bytes at a time. The caller
//! therefore owns every large allocation, and can stop between rows.

pub mod binary;
mod error;
mod rows;
mod shape;
pub mod text;

pub use error::{Error, Place};
pub use rows::Rows;
pub use shape::{MAX_DIMS, MAX_VALUES, Shape};
