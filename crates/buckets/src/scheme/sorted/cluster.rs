//! Deciding which rows share a bucket: by k-means on their signatures, and later by the nearest centre.
//!
//! Answers never depend on this, only the share of buckets that a search can skip.

use memory::MakeRoom;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use transport::signature::{Layout, Signature, SignatureQuery};
use transport::{Costs, Isa, Rounding, Scale};

use super::stored::{signature, unpack};
use crate::scheme::traits::Partition;
use crate::scheme::{halves, nearest};
use crate::store::{Entries, Entry, Region};

/// The rows to train on, for each mean.
const SAMPLE_PER_MEAN: usize = 48;
const ROUNDS: usize = 5;

/// Means, on one scale so that they can be compared as bytes.
pub struct Means {
    layout: Layout,
    isa: Isa,
    scale: Scale,
    codes: Vec<u8>,
    point: Vec<u8>,
}

impl Means {
    /// Trains up to `count` means on a sample of the entries at `members`, which has some.
    pub fn train(
        layout: &Layout,
        entries: &Entries,
        members: &[u32],
        count: usize,
        pause: &dyn Fn(),
    ) -> Self {
        let (mut rng, bytes) = (SmallRng::seed_from_u64(0), layout.bytes());
        // One from each of as many equal stretches.
        let wanted = (count * SAMPLE_PER_MEAN).max(256).min(members.len());
        let start = |stretch| stretch * members.len() / wanted;
        let drawn = (0..wanted).map(|at| members[rng.random_range(start(at)..start(at + 1))]);
        let sample = memory::collect(drawn.map(|at| signature(entries.get(at))));
        // A few huge graphs should saturate, not flatten all the others.
        let mut scales: Vec<_> = sample.iter().map(|signature| signature.rounding.scale).collect();
        let scale = *scales.select_nth_unstable(sample.len() * 19 / 20).1;
        let mut points = memory::with_capacity(sample.len() * bytes);
        points.extend(sample.iter().flat_map(|&point| layout.rescale(point, scale)));

        let mut means = Self {
            layout: layout.clone(),
            isa: Isa::default(),
            scale,
            codes: Vec::new(),
            point: vec![0; bytes],
        };
        means.seed(&points, count, &mut rng, pause);
        for _ in 0..ROUNDS {
            means.move_to_means(&points, pause);
        }
        means
    }

    fn len(&self) -> usize {
        self.codes.len() / self.layout.bytes()
    }

    /// k-means++: each mean is a point drawn in proportion to its distance from those before.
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
            let mean = points[drawn.expect("the draw is below the total")];
            self.codes.make_room(mean.len()).extend_from_slice(mean);
            for (gap, point) in gaps.iter_mut().zip(&points) {
                *gap = self.layout.nearest(self.isa, point, mean).1.min(*gap);
            }
        }
    }

    fn move_to_means(&mut self, points: &[u8], pause: &dyn Fn()) {
        let bytes = self.layout.bytes();
        let (mut sums, mut counts) =
            (memory::filled(0u32, self.codes.len()), vec![0u32; self.len()]);
        for point in points.chunks_exact(bytes) {
            pause();
            let mean = self.layout.nearest(self.isa, point, &self.codes).0;
            counts[mean] += 1;
            sums[mean * bytes..]
                .iter_mut()
                .zip(point)
                .for_each(|(sum, &code)| *sum += u32::from(code));
        }
        let means = self.codes.chunks_exact_mut(bytes).zip(sums.chunks_exact(bytes));
        for ((mean, sums), count) in means.zip(counts).filter(|&(_, count)| count > 0) {
            mean.iter_mut()
                .zip(sums)
                .for_each(|(code, sum)| *code = ((sum + count / 2) / count) as u8);
        }
    }

    fn load(&mut self, signature: Signature) {
        let codes = self.layout.rescale(signature, self.scale);
        self.point.iter_mut().zip(codes).for_each(|(held, code)| *held = code);
    }
}

impl Partition for Means {
    fn part_of(&mut self, entry: Entry) -> usize {
        self.load(signature(entry));
        self.layout.nearest(self.isa, &self.point, &self.codes).0
    }
}

pub fn bisect(layout: &Layout, entries: &Entries) -> [Vec<u32>; 2] {
    let mut means = Means::train(layout, entries, &entries.all(), 2, &|| ());
    halves(entries, |entry| {
        means.load(signature(entry));
        let mut gaps = means
            .codes
            .chunks_exact(layout.bytes())
            .map(|mean| i64::from(layout.nearest(means.isa, &means.point, mean).1));
        gaps.next().zip(gaps.next()).map_or(0, |(first, second)| first - second)
    })
}

/// The centres of an index's buckets, each on its own scale.
pub struct Centres {
    layout: Layout,
    roundings: Vec<Rounding>,
    codes: Vec<u8>,
}

impl Centres {
    pub fn new(layout: &Layout) -> Self {
        Self { layout: layout.clone(), roundings: Vec::new(), codes: Vec::new() }
    }

    #[inline(always)]
    fn get(&self, number: u32) -> Signature<'_> {
        let (number, bytes) = (number as usize, self.layout.bytes());
        Signature {
            rounding: self.roundings[number],
            codes: &self.codes[number * bytes..][..bytes],
        }
    }

    fn point(&self, signature: Signature) -> SignatureQuery {
        let sums = self.layout.decode(signature).collect();
        SignatureQuery::new(Isa::default(), &self.layout, sums, Costs::EDIT)
    }
}

impl nearest::Centres for Centres {
    type Point = SignatureQuery;

    fn set(&mut self, number: usize, region: &Region<&[u8]>) {
        let (region, bytes) = (unpack(region), self.layout.bytes());
        if number == self.roundings.len() {
            self.roundings.make_room(1).push(Rounding::default());
            self.codes.make_room(bytes).resize((number + 1) * bytes, 0);
        }
        self.roundings[number] = region.centre().rounding;
        self.codes[number * bytes..][..bytes].copy_from_slice(region.centre);
    }

    fn point_of_entry(&self, entry: Entry) -> SignatureQuery {
        self.point(signature(entry))
    }

    fn point_of_centre(&self, number: u32) -> SignatureQuery {
        self.point(self.get(number))
    }

    fn measure(
        &self,
        from: &mut SignatureQuery,
        numbers: impl Iterator<Item = u32>,
        visit: impl FnMut(u32, f64),
    ) {
        from.bound_signatures(numbers.map(|number| (number, self.get(number))), visit);
    }
}
