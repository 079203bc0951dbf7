//! Why some bytes are not a model.

use std::ops::RangeInclusive;

use crate::file::MAX_HEADER_BYTES;
use crate::model::MAX_BYTES;

/// Text from the file, cut short and in printable ASCII, which any database can put in a message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Quoted(String);

impl Quoted {
    pub(crate) fn from(text: &str) -> Self {
        let printable = |c: char| if c.is_ascii_graphic() || c == ' ' { c } else { '?' };
        Self(text.chars().take(200).map(printable).collect())
    }
}

/// It displays as a PostgreSQL primary message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("graphmodel cannot have more than {MAX_BYTES} bytes")]
    TooLarge,
    #[error("graphmodel must start with a safetensors header of at most {MAX_HEADER_BYTES} bytes")]
    Header,
    #[error("graphmodel is not a whole safetensors file: {0}")]
    Container(Quoted),
    #[error("graphmodel has no \"graphmodel\" in its metadata")]
    Foreign,
    #[error("graphmodel is of the kind \"{0}\", which this release of graphhash cannot read")]
    Kind(Quoted),
    #[error("graphmodel has no tensor \"{0}\"")]
    Missing(&'static str),
    #[error("graphmodel has an unknown tensor \"{0}\"")]
    Unknown(Quoted),
    #[error("graphmodel tensor \"{name}\" must be {expected}, not {found}")]
    Shape { name: &'static str, expected: String, found: Quoted },
    #[error("graphmodel must have {} to {} {what}, not {found}", range.start(), range.end())]
    Size { what: &'static str, range: RangeInclusive<usize>, found: usize },
    #[error("graphmodel has {0} hidden units, which is not a multiple of 16")]
    Hidden(usize),
    #[error("graphmodel tensor \"{0}\" must be distinct UTF-8 labels in order, each ended by a 0")]
    Vocabulary(&'static str),
    #[error("graphmodel tensor \"{0}\" has a row of weights whose sum could overflow")]
    Overflow(&'static str),
    #[error("graphmodel is for the subgraph task, but its tensor \"{0}\" has a negative weight")]
    NotMonotone(&'static str),
    #[error("invalid input syntax for type graphmodel")]
    Text,
    #[error("graphmodel value is damaged")]
    Damaged,
}

impl Error {
    /// What to do about the fault, as a sentence.
    pub fn hint(&self) -> Option<&'static str> {
        match self {
            Self::Header | Self::Container(_) | Self::Foreign => {
                Some("A model is a file that \"graphhash train\" or GraphModel.to_bytes wrote.")
            }
            Self::NotMonotone(_) => {
                Some("Such a model could miss a graph that contains the query.")
            }
            Self::Text => {
                Some("Write \\x and then two hexadecimal digits a byte, or cast a bytea.")
            }
            _ => None,
        }
    }
}
