//! A cut in a column's first or last bin, where an outcome is too rare for the quantiles to reach.

use tabsight_base::chance;
use tabsight_rules::outcome::Outcome;

use super::{Binner, STRICT_SIGNIFICANCE};

/// A cut in a tail must explain this many times what the column's best quantile does. An outcome
/// that rises steadily therefore keeps the paper's cuts.
const LEAST_ADVANTAGE: f64 = 1.5;
/// Below this chi-square no cut passes the test, which is therefore not run.
const LEAST_STATISTIC: f64 = 15.0;

/// The weight of some rows, and the weighted sum of each output.
#[derive(Clone)]
struct Sums {
    weight: f64,
    outputs: Vec<f64>,
}

/// The best cut of one tail.
struct Candidate {
    /// The least value above the cut.
    cut: f64,
    output: usize,
    /// The share of that output's variance that the cut explains.
    explained: f64,
}

/// Up to one cut in each outer bin, where `codes` put the `values` in `n_bins` bins or beyond.
pub(super) fn cuts(values: &[f64], codes: &[u8], n_bins: usize, binner: &Binner<'_>) -> Vec<f64> {
    if n_bins < 2 {
        return Vec::new();
    }
    let outcome = binner.outcome;
    let mut bins = vec![Sums::zero(outcome); n_bins + 1];
    let mut tails = [Vec::new(), Vec::new()];
    for (row, &code) in codes.iter().enumerate() {
        let bin = usize::from(code);
        bins[bin].add_row(outcome, row);
        if bin == 0 || bin == n_bins - 1 {
            tails[usize::from(bin > 0)]
                .push((if bin == 0 { values[row] } else { -values[row] }, row));
        }
    }
    let (mut all, mut below) = (Sums::zero(outcome), Sums::zero(outcome));
    bins[..n_bins].iter().for_each(|bin| all.add(bin));
    let mut to_beat = vec![0.0f64; outcome.width()];
    for bin in &bins[..n_bins - 1] {
        below.add(bin);
        for (output, to_beat) in to_beat.iter_mut().enumerate() {
            *to_beat = to_beat.max(LEAST_ADVANTAGE * below.gain(&all, output));
        }
    }

    let mut found = Vec::new();
    for (mut tail, is_upper) in tails.into_iter().zip([false, true]) {
        tail.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let Some(best) = best_cut(&tail, is_upper, &all, &to_beat, binner) else { continue };
        let n_tries = (2 * tail.len() * outcome.width()) as f64;
        if best.explained * values.len() as f64 >= LEAST_STATISTIC
            && chance::adjust(p_value(values, &best, binner), n_tries) < STRICT_SIGNIFICANCE
        {
            found.push(best.cut);
        }
    }
    found
}

/// Searches a `tail` of (value, row) from the outside in; an upper tail has its values negated.
fn best_cut(
    tail: &[(f64, usize)],
    is_upper: bool,
    all: &Sums,
    to_beat: &[f64],
    binner: &Binner<'_>,
) -> Option<Candidate> {
    let outcome = binner.outcome;
    let fewest = binner.fewest_rows();
    let (mut outside, mut n_outside) = (Sums::zero(outcome), 0);
    let mut best: Option<Candidate> = None;
    for equal in tail.chunk_by(|a, b| a.0 == b.0) {
        equal.iter().for_each(|&(_, row)| outside.add_row(outcome, row));
        n_outside += equal.len();
        let Some(&(next, _)) = tail.get(n_outside).filter(|_| n_outside >= fewest) else {
            continue;
        };
        // A class's best cut lies just inside one of its rows.
        for &(_, row) in equal {
            let output = outcome.entry(row).0;
            let gain = outside.gain(all, output);
            let explained = gain / binner.squares[output];
            if gain > to_beat[output] && best.as_ref().is_none_or(|it| explained > it.explained) {
                best = Some(Candidate {
                    cut: if is_upper { -equal[0].0 } else { next },
                    output,
                    explained,
                });
            }
        }
    }
    best
}

/// Of the cut's difference in its output, among the rows that have a value.
fn p_value(values: &[f64], best: &Candidate, binner: &Binner<'_>) -> f64 {
    let rows: Vec<usize> = (0..values.len()).filter(|&row| !values[row].is_nan()).collect();
    let sides: Vec<u32> = rows.iter().map(|&row| u32::from(values[row] >= best.cut)).collect();
    let outputs: Vec<f64> = rows.iter().map(|&row| binner.output(row, best.output)).collect();
    chance::with_values(&sides, 2, &outputs, binner.design.take(&rows).design()).p_value
}

impl Sums {
    fn zero(outcome: &Outcome) -> Self {
        Self { weight: 0.0, outputs: vec![0.0; outcome.width()] }
    }

    #[inline]
    fn add_row(&mut self, outcome: &Outcome, row: usize) {
        let (weight, (output, value)) = (outcome.weight(row), outcome.entry(row));
        self.weight += weight;
        self.outputs[output] += weight * value;
    }

    fn add(&mut self, other: &Self) {
        self.weight += other.weight;
        self.outputs.iter_mut().zip(&other.outputs).for_each(|(sum, other)| *sum += other);
    }

    /// The squared error of `output` that splitting these rows off from `all` removes.
    fn gain(&self, all: &Self, output: usize) -> f64 {
        let share = self.weight / all.weight;
        let excess = self.outputs[output] - share * all.outputs[output];
        excess * excess / (self.weight * (1.0 - share))
    }
}
