//! How well predictions fit held-out rows: AUC, R², concordance and explained deviance.
//!
//! Each score has an interval that allows for weights and groups. It measures the luck of the
//! rows that were scored, and not that of the rows on which the model was fitted.
//!
//! ```
//! use tabsight_base::{chance::Design, metrics};
//!
//! let (risks, is_ill) = ([0.1, 0.4, 0.35, 0.8], [false, false, true, true]);
//! let auc = metrics::auc(&risks, &is_ill, Design::default()).unwrap().estimate();
//! assert!(auc.value == 0.75 && auc.low < 0.5);
//! ```

use ndarray::ArrayView2;

use crate::chance::interval::{critical_value, ratio, variance};
use crate::chance::{Design, Estimate, effective_count, sum_of_squares};

/// How many rows of the rarer class weigh as much as the formula for an AUC's variance does.
const FORMULA_ROWS: f64 = 5.0;

/// A model's score, with what its interval and a comparison need.
#[derive(Clone, Debug)]
pub struct Score {
    estimate: Estimate,
    /// By how much each group moves the value.
    influence: Vec<f64>,
}

impl Score {
    /// The score and its 95% interval.
    pub fn estimate(&self) -> Estimate {
        self.estimate
    }

    /// This score less that of an `other` model on the same rows. The interval is paired, and so
    /// far narrower than the two scores' own.
    pub fn minus(&self, other: &Self) -> Estimate {
        let pairs = self.influence.iter().zip(&other.influence);
        let influence: Vec<f64> = pairs.map(|(own, other)| own - other).collect();
        Estimate::student(self.estimate.value - other.estimate.value, &influence)
    }

    /// A share of pairs in the right order, each of an event and another row. DeLong's (1988)
    /// variance fails with few events and near 1, so there it leans on Newcombe's (2006) formula.
    fn of_pairs(value: f64, influence: Vec<f64>, sizes: [f64; 2], critical: f64) -> Self {
        let value = value.clamp(0.0, 1.0);
        let [fewer, more] = [sizes[0].min(sizes[1]), sizes[0].max(sizes[1])].map(|n| n.max(1.0));
        let overlap = (1.0 - value) / (2.0 - value) + value / (1.0 + value);
        let formula = (1.0 + ((fewer + more) / 2.0 - 1.0) * overlap) / (fewer * more);
        let binomial = value * (1.0 - value);
        let observed = if binomial > 1e-12 { variance(&influence) / binomial } else { formula };
        let blend = (observed * fewer + formula * FORMULA_ROWS) / (fewer + FORMULA_ROWS);
        Self { estimate: Estimate::wilson(value, 1.0 / blend, critical), influence }
    }

    /// 1 − Σ w·loss / Σ w·baseline, with its interval on the logarithm of the ratio.
    fn of_losses(losses: &[f64], baselines: &[f64], design: Design<'_>) -> Option<Self> {
        let (left, mut influence) = ratio(losses, |row| baselines[row], design)?;
        let reach = (Estimate::student(0.0, &influence).high / left).exp().max(1.0);
        influence.iter_mut().for_each(|it| *it = -*it);
        let low = if reach.is_finite() { 1.0 - left * reach } else { f64::NEG_INFINITY };
        Some(Self {
            estimate: Estimate { value: 1.0 - left, low, high: 1.0 - left / reach },
            influence,
        })
    }
}

/// The area under the ROC curve, unless a class is absent: the chance that a positive row has a
/// higher score than a negative one, where a tie counts half.
pub fn auc(scores: &[f64], is_positive: &[bool], design: Design<'_>) -> Option<Score> {
    let ranks = Ranks::of(scores);
    let mut totals = vec![[0.0; 2]; ranks.n_distinct];
    for (row, &rank) in ranks.of_rows.iter().enumerate() {
        totals[rank][usize::from(is_positive[row])] += design.weight(row);
    }
    let (value, [negatives, positives]) = area(&mut totals)?;
    let influence = ranks.of_rows.iter().enumerate().map(|(row, &rank)| {
        let [negatives_below, positives_below] = totals[rank];
        design.weight(row)
            * match is_positive[row] {
                true => (negatives_below / negatives - value) / positives,
                false => (1.0 - positives_below / positives - value) / negatives,
            }
    });
    let (influence, critical) =
        (design.group_sums(influence), critical_value(scores.len(), design));
    Some(Score::of_pairs(value, influence, class_sizes(is_positive, design), critical))
}

/// The AUC of rows that are pooled as (score, weight of positives, weight of negatives).
pub fn auc_of_totals(pools: &mut [(f64, f64, f64)]) -> Option<f64> {
    pools.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut totals = Vec::new();
    for tied in pools.chunk_by(|a, b| a.0 == b.0) {
        totals.push([tied.iter().map(|it| it.2).sum(), tied.iter().map(|it| it.1).sum()]);
    }
    area(&mut totals).map(|(value, _)| value)
}

/// The AUC and both classes' weights, from the negatives' and positives' weights at each ascending
/// score. Those become the weights below that score, with half of its own.
fn area(totals: &mut [[f64; 2]]) -> Option<(f64, [f64; 2])> {
    let (mut below, mut ordered_pairs) = ([0.0; 2], 0.0);
    for total in totals {
        let [negative, positive] = *total;
        *total = [below[0] + negative / 2.0, below[1] + positive / 2.0];
        ordered_pairs += positive * total[0];
        below = [below[0] + negative, below[1] + positive];
    }
    let pairs = below[0] * below[1];
    (pairs > 0.0).then(|| ((ordered_pairs / pairs).min(1.0), below))
}

/// The mean AUC of each class against the others, from rows × classes `probabilities`. Classes
/// without rows are left out, and so are [stray](crate::stray_classes) ones.
pub fn mean_auc(
    probabilities: ArrayView2<'_, f64>,
    classes: &[u32],
    design: Design<'_>,
) -> Option<Score> {
    let mut scores = Vec::new();
    let first = usize::from(probabilities.ncols() == 2);
    let mut counts = vec![0; probabilities.ncols()];
    for &class in classes {
        counts.get_mut(class as usize).into_iter().for_each(|count| *count += 1);
    }
    let is_stray = crate::stray_classes(&counts);
    for class in (first..counts.len()).filter(|&class| !is_stray[class]) {
        let is_positive: Vec<bool> = classes.iter().map(|&own| own as usize == class).collect();
        scores.extend(auc(&probabilities.column(class).to_vec(), &is_positive, design));
    }
    if scores.len() < 2 {
        return scores.pop();
    }
    let n_classes = scores.len() as f64;
    let mean = |of: &dyn Fn(&Score) -> f64| scores.iter().map(of).sum::<f64>() / n_classes;
    let value = mean(&|score| score.estimate.value);
    let influence: Vec<f64> =
        (0..scores[0].influence.len()).map(|at| mean(&|score| score.influence[at])).collect();
    // The classes' own intervals know of few rows and of the bounds, and the influence knows how
    // far their errors cancel (Zou and Donner, 2008).
    let apart = mean(&|score| sum_of_squares(&score.influence));
    let kept = (sum_of_squares(&influence) / apart).max(1.0 / n_classes);
    let down = mean(&|score| (score.estimate.value - score.estimate.low).powi(2));
    let up = mean(&|score| (score.estimate.high - score.estimate.value).powi(2));
    let (low, high) = (value - (kept * down).sqrt(), value + (kept * up).sqrt());
    Some(Score { estimate: Estimate { value, low: low.max(0.0), high: high.min(1.0) }, influence })
}

/// The share of the variance of `values` that `predicted` explains, unless they are constant.
pub fn r2(predicted: &[f64], values: &[f64], design: Design<'_>) -> Option<Score> {
    values.iter().find(|&&value| value != values[0])?;
    let mean = design.mean(values.iter().copied());
    let losses: Vec<f64> = values.iter().zip(predicted).map(|(y, fit)| (y - fit).powi(2)).collect();
    let baselines: Vec<f64> = values.iter().map(|value| (value - mean).powi(2)).collect();
    Score::of_losses(&losses, &baselines, design)
}

/// The share of one common rate's Poisson deviance that the `expected` counts explain, unless that
/// rate fits exactly.
pub fn deviance_explained(
    expected: &[f64],
    events: &[f64],
    exposure: &[f64],
    design: Design<'_>,
) -> Option<Score> {
    let (rate, _) = ratio(events, |row| exposure[row], design)?;
    let deviance = |count: f64, mean: f64| match count > 0.0 {
        true => count * (count / mean.max(f64::MIN_POSITIVE)).ln() - count + mean,
        false => mean,
    };
    let rows = || 0..events.len();
    let losses: Vec<f64> = rows().map(|row| deviance(events[row], expected[row])).collect();
    let baselines: Vec<f64> =
        rows().map(|row| deviance(events[row], rate * exposure[row])).collect();
    Score::of_losses(&losses, &baselines, design)
}

/// Harrell's concordance, unless no two rows can be compared: the chance that the row whose event
/// came first has the higher risk. A row censored at the time of an event outlasts it.
pub fn concordance(
    risks: &[f64],
    time: &[f64],
    event: &[bool],
    design: Design<'_>,
) -> Option<Score> {
    let ranks = Ranks::of(risks);
    let moment = |row: usize| (time[row], !event[row]);
    let mut order: Vec<usize> = (0..risks.len()).collect();
    order.sort_by(|&a, &b| time[a].total_cmp(&time[b]).then(event[b].cmp(&event[a])));
    let moments = || order.chunk_by(|&a, &b| moment(a) == moment(b));

    // For each row, the weight of those it is compared with, and of those in the right order.
    let (mut compared, mut agreeing) = (vec![0.0; risks.len()], vec![0.0; risks.len()]);
    let mut later = RankSums::new(ranks.n_distinct);
    for rows in moments().rev() {
        for &row in rows.iter().filter(|&&row| event[row]) {
            compared[row] += later.total;
            agreeing[row] += later.below(ranks.of_rows[row]);
        }
        rows.iter().for_each(|&row| later.add(ranks.of_rows[row], design.weight(row)));
    }
    let mut earlier = RankSums::new(ranks.n_distinct);
    for rows in moments() {
        for &row in rows {
            compared[row] += earlier.total;
            agreeing[row] += earlier.total - earlier.below(ranks.of_rows[row]);
        }
        for &row in rows.iter().filter(|&&row| event[row]) {
            earlier.add(ranks.of_rows[row], design.weight(row));
        }
    }
    let (value, mut influence) = ratio(&agreeing, |row| compared[row], design)?;
    // The ratio counted each pair twice.
    influence.iter_mut().for_each(|it| *it *= 2.0);
    let [censored, events] = class_sizes(event, design);
    let critical = critical_value(risks.len(), design);
    Some(Score::of_pairs(value, influence, [events, events + censored], critical))
}

/// How many independent rows the negatives and the positives are worth.
fn class_sizes(is_positive: &[bool], design: Design<'_>) -> [f64; 2] {
    let rows = || 0..is_positive.len();
    let share = design.mean(is_positive.iter().map(|&it| f64::from(it)));
    let residuals = || rows().map(|row| design.weight(row) * (f64::from(is_positive[row]) - share));
    let apart: f64 = residuals().map(|residual| residual * residual).sum();
    let design_effect = (sum_of_squares(&design.group_sums(residuals())) / apart).max(1.0);
    [false, true].map(|class| {
        let weights = rows().filter(|&row| is_positive[row] == class).map(|row| design.weight(row));
        effective_count(weights) / design_effect
    })
}

/// Each row's position among the distinct scores.
struct Ranks {
    of_rows: Vec<usize>,
    n_distinct: usize,
}

impl Ranks {
    fn of(scores: &[f64]) -> Self {
        let mut sorted: Vec<(f64, usize)> = scores.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut ranks = Self { of_rows: vec![0; scores.len()], n_distinct: 0 };
        for tied in sorted.chunk_by(|a, b| a.0 == b.0) {
            tied.iter().for_each(|&(_, row)| ranks.of_rows[row] = ranks.n_distinct);
            ranks.n_distinct += 1;
        }
        ranks
    }
}

/// Weights by rank, in Fenwick's tree.
struct RankSums {
    tree: Vec<f64>,
    total: f64,
}

impl RankSums {
    fn new(n_ranks: usize) -> Self {
        Self { tree: vec![0.0; n_ranks], total: 0.0 }
    }

    fn add(&mut self, mut rank: usize, weight: f64) {
        self.total += weight;
        while let Some(sum) = self.tree.get_mut(rank) {
            *sum += weight;
            rank |= rank + 1;
        }
    }

    /// The weight of the lower ranks, with half of this one's.
    fn below(&self, rank: usize) -> f64 {
        let mut sum = 0.0;
        for mut end in [rank, rank + 1] {
            while end > 0 {
                sum += self.tree[end - 1];
                end &= end - 1;
            }
        }
        sum / 2.0
    }
}
