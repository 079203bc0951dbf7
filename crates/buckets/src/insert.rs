//! Adding a row to a live index.

use ndarray::ArrayView2;
use transport::signature::{Probe, Signature};
use transport::{Costs, Isa, Rounding};

use crate::cluster::bisect;
use crate::directory::Bucket;
use crate::entries::{Candidate, Entry, sums_of};
use crate::{Block, Index, Pages, Result, RowId};

/// What one process remembers between its inserts into one index. Any of it may be out of date.
#[derive(Default)]
pub struct Writer {
    nonce: u64,
    /// The directory as last read: each bucket and its centre.
    buckets: Vec<(Bucket, Rounding)>,
    centres: Vec<u8>,
    copy_page: Option<Block>,
}

/// A row's entry, its codes and its unrounded signature.
pub(crate) struct Encoded {
    pub entry: Entry,
    pub codes: Vec<u8>,
    pub sums: Vec<f64>,
}

impl<P: Pages> Index<P> {
    /// Stores a row's copy and returns its entry.
    pub(crate) fn encode(
        &self,
        row: RowId,
        graph: Option<ArrayView2<f32>>,
        copy_page: &mut Option<Block>,
    ) -> Result<Encoded> {
        if let Some(graph) = graph {
            self.admit(graph.dim())?;
        }
        let (sums, mut codes) = (sums_of(&self.layout, graph), vec![0; self.layout.bytes()]);
        let rounding = self.layout.encode(&sums, &mut codes);
        let candidate = Candidate {
            row,
            copy: self.store_copy(row, graph, copy_page)?,
        };
        Ok(Encoded {
            entry: Entry {
                candidate,
                rounding,
            },
            codes,
            sums,
        })
    }
}

impl Writer {
    /// Adds a row to the bucket with the nearest centre, which splits if it is full.
    pub fn insert<P: Pages>(
        &mut self,
        index: &Index<P>,
        row: RowId,
        graph: Option<ArrayView2<f32>>,
    ) -> Result<()> {
        if self.nonce != index.nonce {
            *self = Self {
                nonce: index.nonce,
                ..Self::default()
            };
        }
        let Encoded { entry, codes, sums } = index.encode(row, graph, &mut self.copy_page)?;
        let mut probe = Probe::new(Isa::default(), &index.layout, sums, Costs::EDIT);

        let mut gone = None;
        let mut owned = loop {
            if self.buckets.is_empty() {
                self.read_directory(index)?;
            }
            let bucket = self.nearest(&mut probe, codes.len());
            if gone == Some(bucket) {
                return Err(bucket.lost());
            }
            match index.own_bucket(bucket)? {
                Some(owned) => break owned,
                None => gone = Some(bucket),
            }
            // Every new bucket replaces an old one, so this is how others' splits are learned.
            self.buckets.clear();
            index.pages.pause();
        };
        if owned.append((entry, &codes))? {
            return Ok(());
        }

        self.buckets.clear();
        let mut entries = owned.entries()?;
        entries.push((entry, &codes));
        let [heir, sibling] =
            bisect(&index.layout, entries.as_slice()).map(|part| entries.select(&part));
        owned.replace(Some(&heir), Some(&sibling))
    }

    fn read_directory<P: Pages>(&mut self, index: &Index<P>) -> Result<()> {
        let mut buckets = Vec::new();
        self.centres.clear();
        index.read_directory(|listing| {
            buckets.push((listing.bucket, listing.region.centre().rounding));
            self.centres.extend_from_slice(listing.region.centre);
        })?;
        self.buckets = buckets;
        Ok(())
    }

    fn nearest(&self, probe: &mut Probe, bytes: usize) -> Bucket {
        let centres = self.buckets.iter().zip(self.centres.chunks_exact(bytes));
        let mut gaps = Vec::with_capacity(self.buckets.len());
        probe.bound_signatures(
            centres.map(|(&(_, rounding), codes)| Signature { rounding, codes }),
            |gap| gaps.push(gap),
        );
        let nearest = gaps
            .iter()
            .zip(&self.buckets)
            .min_by(|a, b| a.0.total_cmp(b.0));
        nearest.expect("the directory lists a bucket").1.0
    }
}
