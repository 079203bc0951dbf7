//! Thin wrappers over the server's C interfaces. Only a backend's main thread may use them.

pub mod bytes;
pub mod error;
pub mod fmgr;
pub mod toast;
