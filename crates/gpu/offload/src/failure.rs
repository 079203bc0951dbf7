//! Why a job did not run on the GPU.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Failure>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    NoWorker,
    /// The driver or the compiler is not installed, or they do not work together.
    NoDriver,
    /// There is none, or it fails its self-test, or the helper never gets ready.
    NoDevice,
    NoMemory,
    /// The queue is full.
    Busy,
    /// The device reported an error, after which its context cannot be trusted.
    Device,
    /// The helper died, hung or broke the protocol.
    Helper,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    #[serde(deserialize_with = "crate::message::text")]
    reason: String,
}

impl Failure {
    pub fn new(cause: Cause, reason: impl fmt::Display) -> Self {
        Self { cause, reason: crate::message::shorten(&reason.to_string()) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Failure {}
