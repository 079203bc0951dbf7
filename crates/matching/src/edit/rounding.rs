//! From the relaxation's values to a map, and to the cell that a search should decide next.

use std::cmp::Reverse;

use labelgraph::{Node, Pace};
use memory::MakeRoom;

use super::goal::Goal;
use super::lanes::{WIDTH, flat};
use super::relaxation::{EXCLUDED, Relaxation};

#[derive(Default)]
pub struct Rounding {
    pub map: Vec<Option<Node>>,
    /// The column of each row so far.
    columns: Vec<Option<usize>>,
    /// For each column: 0, or `EXCLUDED` once it is taken; and how well it suits the row in hand.
    taken: Vec<i32>,
    merits: Vec<i32>,
}

impl Rounding {
    /// Gives each row in turn the free column of the best value, counting too the edges that it
    /// would keep to earlier rows. Those decide among columns that a symmetry makes equal.
    pub fn round(&mut self, relaxation: &Relaxation, goal: &Goal, pace: &mut Pace) {
        let (Self { map, columns, taken, merits }, Relaxation { rows, scale, .. }) =
            (self, relaxation);
        let width = goal.chunks.len() * WIDTH;
        taken.clear();
        taken.make_room(width).resize(width, 0);
        map.clear();
        map.make_room(rows.rows.len()).resize(rows.rows.len(), None);
        columns.clear();
        columns.make_room(rows.rows.len());
        for (row, own) in rows.rows.iter().enumerate() {
            let values = &flat(&relaxation.values)[row * width..][..width];
            merits.clear();
            merits
                .make_room(width)
                .extend(values.iter().zip(&*taken).map(|(value, taken)| value + taken));
            for arc in rows.arcs(row) {
                let Some(&Some(neighbour)) = columns.get(arc.end) else { continue };
                for (label, way, column) in goal.arcs(neighbour) {
                    pace.advance(1);
                    if way == rows.arcs[arc.reverse].way {
                        merits[column] +=
                            if label == arc.label { scale.same } else { scale.other_edge };
                    }
                }
            }
            pace.advance(width / WIDTH);
            // A node costs nothing to keep, unless relabelling is dear.
            let least = if scale.other_node < 0 { -scale.same / 2 } else { EXCLUDED / 2 };
            let best = merits.iter().copied().max().filter(|&best| best >= least);
            let column = relaxation.forced[row]
                .or_else(|| merits.iter().position(|&merit| Some(merit) == best));
            if let Some(column) = column {
                (taken[column], map[usize::from(own.node)]) = (EXCLUDED, Some(goal.nodes[column]));
            }
            columns.push(column);
        }
    }
}

/// The best cell of the undecided row that bears on the most others, unless all are decided.
pub fn undecided_cell(relaxation: &Relaxation, goal: &Goal) -> Option<(usize, usize)> {
    let (width, rows) = (goal.chunks.len() * WIDTH, &relaxation.rows);
    let values = |row: usize| &flat(&relaxation.values)[row * width..][..width];
    let is_free = |row: &usize| relaxation.forced[*row].is_none();
    let merit = |row: usize| {
        let best = values(row).iter().copied().max().filter(|&best| best > EXCLUDED)?;
        let open = values(row).iter().filter(|&&value| value > EXCLUDED).count();
        let free = rows.arcs(row).iter().filter(|arc| is_free(&arc.end)).count();
        Some((rows.arcs(row).len() + free, Reverse(open), Reverse(row), best))
    };
    let (.., Reverse(row), best) = (0..rows.rows.len()).filter(is_free).filter_map(merit).max()?;
    Some((row, values(row).iter().position(|&value| value == best)?))
}
