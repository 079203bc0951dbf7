//! What the index asks of a type.

use memory::MakeRoom;

use super::stage::Cascade;
use crate::error::Result;
use crate::page::Pages;
use crate::row::RowId;
use crate::store::{Centroids, Entries, Entry, Geometry, Region, Settings, Store, Word};

/// A type that can be indexed: the pure half of an operator class.
pub trait Class: 'static {
    /// What the metapage calls it. It never changes.
    const ID: u32;
    type Value: ?Sized + Sync + ToOwned<Owned: Send + Sync>;
    /// All that one search asks for.
    type Query;

    /// About the memory that a copy of a value takes.
    fn bytes(value: &Self::Value) -> usize;

    /// The scheme of an index, or else what is wrong with its settings.
    fn scheme<P: Pages>(
        settings: &Settings,
    ) -> std::result::Result<SchemeOf<Self, P>, &'static str>;
}

/// `None` if the scheme has no codes.
pub type AnyCoder<V> = Option<Box<dyn Coder<V>>>;

pub type SchemeOf<C, P> =
    Box<dyn Scheme<P, Value = <C as Class>::Value, Query = <C as Class>::Query>>;

/// Decides the settings of a new index.
pub trait Recipe<Value: ?Sized> {
    /// Looks at the next of the table's first values, and returns whether it wants another. No
    /// sample may change the geometry, or the projection of NULL.
    fn sample(&mut self, _value: &Value) -> bool {
        false
    }

    fn settings(&self) -> Settings;

    /// The centroids that the index starts with, once the sample is complete.
    fn centroids(&self, _pause: &dyn Fn()) -> Vec<Vec<u8>> {
        Vec::new()
    }
}

/// What a value becomes in the store, whatever else is there.
#[derive(Default)]
pub struct Projection {
    pub tag: Word,
    /// The key of each of its entries, end to end, in the order of [`Placement::table`].
    pub keys: Vec<u8>,
    /// Of any length, and none for NULL.
    pub payload: Vec<u8>,
}

/// The part of a scheme that needs no pages, which the threads of a build share.
pub trait Projector: Placement {
    type Value: ?Sized;

    fn project(&self, value: Option<&Self::Value>) -> Projection;
}

/// One way to index a type. Values and queries have been checked to suit the index.
pub trait Scheme<P>: Projector {
    type Query;

    /// Whether a search would find the entry of `value` with this `key` in a bucket of `region`.
    fn holds(&self, region: &Region, key: &[u8], value: Option<&Self::Value>) -> bool;

    /// What gives entries their words, if they have any.
    fn coder(&self, _store: &Store<P>) -> Result<AnyCoder<Self::Value>> {
        Ok(None)
    }

    fn cascade(&self, store: &Store<P>, query: &Self::Query, is_exact: bool) -> Result<Cascade<P>>;
}

/// Makes the words of entries, which may depend on the centroids, and may add to them.
pub trait Coder<Value: ?Sized>: Send {
    fn encode(
        &mut self,
        centroids: &mut dyn Centroids,
        row: RowId,
        value: &Value,
    ) -> Result<Vec<Word>>;

    /// Whether these are words that `value` could have been given.
    fn describes(&self, words: &[Word], value: &Value) -> bool;

    /// About the memory that it takes.
    fn bytes(&self) -> usize;
}

/// Which entries share a bucket. Any choice is correct; a good one keeps regions small.
pub trait Placement: Send + Sync {
    fn name(&self) -> &'static str;

    fn geometry(&self) -> Geometry;

    /// Tells a row's entries apart, if it has several. Every row has one in table 0.
    fn table(&self, _key: &[u8]) -> u16 {
        0
    }

    /// A tight region that holds these entries, of which there may be none.
    fn enclose(&self, entries: &Entries) -> Region;

    /// Widens a region to hold an entry. Returns false if it already did.
    fn widen(&self, region: &mut Region, entry: Entry) -> bool;

    /// A rule with no parts yet, for choosing the bucket of a new entry.
    fn router(&self) -> Box<dyn Router>;

    /// Learns from some of `entries` a rule that divides their like into up to `count` parts.
    fn partition(
        &self,
        entries: &Entries,
        sample: &[u32],
        count: usize,
        pause: &dyn Fn(),
    ) -> Box<dyn Partition>;

    /// Divides the positions of a full bucket's entries in two parts, neither of them nearly empty.
    fn bisect(&self, entries: &Entries) -> [Vec<u32>; 2];

    /// Divides `members` of `entries` into parts of up to about `most`. A build divides larger ones again.
    fn divide(
        &self,
        entries: &Entries,
        members: &[u32],
        most: usize,
        pause: &dyn Fn(),
    ) -> Vec<Vec<u32>> {
        // Parts are uneven, so aim well below that.
        let count = (3 * members.len()).div_ceil(2 * most).min(512);
        let (mut rule, mut parts) =
            (self.partition(entries, members, count, pause), vec![vec![]; count]);
        for &member in members {
            pause();
            parts[rule.part_of(entries.get(member))].make_room(1).push(member);
        }
        parts
    }
}

/// A rule that gives each entry a part.
pub trait Partition {
    fn part_of(&mut self, entry: Entry) -> usize;
}

/// A rule whose parts are the buckets of an index.
pub trait Router: Partition {
    /// Replaces a part, or adds the next.
    fn set(&mut self, number: usize, region: &Region<&[u8]>);
}
