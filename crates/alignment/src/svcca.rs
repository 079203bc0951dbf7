//! Singular vector canonical correlation analysis (Raghu et al., 2017).

use crate::centered::Centered;
use crate::svd::nuclear_norm;
use crate::{Error, Pair, Result, Side, Stop};

/// The mean canonical correlation between the components that hold a share of each `variance`.
pub(crate) fn svcca(pair: Pair, variance: f64, stop: Stop) -> Result<f64> {
    if !(variance > 0.0 && variance <= 1.0) {
        let (wanted, found) = ("above 0 and at most 1", variance.to_string());
        return Err(Error::InvalidOption { name: "variance", wanted, found });
    }
    pair.require_rows(2)?;
    let x = Centered::new(pair.x, Side::X, stop)?.components(variance, stop)?;
    let y = Centered::new(pair.y, Side::Y, stop)?.components(variance, stop)?;
    let count = x.lengths.len().min(y.lengths.len());
    Ok((nuclear_norm(&x.scores, &y.scores, stop)? / count as f64).min(1.0))
}
