//! Damaged indexes of `nodematrix`, with each hash and in each format.

#![no_main]

mod damage;

use std::borrow::Borrow;
use std::sync::LazyLock;

use buckets::scheme::matrix::{Goal, Matrix, Query};
use buckets::scheme::{Form, FourierOptions, NodeMatrix};
use ndarray::Array2;
use transport::Costs;

use damage::{Data, Sample};

/// At width 4 a bucket is a single page. At 1,024 there are long chains, and two directory pages.
static SAMPLES: LazyLock<[Sample<Matrices>; 6]> = LazyLock::new(|| {
    let sorted = |width| NodeMatrix::recipe(width, None);
    let fourier =
        |form| NodeMatrix::recipe(4, Some(FourierOptions { form, ..FourierOptions::default() }));
    [
        Sample::new(sorted(4), 3, 200),
        Sample::new(sorted(1024), 3, 50),
        Sample::new(fourier(Form::Plain), 3, 200),
        Sample::new(fourier(Form::Learned), 3, 200),
        Sample::new(sorted(4), 2, 200),
        Sample::new(fourier(Form::Plain), 2, 200),
    ]
});

struct Matrices;

fn matrix(number: u16, width: usize) -> Array2<f32> {
    let number = usize::from(number);
    let value = |(node, column)| ((number * 7 + node * 3 + column % 5) % 23) as f32 - 9.0;
    Array2::from_shape_fn((1 + number % 2, width), value)
}

impl Data for Matrices {
    type Class = NodeMatrix;

    fn value(number: u16, width: usize) -> impl Borrow<Matrix> {
        matrix(number, width)
    }

    fn queries(width: usize) -> Vec<Query> {
        let goal = |costs| Goal { query: matrix(3, width), costs };
        let orders = vec![goal(Costs::new(0.5, 2.0).unwrap())];
        vec![Query { orders, balls: vec![(goal(Costs::SUBGRAPH), 1e4)] }, Query::default()]
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| Sample::fuzz(&*SAMPLES, input));
