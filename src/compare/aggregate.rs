//! `compare_agg` and `nsa_agg`, which gather the rows of a group and compare them at the end.
//!
//! They differ only in how their arguments give the measure, and share the other functions.

use std::ptr;

use alignment::{Measure, Options};
use bincode::config::standard;
use pgrx::PgSqlErrorCode::*;
use pgrx::pg_sys::Datum;
use serde::{Deserialize, Serialize};

use super::budget::Needs;
use super::embedding::{Embedding, Kind};
use super::spaces;
use super::stacks::{Stacks, Widths};
use crate::pg::bytes::Bytes;
use crate::pg::error::{Error, OrRaise};
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::toast::Detoasted;

export!(
    compare_agg_matrix,
    compare_agg_array,
    nsa_agg_matrix,
    nsa_agg_array,
    nsa_agg_combine,
    nsa_agg_serial,
    nsa_agg_deserial,
    nsa_agg_final
);

/// The most floats that a worker can send: a `bytea` holds 1 GB, and the tuple needs some of it.
const MAX_SERIALIZED: usize = 1020 << 20;

fn compare_agg_matrix(state: &mut State, x: Input, y: Input, measure: Measure) -> Datum {
    // SAFETY: this function is declared on `nodematrix`.
    unsafe { state.add([x, y], Kind::Matrix, measure) }
}

fn compare_agg_array(state: &mut State, x: Input, y: Input, measure: Measure) -> Datum {
    // SAFETY: this function is declared on arrays.
    unsafe { state.add([x, y], Kind::Array, measure) }
}

fn nsa_agg_matrix(state: &mut State, x: Input, y: Input, options: Options) -> Datum {
    compare_agg_matrix(state, x, y, Measure::Nsa(options))
}

fn nsa_agg_array(state: &mut State, x: Input, y: Input, options: Options) -> Datum {
    compare_agg_array(state, x, y, Measure::Nsa(options))
}

fn nsa_agg_combine(state: &mut State, Input(part): Input) -> Datum {
    if let Some(part) = part {
        // SAFETY: `nsa_agg_deserial` returned this `bytea`.
        state.merge(unsafe { Detoasted::new(part) }.data());
    }
    ptr::from_mut(state).into()
}

/// What precedes the floats of x, and then those of y, in a serialised state.
#[derive(Serialize, Deserialize)]
struct Header {
    measure: Measure,
    rows: usize,
    widths: [usize; 2],
}

/// A state with no rows is an empty string.
fn nsa_agg_serial(state: &mut State) -> Datum {
    let mut output = Bytes::varlena();
    let (rows, floats) = (state.stacks.rows(), state.stacks.bytes());
    if floats[0].len() + floats[1].len() > MAX_SERIALIZED {
        let message = "a comparison cannot pass more than 1020 MB between parallel workers";
        Error::new(ERRCODE_PROGRAM_LIMIT_EXCEEDED, message)
            .hint("Set max_parallel_workers_per_gather to 0, or use compare_tables.")
            .raise();
    }
    if let Some(measure) = state.measure {
        let header = Header {
            measure,
            rows,
            widths: floats.map(|side| side.len() / size_of::<f32>() / rows),
        };
        let mut buffer = [0; 2 * size_of::<Header>()];
        let len = bincode::serde::encode_into_slice(header, &mut buffer, standard())
            .expect("a header is less than twice its size in memory");
        output.append(&buffer[..len]);
        floats.into_iter().for_each(|side| output.append(side));
    }
    output.into_varlena()
}

/// The result is only ever combined into another state, so decoding it there saves a copy.
fn nsa_agg_deserial(Input(part): Input) -> Option<Datum> {
    part
}

fn nsa_agg_final(state: &mut State) -> Option<f64> {
    spaces::value(state.measure?, state.stacks.get()?)
}

/// An argument whose type depends on the function.
struct Input(Option<Datum>);

impl Argument for Input {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        Self(arguments.nullable())
    }
}

/// The transition state. All of it is in the aggregate's memory context, which hash aggregation
/// counts against `work_mem`, and which an error frees.
struct State {
    stacks: Stacks<2>,
    widths: Widths<2>,
    /// The one that came with the rows, if there are any.
    measure: Option<Measure>,
}

impl State {
    /// # Safety
    ///
    /// The inputs must be of that kind.
    unsafe fn add(&mut self, inputs: [Input; 2], kind: Kind, measure: Measure) -> Datum {
        if let [Input(Some(x)), Input(Some(y))] = inputs {
            let read = |name: &str, datum| {
                // SAFETY: the caller vouches for the kind, and the embedding is dropped here.
                let embedding = unsafe { Embedding::from_datum(datum, kind) };
                let detail = || format!("The value is argument {name} of the aggregate.");
                embedding.map_err(|error| error.detail(detail())).or_raise()
            };
            let pair = [read("x", x), read("y", y)];
            self.widths.check(&pair).or_raise();
            self.set_measure(measure);
            self.stacks.push(&pair, Needs::of(measure, &|size| measure.bytes(size).or_raise()));
        }
        ptr::from_mut(self).into()
    }

    fn merge(&mut self, serialized: &[u8]) {
        if serialized.is_empty() {
            return;
        }
        let (header, len): (Header, _) =
            bincode::serde::borrow_decode_from_slice(serialized, standard())
                .expect("a worker sends a whole header");
        self.widths.check_widths(header.widths).or_raise();
        self.set_measure(header.measure);
        let (x, y) = serialized[len..].split_at(header.rows * header.widths[0] * size_of::<f32>());
        let working = |size| header.measure.bytes(size).or_raise();
        self.stacks.append(header.rows, [x, y], Needs::of(header.measure, &working));
    }

    fn set_measure(&mut self, measure: Measure) {
        if *self.measure.get_or_insert(measure) != measure {
            let message = "the measure and its options must be the same for all rows of a group";
            Error::new(ERRCODE_INVALID_PARAMETER_VALUE, message).raise();
        }
    }
}

/// The state so far, or a new one in place of NULL.
impl Argument for &mut State {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: the argument is this aggregate's state.
        unsafe {
            arguments.aggregate_state("nsa_agg or compare_agg", || State {
                stacks: Stacks::new(),
                widths: Widths::default(),
                measure: None,
            })
        }
    }
}
