//! A target and its weights, as what each row adds to a family's mass and sums.

use std::ops::Range;

use tabsight_base::Target;

use crate::Family;
use crate::batch::Batch;
use crate::risk_sets::{Baseline, RiskSets};

/// The score of a class that only pads a row to whole vectors.
pub const ABSENT: f64 = -1e300;

/// What an additive model is fitted to.
///
/// [`new`](Self::new) scales a whole table's weights and values. The other constructors take them
/// as they are, so that the sums of a table's pieces add up.
#[derive(Clone, Debug)]
pub struct Response {
    family: Family,
    width: usize,
    /// Each row's class under softmax; otherwise empty, as there is one output.
    outputs: Vec<u32>,
    sums: Vec<f64>,
    masses: Vec<f64>,
    units: (f64, f64),
    risk_sets: Option<RiskSets>,
}

impl Response {
    /// Scales the weights to a mean of 1, and a quantity to a mean of 0 and a variance of 1.
    pub fn new(target: &Target, weights: Option<&[f64]>) -> Self {
        let weights = weights.map(with_mean_one);
        let weights = weights.as_deref();
        match target {
            Target::Classes(classes) => {
                Self::classes(classes.codes(), classes.levels().len(), weights)
            }
            Target::Values(values) => {
                let (center, scale) = mean_and_spread(values, weights);
                let values: Vec<f64> =
                    values.iter().map(|value| (value - center) / scale).collect();
                Self { units: (center, scale), ..Self::values(&values, weights) }
            }
            Target::Rate { events, exposure } => Self::counts(events, exposure, weights),
            Target::Survival { time, event } => Self::survival(time, event, weights),
        }
    }

    /// A quantity.
    pub fn values(values: &[f64], weights: Option<&[f64]>) -> Self {
        Self::of(Family::Gaussian, values.to_vec(), vec![1.0; values.len()], weights)
    }

    /// Classes, coded from 0. Of two, the score is the log-odds of the second.
    pub fn classes(codes: &[u32], n_classes: usize, weights: Option<&[f64]>) -> Self {
        let ones = vec![1.0; codes.len()];
        if n_classes <= 2 {
            return Self::of(
                Family::Logistic,
                codes.iter().map(|&it| it.into()).collect(),
                ones,
                weights,
            );
        }
        let response = Self::of(Family::Softmax, ones.clone(), ones, weights);
        Self { width: n_classes, outputs: codes.to_vec(), ..response }
    }

    /// Counts of events, each in its exposure.
    pub fn counts(events: &[f64], exposure: &[f64], weights: Option<&[f64]>) -> Self {
        Self::of(Family::Poisson, events.to_vec(), exposure.to_vec(), weights)
    }

    /// Follow-up times, as counts of 0 or 1 whose exposure is the cumulative baseline hazard.
    ///
    /// Fitting the scores and calling [`update_baseline`](Self::update_baseline) in turn converges
    /// to Cox's estimate (Whitehead, 1980). The baseline starts as that of equal hazards.
    pub fn survival(time: &[f64], event: &[bool], weights: Option<&[f64]>) -> Self {
        let events = event.iter().map(|&event| u8::from(event).into()).collect();
        let mut response = Self::of(Family::Poisson, events, vec![1.0; time.len()], weights);
        response.risk_sets = Some(RiskSets::new(time, event, &response.masses));
        response.update_baseline(|_| 1.0);
        response
    }

    fn of(
        family: Family,
        mut sums: Vec<f64>,
        mut masses: Vec<f64>,
        weights: Option<&[f64]>,
    ) -> Self {
        for ((sum, mass), weight) in
            sums.iter_mut().zip(&mut masses).zip(weights.unwrap_or_default())
        {
            *sum *= weight;
            *mass *= weight;
        }
        Self {
            family,
            width: 1,
            outputs: Vec::new(),
            sums,
            masses,
            units: (0.0, 1.0),
            risk_sets: None,
        }
    }

    /// The family.
    pub fn family(&self) -> Family {
        self.family
    }

    /// The number of scores per row: one for each class under softmax, and otherwise one.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.sums.len()
    }

    /// Whether this is a survival target, whose masses depend on the scores.
    pub fn has_baseline(&self) -> bool {
        self.risk_sets.is_some()
    }

    /// The center and scale that turn a score back into a quantity's own units.
    pub fn units(&self) -> (f64, f64) {
        self.units
    }

    /// Each row's weight times its exposure.
    pub fn masses(&self) -> &[f64] {
        &self.masses
    }

    /// The output that `row` adds to, and what it adds: its weight times its value or count.
    #[inline]
    pub fn entry(&self, row: usize) -> (usize, f64) {
        (self.outputs.get(row).map_or(0, |&output| output as usize), self.sums[row])
    }

    /// g: what `row` adds to the gradient of `output`, whose mean is `mean`.
    #[inline]
    pub fn gradient(&self, row: usize, output: usize, mean: f64) -> f64 {
        let (own, sum) = self.entry(row);
        (if own == output { sum } else { 0.0 }) - self.masses[row] * mean
    }

    /// h: what `row` adds to the curvature of an output whose mean is `mean`.
    #[inline]
    pub fn curvature(&self, row: usize, mean: f64) -> f64 {
        self.masses[row] * self.family.variance(mean)
    }

    /// The log-likelihood of `row`, up to a constant. Turns its `scores` into its means.
    #[inline]
    pub fn log_likelihood(&self, row: usize, scores: &mut [f64]) -> f64 {
        let (own, sum) = self.entry(row);
        sum * scores[own] - self.masses[row] * self.family.cumulant(scores)
    }

    /// The log-likelihood of some `rows`, in vector instructions.
    ///
    /// Turns their `scores`, row after row, into their gradients, and writes their `curvatures`.
    /// Under softmax a row has a multiple of four scores; those beyond its classes are [`ABSENT`].
    pub fn evaluate(&self, rows: Range<usize>, scores: &mut [f64], curvatures: &mut [f64]) -> f64 {
        let batch = Batch {
            family: self.family,
            outputs: self.outputs.get(rows.clone()).unwrap_or_default(),
            sums: &self.sums[rows.clone()],
            masses: &self.masses[rows],
        };
        batch.evaluate(tabsight_base::simd::level(), scores, curvatures)
    }

    /// The log-likelihood of scores that fit every row exactly, which no model can exceed.
    pub fn saturated_log_likelihood(&self) -> f64 {
        let rows = self.sums.iter().zip(&self.masses).filter(|(sum, _)| **sum != 0.0);
        match self.family {
            Family::Logistic | Family::Softmax => 0.0,
            Family::Gaussian => rows.map(|(sum, mass)| sum * (sum / mass) / 2.0).sum(),
            Family::Poisson => rows.map(|(sum, mass)| sum * ((sum / mass).ln() - 1.0)).sum(),
        }
    }

    /// The scores of the model without terms.
    pub fn null_scores(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.width];
        for row in 0..self.n_rows() {
            let (output, sum) = self.entry(row);
            sums[output] += sum;
        }
        let mass: f64 = self.masses.iter().sum();
        sums.iter().map(|sum| self.family.link(sum / mass)).collect()
    }

    /// For a survival target, sets the masses to fit each row's relative `hazard`, exp(score), and
    /// returns the baseline. Other targets have none.
    pub fn update_baseline(&mut self, hazard: impl Fn(usize) -> f64) -> Option<Baseline> {
        Some(self.risk_sets.as_ref()?.accumulate(hazard, &mut self.masses))
    }
}

fn with_mean_one(weights: &[f64]) -> Vec<f64> {
    let largest = weights.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let mean = weights.iter().map(|weight| weight / largest).sum::<f64>() / weights.len() as f64;
    weights.iter().map(|weight| weight / largest / mean).collect()
}

/// Works on shares of the range, so that no square overflows and no offset cancels.
fn mean_and_spread(values: &[f64], weights: Option<&[f64]>) -> (f64, f64) {
    let range = tabsight_base::NumberRange::of(values);
    let length = (range.max - range.min).max(f64::MIN_POSITIVE);
    let mean_of = |term: &dyn Fn(f64) -> f64| {
        let terms = values.iter().map(|value| term((value - range.min) / length));
        let sum: f64 = match weights {
            None => terms.sum(),
            Some(weights) => terms.zip(weights).map(|(term, weight)| term * weight).sum(),
        };
        sum / values.len() as f64
    };
    let mean = mean_of(&|share| share);
    let spread = mean_of(&|share| (share - mean) * (share - mean)).sqrt();
    (range.min + mean * length, (spread * length).max(f64::MIN_POSITIVE))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gradient_and_curvature_are_the_derivatives_of_the_likelihood() {
        let weights = Some(&[0.5, 2.0, 1.5][..]);
        let responses = [
            Response::values(&[0.3, -1.0, 2.0], weights),
            Response::classes(&[0, 1, 1], 2, weights),
            Response::classes(&[2, 0, 1], 3, weights),
            Response::counts(&[0.0, 4.0, 1.0], &[0.5, 2.0, 3.0], weights),
        ];
        for (response, row) in responses.iter().flat_map(|it| (0..3).map(move |row| (it, row))) {
            let scores = |shift: f64| [0.4 + shift, -0.2, 0.1][..response.width()].to_vec();
            let at = |shift: f64| response.log_likelihood(row, &mut scores(shift));
            let mut means = scores(0.0);
            response.family().inverse_link(&mut means);
            let (slope, bend) =
                ((at(1e-4) - at(-1e-4)) / 2e-4, (2.0 * at(0.0) - at(1e-4) - at(-1e-4)) / 1e-8);
            assert!((response.gradient(row, 0, means[0]) - slope).abs() < 1e-6);
            assert!((response.curvature(row, means[0]) - bend).abs() < 1e-5);
        }
    }

    #[test]
    fn the_baseline_of_equal_hazards_is_nelson_and_aalens() {
        let mut response =
            Response::survival(&[3.0, 1.0, 2.0, 4.0], &[true, true, false, false], None);
        assert_eq!(response.masses(), [0.75, 0.25, 0.25, 0.75]);
        let baseline = response.update_baseline(|_| 1.0).unwrap();
        assert_eq!((baseline.times, baseline.hazards), (vec![1.0, 3.0], vec![0.25, 0.75]));
    }
}
