//! How much a measure depends on which items were drawn, by the half-sample bootstrap.
//!
//! Drawing with replacement would repeat items. A copy is at distance 0 from its original, and is
//! its nearest neighbour, in both spaces, so every measure would find them too alike. A random half
//! has no copies, and a statistic varies among the halves as much as that of the whole would among
//! new samples (Shao and Wu, 1989).

use crate::resampling::{mean, p_value, standard_deviation};
use crate::{Direction, Error, Measure, Pair, Quantile, Resampling, Result, Size, Stop, Undefined};

/// With fewer, a half would have no pattern of distances.
const LEAST_ROWS: usize = 6;

#[derive(Clone, Copy)]
pub struct Bootstrap {
    resampling: Resampling,
    confidence: f64,
}

pub struct Interval {
    pub value: f64,
    pub low: f64,
    pub high: f64,
    pub std_error: f64,
}

pub struct PairedTest {
    /// The measure on each pair.
    pub values: [f64; 2],
    /// The first less the second.
    pub difference: Interval,
    /// Small if the first pair is the more alike.
    pub p_value: f64,
}

impl Bootstrap {
    pub fn new(resampling: Resampling, confidence: f64) -> Result<Self> {
        if !(confidence > 0.0 && confidence < 1.0) {
            let (wanted, found) = ("above 0 and below 1", confidence.to_string());
            return Err(Error::InvalidOption { name: "confidence", wanted, found });
        }
        Ok(Self { resampling, confidence })
    }

    /// The working memory for one pair.
    pub fn bytes(measure: Measure, size: Size) -> Result<usize> {
        Ok(measure.bytes(size)? + size.bytes() / 2)
    }

    pub fn interval(self, measure: Measure, pair: Pair, stop: Stop) -> Result<Interval> {
        pair.require_rows(LEAST_ROWS)?;
        let value = measure.value(pair, stop)?;
        let errors = errors(self.on_halves(measure, pair, stop)?, pair.rows());
        let (interval, [lowest, highest]) = (self.around(value, &errors), measure.range());
        Ok(Interval { low: interval.low.max(lowest), high: interval.high.min(highest), ..interval })
    }

    /// Both pairs must be of the same items, so that each half is the same items in both.
    pub fn paired_test(self, measure: Measure, pairs: [Pair; 2], stop: Stop) -> Result<PairedTest> {
        let [first, second] = pairs;
        assert_eq!(first.rows(), second.rows());
        first.require_rows(LEAST_ROWS)?;
        let values = [measure.value(first, stop)?, measure.value(second, stop)?];
        let mut differences = self.on_halves(measure, first, stop)?;
        let others = self.on_halves(measure, second, stop)?;
        differences.iter_mut().zip(others).for_each(|(value, other)| *value -= other);

        let (observed, errors) = (values[0] - values[1], errors(differences, first.rows()));
        // A difference within the measures' own accuracy is no evidence.
        let rounding = 1e-6 * values[0].abs().max(values[1].abs()) + 1e-7;
        let p_value = match measure.direction() {
            Direction::Lower => p_value(&errors, |error| error <= observed + rounding),
            Direction::Higher => p_value(&errors, |error| error >= observed - rounding),
        };
        Ok(PairedTest { values, difference: self.around(observed, &errors), p_value })
    }

    fn on_halves(self, measure: Measure, pair: Pair, stop: Stop) -> Result<Vec<f64>> {
        let half = Size { rows: pair.rows() / 2, ..pair.size() };
        // RTD is a total over its sample, so a half must have as large a one as the whole.
        if let Measure::Rtd { sample, .. } = measure
            && sample > half.rows as i64
        {
            let (wanted, found) = ("at most half of the rows, to be resampled", sample.to_string());
            return Err(Error::InvalidOption { name: "sample", wanted, found });
        }
        let needs = [1, measure.bytes(half)? + half.bytes()];
        self.resampling.values(pair.rows(), needs, stop, |orders| {
            // Ties among neighbours go to the earlier row, in a half as in the whole.
            let rows = &mut orders[0][..half.rows];
            rows.sort_unstable();
            match measure.value(pair.select(rows, stop)?.pair(), stop) {
                Err(Error::Undefined(_)) => Err(Undefined::OnHalf.into()),
                value => Ok(vec![value?]),
            }
        })
    }

    fn around(self, value: f64, errors: &[f64]) -> Interval {
        let tail = (1.0 - self.confidence) / 2.0;
        let [low, high] = [tail, 1.0 - tail].map(|share| value + Quantile(share).of(errors));
        Interval { value, low, high, std_error: standard_deviation(errors) }
    }
}

/// Turns values on halves into a sample of the whole's error. Their own mean is taken off, since
/// most measures drift with the number of rows.
fn errors(mut values: Vec<f64>, rows: usize) -> Vec<f64> {
    let (mean, factor) = (mean(&values), ((rows / 2) as f64 / rows.div_ceil(2) as f64).sqrt());
    values.iter_mut().for_each(|value| *value = (*value - mean) * factor);
    values
}
