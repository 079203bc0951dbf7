//! One table's learned hash function: a binary tree, whose leaves are the codes.
//!
//! A fork compares one projection of a column with a threshold. The threshold is that projection's
//! mean over the sampled columns that get there, so both sides are used, and of all the projections
//! it is the one that leaves the columns on each side most alike. A leaf has their mean column.
//!
//! A tree is stored in preorder. A fork is the number of its projection and its threshold, and is
//! followed by the side below and the side above. A leaf is [`LEAF`] and its mean column.

use bytemuck::cast_slice;
use memory::MakeRoom;

use super::codes::{PROJECTIONS, Projections};

const LEAF: u32 = u32::MAX;

/// The fewest sampled columns on a side of a fork. The mean of fewer would be mostly noise.
const LEAST_COLUMNS: usize = 4;

/// One coordinate of a sampled graph.
pub(super) struct Column<'a> {
    pub sorted: &'a [f32],
    pub projections: Projections,
}

#[derive(Clone, Copy)]
struct Test {
    projection: usize,
    threshold: f32,
}

impl Test {
    fn is_above(self, projections: &Projections) -> bool {
        projections[self.projection] > self.threshold
    }
}

enum Node {
    /// The side below is the next node.
    Fork {
        test: Test,
        above: usize,
    },
    Leaf {
        code: u16,
    },
}

/// Appends the stored form of a tree for some `columns`, with up to `bits` forks on a path.
pub(super) fn grow(columns: &[&Column], bits: u32, stored: &mut Vec<u32>) {
    let mut mean = vec![0.0; columns[0].sorted.len()];
    columns.iter().for_each(|column| add(&mut mean, column));
    mean.iter_mut().for_each(|sum| *sum /= columns.len() as f64);

    let tests = (0..PROJECTIONS).filter(|_| bits > 0).filter_map(|projection| {
        let sum: f64 = columns.iter().map(|column| f64::from(column.projections[projection])).sum();
        let test = Test { projection, threshold: (sum / columns.len() as f64) as f32 };
        Some((test, gain(test, columns, &mean)?))
    });
    let Some((test, _)) = tests.max_by(|(_, a), (_, b)| a.total_cmp(b)) else {
        stored.make_room(1 + mean.len()).push(LEAF);
        return stored.extend(mean.iter().map(|&value| (value as f32).to_bits()));
    };
    stored.make_room(2).extend([test.projection as u32, test.threshold.to_bits()]);
    let (above, below): (Vec<_>, Vec<_>) =
        columns.iter().partition(|column| test.is_above(&column.projections));
    grow(&below, bits - 1, stored);
    grow(&above, bits - 1, stored);
}

fn add(sums: &mut [f64], column: &Column) {
    sums.iter_mut().zip(column.sorted).for_each(|(sum, &value)| *sum += f64::from(value));
}

/// How much of the columns' variance about their `mean` lies between the sides of a test, or `None`
/// if a side is too small.
fn gain(test: Test, columns: &[&Column], mean: &[f64]) -> Option<f64> {
    let (mut sums, mut above) = (vec![0.0; mean.len()], 0);
    for column in columns.iter().filter(|column| test.is_above(&column.projections)) {
        add(&mut sums, column);
        above += 1;
    }
    let below = columns.len() - above;
    let excess = sums.iter().zip(mean).map(|(sum, mean)| sum - above as f64 * mean);
    let squares: f64 = excess.map(|excess| excess * excess).sum();
    (above.min(below) >= LEAST_COLUMNS).then(|| squares / (above * below) as f64)
}

/// A tree without its mean columns, which is all that a writer needs.
#[derive(Default)]
pub(super) struct Tree {
    nodes: Vec<Node>,
    leaves: usize,
}

impl Tree {
    /// Takes a tree from the front of `stored`, and shows `visit` the mean column of each code in
    /// turn, which has `length` values. Returns `None` if there is no tree of up to `bits` there.
    pub fn read(
        stored: &mut &[u32],
        bits: u32,
        length: usize,
        visit: &mut dyn FnMut(&[f32]),
    ) -> Option<Self> {
        let mut tree = Self::default();
        tree.read_node(stored, bits, length, visit).map(|()| tree)
    }

    fn read_node(
        &mut self,
        stored: &mut &[u32],
        bits: u32,
        length: usize,
        visit: &mut dyn FnMut(&[f32]),
    ) -> Option<()> {
        let kind = *stored.split_off_first()?;
        if kind == LEAF {
            visit(cast_slice(stored.split_off(..length)?));
            self.nodes.make_room(1).push(Node::Leaf { code: self.leaves.try_into().ok()? });
            self.leaves += 1;
            return Some(());
        }
        let projection = Some(kind as usize).filter(|&projection| projection < PROJECTIONS)?;
        let test = Test { projection, threshold: f32::from_bits(*stored.split_off_first()?) };
        let (fork, bits) = (self.nodes.len(), bits.checked_sub(1)?);
        self.nodes.make_room(1).push(Node::Fork { test, above: 0 });
        self.read_node(stored, bits, length, visit)?;
        self.nodes[fork] = Node::Fork { test, above: self.nodes.len() };
        self.read_node(stored, bits, length, visit)
    }

    pub fn code(&self, projections: &Projections) -> u16 {
        let mut at = 0;
        loop {
            at = match self.nodes[at] {
                Node::Fork { test, above } if test.is_above(projections) => above,
                Node::Fork { .. } => at + 1,
                Node::Leaf { code } => return code,
            }
        }
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Projection 5 is the value itself, and projection 2 tells only whether it is odd.
    fn projections(value: f32) -> Projections {
        let mut projections = [0.0; PROJECTIONS];
        (projections[2], projections[5]) = (value % 2.0, value);
        projections
    }

    fn grown(values: &[f32], bits: u32) -> Vec<u32> {
        let columns = values.chunks(1);
        let columns = Vec::from_iter(
            columns.map(|sorted| Column { sorted, projections: projections(sorted[0]) }),
        );
        let mut stored = Vec::new();
        grow(&Vec::from_iter(&columns), bits, &mut stored);
        stored
    }

    fn read(mut stored: &[u32], bits: u32) -> Option<(Tree, Vec<f32>)> {
        let mut means = Vec::new();
        Tree::read(&mut stored, bits, 1, &mut |mean| means.extend(mean)).map(|tree| (tree, means))
    }

    fn from_100(count: u8) -> Vec<f32> {
        (0..count).map(|step| 100.0 + f32::from(step)).collect()
    }

    #[test]
    fn forks_halve_the_columns_by_the_projection_that_tells_most() {
        let (tree, means) = read(&grown(&from_100(32), 2), 2).unwrap();
        assert_eq!(means, [103.5, 111.5, 119.5, 127.5]);
        let codes = [-5.0, 107.0, 108.0, 116.0, 1e9].map(|value| tree.code(&projections(value)));
        assert_eq!(codes, [0, 0, 1, 2, 3]);
    }

    #[test]
    fn few_or_equal_columns_are_not_divided() {
        let means = |values: &[f32]| read(&grown(values, 16), 16).unwrap().1;
        assert_eq!(means(&from_100(7)), [103.0]);
        assert_eq!(means(&from_100(8)), [101.5, 105.5]);
        assert_eq!(means(&[0.3; 100]), [0.3]);
    }

    /// If this fails, existing indexes no longer work.
    #[test]
    fn the_stored_form_never_changes() {
        let [threshold, below, above] = [103.5, 101.5, 105.5].map(f32::to_bits);
        assert_eq!(grown(&from_100(8), 1), [5, threshold, u32::MAX, below, u32::MAX, above]);
    }

    #[test]
    fn a_tree_that_is_cut_short_too_deep_or_of_no_projection_is_refused() {
        let mut stored = grown(&from_100(32), 2);
        assert!((0..stored.len()).all(|end| read(&stored[..end], 2).is_none()));
        assert!(read(&stored, 1).is_none());
        stored[0] = PROJECTIONS as u32;
        assert!(read(&stored, 2).is_none());
    }
}
