//! Finding the few candidates that deserve an exact gain.
//!
//! One pass gives the exact gain of every single condition. Another splits each *anchor* (a good
//! or a chosen condition) by every condition, and estimates the gain of the four quadrants.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::binned::Binned;
use super::clause::{BinSet, Clause};
use super::histogram::{LANES, Rounded, Sums, histograms};
use super::preference::{JOIN_FACTOR, Preference};
use super::residuals::Residuals;
use crate::rows::RowSet;

/// Sets of a column's levels that are tried at each step, beside its single levels.
const SETS_PER_COLUMN: usize = 3;
/// Levels are sorted with this many times the ridge, which keeps small ones off the ends.
const LEVEL_SHRINKAGE: f64 = 4.0;

/// Some clauses, and their gain less what the preferences take off.
#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub clauses: Vec<Clause>,
    pub score: f64,
}

/// A set of rows in relation to the chosen rules.
#[derive(Clone, Debug)]
pub(super) struct Projected {
    pub g: f64,
    pub h: f64,
    /// The information that the chosen rules do not imitate, and the whitened part that they do.
    pub own: f64,
    pub whitened: Vec<f64>,
}

impl Projected {
    /// From the sums of h within each projected term.
    pub fn new(g: f64, mut overlaps: Vec<f64>, residuals: &Residuals<'_>) -> Self {
        let h = overlaps[0];
        let own = (h - residuals.projection.whiten(&mut overlaps)).max(0.0);
        Self { g, h, own, whitened: overlaps }
    }
}

/// One condition.
#[derive(Clone, Debug)]
pub(super) struct Single {
    pub clause: Clause,
    pub projected: Projected,
    pub score: f64,
}

/// Some clauses that one more may join.
pub(super) struct Anchor<'a> {
    pub clauses: Vec<Clause>,
    pub rows: &'a RowSet,
    pub projected: Projected,
}

/// Every single condition of each column, after `prefer` has settled its preference.
pub(super) fn singles(
    columns: &[Binned],
    residuals: &Residuals<'_>,
    rounded: &Rounded,
    prefer: impl Fn(&mut Clause) + Sync,
    monitor: &Monitor,
) -> Result<Vec<Vec<Single>>> {
    let all = RowSet::all(residuals.rows.len());
    let terms = residuals.own.iter().map(|&term| &residuals.model.terms[term].rows);
    let sets: Vec<&RowSet> = std::iter::once(&all).chain(terms).collect();
    let listed: Vec<&Binned> = columns.iter().collect();
    let passes = sets.chunks(LANES).map(|sets| histograms(&listed, sets, rounded, monitor));
    let passes = passes.collect::<Result<Vec<_>>>()?;

    let of_column = |(at, column): (usize, &Binned)| {
        let sets_of_levels = best_sets(column, &passes[0][at], residuals);
        let single = |&(bins, preference): &(BinSet, Preference)| {
            let mut clause = column.clause(at, bins, preference);
            prefer(&mut clause);
            let (mut g, mut overlaps) = (0.0, vec![0.0; sets.len()]);
            for bin in clause.bins.iter() {
                g += passes[0][at][bin].g[0];
                for (overlaps, pass) in overlaps.chunks_mut(LANES).zip(&passes) {
                    overlaps.iter_mut().zip(pass[at][bin].h).for_each(|(sum, h)| *sum += h);
                }
            }
            let projected = Projected::new(g, overlaps, residuals);
            let gain = residuals.statistic(g, projected.own);
            Single {
                clause,
                score: gain * clause.preference.factor - clause.preference.toll,
                projected,
            }
        };
        column.splits.iter().chain(&sets_of_levels).map(single).collect()
    };
    Ok(columns.par_iter().enumerate().with_min_len(8).map(of_column).collect())
}

/// The best ways to part a column's levels, in the order of their shrunken residuals.
fn best_sets(
    column: &Binned,
    bins: &[Sums],
    residuals: &Residuals<'_>,
) -> Vec<(BinSet, Preference)> {
    if !column.has_free_sets() {
        return Vec::new();
    }
    let n_bins = if column.typical.is_some() { column.n_present } else { column.n_bins() };
    let whole: f64 = bins.iter().map(|bin| bin.h[0]).sum();
    let residual = |bin: usize| {
        bins[bin].g[0] / (bins[bin].h[0] + LEVEL_SHRINKAGE * residuals.ridge + 1e-9 * whole)
    };
    let mut order: Vec<usize> = (0..n_bins).collect();
    order.sort_by(|&a, &b| residual(a).total_cmp(&residual(b)));
    let (mut set, mut g, mut h, mut found) = (BinSet::default(), 0.0, 0.0, Vec::new());
    for (size, &bin) in (1..n_bins.saturating_sub(1)).zip(&order) {
        (set, g, h) = (set.with(bin, true), g + bins[bin].g[0], h + bins[bin].h[0]);
        if size > 1 {
            let preference = Preference::of_set(size, n_bins);
            let gain = residuals.statistic(g, h * (1.0 - h / whole));
            found.push((gain * preference.factor - preference.toll, set, preference));
        }
    }
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    found.iter().take(SETS_PER_COLUMN).map(|&(_, set, preference)| (set, preference)).collect()
}

type Lanes = [f32; LANES];

/// What the estimates need of up to 16 anchors, lane by lane.
#[derive(Default)]
struct AnchorLanes {
    g: Lanes,
    h: Lanes,
    own: Lanes,
    whitened: Vec<Lanes>,
    factor: Lanes,
    toll: Lanes,
}

/// About the best `most` ways to join one of the `anchors` and one of the `singles`, best first.
///
/// `toll` is what a rule pays for one more condition, and `join` refuses what may not be joined.
#[expect(clippy::too_many_arguments)]
pub(super) fn extensions(
    anchors: &[Anchor<'_>],
    singles: &[(&Binned, &[Single])],
    residuals: &Residuals<'_>,
    rounded: &Rounded,
    toll: f64,
    most: usize,
    join: impl Fn(&Anchor<'_>, bool, Clause, bool, f64) -> Option<Vec<Clause>> + Sync,
    monitor: &Monitor,
) -> Result<Vec<Candidate>> {
    let columns: Vec<&Binned> = singles.iter().map(|(column, _)| *column).collect();
    let is_monotone = columns.iter().any(|column| column.direction.is_some());
    let mut found = Vec::new();
    for anchors in anchors.chunks(LANES) {
        let sets: Vec<&RowSet> = anchors.iter().map(|anchor| anchor.rows).collect();
        let sums = histograms(&columns, &sets, rounded, monitor)?;
        let lanes = AnchorLanes::new(anchors, toll);
        let mut best: Vec<(f32, usize, usize, usize)> = Vec::new();
        let mut bar = f32::NEG_INFINITY;
        let listed = singles
            .iter()
            .zip(&sums)
            .flat_map(|((_, singles), sums)| singles.iter().map(move |it| (it, sums)));
        let listed: Vec<(&Single, &Vec<Sums>)> = listed.collect();
        let joined = |at: usize, lane: usize, quadrant: usize| {
            let (single, sums) = listed[at];
            let both: f64 = single.clause.bins.iter().map(|bin| sums[bin].g[lane]).sum();
            let (first, second) = (anchors[lane].projected.g, single.projected.g);
            let g = [both, first - both, second - both, both - first - second][quadrant];
            join(&anchors[lane], quadrant >= 2, single.clause, quadrant % 2 == 1, g)
        };
        let is_restricted = |lane: usize, at: usize| {
            let (own, clauses) = (listed[at].0.clause.column, &anchors[lane].clauses);
            clauses.len() > 1 || clauses[0].column == own || is_monotone
        };
        let level = tabsight_base::simd::level();
        for (at, (single, sums)) in listed.iter().enumerate() {
            let (scores, highest) =
                dispatch!(level, simd => quadrants(simd, &lanes, single, sums, residuals));
            for lane in (0..anchors.len()).filter(|&lane| highest[lane] > bar) {
                for quadrant in (0..4).filter(|&quadrant| scores[quadrant][lane] > bar) {
                    if !is_restricted(lane, at) || joined(at, lane, quadrant).is_some() {
                        best.push((scores[quadrant][lane], at, lane, quadrant));
                    }
                }
            }
            if best.len() >= most.saturating_mul(2) {
                best.select_nth_unstable_by(most - 1, |a, b| b.0.total_cmp(&a.0));
                bar = best[most - 1].0;
                best.truncate(most);
            }
        }
        best.sort_unstable_by_key(|&(_, at, lane, quadrant)| (at, lane, quadrant));
        let candidate = |(score, at, lane, quadrant)| {
            Some(Candidate { clauses: joined(at, lane, quadrant)?, score: f64::from(score) })
        };
        found.extend(best.into_iter().filter_map(candidate));
    }
    found.sort_by(|a, b| b.score.total_cmp(&a.score));
    found.truncate(most);
    Ok(found)
}

impl AnchorLanes {
    fn new(anchors: &[Anchor<'_>], toll: f64) -> Self {
        let whitened = vec![Lanes::default(); anchors[0].projected.whitened.len()];
        let mut lanes = Self { whitened, ..Self::default() };
        for (lane, Anchor { clauses, projected, .. }) in anchors.iter().enumerate() {
            lanes.g[lane] = projected.g as f32;
            lanes.h[lane] = projected.h as f32;
            lanes.own[lane] = projected.own as f32;
            for (lanes, &value) in lanes.whitened.iter_mut().zip(&projected.whitened) {
                lanes[lane] = value as f32;
            }
            lanes.factor[lane] =
                clauses.iter().map(|it| JOIN_FACTOR * it.preference.factor).product::<f64>() as f32;
            lanes.toll[lane] =
                clauses.iter().map(|it| toll + it.preference.toll).sum::<f64>() as f32;
        }
        lanes
    }
}

/// The estimated scores of a ∧ c, a ∧ ¬c, ¬a ∧ c and ¬a ∧ ¬c for each anchor a, and their highest.
///
/// Within the 2 × 2 table, a quadrant is αa + γc + a constant + the interaction. The information
/// that the chosen rules leave of αa + γc is known exactly. They are taken to leave all of the
/// interaction's, which is 1 / Σ(1 / h) over the four cells.
#[simd]
fn quadrants<S: Simd>(
    _: S,
    anchors: &AnchorLanes,
    single: &Single,
    bins: &[Sums],
    residuals: &Residuals<'_>,
) -> ([Lanes; 4], Lanes) {
    let mut both = Sums::default();
    single.clause.bins.iter().for_each(|bin| both.add(&bins[bin]));
    let mut shared: Lanes = both.h.map(|h| h as f32);
    for (anchors, &own) in anchors.whitened.iter().zip(&single.projected.whitened) {
        shared.iter_mut().zip(anchors).for_each(|(shared, anchor)| *shared -= anchor * own as f32);
    }
    let (g_c, h_c, own_c) =
        (single.projected.g as f32, single.projected.h as f32, single.projected.own as f32);
    let (whole, ridge) =
        (residuals.whole as f32, (residuals.ridge + 1e-6 * residuals.whole) as f32);
    let factor = (single.clause.preference.factor / residuals.dispersion) as f32;
    let toll = single.clause.preference.toll as f32;
    let (mut scores, mut highest) = ([Lanes::default(); 4], Lanes::default());
    for lane in 0..LANES {
        let (g_a, h_a, g_ac, h_ac) =
            (anchors.g[lane], anchors.h[lane], both.g[lane] as f32, both.h[lane] as f32);
        let g = [g_ac, g_a - g_ac, g_c - g_ac, g_ac - g_a - g_c];
        let h = [h_ac, h_a - h_ac, h_c - h_ac, whole - h_a - h_c + h_ac];
        let inverse = h.map(|h| 1.0 / if h > 1e-9 * whole { h } else { 1e-9 * whole });
        let interaction = 1.0 / (inverse[0] + inverse[1] + inverse[2] + inverse[3]);
        highest[lane] = f32::NEG_INFINITY;
        for quadrant in 0..4 {
            let alpha = interaction * (inverse[quadrant ^ 1] + inverse[quadrant ^ 3]);
            let gamma = interaction * (inverse[quadrant ^ 2] + inverse[quadrant ^ 3]);
            let agree = if quadrant == 0 || quadrant == 3 { shared[lane] } else { -shared[lane] };
            let main = alpha * alpha * anchors.own[lane]
                + gamma * gamma * own_c
                + 2.0 * alpha * gamma * agree;
            let own = interaction + if main > 0.0 { main } else { 0.0 };
            let gain = g[quadrant] * g[quadrant] / (own + ridge);
            let score = gain * factor * anchors.factor[lane] - toll - anchors.toll[lane];
            scores[quadrant][lane] = score;
            highest[lane] = if score > highest[lane] { score } else { highest[lane] };
        }
    }
    (scores, highest)
}
