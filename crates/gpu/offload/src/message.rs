//! What the three processes say to each other. Matrices travel beside it, as plain bytes.

use bincode::config::standard;
use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

use crate::{Failure, Task};

const BYTES: usize = 256;
const TEXT_BYTES: usize = 240;

/// A step of a job. A job takes them in this order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Piece {
    /// Allocates the task's input and output on the device.
    Open(Task),
    /// Copies the start of the window to a place in the input.
    Load { at: usize, bytes: usize },
    /// Computes for a few milliseconds.
    Run,
    /// Copies a part of the output to the start of the window.
    Fetch { at: usize, bytes: usize },
    /// Frees the job's memory. The worker sends it once the backend has left, for whatever reason.
    Close,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub job: u64,
    pub piece: Piece,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// The helper's first words, with the name of its device.
    Ready(#[serde(deserialize_with = "text")] String),
    Done,
    /// There is more to [`Piece::Run`].
    Unfinished,
    Failed(Failure),
}

impl Reply {
    pub fn ready(device: &str) -> Self {
        Self::Ready(shorten(device))
    }
}

/// A value in bincode, at a fixed size that suits both shared memory and a socket.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub struct Message(pub [u8; BYTES]);

impl Message {
    pub fn new(value: &impl Serialize) -> Self {
        let mut bytes = [0; BYTES];
        bincode::serde::encode_into_slice(value, &mut bytes, standard()).expect("texts are short");
        Self(bytes)
    }

    /// `None` if it is not a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        bincode::serde::borrow_decode_from_slice(&self.0, standard()).ok().map(|(value, _)| value)
    }
}

/// Reads a string in place, so that no length in a message causes an allocation. The result fits
/// another message, whatever the sender wrote.
pub(crate) fn text<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    <&str>::deserialize(from).map(shorten)
}

/// As much of `text` as fits a message, in characters that every server encoding has.
pub(crate) fn shorten(text: &str) -> String {
    let plain = |c: char| if c.is_ascii_graphic() { c } else { ' ' };
    let text: String = text.trim().chars().map(plain).take(TEXT_BYTES).collect();
    text.trim().to_owned()
}
