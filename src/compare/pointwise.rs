//! A value for each item, which shows the items that moved.

use alignment::{Cloud, Measure};
use pgrx::IntoDatum;

use super::budget::Needs;
use super::compute::{self, or_null};
use super::join::Join;
use super::spaces::{Spaces, pair};
use super::stacks::{Stacks, Widths};
use crate::pg::error::OrRaise;
use crate::pg::fmgr::export;
use crate::pg::guard::check_for_interrupts;
use crate::pg::huge_vec::HugeVec;
use crate::pg::record::ResultSet;
use crate::pg::toast::Detoasted;

export!(compare_pointwise);

pub fn compare_pointwise(mut result: ResultSet, spaces: Spaces<2>, measure: Measure) {
    measure.check_pointwise().or_raise();
    let working = |size| measure.bytes(size).or_raise();
    let needs = Needs::of(measure, &working);
    if let Spaces::Tables(join) = &spaces {
        return by_key(result, join, measure, needs);
    }
    spaces.read(needs, |clouds| {
        let mut values = values(measure, clouds);
        for node in 1..=pair(clouds).rows() as i32 {
            check_for_interrupts();
            // SAFETY: the columns are `integer` and `float8`.
            unsafe { result.push([node.into_datum(), values.next().into_datum()]) };
        }
    });
}

/// There are none if the measure is undefined.
fn values(measure: Measure, clouds: [Cloud; 2]) -> impl Iterator<Item = f64> + use<> {
    or_null(measure.name(), compute::pointwise(measure, pair(clouds))).into_iter().flatten()
}

fn by_key(mut result: ResultSet, join: &Join<2>, measure: Measure, needs: Needs) {
    join.check_unique();
    let (mut stacks, mut keys) = (Stacks::new(), Keys::new());
    join.scan(true, &mut Widths::default(), |found| {
        // SAFETY: the key is `jsonb`, and is copied at once.
        let key = unsafe { Detoasted::new(found.json.expect("a row is never NULL")) };
        keys.push(&key, found.embeddings[0].nodes);
        stacks.push(&found.embeddings, Needs { kept: keys.bytes(), ..needs });
    });
    let Some(clouds) = stacks.get() else { return };

    let mut values = values(measure, clouds);
    for &[start, nodes] in keys.entries.iter() {
        let key = keys.values[start..].as_ptr();
        for node in 1..=nodes as i32 {
            check_for_interrupts();
            let row = [Some(key.into()), node.into_datum(), values.next().into_datum()];
            // SAFETY: the columns are `jsonb`, `integer` and `float8`.
            unsafe { result.push(row) };
        }
    }
}

/// The keys of the matches, in order.
struct Keys {
    /// Whole `jsonb` values, each at an aligned offset.
    values: HugeVec<u8>,
    /// The offset of each key, and its number of nodes.
    entries: HugeVec<[usize; 2]>,
}

impl Keys {
    fn new() -> Self {
        Self { values: HugeVec::new(), entries: HugeVec::new() }
    }

    fn push(&mut self, key: &Detoasted, nodes: usize) {
        self.entries.extend_from_slice(&[[self.values.len(), nodes]]);
        let key = key.whole();
        let padding = key.len().next_multiple_of(align_of::<i32>()) - key.len();
        self.values.extend_from_slice(key);
        self.values.extend_from_slice(&[0; 3][..padding]);
    }

    fn bytes(&self) -> usize {
        self.values.len() + size_of_val(&*self.entries)
    }
}
