//! The `sorted` hash: k-means on signatures, to decide which rows share a bucket.
//!
//! Answers never depend on this, only the share of buckets that a search can skip.

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use transport::signature::{Layout, Signature};
use transport::{Isa, Scale};

use crate::entries::Entries;

/// The rows to train on, for each centre.
pub(crate) const SAMPLE_PER_CENTRE: usize = 48;
const ROUNDS: usize = 5;

/// Centres, on one scale so that they can be compared as bytes.
pub(crate) struct Centres {
    layout: Layout,
    isa: Isa,
    scale: Scale,
    codes: Vec<u8>,
    point: Vec<u8>,
}

impl Centres {
    /// Trains up to `count` centres on a sample of the entries at `members`, which has some.
    pub fn train(
        layout: &Layout,
        entries: &Entries,
        members: &[u32],
        count: usize,
        pause: &dyn Fn(),
    ) -> Self {
        let (mut rng, bytes) = (SmallRng::seed_from_u64(0), layout.bytes());
        let sample = members.choose_multiple(&mut rng, (count * SAMPLE_PER_CENTRE).max(256));
        let sample: Vec<_> = sample.map(|&at| entries.get(at).signature()).collect();
        // A few huge graphs should saturate, not flatten all the others.
        let mut scales: Vec<_> = sample.iter().map(|signature| signature.rounding.scale).collect();
        let scale = *scales.select_nth_unstable(sample.len() * 19 / 20).1;
        let points: Vec<u8> =
            sample.iter().flat_map(|&point| layout.rescale(point, scale)).collect();

        let mut centres = Self {
            layout: layout.clone(),
            isa: Isa::default(),
            scale,
            codes: Vec::new(),
            point: vec![0; bytes],
        };
        centres.seed(&points, count, &mut rng, pause);
        for _ in 0..ROUNDS {
            centres.move_to_means(&points, pause);
        }
        centres
    }

    pub fn len(&self) -> usize {
        self.codes.len() / self.layout.bytes()
    }

    /// k-means++: each centre is a point drawn in proportion to its distance from those before.
    fn seed(&mut self, points: &[u8], count: usize, rng: &mut SmallRng, pause: &dyn Fn()) {
        let points: Vec<_> = points.chunks_exact(self.layout.bytes()).collect();
        let mut gaps = vec![u32::MAX; points.len()];
        while self.len() < count {
            pause();
            let total: u64 = gaps.iter().copied().map(u64::from).sum();
            if total == 0 {
                break;
            }
            let mut left = rng.random_range(0..total);
            let drawn = gaps
                .iter()
                .position(|&gap| left.checked_sub(gap.into()).map(|rest| left = rest).is_none());
            let centre = points[drawn.expect("the draw is below the total")];
            self.codes.extend_from_slice(centre);
            for (gap, point) in gaps.iter_mut().zip(&points) {
                *gap = self.layout.nearest(self.isa, point, centre).1.min(*gap);
            }
        }
    }

    fn move_to_means(&mut self, points: &[u8], pause: &dyn Fn()) {
        let bytes = self.layout.bytes();
        let (mut sums, mut counts) = (vec![0u32; self.codes.len()], vec![0u32; self.len()]);
        for point in points.chunks_exact(bytes) {
            pause();
            let centre = self.layout.nearest(self.isa, point, &self.codes).0;
            counts[centre] += 1;
            sums[centre * bytes..]
                .iter_mut()
                .zip(point)
                .for_each(|(sum, &code)| *sum += u32::from(code));
        }
        let centres = self.codes.chunks_exact_mut(bytes).zip(sums.chunks_exact(bytes));
        for ((centre, sums), count) in centres.zip(counts).filter(|&(_, count)| count > 0) {
            centre
                .iter_mut()
                .zip(sums)
                .for_each(|(code, sum)| *code = ((sum + count / 2) / count) as u8);
        }
    }

    fn load(&mut self, signature: Signature) {
        let codes = self.layout.rescale(signature, self.scale);
        self.point.iter_mut().zip(codes).for_each(|(held, code)| *held = code);
    }

    pub fn nearest(&mut self, signature: Signature) -> usize {
        self.load(signature);
        self.layout.nearest(self.isa, &self.point, &self.codes).0
    }
}

/// Divides the positions of two or more entries in two. Neither part has under an eighth of them,
/// so that no order of insertion can make a bucket split again at once.
pub(crate) fn bisect(layout: &Layout, entries: &Entries) -> [Vec<u32>; 2] {
    let count = entries.len();
    let mut members = entries.all();
    let mut centres = Centres::train(layout, entries, &members, 2, &|| ());
    let mut leaning = |at: u32| {
        centres.load(entries.get(at).signature());
        let mut gaps = centres
            .codes
            .chunks_exact(layout.bytes())
            .map(|centre| i64::from(layout.nearest(centres.isa, &centres.point, centre).1));
        gaps.next().zip(gaps.next()).map_or(0, |(first, second)| first - second)
    };
    let leanings: Vec<_> = (0..count as u32).map(&mut leaning).collect();
    members.sort_by_key(|&at| leanings[at as usize]);

    let least = count.div_ceil(8);
    let cut = leanings.iter().filter(|&&leaning| leaning < 0).count().clamp(least, count - least);
    let second = members.split_off(cut);
    // Ties go to the first of two equal centres: give that the emptier bucket.
    [members, second]
}
