//! How the whole model fares on rows that it has not seen.

mod kaplan_meier;

use ndarray::ArrayView2;
use serde::Serialize;
use tabsight_base::chance::Design;
use tabsight_base::{Error, Input, Monitor, Note, Result, metrics, quantile};

use super::evaluate::Measured;
use super::observed::Outcomes;
use super::{Interval, Model, Predicted};
use crate::limits::MAX_BANDS;
use crate::outcome::take;
pub use kaplan_meier::SurvivalCurve;

const AUTO_BANDS: usize = 10;
/// More curves than this cannot be told apart.
const AUTO_SURVIVAL_BANDS: usize = 4;
const AUTO_ROWS_PER_BAND: usize = 40;
const MOST_CUTOFFS: usize = 20;

/// The options of [`Model::validate`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ValidationOptions {
    /// The most score bands. By default 10, or 4 for survival, and fewer for under 40 rows each.
    pub n_bands: Option<usize>,
    /// For survival, the time by which risks are compared; by default the median follow-up.
    pub time: Option<f64>,
}

/// What a validation's score measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// The area under the ROC curve; with more than two classes, the mean of each against the rest.
    Auc,
    /// The share of the variance that is explained.
    R2,
    /// The share of the Poisson deviance that is explained.
    DevianceExplained,
    /// Harrell's concordance.
    Concordance,
}

/// A model's discrimination and calibration on some rows.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// What `score` measures.
    pub metric: Metric,
    /// How well the model tells rows apart.
    pub score: Interval,
    /// All the rows, as one band.
    pub overall: Band,
    /// The rows in bands of about equal weight, by ascending prediction. Equal predictions share one.
    pub bands: Vec<Band>,
    /// With two classes, what flagging the rows from some risk up would do; the highest first.
    pub cutoffs: Vec<Cutoff>,
    /// For survival, the time by which the bands' risks are taken.
    pub time: Option<f64>,
    /// What was left out.
    pub notes: Vec<Note>,
}

/// Rows with similar predictions, and what became of them.
///
/// The prediction is the positive class's risk, the quantity, the rate, or the risk of the event by
/// [`Validation::time`]. With more than two classes it is the probability of the predicted class,
/// and the outcome is whether that class was right.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Band {
    /// The lowest prediction.
    pub lowest: f64,
    /// The highest prediction.
    pub highest: f64,
    /// For a scorecard, the lowest and the highest total.
    pub points: Option<(i32, i32)>,
    /// The number of rows.
    pub n_rows: usize,
    /// The mean prediction.
    pub predicted: f64,
    /// The mean outcome.
    pub observed: Interval,
    /// For survival, the share still without the event over time.
    pub curve: Option<SurvivalCurve>,
}

/// The result of flagging every row whose risk is at least `threshold`. Shares are weighted.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Cutoff {
    /// The lowest risk that is flagged.
    pub threshold: f64,
    /// For a scorecard, the lowest total that is flagged.
    pub points: Option<i32>,
    /// The share of all rows that are flagged.
    pub flagged: f64,
    /// The share of the positive rows that are flagged.
    pub sensitivity: f64,
    /// The share of the other rows that are not.
    pub specificity: f64,
    /// The positive class's share among the flagged rows.
    pub precision: f64,
    /// Its share among the rest.
    pub rate_unflagged: f64,
}

/// The rows of a validation.
struct Scored<'v> {
    /// What the bands are ordered by.
    predictions: &'v [f64],
    points: Option<Vec<i32>>,
    measured: Measured<'v>,
    /// For survival, the time of the comparison and the baseline's cumulative hazard at it.
    horizon: Option<(f64, f64)>,
    design: Design<'v>,
}

impl Model {
    /// The model's score on `input`, its calibration by score band, and a table of cut-offs.
    /// Intervals allow for weights and groups. On the training rows, all of it is too kind.
    ///
    /// # Errors
    ///
    /// If the target is not like the model's or does not vary, or as [`predict`](Self::predict).
    pub fn validate(
        &self,
        input: Input<'_>,
        options: &ValidationOptions,
        monitor: &Monitor,
    ) -> Result<Validation> {
        if let Some(n_bands) = options.n_bands.filter(|n| !(1..=MAX_BANDS).contains(n)) {
            return Err(Error::option("n_bands", n_bands, format!("1 to {MAX_BANDS}")));
        }
        options.time.map(|time| self.baseline_at(time)).transpose()?;
        let observed = self.observe(input, monitor)?;
        let (design, all) = (observed.design(), self.predict(&observed.features, monitor)?);
        let mut predictions = all.column(self.positive().unwrap_or(0)).to_vec();
        let (mut hits, mut horizon) = (Vec::new(), None);
        let (metric, score, measured) = match &observed.outcomes {
            Outcomes::Values(values) => {
                (Metric::R2, metrics::r2(&predictions, values, design), Measured::Mean(values))
            }
            Outcomes::Classes(classes) => {
                let score = match self.positive() {
                    Some(positive) => {
                        let is_positive =
                            Vec::from_iter(classes.iter().map(|&it| it as usize == positive));
                        hits.extend(is_positive.iter().map(|&it| f64::from(it)));
                        metrics::auc(&predictions, &is_positive, design)
                    }
                    None => {
                        (predictions, hits) = likeliest(all.view(), classes);
                        metrics::mean_auc(all.view(), classes, design)
                    }
                };
                (Metric::Auc, score, Measured::Share(&hits))
            }
            Outcomes::Events { events, time }
                if matches!(self.predicted, Predicted::Rate { .. }) =>
            {
                let expected =
                    Vec::from_iter(predictions.iter().zip(time).map(|(rate, it)| rate * it));
                let score = metrics::deviance_explained(&expected, events, time, design);
                (Metric::DevianceExplained, score, Measured::Rate(events, time))
            }
            Outcomes::Events { events, time } => {
                let at = options.time.unwrap_or_else(|| quantile::median(time.clone()));
                horizon = Some((at, self.baseline_at(at)?));
                let happened = Vec::from_iter(events.iter().map(|&it| it > 0.0));
                let score = metrics::concordance(&predictions, time, &happened, design);
                (Metric::Concordance, score, Measured::Rate(events, time))
            }
        };
        let score = score.ok_or_else(|| {
            Error::unsuitable("the target is the same in all of these rows, so they give no score")
        })?;
        monitor.check()?;

        let points = self.unit.map(|_| self.points(&observed.features, monitor)).transpose()?;
        let scored = Scored { predictions: &predictions, points, measured, horizon, design };
        let mut order: Vec<usize> = (0..predictions.len()).collect();
        order.sort_by(|&a, &b| predictions[a].total_cmp(&predictions[b]));
        let most = if horizon.is_some() { AUTO_SURVIVAL_BANDS } else { AUTO_BANDS };
        let n_bands = options.n_bands.unwrap_or((order.len() / AUTO_ROWS_PER_BAND).clamp(2, most));
        Ok(Validation {
            metric,
            score: Some(score.estimate()).into(),
            overall: scored.band(&order),
            bands: scored
                .split(&order, n_bands)
                .into_iter()
                .map(|rows| scored.band(rows))
                .collect(),
            cutoffs: self.positive().map_or_else(Vec::new, |_| scored.cutoffs(&order, &hits)),
            time: horizon.map(|(time, _)| time),
            notes: observed.notes.clone(),
        })
    }
}

/// `risk` with three decimals, or as many more as keep it above `below`. A threshold that is copied
/// from a printed table then flags the very rows that the table counts.
fn rounded_down(risk: f64, below: f64) -> f64 {
    let rounded = (3..=12).map(|digits| (risk * 10_f64.powi(digits)).floor() / 10_f64.powi(digits));
    rounded.into_iter().find(|&it| below < it && it <= risk).unwrap_or(risk)
}

/// Each row's largest probability, and whether that class is its own.
fn likeliest(probabilities: ArrayView2<'_, f64>, classes: &[u32]) -> (Vec<f64>, Vec<f64>) {
    let rows = probabilities.outer_iter().zip(classes).map(|(row, &class)| {
        let best = (0..row.len()).rev().max_by(|&a, &b| row[a].total_cmp(&row[b])).unwrap_or(0);
        (row[best], f64::from(best == class as usize))
    });
    rows.unzip()
}

impl Scored<'_> {
    fn weight(&self, rows: &[usize]) -> f64 {
        rows.iter().map(|&row| self.design.weight(row)).sum()
    }

    /// Cuts the rows in `order` into at most `n_parts`. A run of equal predictions joins the part
    /// in which its middle lies; with few runs, each is a part.
    fn split<'r>(&self, order: &'r [usize], n_parts: usize) -> Vec<&'r [usize]> {
        let runs: Vec<&[usize]> =
            order.chunk_by(|&a, &b| self.predictions[a] == self.predictions[b]).collect();
        if runs.len() <= n_parts {
            return runs;
        }
        let (total, mut below) = (self.weight(order), 0.0);
        let (mut parts, mut start, mut end, mut current) = (Vec::new(), 0, 0, 0);
        for run in runs {
            let weight = self.weight(run);
            let part =
                (((below + weight / 2.0) / total * n_parts as f64) as usize).min(n_parts - 1);
            if part != current && end > start {
                parts.push(&order[start..end]);
                start = end;
            }
            (below, end, current) = (below + weight, end + run.len(), part);
        }
        parts.push(&order[start..]);
        parts
    }

    fn band(&self, rows: &[usize]) -> Band {
        let shown = |row: usize| match self.horizon {
            Some((_, hazard)) => -(-hazard * self.predictions[row]).exp_m1(),
            None => self.predictions[row],
        };
        let weight = |row: usize| match (self.measured, self.horizon) {
            (Measured::Rate(_, exposure), None) => self.design.weight(row) * exposure[row],
            _ => self.design.weight(row),
        };
        let (observed, curve) = match (self.measured, self.horizon) {
            (Measured::Rate(events, time), Some((at, _))) => {
                let own = self.design.take(rows);
                let (events, time) = (take(events, rows), take(time, rows));
                let (risk, curve) = kaplan_meier::estimate(&time, &events, at, own.design());
                (risk, Some(curve))
            }
            _ => (self.measured.over(rows, self.design), None),
        };
        let (first, last) = (rows[0], rows[rows.len() - 1]);
        let sum: f64 = rows.iter().map(|&row| weight(row) * shown(row)).sum();
        Band {
            lowest: shown(first),
            highest: shown(last),
            points: self.points.as_ref().map(|totals| (totals[first], totals[last])),
            n_rows: rows.len(),
            predicted: sum / rows.iter().map(|&row| weight(row)).sum::<f64>(),
            observed,
            curve,
        }
    }

    fn cutoffs(&self, order: &[usize], is_positive: &[f64]) -> Vec<Cutoff> {
        let positives = |rows: &[usize]| -> f64 {
            rows.iter().map(|&row| self.design.weight(row) * is_positive[row]).sum()
        };
        let (total, total_positive) = (self.weight(order), positives(order));
        let (mut cutoffs, mut flagged, mut caught) = (Vec::new(), 0.0, 0.0);
        let mut n_unflagged = order.len();
        // The lowest part would flag every row.
        for rows in self.split(order, MOST_CUTOFFS + 1).into_iter().skip(1).rev() {
            flagged += self.weight(rows);
            caught += positives(rows);
            n_unflagged -= rows.len();
            let [below, lowest] =
                [order[n_unflagged - 1], rows[0]].map(|row| self.predictions[row]);
            cutoffs.push(Cutoff {
                threshold: rounded_down(lowest, below),
                points: self.points.as_ref().map(|totals| totals[rows[0]]),
                flagged: flagged / total,
                sensitivity: (caught / total_positive).min(1.0),
                specificity: (1.0 - (flagged - caught) / (total - total_positive)).max(0.0),
                precision: caught / flagged,
                rate_unflagged: (total_positive - caught).max(0.0) / (total - flagged),
            });
        }
        cutoffs
    }
}
