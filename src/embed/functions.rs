//! `graph_embed`.

use embed::built_in::{self, BuiltIn};
use embed::{Model, Network};
use labelgraph::Graph;
use nodematrix::Shape;
use pgrx::pg_sys::{self, Datum};

use super::model;
use crate::matrix::Builder;
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::guard::check_for_interrupts;
use crate::pg::toast::Detoasted;
use crate::pg::toast_cache::identity;

export!(graph_embed, graph_embed_trained);

impl Argument for &mut BuiltIn {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: a function that takes this keeps nothing else. It takes no SQL argument.
        unsafe { arguments.state() }
    }
}

fn graph_embed(graph: Graph, network: &mut BuiltIn) -> Option<Datum> {
    matrix(network.embed(&graph, &check_for_interrupts), built_in::WIDTH)
}

/// What one call leaves for the next, which most often has the same model.
#[derive(Default)]
struct Kept {
    model: Option<(Vec<u8>, Model)>,
    network: Network,
}

/// A `graphmodel` that has been parsed, by this call or an earlier one, and room to run it in.
struct Trained<'a>(&'a Model, &'a mut Network);

impl Argument for Trained<'_> {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        let datum = arguments.datum();
        // SAFETY: the argument is a `graphmodel`, and the function keeps nothing else.
        unsafe {
            let Kept { model, network } = arguments.state();
            let mut key = identity(datum);
            if pgrx::varatt_is_4b_u(datum.cast_mut_ptr()) {
                key = key
                    .and_then(|bytes| bytes.get(..pg_sys::VARHDRSZ + embed::stored::HEADER_BYTES));
            }
            model.take_if(|(last, _)| key != Some(last));
            let (_, model) = model.get_or_insert_with(|| {
                (memory::copied(key.unwrap_or_default()), model::read(&Detoasted::new(datum)))
            });
            Self(model, network)
        }
    }
}

fn graph_embed_trained(graph: Graph, Trained(model, network): Trained) -> Option<Datum> {
    matrix(network.embed(model, &graph, &check_for_interrupts), model.width())
}

/// NULL stands for no rows.
fn matrix(rows: &[f32], width: usize) -> Option<Datum> {
    (!rows.is_empty()).then(|| {
        let mut builder = Builder::new();
        builder.append(rows);
        builder.finish(Shape::new(rows.len() / width, width).or_raise()).datum
    })
}
