//! The page layout and search cascade of the graphhash index.
