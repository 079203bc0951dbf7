//! What a sample of a column says of how many of its graphs satisfy a condition.
//!
//! A few hundred signatures settle it for a common query. A query that none of them has is judged
//! by its rarest feature, whose frequency is known from the whole sample.

use bytemuck::{bytes_of, pod_read_unaligned};
use labelgraph::Graph;

use crate::features::Features;
use crate::signature::Signature;

const SLOTS: usize = 1 << 16;
const MOST_SIGNATURES: usize = 512;
const SIGNATURE_BYTES: usize = size_of::<Signature>();

/// The bytes of a census are a frequency for each slot of features, and then the signatures.
/// A frequency f stands for a share of 2^(-(255 - f) / 8) of the graphs, and 0 for none.
pub struct Census<'a> {
    frequencies: &'a [u8],
    signatures: &'a [u8],
}

/// A feature is counted twice, and the lesser count is the one that others have added less to.
fn slots(feature: u64) -> [usize; 2] {
    [32, 48].map(|shift| (feature >> shift) as usize % SLOTS)
}

/// Takes a census of graphs that come in random order.
pub fn take(graphs: impl Iterator<Item = Graph>) -> Vec<u8> {
    let (mut features, mut total) = (Features::default(), 0);
    // For each slot, the graphs that have it, and the last of them.
    let (mut counts, mut signatures) = (memory::filled((0_u32, 0), SLOTS), Vec::new());
    for graph in graphs {
        total += 1;
        let signature = Signature::of(&graph, &mut features, |feature| {
            for slot in slots(feature) {
                let (count, last) = &mut counts[slot];
                (*count, *last) = (*count + u32::from(*last != total), total);
            }
        });
        if signatures.len() < MOST_SIGNATURES * SIGNATURE_BYTES {
            signatures.extend_from_slice(bytes_of(&signature));
        }
    }
    let frequency =
        |&(count, _)| (255.0 + 8.0 * (f64::from(count) / f64::from(total)).log2()) as u8;
    counts.iter().map(frequency).chain(signatures).collect()
}

impl<'a> Census<'a> {
    /// `None` if it is of no graphs.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (frequencies, signatures) = bytes.split_at_checked(SLOTS)?;
        (signatures.len() >= SIGNATURE_BYTES).then_some(Self { frequencies, signatures })
    }

    /// The signatures that pass a test, and all of them.
    fn count(&self, test: impl Fn(&Signature) -> bool) -> (f64, f64) {
        let all = self.signatures.chunks_exact(SIGNATURE_BYTES);
        let total = all.len() as f64;
        (all.filter(|bytes| test(&pod_read_unaligned(bytes))).count() as f64, total)
    }

    pub fn share_containing(&self, query: &Graph) -> f64 {
        let mut rarest = u8::MAX;
        let wanted = Signature::of(query, &mut Features::default(), |feature| {
            rarest =
                slots(feature).map(|slot| self.frequencies[slot]).into_iter().fold(rarest, u8::min);
        });
        let (hits, total) = self.count(|signature| signature.covers(&wanted));
        let ceiling = if rarest == 0 { 0.0 } else { ((f64::from(rarest) - 255.0) / 8.0).exp2() };
        if hits >= 2.0 {
            // A signature may have the bits of a feature that its graph lacks.
            return ceiling.min(hits / total);
        }
        let beyond = query.edges().len().saturating_sub(5) as i32;
        (ceiling * 0.6_f64.powi(beyond)).min((hits + 0.5) / total)
    }

    pub fn share_contained_in(&self, query: &Graph) -> f64 {
        let offered = Signature::of(query, &mut Features::default(), drop);
        let (hits, total) = self.count(|signature| offered.covers(signature));
        hits.max(0.1) / total
    }
}
