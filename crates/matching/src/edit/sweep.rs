//! Lowering the relaxation's bound, a row at a time.
//!
//! A *sweep* visits the rows forward or backward by turns, as in sequential tree-reweighted message
//! passing (Kolmogorov, 2006). It gives each cell the least covers that the other ends leave it, and
//! sets the row's level between its best two cells. A cell that falls short of the level spends its
//! slack on covering more of the arcs to rows still to come, whose cells are then worth less, and on
//! lowering its *claim* on its column. A column's price is its greatest claim.
//!
//! Such descent soon sticks at ties, of which graphs with few labels are full. So a sweep may have
//! some *heat*, under which a maximum of near ties counts as more than any of them. That gives a
//! poor bound, from which a cold sweep falls much farther. Any choice made here gives a true bound.

use labelgraph::Pace;
use pulp::Arch;

use memory::refill;

use super::goal::{ABSENT, Chunk, Goal, Slot};
use super::lanes::{Gather, Lanes, TopTwo, flat, flat_mut};
use super::relaxation::{EXCLUDED, OPEN, Relaxation, Scale};
use super::rows::Arc;

/// How a sweep goes about it. The numbers behind these are a matter of experiment.
#[derive(Clone, Copy)]
pub enum Manner {
    /// With so much heat, up to [`MOST_HEAT`].
    Hot(i32),
    /// Spends all slack, which lowers the bound fastest at first, but then swings to and fro.
    Eager,
    Steady,
}

pub const MOST_HEAT: i32 = 64;

/// What a sweep may rule out.
#[derive(Clone, Copy)]
pub struct Cutoff {
    /// Maps that gain less are not wanted.
    pub needed: i64,
    /// The depth of the search, which bans are marked with.
    pub depth: i32,
}

#[derive(Default)]
pub struct Scratch {
    /// For each chunk: the greatest claims so far in this sweep, and the prices for the row in hand.
    claims: Vec<Lanes>,
    prices: Vec<Lanes>,
    /// The row's covers `y`, by slot.
    covers: Vec<Lanes>,
    /// For one chunk: what each pair of arcs must cover, and the covers under way for each side.
    needs: Vec<Lanes>,
    by_arc: Vec<[Lanes; 2]>,
    by_slot: Vec<TopTwo>,
}

impl Scratch {
    pub fn fit(&mut self, most_arcs: usize, goal: &Goal) {
        let widest = goal.chunks.first().map_or(0, |chunk| chunk.slots.len());
        refill(&mut self.claims, goal.chunks.len(), Lanes::ZERO);
        refill(&mut self.prices, goal.chunks.len(), Lanes::ZERO);
        refill(&mut self.covers, goal.slots.len(), Lanes::ZERO);
        refill(&mut self.needs, most_arcs * widest, Lanes::ZERO);
        refill(&mut self.by_arc, most_arcs, Default::default());
        refill(&mut self.by_slot, widest, TopTwo::default());
    }
}

/// Returns the bound. With a cutoff this bans the cells that no wanted map has, and stops as soon as
/// there is no such map, which leaves the duals of no use.
pub fn sweep(
    relaxation: &mut Relaxation,
    goal: &Goal,
    manner: Manner,
    cutoff: Option<Cutoff>,
    pace: &mut Pace,
) -> i64 {
    let (heat, spent) = match manner {
        Manner::Hot(heat) => (relaxation.scale.same / 64 * heat / MOST_HEAT, 48),
        Manner::Eager => (0, 64),
        Manner::Steady => (0, 44),
    };
    let cutoff = cutoff.filter(|_| relaxation.duals.is_sound);
    // A closure that only borrowed this would be called through a shim, without the wider vectors.
    let sweep = Sweep { relaxation, goal, heat, spent, cutoff, pace };
    match Arch::new() {
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => simd.vectorize(
            #[inline(always)]
            || sweep.run(*simd),
        ),
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => simd.vectorize(
            #[inline(always)]
            || sweep.run(simd),
        ),
        _ => sweep.run(pulp::Scalar),
    }
}

struct Sweep<'a, 'p> {
    relaxation: &'a mut Relaxation,
    goal: &'a Goal,
    /// At its most, a 64th of the gain for keeping something.
    heat: i32,
    /// The share of a cell's slack that goes to its arcs, in 64ths.
    spent: i32,
    cutoff: Option<Cutoff>,
    pace: &'a mut Pace<'p>,
}

impl Sweep<'_, '_> {
    #[inline(always)]
    fn run(mut self, simd: impl Gather) -> i64 {
        let Relaxation { duals, scratch, .. } = &mut *self.relaxation;
        let (rows, is_backward, count) =
            (duals.levels.len(), duals.is_backward, self.goal.chunks.len());
        let mut levels: i64 = duals.levels.iter().map(|&level| i64::from(level)).sum();
        scratch.claims.fill(Lanes::ZERO);
        for step in 0..rows {
            let row = if is_backward { rows - 1 - step } else { step };
            levels -= i64::from(self.relaxation.duals.levels[row]);
            let (top, prices) = self.evaluate(row, simd);
            let values = &self.relaxation.values[row * count..][..count];
            let (best, level) = match self.relaxation.forced[row] {
                Some(column) => (flat(values)[column], flat(values)[column]),
                None => self.level(values, top),
            };
            if let Some(cutoff) = self.cutoff {
                let others = levels + i64::from(prices);
                if others + i64::from(best) < cutoff.needed {
                    return others + i64::from(best);
                }
                self.ban_hopeless(row, others, cutoff);
            }
            self.spend(row, level);
            levels += i64::from(level);
        }
        let Relaxation { duals, scratch, .. } = &mut *self.relaxation;
        (duals.is_backward, duals.is_sound) = (!is_backward, true);
        levels + scratch.claims.iter().map(|claims| i64::from(claims.sum())).sum::<i64>()
    }

    /// A row's best value, and its level. Under heat, the more rivals the best has the higher it is.
    #[inline(always)]
    fn level(&self, values: &[Lanes], top: TopTwo) -> (i32, i32) {
        let ((best, second), reach) = (top.overall(), 96 * self.heat);
        if self.heat == 0 {
            return (best, best.midpoint(second));
        }
        let near =
            values.iter().fold(Lanes::ZERO, |sum, v| sum + v.map(|v| (v - best + reach).max(0)));
        let rivals = (near.sum() - reach).clamp(0, 4 * reach);
        (best, (best.midpoint(second) + rivals / 13 - 15 * self.heat).max(0))
    }

    /// Gives a row's cells their least covers and their values. Returns the best values, and the sum
    /// of the prices that the other rows set.
    #[inline(always)]
    fn evaluate(&mut self, row: usize, simd: impl Gather) -> (TopTwo, i32) {
        let Relaxation { rows, scale, duals, values, bans, scratch, .. } = &mut *self.relaxation;
        let (Goal { chunks, slots, reverses, .. }, scale) = (self.goal, *scale);
        let (own, arcs, count) = (&rows.rows[row], rows.arcs(row), chunks.len());
        let (x, rest) = duals.table.split_at_mut(rows.arcs.len() * count);
        let (y, later_claims) = rest.split_at_mut(rows.rows.len() * slots.len());
        let (mut top, mut prices, same) = (TopTwo::default(), Lanes::ZERO, Lanes::all(scale.same));
        let Scratch { claims, covers, needs, by_arc, by_slot, .. } = scratch;
        let (by_arc, softness) = (&mut by_arc[..arcs.len()], 8 * self.heat);
        self.pace.advance(count + arcs.len() * slots.len() / 4);
        for (at, chunk) in chunks.iter().enumerate() {
            let (cell, covers) = (row * count + at, &mut covers[chunk.slots.clone()]);
            let is_open = bans[cell].is(OPEN);
            let mut cells = Cells {
                arcs,
                chunk,
                slots,
                x,
                y,
                count,
                scale,
                softness,
                needs,
                by_arc,
                covers,
                is_open,
            };
            // With so few slots, what is known of each stays in registers.
            let (covered, is_first) = match chunk.slots.len() {
                1 => cells.cover(&mut [TopTwo::default(); 1], simd),
                2 => cells.cover(&mut [TopTwo::default(); 2], simd),
                3 => cells.cover(&mut [TopTwo::default(); 3], simd),
                4 => cells.cover(&mut [TopTwo::default(); 4], simd),
                many => cells.cover(&mut by_slot[..many], simd),
            };
            for (arc, &[runner_up, rest]) in own.arcs.clone().zip(&*by_arc) {
                x[arc * count + at] = is_first.select(runner_up, rest);
            }

            let mut gain = chunk.labels.is(own.label).select(same, Lanes::all(scale.other_node));
            if own.loop_label != ABSENT {
                gain = gain
                    + chunk
                        .loops
                        .is(ABSENT)
                        .select(Lanes::ZERO, scale.edge(chunk.loops, own.loop_label));
            }
            let worth = gain + covered.min(chunk.degrees.map(|degree| degree * scale.same));
            let price = claims[at].soft_max(later_claims[cell], 4 * self.heat);
            (scratch.prices[at], later_claims[cell]) = (price, claims[at]);
            values[cell] = is_open.select(worth - price, Lanes::all(EXCLUDED));
            top.add(values[cell]);
            prices = prices + price;
        }
        let (own_y, covers) = (flat_mut(&mut y[row * slots.len()..]), flat(covers));
        for &[a, b] in reverses {
            (own_y[a as usize], own_y[b as usize]) = (covers[b as usize], covers[a as usize]);
        }
        (top, prices.sum())
    }

    /// A map that chooses a cell gains at most its value, and what the `others` can.
    #[inline(always)]
    fn ban_hopeless(&mut self, row: usize, others: i64, Cutoff { needed, depth }: Cutoff) {
        let (Relaxation { values, bans, greatest_banned, .. }, count) =
            (&mut *self.relaxation, self.goal.chunks.len());
        let least = Lanes::all((needed - others).max(EXCLUDED.into()) as i32);
        let mut greatest = Lanes::all(EXCLUDED);
        for (values, bans) in
            values[row * count..][..count].iter_mut().zip(&mut bans[row * count..])
        {
            let is_hopeless = values.is_below(least);
            greatest = is_hopeless.select(greatest.max(*values), greatest);
            *bans = is_hopeless.select(bans.min(Lanes::all(depth)), *bans);
            *values = is_hopeless.select(Lanes::all(EXCLUDED), *values);
        }
        if greatest.greatest() > EXCLUDED {
            *greatest_banned = (others + i64::from(greatest.greatest())).max(*greatest_banned);
        }
    }

    /// Sets a row's level, and spends its cells' slack.
    #[inline(always)]
    fn spend(&mut self, row: usize, level: i32) {
        let Relaxation { rows, scale, duals, values, scratch, .. } = &mut *self.relaxation;
        let (own, count) = (&rows.rows[row], self.goal.chunks.len());
        let ahead =
            if duals.is_backward { own.arcs.start..own.later } else { own.later..own.arcs.end };
        let (arcs, softness) = (ahead.len() as i32, 4 * self.heat);
        let share = self.spent / arcs.max(1);
        duals.levels[row] = level;
        let x = &mut duals.table[ahead.start * count..ahead.end * count];
        let cells = values[row * count..].iter().zip(&scratch.prices).zip(&mut scratch.claims);
        for (at, ((&values, &price), claims)) in cells.enumerate() {
            let slack = Lanes::all(level) - values;
            let each = slack.map(|slack| ((slack >> 6) * share).max(0).min(scale.same));
            (0..ahead.len()).for_each(|arc| x[arc * count + at] = x[arc * count + at] + each);
            *claims = claims.soft_max(price - slack + each.map(|each| each * arcs), softness);
        }
    }
}

/// The cells of one row and one chunk.
struct Cells<'a> {
    arcs: &'a [Arc],
    chunk: &'a Chunk,
    slots: &'a [Slot],
    x: &'a [Lanes],
    y: &'a [Lanes],
    count: usize,
    scale: Scale,
    softness: i32,
    needs: &'a mut [Lanes],
    by_arc: &'a mut [[Lanes; 2]],
    covers: &'a mut [Lanes],
    is_open: Lanes,
}

impl Cells<'_> {
    /// The least covers are the dual of an assignment of arcs to arcs. For speed, one side's are
    /// taken to be its second greatest needs, and the other side's make up the rest. This tries that
    /// both ways, and returns the lesser total and whether it is the first's.
    #[inline(always)]
    fn cover(&mut self, by_slot: &mut [TopTwo], simd: impl Gather) -> (Lanes, Lanes) {
        let (Self { x, y, count, scale, softness, .. }, width) = (&*self, by_slot.len());
        let (x, y, count, scale, softness) = (*x, *y, *count, *scale, *softness);
        let slots = &self.slots[self.chunk.slots.start..][..width];
        by_slot.fill(TopTwo::default());
        for (i, (arc, [runner_up, _])) in self.arcs.iter().zip(&mut *self.by_arc).enumerate() {
            let far_x = &x[arc.reverse * count..][..count];
            let far_y = &y[arc.end * self.slots.len() + self.chunk.slots.start..][..width];
            let (needs, mut top) = (&mut self.needs[i * width..][..width], TopTwo::default());
            for j in 0..width {
                let gain = slots[j]
                    .ways
                    .is(arc.way)
                    .select(scale.edge(slots[j].labels, arc.label), Lanes::all(EXCLUDED));
                needs[j] = gain - far_y[j] - simd.gather(far_x, slots[j].ends);
                top.add(needs[j]);
                by_slot[j].add(needs[j]);
            }
            *runner_up = top.second;
        }
        let mut totals = [Lanes::ZERO; 2];
        by_slot.iter_mut().for_each(|slot| slot.first = Lanes::ZERO);
        for (i, [runner_up, rest]) in self.by_arc.iter_mut().enumerate() {
            let mut most = Lanes::ZERO;
            for (&need, slot) in self.needs[i * width..][..width].iter().zip(&mut *by_slot) {
                slot.first = slot.first.soft_max(need - *runner_up, softness);
                most = most.soft_max(need - slot.second, softness);
            }
            (*rest, totals) = (most, [totals[0] + *runner_up, totals[1] + most]);
        }
        for slot in &*by_slot {
            totals = [totals[0] + slot.first, totals[1] + slot.second];
        }
        let is_first = totals[0].is_below(totals[1]);
        for (cover, slot) in self.covers[..width].iter_mut().zip(&*by_slot) {
            *cover = self
                .is_open
                .select(is_first.select(slot.first, slot.second), Lanes::all(scale.same));
        }
        (totals[0].min(totals[1]), is_first)
    }
}
