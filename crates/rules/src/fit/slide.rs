//! Moving a rule's cut off its quantile, to where the outcome really changes.

use tabsight_base::Column;

use super::binned::Binned;
use super::clause::{BinSet, Clause};
use super::residuals::Residuals;
use crate::cuts::{Cut, place};
use crate::rows::RowSet;

/// A cut may move across this many bins.
const REACH: usize = 2;
/// A move must raise the gain by this much,
const LEAST_RISE: f64 = 40.0;
/// and by this share of what it would if the outcome jumped at the new cut. On a smooth slope it
/// gains far less, and the cut stays where other samples would put it too.
const STEP_SHARE: f64 = 0.7;

/// A clearly better cut near that of `clause` for the rows in `others`, and the clause's rows.
///
/// The effect has the `sign` given, unless that is 0, and each side keeps `min_rows`.
pub(super) fn best_cut(
    clause: Clause,
    (binned, column): (&Binned, &Column<'_>),
    others: &RowSet,
    (sign, min_rows): (i8, usize),
    residuals: &Residuals<'_>,
    old_gain: f64,
) -> Option<(Cut, RowSet)> {
    let (at, is_upper) = clause.as_cut(binned)?;
    let window = at.saturating_sub(REACH)..binned.n_present.min(at + REACH);
    let beyond = window.clone().fold(clause.bins, |bins, bin| bins.with(bin, false));
    let rows_in = |bins: BinSet| Clause { bins, ..clause }.rows(binned).and(others);
    let inside = rows_in(beyond);

    // From the rule's side outward.
    let values = column.to_vec();
    let outward = if is_upper { -1.0 } else { 1.0 };
    let mut order: Vec<(f64, u32)> = rows_in(BinSet::range(window))
        .rows()
        .map(|row| (outward * values[row], row as u32))
        .collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));

    let size = residuals.own.len() + 1;
    let mut whitened: Vec<Vec<f64>> = vec![Vec::new(); residuals.means.len()];
    let start = residuals.overlap(&inside);
    let (mut g, mut h, mut imitated, mut count) = (start.g, start.h[0], start.h, inside.count());
    residuals.projection.whiten(&mut imitated);
    let mut best = (old_gain + LEAST_RISE, None);
    for pair in order.windows(2) {
        let row = pair[0].1 as usize;
        let ([own_g, own_h], pattern) =
            (residuals.rows[row], residuals.model.patterns[row] as usize);
        if whitened[pattern].is_empty() {
            whitened[pattern] = vec![0.0; size];
            residuals.acting(pattern).for_each(|term| whitened[pattern][term] = 1.0);
            residuals.projection.whiten(&mut whitened[pattern]);
        }
        imitated.iter_mut().zip(&whitened[pattern]).for_each(|(sum, part)| *sum += own_h * part);
        (g, h, count) = (g + own_g, h + own_h, count + 1);
        if pair[0].0 < pair[1].0
            && count.min(values.len() - count) >= min_rows
            && f64::from(sign) * g >= 0.0
        {
            let gain = residuals.statistic(g, h - imitated.iter().map(|it| it * it).sum::<f64>());
            if gain > best.0 * (1.0 + 1e-9) {
                best = (gain, Some((outward * pair[usize::from(!is_upper)].0, count)));
            }
        }
    }
    let (gain, (wanted, count)) = (best.0, best.1?);
    let old_count = rows_in(clause.bins).count();
    let [small, large, n] =
        [count.min(old_count), count.max(old_count), values.len()].map(|it| it as f64);
    // One less the squared correlation of the two rules.
    let unshared = 1.0 - small * (n - large) / (large * (n - small));
    if gain - old_gain < STEP_SHARE * unshared * gain {
        return None;
    }
    let cut = *place(&values, column.kind(), &[wanted]).first()?;
    let takes_missing = clause.bins.contains(binned.n_present);
    let passes = |value: f64| {
        if value.is_nan() { takes_missing } else { (value >= cut.threshold) == is_upper }
    };
    Some((cut, RowSet::of(&values, passes)))
}
