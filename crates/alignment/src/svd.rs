//! The singular value decomposition, by Golub and Kahan's method (Golub and Van Loan, 8.6).
//!
//! The libraries' versions cannot be cancelled, and a large one takes minutes.

use ndarray::{Array2, ArrayView1, ArrayViewMut2, s};
use pulp::Arch;

use crate::error::poll;
use crate::product::{Matrix, product, zeros};
use crate::{Error, Result, Stop};

/// QR steps allowed for each value. Two or three are usual.
const MOST_STEPS: usize = 75;

/// A = Σ values[i] · left[i]ᵀ · right[i], where each set of rows is orthonormal.
pub(crate) struct Svd {
    /// From the largest down.
    pub values: Vec<f64>,
    pub left: Array2<f64>,
    pub right: Array2<f64>,
}

impl Svd {
    /// That of AᵀB.
    pub fn new(a: &dyn Matrix, b: &dyn Matrix, stop: Stop) -> Result<Self> {
        if a.size()[1] > b.size()[1] {
            let Self { values, left, right } = Self::new(b, a, stop)?;
            return Ok(Self { values, left: right, right: left });
        }
        decompose(product(a, b, stop)?, true, stop)
    }
}

/// The sum of the singular values of AᵀB.
pub(crate) fn nuclear_norm(a: &dyn Matrix, b: &dyn Matrix, stop: Stop) -> Result<f64> {
    let (a, b) = if a.size()[1] <= b.size()[1] { (a, b) } else { (b, a) };
    Ok(decompose(product(a, b, stop)?, false, stop)?.values.iter().sum())
}

/// `a` has no more rows than columns. Without `with_vectors`, the vectors have no coordinates.
fn decompose(mut a: Array2<f64>, with_vectors: bool, stop: Stop) -> Result<Svd> {
    let (n, width) = a.dim();
    assert!(n <= width);
    // With entries of at most 1, no power of one overflows.
    let largest = a.fold(0.0, |most: f64, value| most.max(value.abs()));
    let unit = if largest > 0.0 { largest } else { 1.0 };
    a /= unit;

    // A becomes lower bidiagonal. Each reflection's vector takes the place of what it clears.
    let (mut diagonal, mut beside) = (memory::filled(0.0, n), memory::filled(0.0, n));
    let (mut vector, mut sums) = (memory::filled(0.0, width), memory::filled(0.0, width));
    for i in 0..n {
        poll(stop)?;
        let across = copy(a.slice(s![i, i..]), &mut vector);
        diagonal[i] = householder(across);
        a.slice_mut(s![i, i..]).assign(&ArrayView1::from(&*across));
        if i + 1 < n {
            reflect_rows(a.slice_mut(s![i + 1.., i..]), across);
            let down = copy(a.slice(s![i + 1.., i]), &mut vector);
            beside[i] = householder(down);
            a.slice_mut(s![i + 1.., i]).assign(&ArrayView1::from(&*down));
            reflect_columns(a.slice_mut(s![i + 1.., i + 1..]), down, &mut sums[i + 1..]);
        }
    }

    let identity = |width| -> Result<Array2<f64>> {
        let mut rows = zeros([n, if with_vectors { width } else { 0 }], stop)?;
        rows.diag_mut().fill(1.0);
        Ok(rows)
    };
    let mut svd = Svd { values: diagonal, left: identity(n)?, right: identity(width)? };
    for i in (0..n).rev().filter(|_| with_vectors) {
        poll(stop)?;
        reflect_rows(svd.right.slice_mut(s![i.., i..]), copy(a.slice(s![i, i..]), &mut vector));
        let down = copy(a.slice(s![i + 1.., i]), &mut vector);
        reflect_rows(svd.left.slice_mut(s![i + 1.., i + 1..]), down);
    }
    svd.diagonalize(&mut beside, stop)?;
    svd.sort(stop)?;
    svd.values.iter_mut().for_each(|value| *value *= unit);
    Ok(svd)
}

impl Svd {
    /// Clears `beside`, which with `values` is an upper bidiagonal B such that Aᵀ = rightᵀ·B·left.
    fn diagonalize(&mut self, beside: &mut [f64], stop: Stop) -> Result<()> {
        let largest = self.values.iter().chain(&*beside).fold(0.0, |most, v| v.abs().max(most));
        let is_zero = |value: f64| value.abs() <= f64::EPSILON * largest;
        for last in (1..self.values.len()).rev() {
            for steps in 0.. {
                poll(stop)?;
                let is_cut = |&i: &usize| is_zero(beside[i - 1]) || is_zero(self.values[i - 1]);
                let first = (1..=last).rev().find(is_cut).unwrap_or(0);
                if first > 0 && !is_zero(beside[first - 1]) {
                    self.clear_row(beside, first - 1, last);
                }
                if first == last {
                    break;
                } else if steps == MOST_STEPS {
                    return Err(Error::NoConvergence);
                }
                self.qr_step(beside, first, last);
            }
        }
        Ok(())
    }

    /// Rotates away what is beside the zero on the diagonal at `row`.
    fn clear_row(&mut self, beside: &mut [f64], row: usize, last: usize) {
        let mut stray = std::mem::take(&mut beside[row]);
        for (i, beside) in beside.iter_mut().enumerate().take(last + 1).skip(row + 1) {
            let rotation;
            (rotation, self.values[i]) = Rotation::onto_first(self.values[i], stray);
            (*beside, stray) = rotation.apply(*beside, 0.0);
            rotation.apply_to_rows(&mut self.right, i, row);
        }
    }

    /// One implicit QR step, with Wilkinson's shift.
    fn qr_step(&mut self, e: &mut [f64], first: usize, last: usize) {
        let d = &mut self.values;
        let above = if last - 1 > first { e[last - 2] } else { 0.0 };
        let corner = d[last].powi(2) + e[last - 1].powi(2);
        let half = (d[last - 1].powi(2) + above.powi(2) - corner) / 2.0;
        let cross = d[last - 1] * e[last - 1];
        let shift = match cross {
            0.0 => corner,
            _ => corner - cross.powi(2) / (half + half.hypot(cross).copysign(half)),
        };

        let (mut kept, mut bulge) = (d[first].powi(2) - shift, d[first] * e[first]);
        for i in first..last {
            let (columns, length) = Rotation::onto_first(kept, bulge);
            if i > first {
                e[i - 1] = length;
            }
            (d[i], e[i]) = columns.apply(d[i], e[i]);
            (bulge, d[i + 1]) = columns.apply(0.0, d[i + 1]);
            columns.apply_to_rows(&mut self.left, i, i + 1);

            let rows;
            (rows, d[i]) = Rotation::onto_first(d[i], bulge);
            (e[i], d[i + 1]) = rows.apply(e[i], d[i + 1]);
            if i + 1 < last {
                (bulge, e[i + 1]) = rows.apply(0.0, e[i + 1]);
            }
            rows.apply_to_rows(&mut self.right, i, i + 1);
            kept = e[i];
        }
    }

    /// Makes the values positive, and puts them in falling order.
    fn sort(&mut self, stop: Stop) -> Result<()> {
        for i in 0..self.values.len() {
            poll(stop)?;
            let by_size = |&j: &usize| self.values[j].abs().to_bits();
            let largest = (i..self.values.len()).max_by_key(by_size).unwrap_or(i);
            if largest != i {
                self.values.swap(i, largest);
                // A quarter turn swaps two rows and negates one. On both sides, the signs cancel.
                for vectors in [&mut self.left, &mut self.right] {
                    Rotation { cos: 0.0, sin: 1.0 }.apply_to_rows(vectors, i, largest);
                }
            }
            if self.values[i] < 0.0 {
                self.values[i] = -self.values[i];
                self.left.row_mut(i).mapv_inplace(|value| -value);
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Rotation {
    cos: f64,
    sin: f64,
}

impl Rotation {
    /// The rotation that takes (a, b) to (length, 0), and that length.
    fn onto_first(a: f64, b: f64) -> (Self, f64) {
        match a.hypot(b) {
            ..TINY => (Self { cos: 1.0, sin: 0.0 }, a),
            length => (Self { cos: a / length, sin: b / length }, length),
        }
    }

    #[inline(always)]
    fn apply(self, a: f64, b: f64) -> (f64, f64) {
        (self.cos * a + self.sin * b, self.cos * b - self.sin * a)
    }

    fn apply_to_rows(self, rows: &mut Array2<f64>, i: usize, j: usize) {
        let width = rows.ncols();
        if width == 0 {
            return;
        }
        let values = rows.as_slice_mut().expect(BY_ROWS);
        let both = values.get_disjoint_mut([i, j].map(|row| row * width..(row + 1) * width));
        let [a, b] = both.expect("the rows differ");
        Arch::new().dispatch(
            #[inline(always)]
            || a.iter_mut().zip(b).for_each(|(a, b)| (*a, *b) = self.apply(*a, *b)),
        );
    }
}

const BY_ROWS: &str = "the matrix is stored row by row";

/// A length below this counts as 0, since its square would lose digits.
const TINY: f64 = 1e-100;

fn copy<'a>(values: ArrayView1<f64>, buffer: &'a mut [f64]) -> &'a mut [f64] {
    buffer.iter_mut().zip(values).for_each(|(copy, &value)| *copy = value);
    &mut buffer[..values.len()]
}

/// Replaces x by the v for which I − vvᵀ leaves x one coordinate, the first, and returns that.
fn householder(x: &mut [f64]) -> f64 {
    let length = dot(x, x).sqrt().copysign(x[0]);
    if length.abs() < TINY {
        x.fill(0.0);
        return 0.0;
    }
    x[0] += length;
    let unit = (length * x[0]).sqrt();
    x.iter_mut().for_each(|value| *value /= unit);
    -length
}

/// Multiplies by I − vvᵀ on the right.
fn reflect_rows(mut a: ArrayViewMut2<f64>, v: &[f64]) {
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for row in a.rows_mut() {
                let row = row.into_slice().expect(BY_ROWS);
                add_multiple(row, -dot(row, v), v);
            }
        },
    );
}

/// Multiplies by I − vvᵀ on the left. `sums` is room for one row.
fn reflect_columns(mut a: ArrayViewMut2<f64>, v: &[f64], sums: &mut [f64]) {
    sums.fill(0.0);
    Arch::new().dispatch(
        #[inline(always)]
        || {
            for (row, &weight) in a.rows().into_iter().zip(v) {
                add_multiple(sums, weight, row.to_slice().expect(BY_ROWS));
            }
            for (row, &weight) in a.rows_mut().into_iter().zip(v) {
                add_multiple(row.into_slice().expect(BY_ROWS), -weight, sums);
            }
        },
    );
}

#[inline(always)]
fn add_multiple(sums: &mut [f64], factor: f64, values: &[f64]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

#[inline(always)]
pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    // Separate sums, which the compiler may keep in vector lanes.
    let mut sums = [0.0; 16];
    for (a, b) in a.iter().zip(b) {
        sums.iter_mut().zip(a.iter().zip(b)).for_each(|(sum, (a, b))| *sum += a * b);
    }
    sums.into_iter().chain(a_rest.iter().zip(b_rest).map(|(a, b)| a * b)).sum()
}

#[cfg(test)]
mod tests {
    use rand::rngs::SmallRng;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Orthonormal vectors and falling positive values that give back the matrix are its SVD.
    #[test]
    fn sparse_graded_and_singular_matrices_are_given_back() {
        let mut random = SmallRng::seed_from_u64(0);
        for trial in 0..6000 {
            let n = random.random_range(1..if trial % 50 < 6 { 70 } else { 9 });
            let a = Array2::from_shape_fn((n, n + trial / 6 % 3), |(i, j)| match trial % 6 {
                0 => random.random::<f64>() - 0.5,
                1 => f64::from(random.random_range(-4..=4) / 4),
                2 => ((i + 1) * (j + 1)) as f64 * 1e70,
                3 => random.random::<f64>() * 1e-3_f64.powi((i + j) as i32),
                4 => f64::from(i == j || i == j + 1) * f64::from(random.random_range(0..3)),
                _ => f64::from(i == j) + 1e-9 * random.random::<f64>(),
            });
            let Svd { values, left, right } = decompose(a.clone(), true, &|| false).unwrap();
            assert!(values.is_sorted_by(|a, b| a >= b) && values[n - 1] >= 0.0);
            let is_near = |a: Array2<f64>, b: &Array2<f64>, unit: f64| {
                (a - b).iter().all(|error| error.abs() <= 1e-13 * unit)
            };
            for vectors in [&left, &right] {
                assert!(is_near(vectors.dot(&vectors.t()), &Array2::eye(n), 1.0), "{a}");
            }
            assert!(
                is_near((&left.t() * &ArrayView1::from(&values)).dot(&right), &a, values[0]),
                "{a}"
            );
            assert_eq!(decompose(a, false, &|| false).unwrap().values, values);
        }
    }
}
