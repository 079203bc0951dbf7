//! Representation Topology Divergence (Barannikov et al., 2022).

use ndarray::Array2;
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::index;

use crate::error::{count, poll};
use crate::persistence::cross_barcode_length;
use crate::{Cloud, Pair, Quantile, Result, Scales, Stop};

const MAX_SAMPLE: usize = 1024;
const MAX_TRIALS: usize = 10_000;

fn sample_size(rows: usize, sample: i64) -> Result<usize> {
    Ok(count("sample", sample, 2..=MAX_SAMPLE)?.min(rows))
}

/// The working memory of [`rtd`]: for each direction and edge, a bit for each row and some numbers.
pub(crate) fn rtd_bytes(rows: usize, sample: i64) -> Result<usize> {
    let n = sample_size(rows, sample)?;
    Ok(n * n * (n / 8 + 96))
}

/// The mean over `trials` samples of `sample` rows, and over both directions, of the total length
/// of the cross-barcode in dimension 1. A sample that holds every row is taken once.
pub(crate) fn rtd(pair: Pair, sample: i64, trials: i64, seed: u64, stop: Stop) -> Result<f64> {
    let size = sample_size(pair.rows(), sample)?;
    let trials = count("trials", trials, 1..=MAX_TRIALS)?;
    let trials = if size == pair.rows() { 1 } else { trials };
    pair.require_rows(2)?;

    let mut random = SmallRng::seed_from_u64(seed);
    let mut total = 0.0;
    for _ in 0..trials {
        let rows = index::sample(&mut random, pair.rows(), size).into_vec();
        let (x, y) =
            rayon::join(|| distances(pair.x, &rows, stop), || distances(pair.y, &rows, stop));
        let (x, y) = (x?, y?);
        let scales = Scales::new(scale(&x), scale(&y))?;
        let (x, y) = (x / scales.x, y / scales.y);
        let (there, back) = rayon::join(
            || cross_barcode_length(&x, &y, stop),
            || cross_barcode_length(&y, &x, stop),
        );
        total += (there? + back?) / 2.0;
    }
    Ok(total / trials as f64)
}

fn distances(cloud: Cloud, rows: &[usize], stop: Stop) -> Result<Array2<f64>> {
    let zeros = memory::filled(0.0, rows.len().pow(2));
    let mut distances = Array2::from_shape_vec([rows.len(); 2], zeros).expect("they are a square");
    for i in 0..rows.len() {
        poll(stop)?;
        for j in 0..i {
            distances[(i, j)] = cloud.distance(rows[i], rows[j]);
            distances[(j, i)] = distances[(i, j)];
        }
    }
    Ok(distances)
}

fn scale(distances: &Array2<f64>) -> f64 {
    Quantile(0.9).of(distances.as_slice().expect("the matrix is contiguous"))
}
