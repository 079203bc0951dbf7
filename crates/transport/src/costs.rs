//! The prices of editing a query into a graph.

use crate::Error;

/// The price of each unit that the query lacks (`insert`) or has in excess (`delete`).
///
/// Arithmetic is done with the larger price scaled to 1, so that no choice of prices can overflow
/// inside the solver, and results are multiplied by [`Costs::unit`] at the end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    pub(crate) insert: f64,
    pub(crate) delete: f64,
    unit: f64,
}

impl Costs {
    pub const EDIT: Self = Self { insert: 1.0, delete: 1.0, unit: 1.0 };
    pub const SUBGRAPH: Self = Self { insert: 0.0, delete: 1.0, unit: 1.0 };

    pub fn new(insert: f64, delete: f64) -> Result<Self, Error> {
        for (name, value) in [("insert_cost", insert), ("delete_cost", delete)] {
            if !(value.is_finite() && value >= 0.0) {
                return Err(Error::InvalidCost { name, value });
            }
        }
        let unit = insert.max(delete);
        if unit == 0.0 {
            return Err(Error::ZeroCosts);
        }
        Ok(Self { insert: insert.abs() / unit, delete: delete.abs() / unit, unit })
    }

    /// The larger of the two prices. Lower bounds are expressed in multiples of it.
    pub fn unit(self) -> f64 {
        self.unit
    }

    /// The prices of inserting and of deleting, in multiples of [`Costs::unit`].
    pub fn in_units(self) -> [f64; 2] {
        [self.insert, self.delete]
    }

    #[inline(always)]
    pub(crate) fn is_symmetric(self) -> bool {
        self.insert == self.delete
    }

    /// Whether only the query's excess costs anything, as in subgraph distance.
    #[inline(always)]
    pub(crate) fn is_containment(self) -> bool {
        self.insert == 0.0
    }

    /// The cost, in units, of a query value that exceeds the graph's by `difference`.
    #[inline(always)]
    pub(crate) fn of(self, difference: f64) -> f64 {
        let price = if difference > 0.0 { self.delete } else { self.insert };
        price * difference.abs()
    }

    /// The prices of the opposite edit, from the graph into the query.
    pub(crate) fn reversed(self) -> Self {
        Self { insert: self.delete, delete: self.insert, ..self }
    }

    /// Converts a number of units to the user's scale.
    pub(crate) fn total(self, units: f64) -> Result<f64, Error> {
        Some(units * self.unit).filter(|total| total.is_finite()).ok_or(Error::Overflow)
    }
}
