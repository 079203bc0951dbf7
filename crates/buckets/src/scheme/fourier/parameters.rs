//! What the user asks of the hash, and the parameters that an index stores.

use std::ops::RangeInclusive;

use bytemuck::{Pod, Zeroable, bytes_of, bytes_of_mut, from_bytes};
use memory::MakeRoom;
use ndarray::ArrayView1;
use transport::Costs;

use crate::store::Settings;

/// The work of hashing grows with the padded node count, so it stops here.
pub(super) const MAX_NODES: u32 = 64;

/// Values are clamped to this many times the reach, which keeps every phase within the range of
/// [`cos_sin`](super::features::cos_sin).
const LIMIT: f64 = 1e5;

/// How projections become codes. The metapage calls each form a scheme, of this number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// As published.
    Plain = 1,
    Learned = 2,
}

impl Form {
    pub(crate) fn of(settings: &Settings) -> Option<Self> {
        [Self::Plain, Self::Learned].into_iter().find(|&form| form as u64 == settings.scheme)
    }

    /// In standard deviations of the sampled values.
    pub(super) fn default_reach(self) -> f64 {
        match self {
            Self::Plain => 0.7,
            Self::Learned => 3.0,
        }
    }
}

/// The options of the `fourier` hash.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FourierOptions {
    /// A table with too few graphs to learn from gets the plain form anyway.
    pub form: Form,
    /// The costs that the codes are made for. A search may use others.
    pub insert_cost: f64,
    pub delete_cost: f64,
    /// T, the difference beyond which two values have no similarity. None scales it from the data.
    pub reach: Option<f64>,
    /// ΩT, the highest frequency times the reach.
    pub bandwidth: f64,
    pub bits: u32,
    pub seed: u64,
}

impl FourierOptions {
    pub const BANDWIDTHS: RangeInclusive<f64> = 0.1..=200.0;
    pub const BITS: RangeInclusive<u32> = 1..=u16::BITS;
}

impl Default for FourierOptions {
    fn default() -> Self {
        Self {
            form: Form::Learned,
            insert_cost: 1.0,
            delete_cost: 1.0,
            reach: None,
            bandwidth: 4.0,
            bits: 10,
            seed: 0,
        }
    }
}

/// All that decides a projection. This is stored on disk.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Parameters {
    pub insert_cost: f64,
    pub delete_cost: f64,
    pub reach: f64,
    pub bandwidth: f64,
    pub seed: u64,
    pub bits: u32,
    /// Graphs are padded or resampled to this many nodes.
    pub nodes: u32,
}

impl Parameters {
    /// `None` if one is out of range.
    pub fn of(settings: &Settings) -> Option<Self> {
        Some(*from_bytes(&bytes_of(&settings.parameters)[..size_of::<Self>()]))
            .filter(Self::are_valid)
    }

    fn are_valid(&self) -> bool {
        Costs::new(self.insert_cost, self.delete_cost).is_ok()
            && self.reach > 0.0
            && self.reach.is_finite()
            && FourierOptions::BANDWIDTHS.contains(&self.bandwidth)
            && FourierOptions::BITS.contains(&self.bits)
            && (1..=MAX_NODES).contains(&self.nodes)
    }

    pub fn settings(&self, width: usize, form: Form) -> Settings {
        let mut settings =
            Settings { width: width as u64, scheme: form as u64, ..Settings::default() };
        bytes_of_mut(&mut settings.parameters)[..size_of::<Self>()].copy_from_slice(bytes_of(self));
        settings
    }

    /// The columns end to end, each in ascending order and in units of the reach, and padded with
    /// zeros or resampled by rank to [`Self::nodes`] values.
    pub fn sort<'a>(&self, columns: impl IntoIterator<Item = ArrayView1<'a, f32>>) -> Vec<f32> {
        let (nodes, mut sorted, mut values) = (self.nodes as usize, Vec::new(), Vec::new());
        for column in columns {
            let count = column.len().max(nodes);
            values.clear();
            values.make_room(count).extend(column.iter().copied());
            values.resize(count, 0.0);
            values.sort_unstable_by(f32::total_cmp);
            sorted.make_room(nodes).extend((0..nodes).map(|at| {
                let value = f64::from(values[(2 * at + 1) * count / (2 * nodes)]);
                (value / self.reach).clamp(-LIMIT, LIMIT) as f32
            }));
        }
        sorted
    }
}
