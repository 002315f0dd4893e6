//! The rows whose label or value the held-out models contradict.

use std::collections::HashSet;

use faer::Mat;
use ndarray::{Array2, ArrayView1, ArrayView2, s};
use serde::Serialize;
use tabsight_additive::NonNegative;
use tabsight_base::screen::row_keys;
use tabsight_base::{Error, NumberRange, Result, Target, quantile};

use crate::Problem;
use crate::shift::first_rows;

/// The errors' spread is measured in this many bands of the prediction, if each has `BAND_ROWS`.
const MOST_BANDS: usize = 10;
const BAND_ROWS: usize = 150;
/// The spread is this quantile of the errors' sizes, as a normal distribution's deviation.
const SPREAD_QUANTILE: (f64, f64) = (0.8, 1.2816);
/// Below this share of the target's own spread, an error is the model's roughness.
const LEAST_SPREAD: f64 = 0.05;
/// A value is counted as wrong this many deviations from its prediction, where its score is 1/2.
const WRONG_DEVIATIONS: f64 = 5.0;
/// A class is singled out if the share of its predictions that are contradicted rises by no more
/// than this as they get less sure, and stays below the next.
const LEVEL_RISE: f64 = 0.05;
const MOST_CONTRADICTED: f64 = 0.3;

/// What [`Problem::suspects`] found, for each training row.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Suspects {
    /// From 0 to 1. For classes it is 1 − the probability of the row's own. For a quantity it is
    /// z / (z + 5), where z is the error in typical errors of such predictions.
    pub scores: Vec<f64>,
    /// The predicted value, or the code of the most probable class.
    pub suggested: Vec<f64>,
    /// The first row with the same features, if that is an earlier one.
    pub copy_of: Vec<Option<usize>>,
    /// Whether a row with the same features has another label or value.
    pub has_conflict: Vec<bool>,
    /// How many rows repeat the features of an earlier one, if the columns are so coarse that this
    /// is ordinary. They are then not listed as copies.
    pub n_coinciding: usize,
    /// An estimate of the number of wrong labels or values. It presumes that the models work.
    pub n_wrong: f64,
}

impl Problem {
    /// Scores each training row against the best blend of some models' held-out `predictions`.
    ///
    /// # Errors
    ///
    /// [`Error::Unsuitable`] for a rate or survival times. If there are no predictions, or one has
    /// not the problem's shape or is not finite.
    pub fn suspects(&self, predictions: &[ArrayView2<'_, f64>]) -> Result<Suspects> {
        let is_sound = |it: &ArrayView2<'_, f64>| {
            it.dim() == self.shape() && it.iter().all(|value| value.is_finite())
        };
        if predictions.is_empty() || !predictions.iter().all(is_sound) {
            return Err(Error::data("each model must give a finite prediction for each row"));
        }
        let (n_rows, width) = (self.n_train, self.shape().1);
        let (outcomes, truth): (Vec<f64>, _) = match &self.target {
            Target::Classes(classes) => {
                let codes = &classes.codes()[..n_rows];
                let is_own = |(row, class): (usize, usize)| f64::from(codes[row] as usize == class);
                let truth = Array2::from_shape_fn((n_rows, width), is_own);
                (codes.iter().map(|&code| code.into()).collect(), truth)
            }
            Target::Values(values) => {
                let truth = Array2::from_shape_fn((n_rows, 1), |(row, _)| values[row]);
                (values[..n_rows].to_vec(), truth)
            }
            _ => {
                return Err(Error::unsuitable(
                    "suspect rows are found for classes and quantities; a count or a follow-up \
                     time is a matter of chance even when it is right. `difficulty`, the ranking \
                     and the rules take such targets",
                ));
            }
        };
        let (blended, weights) = blend(predictions, &truth);
        let (scores, suggested, n_wrong) = match self.target {
            Target::Classes(_) => of_classes(&blended, &outcomes),
            _ => {
                let disagreement = |row: usize| {
                    let gaps = predictions.iter().map(|it| it[(row, 0)] - blended[(row, 0)]);
                    gaps.zip(&weights).fold(0.0, |sum, (gap, it)| (gap * it.sqrt()).hypot(sum))
                };
                of_values(blended.column(0), disagreement, &outcomes)
            }
        };

        let firsts = self.copies.as_ref().map_or_else(|| (0..n_rows).collect(), first_rows);
        let mut is_split = vec![false; n_rows];
        (0..n_rows).for_each(|row| is_split[firsts[row]] |= outcomes[row] != outcomes[firsts[row]]);
        let n_distinct = || row_keys(&[&self.table])[..n_rows].iter().collect::<HashSet<_>>().len();
        Ok(Suspects {
            n_coinciding: if self.copies.is_none() { n_rows - n_distinct() } else { 0 },
            scores,
            suggested,
            copy_of: (0..n_rows).map(|row| (firsts[row] < row).then_some(firsts[row])).collect(),
            has_conflict: (0..n_rows).map(|row| is_split[firsts[row]]).collect(),
            n_wrong,
        })
    }
}

/// The weighted mean of the `predictions` with the least squared error (Breiman's stacking, 1996),
/// and its weights.
fn blend(predictions: &[ArrayView2<'_, f64>], truth: &Array2<f64>) -> (Array2<f64>, Vec<f64>) {
    let errors: Vec<Array2<f64>> =
        predictions.iter().map(|it| &it.slice(s![..truth.nrows(), ..]) - truth).collect();
    let largest = errors.iter().flatten().fold(f64::MIN_POSITIVE, |most, it| it.abs().max(most));
    let products = Mat::from_fn(errors.len(), errors.len(), |a, b| {
        errors[a].iter().zip(&errors[b]).map(|(a, b)| (a / largest) * (b / largest)).sum::<f64>()
    });
    // The least wᵀGw with Σw = 1 is the least wᵀGw/2 − Σw, rescaled.
    let (ones, mut solver) = (vec![1.0; errors.len()], NonNegative::new(errors.len(), 0));
    let weights = solver.solve(products.as_ref(), 1e-9, &ones).unwrap_or(&ones);
    let total: f64 = weights.iter().sum();
    let mut blended = truth.clone();
    errors.iter().zip(weights).for_each(|(errors, it)| blended.scaled_add(it / total, errors));
    (blended, weights.iter().map(|it| it / total).collect())
}

fn of_classes(probabilities: &Array2<f64>, labels: &[f64]) -> (Vec<f64>, Vec<f64>, f64) {
    let (mut scores, mut suggested) = (Vec::new(), Vec::new());
    let mut by_class = vec![Vec::new(); probabilities.ncols()];
    for (row, &label) in probabilities.rows().into_iter().zip(labels) {
        let own = label as usize;
        let best = (0..row.len()).fold(own, |best, it| if row[it] > row[best] { it } else { best });
        scores.push((1.0 - row[own]).clamp(0.0, 1.0));
        suggested.push(best as f64);
        by_class[best].push((row[best], best != own));
    }
    (scores, suggested, n_mislabelled(by_class))
}

/// From each predicted class's rows: how sure the prediction is, and whether the label differs.
///
/// A class that the columns single out shows its own share of mistakes. In one that overlaps with
/// others they are hidden, so it is given the share that the table as a whole shows.
fn n_mislabelled(by_class: Vec<Vec<(f64, bool)>>) -> f64 {
    let common = Contradicted::of(by_class.concat()).mistakes();
    let count = |rows: Vec<(f64, bool)>| {
        let (n_rows, own) = (rows.len() as f64, Contradicted::of(rows));
        n_rows * if own.is_level() { own.mistakes() } else { common.min(own.0[0]) }
    };
    by_class.into_iter().map(count).sum()
}

/// The share of the labels that differ from the prediction, in the three surest quarters of some
/// rows. What comes of overlapping classes dies out toward the surest, and mistakes do not.
struct Contradicted([f64; 3]);

impl Contradicted {
    fn of(mut rows: Vec<(f64, bool)>) -> Self {
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut shares = [0.0; 3];
        for (share, rows) in shares.iter_mut().zip(rows.chunks(rows.len().div_ceil(4).max(1))) {
            *share = rows.iter().filter(|(_, differs)| *differs).count() as f64 / rows.len() as f64;
        }
        Self(shares)
    }

    fn is_level(&self) -> bool {
        self.0[2] - self.0[0] <= LEVEL_RISE && self.0[2] <= MOST_CONTRADICTED
    }

    /// The line through the first two quarters, at the surest row.
    fn mistakes(&self) -> f64 {
        let [first, second, _] = self.0;
        (1.5 * first - 0.5 * second).clamp(0.0, (first + second) / 2.0)
    }
}

/// Where the models differ, as they do in the tails, their `disagreement` widens the typical error.
fn of_values(
    predicted: ArrayView1<'_, f64>,
    disagreement: impl Fn(usize) -> f64,
    values: &[f64],
) -> (Vec<f64>, Vec<f64>, f64) {
    let spread = |sizes: Vec<f64>| {
        quantile::linear(&quantile::sorted_present(&sizes), SPREAD_QUANTILE.0) / SPREAD_QUANTILE.1
    };
    // A linear model's negative price says nothing against a low one.
    let range = NumberRange::of(values);
    let predicted = predicted.mapv(|it| it.clamp(range.min, range.max));
    let error = |row: usize| (values[row] - predicted[row]).abs();
    let mean: f64 = values.iter().map(|value| value / values.len() as f64).sum();
    let least = LEAST_SPREAD * spread(values.iter().map(|it| (it - mean).abs()).collect());
    let mut rows: Vec<usize> = (0..values.len()).collect();
    rows.sort_by(|&a, &b| predicted[a].total_cmp(&predicted[b]));
    let n_bands = (rows.len() / BAND_ROWS).clamp(1, MOST_BANDS);
    let mut scores = vec![0.0; values.len()];
    for band in rows.chunks(rows.len().div_ceil(n_bands)) {
        let typical = spread(band.iter().map(|&row| error(row)).collect()).max(least);
        for &row in band {
            let limit = (WRONG_DEVIATIONS * typical.max(disagreement(row))).max(f64::MIN_POSITIVE);
            scores[row] = error(row) / (error(row) + limit);
        }
    }
    let n_wrong = scores.iter().filter(|&&score| score > 0.5).count();
    (scores, predicted.to_vec(), n_wrong as f64)
}
