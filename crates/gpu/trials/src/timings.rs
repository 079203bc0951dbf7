//! Timing the two jobs for `bench/gpu.py`, from ordinary memory back to ordinary memory.
//!
//! Arrays are files of raw numbers in a folder. Each function returns best times in seconds.

use std::fs;
use std::path::Path;
use std::time::Instant;

use alignment::{Cloud, Options, Pair};
use ndarray::ArrayView2;
use transport::{Costs, Workspace};

use crate::Direct;
use crate::checks::{assert_tight, distance};

const REPEATS: usize = 5;

fn array<T>(folder: &Path, name: &str, from_bytes: fn([u8; 4]) -> T) -> Vec<T> {
    let bytes = fs::read(folder.join(name)).expect("the array can be read");
    bytes.as_chunks().0.iter().copied().map(from_bytes).collect()
}

fn best<T>(mut work: impl FnMut() -> T) -> (f64, T) {
    let runs = (0..REPEATS).map(|_| {
        let (start, result) = (Instant::now(), work());
        (start.elapsed().as_secs_f64(), result)
    });
    runs.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a run")
}

/// The device, and then one CPU core, on `query`, `graphs` and their `counts` of nodes.
pub fn assignments(gpu: &mut Direct, folder: &Path) -> Vec<f64> {
    let [query, values] = ["query", "graphs"].map(|name| array(folder, name, f32::from_ne_bytes));
    let counts = array(folder, "counts", |bytes| u32::from_ne_bytes(bytes) as usize);
    let width = values.len() / counts.iter().sum::<usize>();
    let view = |values| {
        ArrayView2::from_shape((<[f32]>::len(values) / width, width), values).expect("whole rows")
    };
    let (query, mut workspace) = (view(&query), Workspace::default());

    let (device, outputs) = best(|| gpu.assignments(query, Costs::EDIT, &values, &counts));
    let (core, distances) = best(|| {
        let mut rest = &values[..];
        let graphs = counts.iter().filter_map(|nodes| rest.split_off(..nodes * width));
        Vec::from_iter(graphs.map(|g| distance(&mut workspace, view(g), query, Costs::EDIT)))
    });
    for (output, expected) in outputs.into_iter().zip(distances) {
        assert_tight(output, Costs::EDIT, expected);
    }
    vec![device, core]
}

/// The device on `x` and `y`, of the one `width`, scales included. Writes `means`, in float64.
pub fn nsa(gpu: &mut Direct, folder: &Path) -> Vec<f64> {
    let [x, y] = ["x", "y"].map(|name| array(folder, name, f32::from_ne_bytes));
    let width = array(folder, "width", u32::from_ne_bytes)[0] as usize;
    let pair = Pair::new(Cloud::new(&x, width), Cloud::new(&y, width)).expect("equal rows");
    let options = Options::new(1.0, false).expect("a valid quantile");
    let (seconds, result) = best(|| gpu.nsa(pair, options));
    let means = result.expect("the grid is fine enough");
    fs::write(folder.join("means"), bytemuck::cast_slice(&means)).expect("the folder is writable");
    vec![seconds]
}
