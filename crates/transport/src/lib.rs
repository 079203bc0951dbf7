//! Exact distances between node matrices, and lower bounds on them.
