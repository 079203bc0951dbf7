//! Thin wrappers over the server's C interfaces. Only a backend's main thread may use them.

pub mod array;
pub mod buffer;
pub mod bytes;
pub mod encoding;
pub mod error;
pub mod float_sort;
pub mod fmgr;
pub mod heap;
pub mod huge_vec;
mod recent;
pub mod record;
pub mod relation;
pub mod select;
pub mod temporary;
pub mod threads;
pub mod toast;
pub mod toast_cache;
