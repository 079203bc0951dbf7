//! The measures of two matrices whose rows are the same items.

use alignment::{BYTES_PER_ROW, Cloud, Options, Pair};
use nodematrix::Shape;
use pgrx::IntoDatum;
use pgrx::pg_sys::Datum;

use super::{budget, compute, nsa};
use crate::matrix::{Builder, Matrix, Unread};
use crate::pg::error::OrRaise;
use crate::pg::fmgr::{Argument, Arguments, export};
use crate::pg::guard::check_for_interrupts;
use crate::pg::record::ResultSet;

export!(
    nsa,
    nsa_pointwise,
    nsa_gradient,
    cka,
    pairwise_correlation,
    triplet_accuracy,
    geodesic_nsa,
    local_nsa,
    rtd
);

const FEWER_ROWS: &str = "compare fewer rows";

fn nsa(spaces: Spaces, options: Options) -> Option<f64> {
    spaces.check_memory(0, budget::ESTIMATE);
    spaces.read(|pair| nsa::mean(pair, options))
}

fn nsa_pointwise(mut result: ResultSet, spaces: Spaces, options: Options) {
    spaces.check_memory(0, FEWER_ROWS);
    let values = spaces.read(|pair| nsa::pointwise(pair, options));
    for row in 0..spaces.rows() {
        check_for_interrupts();
        let value = values.as_ref().map(|values| values[row]);
        // SAFETY: the columns are `integer` and `float8`.
        unsafe { result.push([(row as i32 + 1).into_datum(), value.into_datum()]) };
    }
}

fn nsa_gradient(spaces: Spaces, options: Options) -> Option<Datum> {
    let shape = spaces.x.shape;
    spaces.check_memory(shape.values() * (size_of::<f64>() + size_of::<f32>()), FEWER_ROWS);
    let values =
        spaces.compute("nsa_gradient", |pair, stop| alignment::gradient(pair, options, stop))?;
    let mut gradient = Builder::new();
    gradient.append(&values);
    Some(gradient.finish(shape).datum)
}

fn cka(spaces: Spaces, debiased: bool) -> Option<f64> {
    spaces.check_memory(0, FEWER_ROWS);
    spaces.compute("cka", |pair, stop| alignment::cka(pair, debiased, stop))
}

fn pairwise_correlation(spaces: Spaces) -> Option<f64> {
    spaces.check_memory(0, FEWER_ROWS);
    spaces.compute("pairwise_correlation", alignment::pairwise_correlation)
}

fn triplet_accuracy(spaces: Spaces, triplets: i32, seed: i64) -> Option<f64> {
    spaces.check_memory(0, FEWER_ROWS);
    spaces.compute("triplet_accuracy", |pair, stop| {
        alignment::triplet_accuracy(pair, triplets.into(), seed as u64, stop)
    })
}

fn geodesic_nsa(spaces: Spaces, neighbors: i32) -> Option<f64> {
    let graph = alignment::geodesic_bytes(spaces.rows(), neighbors.into()).or_raise();
    spaces.check_memory(graph, "use fewer rows or neighbors");
    spaces
        .compute("geodesic_nsa", |pair, stop| alignment::geodesic_nsa(pair, neighbors.into(), stop))
}

fn local_nsa(spaces: Spaces, neighbors: i32) -> Option<f64> {
    spaces.check_memory(0, FEWER_ROWS);
    spaces.compute("local_nsa", |pair, stop| alignment::local_nsa(pair, neighbors.into(), stop))
}

fn rtd(spaces: Spaces, sample: i32, trials: i32, seed: i64) -> Option<f64> {
    let filtration = alignment::rtd_bytes(spaces.rows(), sample.into()).or_raise();
    spaces.check_memory(filtration, "use a smaller sample");
    spaces.compute("rtd", |pair, stop| {
        alignment::rtd(pair, sample.into(), trials.into(), seed as u64, stop)
    })
}

/// The arguments `x` and `y`, which are not read until they are known to fit.
struct Spaces {
    x: Unread,
    y: Unread,
}

impl Argument for Spaces {
    unsafe fn take(arguments: &mut Arguments) -> Self {
        // SAFETY: both arguments are `nodematrix`.
        let (x, y) = unsafe { (Unread::take(arguments), Unread::take(arguments)) };
        Self { x, y }
    }
}

impl Spaces {
    fn rows(&self) -> usize {
        self.x.shape.nodes()
    }

    /// `extra` is what the measure needs beyond the input and a few numbers for each row.
    fn check_memory(&self, extra: usize, advice: &str) {
        let input = [self.x.shape, self.y.shape].map(Shape::values);
        let bytes = (input[0] + input[1]) * size_of::<f32>() + self.rows() * BYTES_PER_ROW;
        budget::check(self.rows(), bytes + extra, advice);
    }

    fn compute<T: Send>(
        &self,
        measure: &str,
        work: impl FnOnce(Pair, alignment::Stop) -> alignment::Result<T> + Send,
    ) -> Option<T> {
        self.read(|pair| compute(measure, |stop| work(pair, stop)))
    }

    fn read<T>(&self, work: impl FnOnce(Pair) -> T) -> T {
        // SAFETY: the datums are arguments of the call in progress.
        let matrices = [&self.x, &self.y].map(|m| unsafe { Matrix::from_datum(m.datum) });
        let [x, y] = matrices.each_ref().map(|m| Cloud::new(m.values(), m.shape().dims()));
        work(Pair::new(x, y).or_raise())
    }
}
