//! Exact NSA between two tables.

use pgrx::IntoDatum;

use super::join::Join;
use super::pairs::{Pairs, Widths};
use super::{budget, nsa};
use crate::pg::fmgr::export;
use crate::pg::guard::check_for_interrupts;
use crate::pg::huge_vec::HugeVec;
use crate::pg::record::ResultSet;
use crate::pg::toast::Detoasted;

export!(nsa_tables, nsa_tables_pointwise);

fn nsa_tables(join: Join) -> Option<f64> {
    join.check_unique();
    let mut pairs = Pairs::new(budget::ESTIMATE);
    join.scan(false, &mut Widths::default(), |found| pairs.push(&found.pair));
    nsa::mean(pairs.get()?, join.options)
}

fn nsa_tables_pointwise(mut result: ResultSet, join: Join) {
    join.check_unique();
    let mut pairs = Pairs::new(budget::ESTIMATE);
    let mut keys = Keys::new();
    join.scan(true, &mut Widths::default(), |found| {
        // SAFETY: the key is `jsonb`, and is copied at once.
        let key = unsafe { Detoasted::new(found.json.expect("a row is never NULL")) };
        keys.push(&key, found.pair[0].shape.nodes());
        pairs.extra_bytes = keys.bytes();
        pairs.push(&found.pair);
    });
    let (Some(pair), options) = (pairs.get(), join.options) else {
        return;
    };

    let mut values = nsa::pointwise(pair, options).into_iter().flatten();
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
