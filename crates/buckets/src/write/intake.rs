//! The first half of a build: encoding rows, on other threads while the caller scans its table.
//!
//! One batch is encoded while the one before is stored and the next is gathered. The coder is given
//! the rows in their order, so the index is the same with any number of threads.

use std::borrow::Borrow;
use std::mem;

use rayon::prelude::*;

use super::crew::{Job, Pause, Threads};
use super::encode::{self, Encoded, Encoder};
use crate::error::Result;
use crate::page::{Block, Pages};
use crate::row::RowId;
use crate::scheme::Class;
use crate::store::{CentroidCursor, Centroids, Drawn, Entry, Rank, Store};

/// A batch is closed at this size. A value that is larger is not copied, but encoded by the caller.
const BATCH_BYTES: usize = 1 << 20;
/// About what a row takes in a batch, apart from its value.
const ROW_BYTES: usize = 512;

type Row<C> = (RowId, Option<<<C as Class>::Value as ToOwned>::Owned>, Vec<Rank>);

/// What a row has become, and the centroids that it gave.
type Done = (Encoded, Vec<Rank>, Drawn);

/// A job that encodes a batch, and gives the encoder back.
type Encoding<C> = Job<(Encoder<C>, Result<Vec<Done>>)>;

pub struct Intake<C: Class> {
    threads: Option<Threads>,
    /// The encoder is here whenever no job has it.
    encoder: Option<Encoder<C>>,
    job: Option<Encoding<C>>,
    batch: Vec<Row<C>>,
    batch_bytes: usize,
    centroids: CentroidCursor,
    payload_page: Option<Block>,
}

impl<C: Class> Intake<C> {
    /// `centroids` is at the end of those that the encoder has read.
    pub fn new(encoder: Encoder<C>, centroids: CentroidCursor, threads: Option<Threads>) -> Self {
        let (job, batch, batch_bytes, payload_page) = Default::default();
        Self { threads, encoder: Some(encoder), job, batch, batch_bytes, centroids, payload_page }
    }

    /// Takes a row, and passes on the entries of any rows that are ready, in their order.
    pub fn add<P: Pages>(
        &mut self,
        store: &Store<P>,
        (row, value, ranks): (RowId, Option<&C::Value>, &[Rank]),
        collect: &mut dyn FnMut(Entry),
    ) -> Result<()> {
        let bytes = ROW_BYTES + value.map_or(0, C::bytes);
        let Some(threads) = self.threads.filter(|_| bytes <= BATCH_BYTES) else {
            self.flush(store, collect)?;
            return self.encode_here(store, (row, value, ranks), collect);
        };
        self.batch.push((row, value.map(ToOwned::to_owned), ranks.to_vec()));
        self.batch_bytes += bytes;
        if self.batch_bytes < BATCH_BYTES {
            return Ok(());
        }
        let (done, batch) = (self.wait(store)?, self.take_batch());
        let mut encoder = self.encoder.take().expect("no job has it");
        self.job = Some(Job::start(&threads(), move |pause| {
            let done = encode_batch(&mut encoder, batch, pause);
            (encoder, done)
        }));
        done.map_or(Ok(()), |done| self.store(store, done, collect))
    }

    /// Passes on the entries of all the rows that are left.
    pub fn flush<P: Pages>(
        &mut self,
        store: &Store<P>,
        collect: &mut dyn FnMut(Entry),
    ) -> Result<()> {
        if let Some(done) = self.wait(store)? {
            self.store(store, done, collect)?;
        }
        self.take_batch().iter().try_for_each(|(row, value, ranks)| {
            self.encode_here(store, (*row, borrowed::<C>(value), ranks), collect)
        })
    }

    fn take_batch(&mut self) -> Vec<Row<C>> {
        self.batch_bytes = 0;
        mem::take(&mut self.batch)
    }

    fn wait<P: Pages>(&mut self, store: &Store<P>) -> Result<Option<Vec<Done>>> {
        let Some(job) = self.job.take() else { return Ok(None) };
        let (encoder, done) = job.wait(|| store.pages.pause());
        self.encoder = Some(encoder);
        done.map(Some)
    }

    fn encode_here<P: Pages>(
        &mut self,
        store: &Store<P>,
        (row, value, ranks): (RowId, Option<&C::Value>, &[Rank]),
        collect: &mut dyn FnMut(Entry),
    ) -> Result<()> {
        let (encoder, mut drawn) =
            (self.encoder.as_mut().expect("no job has it"), Drawn::default());
        let encoded = encoder.encode(&mut drawn, row, value)?;
        self.store(store, vec![(encoded, ranks.to_vec(), drawn)], collect)
    }

    fn store<P: Pages>(
        &mut self,
        mut store: &Store<P>,
        done: Vec<Done>,
        collect: &mut dyn FnMut(Entry),
    ) -> Result<()> {
        for (encoded, ranks, Drawn(records)) in done {
            store.pages.pause();
            for record in records {
                store.add(&mut self.centroids, &record, &mut |_, _| Ok(true))?;
            }
            encoded.store(store, &mut self.payload_page, &ranks, |entry| {
                collect(entry);
                Ok(())
            })?;
        }
        Ok(())
    }
}

fn borrowed<C: Class>(value: &Option<<C::Value as ToOwned>::Owned>) -> Option<&C::Value> {
    value.as_ref().map(Borrow::borrow)
}

/// One thread gives the rows their words, while all project them.
fn encode_batch<C: Class>(
    Encoder { projector, coder }: &mut Encoder<C>,
    batch: Vec<Row<C>>,
    pause: Pause,
) -> Result<Vec<Done>> {
    let code = |(row, value, _): &Row<C>| {
        pause();
        let mut drawn = Drawn::default();
        Ok((encode::words(coder, &mut drawn, *row, borrowed::<C>(value))?, drawn))
    };
    let project = |(_, value, _): &Row<C>| {
        pause();
        projector.project(borrowed::<C>(value))
    };
    let (words, projections) = rayon::join(
        || batch.iter().map(code).collect::<Result<Vec<_>>>(),
        || batch.par_iter().map(project).collect::<Vec<_>>(),
    );
    let done = batch.into_iter().zip(words?).zip(projections).map(|((row, coded), projection)| {
        let ((row, value, ranks), (words, drawn)) = (row, coded);
        (Encoded { row, is_null: value.is_none(), projection, words }, ranks, drawn)
    });
    Ok(done.collect())
}
