//! Thin wrappers over the server's C interfaces. Only a backend's main thread may use them.

pub mod array;
pub mod bytes;
pub mod error;
pub mod fmgr;
pub mod record;
pub mod toast;
pub mod toast_cache;
