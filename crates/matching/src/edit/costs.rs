//! The costs of edits, and the gains in whole numbers that stand for them in a search.

use std::ops::RangeInclusive;

/// Besides 0. No sum or ratio of costs can then overflow.
const COSTS: RangeInclusive<f64> = 1e-100..=1e100;

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[error("{name} must be 0 or from {:e} to {:e}, not {value:?}", COSTS.start(), COSTS.end())]
pub struct InvalidCost {
    name: &'static str,
    value: f64,
}

/// The cost of each kind of edit, to a node or to an edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Costs {
    pub(super) insert: f64,
    pub(super) delete: f64,
    pub(super) relabel: f64,
}

impl Costs {
    pub const UNIT: Self = Self { insert: 1.0, delete: 1.0, relabel: 1.0 };

    pub fn new(insert: f64, delete: f64, relabel: f64) -> Result<Self, InvalidCost> {
        let check = |name, value: f64| match value == 0.0 || COSTS.contains(&value) {
            true => Ok(value.abs()),
            false => Err(InvalidCost { name, value }),
        };
        Ok(Self {
            insert: check("insert_cost", insert)?,
            delete: check("delete_cost", delete)?,
            relabel: check("relabel_cost", relabel)?,
        })
    }

    /// What so many insertions and deletions cost.
    #[inline(always)]
    pub fn of(self, insertions: f64, deletions: f64) -> f64 {
        insertions * self.insert + deletions * self.delete
    }

    /// What deleting something and inserting it again costs.
    pub(super) fn replace(self) -> f64 {
        self.insert + self.delete
    }

    /// Whether an edge with the wrong label is worth keeping.
    pub(super) fn relabels_edges(self) -> bool {
        self.relabel < self.replace()
    }

    /// Whether sums of these costs are free of rounding.
    pub(super) fn are_round(self) -> bool {
        let is_round = |cost: f64| cost < 1e6 && (cost * 1024.0).fract() == 0.0;
        is_round(self.insert) && is_round(self.delete) && is_round(self.relabel)
    }

    /// The radius to try next, of a pair whose distance is at least `bound`. Under most costs no
    /// distance lies between the two. Under others, trying each in turn would take too long.
    pub fn next_radius(self, bound: f64) -> f64 {
        bound + 0.24 * self.replace()
    }
}

/// What a map achieves: the nodes and edges that it keeps, and those of them that it relabels.
#[derive(Clone, Copy, Default)]
pub struct Score {
    pub kept: i64,
    pub relabelled: i64,
}

/// The gains for one pair of graphs. A map gains `keep` for all that it keeps, less `relabel` for
/// each change of label. Their ratio is that of the costs, or so near it as to rank maps alike.
#[derive(Clone, Copy)]
pub struct Gains {
    pub keep: i64,
    pub relabel: i64,
    costs: Costs,
    /// The nodes and edges of the graph, and of the query.
    sizes: [i64; 2],
}

impl Gains {
    pub fn new(costs: Costs, sizes: [usize; 2]) -> Self {
        let sizes = sizes.map(|size| size as i64);
        let ratio =
            if costs.replace() == 0.0 { f64::INFINITY } else { costs.relabel / costs.replace() };
        let (relabel, keep) = fraction(ratio, 2 * sizes[0].min(sizes[1]) + 2);
        Self { keep, relabel, costs, sizes }
    }

    fn most_kept(&self) -> i64 {
        self.sizes[0].min(self.sizes[1])
    }

    fn cost(&self, kept: i64, relabelled: i64) -> f64 {
        let [inserted, deleted] = self.sizes.map(|size| (size - kept) as f64);
        let Costs { insert, delete, relabel } = self.costs;
        inserted * insert + deleted * delete + relabelled as f64 * relabel
    }

    /// The cost of a map. Maps of equal gain have the very same one, however it is rounded.
    pub fn distance(&self, Score { kept, relabelled }: Score) -> f64 {
        let trades = (relabelled / self.keep).min(kept / self.relabel.max(1));
        self.cost(kept - trades * self.relabel, relabelled - trades * self.keep)
    }

    /// The least distance of any map with at most this gain, which is infinite if it is negative.
    /// A map that loses is never the best.
    pub fn least_distance(&self, gain: i64) -> f64 {
        let kept = |relabelled: i64| {
            ((gain + relabelled * self.relabel) / self.keep).min(self.most_kept())
        };
        let changes = (0..self.keep.min(self.most_kept() + 1)).take_while(|_| gain >= 0);
        changes
            .map(|relabelled| self.cost(kept(relabelled), relabelled))
            .fold(f64::INFINITY, f64::min)
    }

    /// The least gain that a map needs for its distance to be wanted. Lower distances must be too.
    pub fn needed(&self, is_wanted: impl Fn(f64) -> bool) -> i64 {
        let (mut low, mut high) = (0, self.keep * self.most_kept() + 1);
        while low < high {
            let middle = (low + high) / 2;
            if is_wanted(self.least_distance(middle)) { high = middle } else { low = middle + 1 }
        }
        low
    }
}

/// `ratio` as a numerator and a denominator. If they would add up to more than `limit`, this is a
/// fraction that no simpler one separates from it: the first such on its Stern–Brocot path.
fn fraction(ratio: f64, limit: i64) -> (i64, i64) {
    let (mut earlier, mut last, mut rest) = ((0, 1), (1, 0), ratio);
    loop {
        let enough = (limit - earlier.0 - earlier.1) / (last.0 + last.1) + 1;
        let times = (rest as i64).min(enough);
        (earlier, last) = (last, (earlier.0 + times * last.0, earlier.1 + times * last.1));
        let error = (last.0 as f64 / last.1 as f64 - ratio).abs();
        if times == enough || error <= 1e-15 * ratio {
            return last;
        }
        rest = rest.fract().recip();
    }
}
