//! NSA between two tables from a sample, in memory that does not grow with them.

use alignment::{Mean, Quantile, Reservoir, Scales};
use pgrx::IntoDatum;
use pgrx::pg_sys::{self, Datum};

use super::budget::Needs;
use super::compute::{self, or_null};
use super::join::{Join, NsaTables};
use super::spaces::pair;
use super::stacks::{Stacks, Widths};
use crate::pg::error::OrRaise;
use crate::pg::float_sort::FloatSort;
use crate::pg::fmgr::export;
use crate::pg::guard::check_for_interrupts;
use crate::pg::record::{Field, ResultRow};

export!(nsa_tables_estimate);

fn nsa_tables_estimate(
    result: ResultRow,
    tables: NsaTables,
    sample: i32,
    seed: i64,
) -> Option<Datum> {
    let NsaTables { join, options } = tables;
    let mut reservoir = Reservoir::new(sample.into()).or_raise();
    join.check_unique();
    let mut widths = Widths::default();
    let mut origins = if options.center { means(&join, &mut widths) } else { Default::default() };

    let needs = Needs { advice: "use a smaller sample", ..Needs::new(&|_| 0) };
    let mut sampled = Stacks::new();
    let mut norms = [(); 2].map(|()| Norms::new(options.quantile));
    let mut population = 0;
    join.scan(false, &mut widths, |found| {
        for ((embedding, origin), norms) in
            found.embeddings.iter().zip(&mut origins).zip(&mut norms)
        {
            if origin.is_empty() {
                *origin = memory::filled(0.0, embedding.width);
            }
            embedding.rows().for_each(|row| norms.push(alignment::norm(row, origin)));
        }
        // SAFETY: the function takes any varlena and a `bigint`.
        let hash = unsafe {
            let arguments = [Some(found.key), seed.into_datum()];
            pgrx::direct_function_call::<i64>(pg_sys::hashvarlenaextended, &arguments)
        };
        let hash = hash.expect("a hash is never NULL") as u64;
        let [x, y] = &found.embeddings;
        for (node, (x, y)) in x.rows().zip(y.rows()).enumerate() {
            if let Some(slot) = reservoir.admit(hash, node) {
                sampled.set(slot, [x, y], needs);
            }
        }
        population += x.nodes;
    });

    let [x, y] = norms.map(|norms| norms.scale(population));
    let pair = pair(sampled.get()?);
    let means =
        or_null("nsa", Scales::new(x, y).and_then(|scales| compute::row_means(pair, scales)))?;
    let estimate = alignment::estimate(&means, population);
    let fields = [estimate.nsa.into_datum()?, estimate.std_error.into_datum()?];
    // SAFETY: both are `float8`.
    Some(unsafe { result.form([Field::Float8; 2], fields) })
}

/// The mean row of each side. Norms depend on it, so it takes a pass of its own.
fn means(join: &Join<2>, widths: &mut Widths<2>) -> [Vec<f64>; 2] {
    let mut means: [Mean; 2] = Default::default();
    join.scan(false, widths, |found| {
        for (mean, embedding) in means.iter_mut().zip(&found.embeddings) {
            embedding.rows().for_each(|row| mean.add(row));
        }
    });
    means.map(Mean::finish)
}

/// What it takes to find a quantile of all the norms of one side.
enum Norms {
    Largest(f64),
    Sorted(FloatSort, Quantile),
}

impl Norms {
    fn new(quantile: Quantile) -> Self {
        if quantile.fraction() == 1.0 {
            Self::Largest(0.0)
        } else {
            Self::Sorted(FloatSort::new(), quantile)
        }
    }

    fn push(&mut self, norm: f64) {
        check_for_interrupts();
        match self {
            Self::Largest(largest) => *largest = largest.max(norm),
            Self::Sorted(sort, _) => sort.push(norm),
        }
    }

    fn scale(self, count: usize) -> f64 {
        match self {
            Self::Largest(largest) => largest,
            Self::Sorted(..) if count == 0 => 0.0,
            Self::Sorted(sort, quantile) => {
                let [(low, low_weight), (high, high_weight)] = quantile.ranks(count);
                let [low, high] = sort.select([low, high]);
                low * low_weight + high * high_weight
            }
        }
    }
}
