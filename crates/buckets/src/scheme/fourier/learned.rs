//! The learned form's codebook: a [`Tree`] for each table.
//!
//! The trees lie end to end in the index's centroids, a page to a record. A build writes them
//! before its first entry, and they never change. A row's codes are the words of its one entry.

use bytemuck::cast_slice;
use memory::MakeRoom;
use ndarray::{Array2, ArrayView2, Axis};

use super::codes::{Hasher, PROJECTIONS};
use super::features::Side;
use super::parameters::Parameters;
use super::tree::{self, Column, Tree};
use crate::error::{Error, Result};
use crate::page::{BODY_BYTES, Pages};
use crate::row::RowId;
use crate::scheme::matrix::{Goal, Matrix};
use crate::scheme::traits::Coder;
use crate::store::{Centroids, Store, Word};

/// Only so many coordinates have tables. By exchangeability, the first are as good as any.
pub(super) const MOST_TABLES: usize = 128;
pub(super) const RECORD_BYTES: usize = BODY_BYTES;

/// The coordinates of a graph that have tables.
pub(super) fn coordinates(graph: &Matrix) -> ArrayView2<'_, f32> {
    graph.slice_axis(Axis(1), (..graph.ncols().min(MOST_TABLES)).into())
}

/// The trees choose among all the projections, however few the bits of a code.
fn hasher(parameters: &Parameters) -> Hasher {
    Hasher::new(&Parameters { bits: PROJECTIONS as u32, ..*parameters }, Side::Stored)
}

/// The records of a codebook for the [`coordinates`] of some graphs.
pub(super) fn learn(
    parameters: &Parameters,
    graphs: &[Array2<f32>],
    pause: &dyn Fn(),
) -> Vec<Vec<u8>> {
    let (hasher, mut stored) = (hasher(parameters), Vec::new());
    for table in 0..graphs[0].ncols() {
        pause();
        let sorted = parameters.sort(graphs.iter().map(|graph| graph.column(table)));
        let columns = sorted.chunks(parameters.nodes as usize).zip(hasher.project(&sorted));
        let columns =
            memory::collect(columns.map(|(sorted, projections)| Column { sorted, projections }));
        tree::grow(&memory::collect(&columns), parameters.bits, &mut stored);
    }
    memory::collect(cast_slice(&stored).chunks(RECORD_BYTES).map(|bytes| {
        let mut record = memory::filled(0, RECORD_BYTES);
        record[..bytes.len()].copy_from_slice(bytes);
        record
    }))
}

/// Reads every table's tree, and shows `visit` the table and the mean column of each code in turn.
fn read_trees<P: Pages>(
    store: &Store<P>,
    parameters: &Parameters,
    mut visit: impl FnMut(usize, &[f32]),
) -> Result<Vec<Tree>> {
    let mut stored = Vec::new();
    store.read_centroids(&mut store.first_centroid(), |_, records| {
        let words = cast_slice(records);
        stored.make_room(words.len()).extend_from_slice(words);
        Ok(true)
    })?;
    let (mut unread, length) = (&stored[..], parameters.nodes as usize);
    let trees = (0..store.width().min(MOST_TABLES)).map(|table| {
        Tree::read(&mut unread, parameters.bits, length, &mut |mean| visit(table, mean))
    });
    let damage = Error::Damaged { block: store.meta.centroids, fault: "a learned tree is broken" };
    trees.collect::<Option<_>>().ok_or(damage)
}

/// For each table and code, what it costs to turn a query's sorted column into the code's mean.
pub(super) struct CodeCosts(Vec<Vec<f32>>);

impl CodeCosts {
    pub fn read<P: Pages>(store: &Store<P>, parameters: &Parameters, goal: &Goal) -> Result<Self> {
        let sorted = parameters.sort(coordinates(&goal.query).columns());
        let query = Vec::from_iter(sorted.chunks(parameters.nodes as usize));
        let [insert, delete] = goal.costs.in_units().map(|price| price as f32);
        let mut costs = vec![Vec::new(); query.len()];
        read_trees(store, parameters, |table, mean| {
            let excess = query[table].iter().zip(mean).map(|(query, mean)| query - mean);
            let cost = excess.map(|excess| f32::max(delete * excess, -insert * excess));
            costs[table].make_room(1).push(cost.sum());
        })?;
        Ok(Self(costs))
    }

    /// The sum over a row's codes. Even in a damaged index it is finite, so the row is not lost.
    #[inline]
    pub fn of(&self, words: &[Word]) -> f64 {
        let costs = self.0.iter().zip(words.as_flattened());
        let costs = costs.map(|(costs, &code)| costs.get(usize::from(code)).unwrap_or(&f32::MAX));
        costs.sum::<f32>().abs().min(f32::MAX).into()
    }
}

/// What gives a graph its codes.
pub(super) struct Codebook {
    parameters: Parameters,
    hasher: Hasher,
    trees: Vec<Tree>,
}

impl Codebook {
    pub fn read<P: Pages>(store: &Store<P>, parameters: &Parameters) -> Result<Self> {
        let trees = read_trees(store, parameters, |_, _| ())?;
        Ok(Self { parameters: *parameters, hasher: hasher(parameters), trees })
    }

    fn words(&self, graph: &Matrix) -> Vec<Word> {
        let projections = self.hasher.project(&self.parameters.sort(coordinates(graph).columns()));
        let mut words = vec![Word::default(); self.trees.len().div_ceil(2)];
        for (code, (tree, projections)) in
            words.as_flattened_mut().iter_mut().zip(self.trees.iter().zip(&projections))
        {
            *code = tree.code(projections);
        }
        words
    }
}

impl Coder<Matrix> for Codebook {
    fn encode(&mut self, _: &mut dyn Centroids, _: RowId, graph: &Matrix) -> Result<Vec<Word>> {
        Ok(self.words(graph))
    }

    fn describes(&self, words: &[Word], graph: &Matrix) -> bool {
        words == self.words(graph)
    }

    fn bytes(&self) -> usize {
        self.trees.iter().map(Tree::bytes).sum()
    }
}
