//! Measures that are a sum over pairs of rows, with the distances kept for many permutations.
//!
//! Reordering the rows of Y changes none of its distances, ranks, means or scales, only which of
//! X's each one meets (Mantel, 1967). So a permutation costs one look-up for each pair.

use pulp::{Arch, Simd, WithSimd};

use crate::error::poll;
use crate::prefetch::prefetch;
use crate::rsa::standard_ranks;
use crate::svd::dot;
use crate::triangle::{Triangle, span};
use crate::{Cloud, Error, Measure, Pair, Result, Scales, Side, Size, Stop};

/// Rows are numbered in 16 bits, so that a look-up in a table of this size needs no check.
const MAX_ROWS: usize = 1 << u16::BITS;

pub(crate) struct Mantel {
    rows: usize,
    /// X's numbers below the diagonal, and all of Y's, row by row.
    x: Vec<f32>,
    y: Vec<f32>,
    statistic: Statistic,
}

enum Statistic {
    /// The mean of |x − y| over the whole matrices, times a unit.
    MeanGap(f64),
    /// The sum of x·y below the diagonal.
    Correlation,
    /// The root of the sum of x·y over the whole matrices, which have these diagonals.
    RootCorrelation([Vec<f64>; 2]),
}

impl Mantel {
    /// The memory that it takes for a measure, if that is of this kind.
    pub fn bytes(measure: Measure, size: Size) -> Option<usize> {
        use Measure::*;
        let is_sum =
            matches!(measure, Nsa(_) | PairwiseCorrelation | DistanceCorrelation | Rsa { .. });
        is_sum.then(|| size.for_each_pair(4 * size_of::<f32>()))
    }

    /// The measure must have a value on the pair. `None` if it is not of this kind.
    pub fn new(measure: Measure, pair: Pair, stop: Stop) -> Result<Option<Self>> {
        let mut diagonals = [Vec::new(), Vec::new()];
        let mantel = match measure {
            Measure::Nsa(options) => {
                // A low quantile can make distances in scales too large for float32.
                let scales = Scales::of(pair, options, stop)?;
                let reach = |cloud: Cloud| {
                    (0..cloud.len()).fold(0.0, |most, i| cloud.distance(0, i).max(most))
                };
                let unit = (reach(pair.x) / scales.x).max(reach(pair.y) / scales.y);
                let unit = if unit > 0.0 { unit } else { 1.0 };
                Self::of(pair, Statistic::MeanGap(unit), stop, |cloud, side| {
                    let scale = unit * [scales.x, scales.y][side as usize];
                    let mut distances = Triangle::of_distances(cloud, stop)?;
                    distances.update(stop, |_, _, distance| distance / scale)?;
                    Ok(distances)
                })?
            }
            Measure::PairwiseCorrelation => {
                Self::of(pair, Statistic::Correlation, stop, |cloud, side| {
                    let mut distances = Triangle::of_distances(cloud, stop)?;
                    distances.standardize(side, stop)?;
                    Ok(distances)
                })?
            }
            Measure::Rsa { metric } => {
                Self::of(pair, Statistic::Correlation, stop, |cloud, side| {
                    standard_ranks(cloud, side, metric, stop)
                })?
            }
            Measure::DistanceCorrelation => {
                let mantel = Self::of(pair, Statistic::Correlation, stop, |cloud, side| {
                    let mut distances = Triangle::of_distances(cloud, stop)?;
                    diagonals[side as usize] = center_doubly(&mut distances, stop)?;
                    Ok(distances)
                })?;
                Self { statistic: Statistic::RootCorrelation(diagonals), ..mantel }
            }
            _ => return Ok(None),
        };
        Ok(Some(mantel))
    }

    fn of(
        pair: Pair,
        statistic: Statistic,
        stop: Stop,
        mut numbers: impl FnMut(Cloud, Side) -> Result<Triangle>,
    ) -> Result<Self> {
        let rows = pair.rows();
        if rows > MAX_ROWS {
            return Err(Error::TooManyRows { rows, most: MAX_ROWS });
        }
        let mut rounded = |cloud, side| -> Result<Vec<f32>> {
            let (triangle, mut values) =
                (numbers(cloud, side)?, memory::with_capacity(span(rows).start));
            for row in 0..rows {
                poll(stop)?;
                values.extend(triangle.row(row).iter().map(|&value| value as f32));
            }
            Ok(values)
        };
        let (x, below) = (rounded(pair.x, Side::X)?, rounded(pair.y, Side::Y)?);
        let mut y = memory::with_capacity(rows * rows);
        for row in 0..rows {
            poll(stop)?;
            y.extend_from_slice(&below[span(row)]);
            y.push(0.0);
            y.extend((row + 1..rows).map(|later| below[span(later).start + row]));
        }
        Ok(Self { rows, x, y, statistic })
    }

    /// The measure for each of `orders`, in which row i of X meets row `order[i]` of Y.
    pub fn values(&self, orders: &[Vec<usize>], stop: Stop) -> Result<Vec<f64>> {
        let sums = match self.statistic {
            Statistic::MeanGap(_) => self.sums(orders, |x, y| (x - y).abs(), stop)?,
            _ => self.sums(orders, |x, y| x * y, stop)?,
        };
        let value = |(sum, order): (f64, &Vec<usize>)| match &self.statistic {
            Statistic::MeanGap(unit) => unit * 2.0 * sum / (self.rows as f64).powi(2),
            Statistic::Correlation => sum,
            Statistic::RootCorrelation([x, y]) => {
                let diagonal: f64 = x.iter().zip(order).map(|(x, &row)| x * y[row]).sum();
                (2.0 * sum + diagonal).max(0.0).sqrt()
            }
        };
        Ok(sums.into_iter().zip(orders).map(value).collect())
    }

    /// Each row of Y serves all the orders while it is in the first-level cache.
    fn sums(
        &self,
        orders: &[Vec<usize>],
        term: impl Fn(f32, f32) -> f32,
        stop: Stop,
    ) -> Result<Vec<f64>> {
        let both_ways = |order: &Vec<usize>| {
            let mut back = memory::filled(0, self.rows);
            order.iter().enumerate().for_each(|(i, &row)| back[row] = i as u16);
            (memory::collect(order.iter().map(|&row| row as u16)), back)
        };
        let orders = Vec::from_iter(orders.iter().map(both_ways));
        let mut table = memory::filled(0.0, MAX_ROWS);
        let table: &mut [f32; MAX_ROWS] =
            table.as_mut_slice().try_into().expect("it has that size");
        let mut sums = vec![0.0; orders.len()];
        for (row, y) in self.y.chunks(self.rows).enumerate() {
            poll(stop)?;
            table[..self.rows].copy_from_slice(y);
            let x = |back: &[u16]| &self.x[span(back[row].into())];
            for (at, ((order, back), sum)) in orders.iter().zip(&mut sums).enumerate() {
                let (x, next) = (x(back), orders.get(at + 1).map_or(&[][..], |(_, back)| x(back)));
                let order = &order[..x.len()];
                *sum += Arch::new().dispatch(RowSum { x, next, order, y: table, term: &term });
            }
        }
        Ok(sums)
    }
}

/// The sum of `term(x[j], y[order[j]])`.
struct RowSum<'a, Term> {
    x: &'a [f32],
    /// The row of X that is needed after this one, and is fetched meanwhile.
    next: &'a [f32],
    order: &'a [u16],
    y: &'a [f32; MAX_ROWS],
    term: &'a Term,
}

impl<Term: Fn(f32, f32) -> f32> WithSimd for RowSum<'_, Term> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) -> f64 {
        const LANES: usize = 16;
        /// Terms in each lane before they join the total in float64.
        const RUN: usize = 32;
        let Self { x, next, order, y, term } = self;
        let ((x, x_rest), (order, order_rest)) =
            (x.as_chunks::<LANES>(), order.as_chunks::<LANES>());
        let mut next = next.as_chunks::<LANES>().0.iter();
        let mut totals = [0.0; LANES];
        for (x, order) in x.chunks(RUN).zip(order.chunks(RUN)) {
            let mut sums = [0.0; LANES];
            for (x, order) in x.iter().zip(order) {
                if let Some(line) = next.next() {
                    prefetch(line);
                }
                for lane in 0..LANES {
                    sums[lane] += term(x[lane], y[usize::from(order[lane])]);
                }
            }
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += f64::from(sum));
        }
        prefetch(next.as_slice().as_flattened());
        let rest = x_rest.iter().zip(order_rest).map(|(&x, &at)| term(x, y[usize::from(at)]));
        totals.iter().sum::<f64>() + rest.map(f64::from).sum::<f64>()
    }
}

/// Subtracts the means of rows and columns, gives the whole matrix norm 1, and returns its diagonal.
fn center_doubly(distances: &mut Triangle, stop: Stop) -> Result<Vec<f64>> {
    let n = distances.rows as f64;
    let mut means = memory::filled(0.0, distances.rows);
    distances.update(stop, |i, j, distance| {
        means[i] += distance / n;
        means[j] += distance / n;
        distance
    })?;
    let mean = means.iter().sum::<f64>() / n;
    distances.update(stop, |i, j, distance| distance - means[i] - means[j] + mean)?;
    let diagonal = memory::collect(means.iter().map(|own| mean - 2.0 * own));
    let norm =
        (2.0 * distances.sum(stop, |_, row| dot(row, row))? + dot(&diagonal, &diagonal)).sqrt();
    distances.update(stop, |_, _, value| value / norm)?;
    Ok(memory::collect(diagonal.iter().map(|value| value / norm)))
}
