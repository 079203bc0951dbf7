//! Describing an index, and checking it against its table.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use ndarray::ArrayView2;
use transport::cells::{self, Codebook};
use transport::copy::{self, ByteMatrix};
use transport::signature::{Region, Signature};

use crate::codebook::Coder;
use crate::copies::{self, CopyPlace, Records};
use crate::directory::{Listing, Tour};
use crate::entries::{self, Candidate, Entries};
use crate::error::ensure;
use crate::hash::Hash;
use crate::page::Kind;
use crate::{Block, Error, Index, Pages, Result, RowId};

/// What an index holds. Dead rows count until they are vacuumed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub rows: u64,
    pub buckets: u64,
    pub directory_pages: u64,
    pub signature_pages: u64,
    pub copy_pages: u64,
    pub centre_pages: u64,
    pub free_pages: u64,
}

impl<P: Pages> Index<P> {
    /// Reads every page. The counts are approximate while the index is changing.
    pub fn shape(&self) -> Result<Shape> {
        let mut shape = Shape::default();
        for block in 1..self.pages.count() {
            self.pages.pause();
            let page = self.pages.read(block)?;
            match page.kind {
                Kind::FREE => shape.free_pages += 1,
                Kind::DIRECTORY => shape.directory_pages += 1,
                Kind::SIGNATURES => shape.signature_pages += 1,
                Kind::COPIES => shape.copy_pages += Records::of(&page, block).map(|_| 1)?,
                Kind::CENTRES => shape.centre_pages += 1,
                _ => ensure(false, block, "the page is of no known kind")?,
            }
        }
        let mut buckets = Vec::new();
        self.read_directory(|listing| buckets.push(listing.bucket))?;
        for bucket in buckets {
            self.pages.pause();
            shape.buckets += 1;
            self.read_bucket(bucket, |_, page| shape.rows += self.hash.rows(page))?;
        }
        Ok(shape)
    }
}

/// One entry, boiled down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Witness {
    row: RowId,
    table: u16,
    /// Its bucket's number in [`Checker::regions`].
    bucket: u32,
    fingerprint: u32,
    /// Where it was. Its cells are read from there when the row is at hand.
    block: Block,
}

/// Checks that a search would find each row of a snapshot, with the right bounds. It takes no
/// lasting lock, and about 20 bytes for each entry.
pub struct Checker {
    witnesses: Vec<Witness>,
    regions: Vec<Region>,
    codebook: Option<Codebook>,
}

fn fingerprint(signature: Signature, copy: Option<ByteMatrix>, is_null: bool) -> u32 {
    let parts = |rounding, codes| (bytemuck::cast::<_, u32>(rounding), codes);
    let copy = copy.map(|copy| (parts(copy.rounding, copy.codes), copy.signed));
    FixedState::default().hash_one((parts(signature.rounding, signature.codes), copy, is_null))
        as u32
}

impl Checker {
    /// Reads the index, checking its structure. The snapshot must have been taken already.
    pub fn new<P: Pages>(index: &Index<P>) -> Result<Self> {
        index.shape()?;
        let mut checker = Self { witnesses: Vec::new(), regions: Vec::new(), codebook: None };
        let (mut tour, mut waiting) = (Tour::default(), Vec::new());
        let noted = |listing: Listing| (listing.bucket, listing.region.to_owned());
        tour.discover(index, None, |listing| waiting.push(noted(listing)))?;
        while let Some((bucket, region)) = waiting.pop() {
            index.pages.pause();
            let (mut entries, mut blocks) = (Entries::new(&index.hash), Vec::new());
            let whole = index.read_bucket(bucket, |block, page| {
                entries.extend(page);
                blocks.resize(entries.len(), block);
            })?;
            if !whole {
                tour.discover(index, Some(bucket), |listing| waiting.push(noted(listing)))?;
                continue;
            }
            ensure(
                bucket.id < index.next_bucket_id()?,
                bucket.slot.block,
                "a bucket's id was never issued",
            )?;
            for (entry, block) in entries.iter().zip(blocks) {
                let Candidate { row, copy: place } = entry.header.candidate;
                let page = place.exists().then(|| index.pages.read(place.block)).transpose()?;
                let copy = page
                    .as_ref()
                    .and_then(|page| copies::find(page, place.offset.into(), row, index.width));
                let fingerprint = fingerprint(entry.signature(), copy, place == CopyPlace::NULL);
                checker.witnesses.push(Witness {
                    row,
                    table: index.hash.table(entry.codes),
                    block,
                    bucket: checker.regions.len() as u32,
                    fingerprint,
                });
            }
            checker.regions.push(region);
        }
        checker.witnesses.sort_unstable();
        if let Hash::Sorted(_) = index.hash {
            checker.codebook = Some(Coder::read(index)?.codebook);
        }
        Ok(checker)
    }

    /// Checks one row of the snapshot. A split may have left an entry twice; both must be right.
    pub fn check<P: Pages>(
        &self,
        index: &Index<P>,
        row: RowId,
        graph: Option<ArrayView2<f32>>,
    ) -> Result<()> {
        if let Some(graph) = graph {
            index.admit(graph.dim())?;
        }
        let hashed = index.hash.of(graph);
        let mut copy_codes = Vec::new();
        let copy = graph
            .filter(|graph| copies::fits(graph.dim()))
            .map(|graph| copy::encode(graph, &mut copy_codes));

        let require =
            |sound: bool, fault| sound.then_some(()).ok_or(Error::WrongRow { row, fault });

        let later = &self.witnesses[self.witnesses.partition_point(|witness| witness.row < row)..];
        let own = &later[..later.partition_point(|witness| witness.row == row)];
        let mut tables = own.chunk_by(|a, b| a.table == b.table);
        for codes in hashed.codes.chunks_exact(index.hash.bytes()) {
            let witnesses = tables.next().filter(|found| found[0].table == index.hash.table(codes));
            require(witnesses.is_some(), "there is no entry")?;
            let signature = Signature { rounding: hashed.rounding, codes };
            let expected = fingerprint(signature, copy, graph.is_none());
            for witness in witnesses.unwrap_or_default() {
                require(witness.fingerprint == expected, "the signature or the copy is wrong")?;
                let region = &self.regions[witness.bucket as usize];
                require(
                    index.hash.holds(region, &hashed, codes),
                    "the bucket's region is too small",
                )?;
                require(self.cells_are_right(index, witness, graph)?, "the node cells are wrong")?;
            }
        }
        require(tables.next().is_none(), "there is a stray entry")
    }

    /// An entry that a split or a vacuum has moved since it was read passes unchecked.
    fn cells_are_right<P: Pages>(
        &self,
        index: &Index<P>,
        witness: &Witness,
        graph: Option<ArrayView2<f32>>,
    ) -> Result<bool> {
        let Some(codebook) = &self.codebook else { return Ok(true) };
        let graph = graph.filter(|graph| graph.nrows() <= cells::MAX_NODES);
        let values = graph.as_ref().map(|graph| graph.as_standard_layout());
        let values = values.as_ref().and_then(|values| values.as_slice()).unwrap_or_default();
        let nodes = values.chunks_exact(index.width);

        let page = index.pages.read(witness.block)?;
        Ok(entries::cells_of(&page, &index.hash, witness.row).is_none_or(|cells| {
            cells.len() == nodes.len()
                && nodes.zip(cells).all(|(node, &cell)| codebook.describes(cell, node))
        }))
    }
}
