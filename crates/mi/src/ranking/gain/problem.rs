//! What every search on one table shares: the target's likelihood, and each column's basis.

use std::sync::Arc;

use tabsight_additive::Family;
use tabsight_base::{Monitor, Result};

use super::basis::Basis;
use crate::outcome_plan::OutcomePlan;
use crate::packed::{Key, LevelSums, Predictor, Summand, Sums, SumsQuery};
use crate::{CountSource, Plan};

/// The share of a quantity's variance below which a fit counts as exact.
const LEAST_UNEXPLAINED: f64 = 1e-7;

pub(super) struct Problem<'a> {
    pub plan: &'a Plan,
    pub source: CountSource<'a>,
    pub monitor: &'a Monitor,
    /// Whether gains allow for what chance would give.
    pub correction: bool,
    /// Whether a pick is set against every column, or only against the likeliest.
    pub compares_all: bool,
    pub family: Family,
    pub width: usize,
    /// The fit without any column.
    pub null: Fit,
    /// For each output, 1 less its class's share under softmax, or else 1; 0 if no row has it.
    pub output_weights: Vec<f64>,
    /// The columns that can tell anything, with their bases.
    pub bases: Vec<(usize, Arc<Basis>)>,
    saturated: f64,
    /// For a survival target, the weighted events at each step of the baseline hazard.
    events_by_time: Vec<f64>,
}

/// A model as the pieces of the table see it, and how well it does.
#[derive(Clone, Debug, Default)]
pub(super) struct Fit {
    pub predictor: Predictor,
    pub log_likelihood: f64,
    pub n_rows: f64,
    /// For each output, the sums of g, of g² and of the curvature h. Copies of a row raise the second.
    pub gradients: Vec<f64>,
    pub squares: Vec<f64>,
    pub curvatures: Vec<f64>,
}

impl Fit {
    /// How many times noisier the gradients are than the likelihood says: the residual variance of
    /// a quantity, and otherwise the effect of weights, copies and overdispersion.
    pub fn dispersion(&self) -> f64 {
        let ratio = self.squares.iter().sum::<f64>() / self.curvatures.iter().sum::<f64>();
        ratio.max(1e-12)
    }
}

impl<'a> Problem<'a> {
    pub fn new(
        plan: &'a Plan,
        outcome: &OutcomePlan,
        source: CountSource<'a>,
        correction: bool,
        monitor: &'a Monitor,
    ) -> Result<Self> {
        let (family, width) = (outcome.family(), outcome.width());
        let is_survival = matches!(outcome, OutcomePlan::Survival { .. });
        // At a score of 0 the mean is known, so the gradient tells each output's total.
        let zero = Predictor { intercept: vec![0.0; width], ..Predictor::default() };
        let keys = Vec::from_iter(is_survival.then_some(Key::Time));
        let query = SumsQuery::new(zero.clone(), Summand::Gradient, keys.clone());
        let sums = source.sums(SumsQuery { with_saturated: true, ..query }, monitor)?;
        plan.weights.check_rows(sums.n_rows)?;
        let mut at_zero = zero.intercept.clone();
        family.inverse_link(&mut at_zero);
        let mean = |&[gradient, _, curvature]: &[f64; 3]| {
            let mean = at_zero[0] + gradient / curvature * family.variance(at_zero[0]);
            if family == Family::Softmax && mean < 1e-12 { 0.0 } else { mean }
        };
        let means: Vec<f64> = sums.totals.iter().map(mean).collect();
        let output_weight = |&mean: &f64| match family {
            Family::Softmax => f64::from(mean > 0.0) * (1.0 - mean),
            _ => 1.0,
        };
        let mut problem = Self {
            plan,
            source,
            monitor,
            correction,
            compares_all: !plan.is_sparse,
            family,
            width,
            null: Fit::default(),
            output_weights: means.iter().map(output_weight).collect(),
            bases: Vec::new(),
            saturated: sums.saturated,
            events_by_time: Vec::new(),
        };
        if is_survival {
            problem.events_by_time = problem.count_events(None)?;
        }
        let intercept = means.iter().map(|&mean| family.link(mean)).collect();
        problem.null = problem.evaluate(Predictor { intercept, ..zero }, Vec::new())?.0;

        let columns = plan.varying();
        let masses = problem
            .masses(&problem.null, columns.iter().map(|&column| Key::Column(column)).collect())?;
        problem.bases = source.map(columns.len(), |at| {
            let basis = Basis::of_column(columns[at], plan.feature(columns[at]), masses[at].at(0));
            monitor.check().map(|()| (columns[at], Arc::new(basis)))
        })?;
        problem.bases.retain(|(_, basis)| !basis.shapes.is_empty());
        Ok(problem)
    }

    pub fn sums(&self, predictor: Predictor, summand: Summand, keys: Vec<Key>) -> Result<Sums> {
        self.source.sums(SumsQuery::new(predictor, summand, keys), self.monitor)
    }

    /// The curvature of a `fit` in each level of each key.
    pub fn masses(&self, fit: &Fit, keys: Vec<Key>) -> Result<Vec<LevelSums>> {
        Ok(self.sums(fit.predictor.clone(), Summand::Curvature, keys)?.by_level)
    }

    /// The fit of `predictor`, and its gradients by the levels of `keys`. The first is by output.
    ///
    /// A survival target first gets Breslow's baseline hazard, so its likelihood is Cox's.
    pub fn evaluate(&self, mut predictor: Predictor, keys: Vec<Key>) -> Result<(Fit, Sums)> {
        let mut shift = 0.0;
        if !self.events_by_time.is_empty() {
            let events = match predictor.half {
                None => self.events_by_time.clone(),
                half => self.count_events(half)?,
            };
            let at_risk = self.sums(predictor.clone(), Summand::Curvature, vec![Key::Time])?;
            let mut at_risk = at_risk.by_level[0].at(0);
            (1..at_risk.len()).rev().for_each(|step| at_risk[step - 1] += at_risk[step]);
            let (mut hazard, mut offsets) = (0.0, Vec::new());
            for (events, at_risk) in events.into_iter().zip(at_risk) {
                if events > 0.0 {
                    hazard += events / at_risk;
                    shift += events * (events / at_risk / hazard).ln();
                }
                offsets.push(self.family.link(hazard));
            }
            predictor.tables.push((Key::Time, offsets));
        }
        let sums = self.sums(predictor.clone(), Summand::Gradient, keys)?;
        let fit = Fit {
            predictor,
            log_likelihood: sums.log_likelihood + shift,
            n_rows: sums.n_rows as f64,
            gradients: sums.totals.iter().map(|total| total[0]).collect(),
            squares: sums.totals.iter().map(|total| total[1] * self.plan.copies).collect(),
            curvatures: sums.totals.iter().map(|total| total[2]).collect(),
        };
        Ok((fit, sums))
    }

    /// With a hazard of next to 0, the gradient is the events.
    fn count_events(&self, half: Option<u64>) -> Result<Vec<f64>> {
        let predictor = Predictor { intercept: vec![-200.0], tables: Vec::new(), half };
        Ok(self.sums(predictor, Summand::Gradient, vec![Key::Time])?.by_level[0].at(0))
    }

    /// The outputs that can vary freely.
    pub fn n_free_outputs(&self) -> f64 {
        self.output_weights.iter().sum()
    }

    /// Whether a model with this log-likelihood leaves nothing to explain.
    pub fn is_exact(&self, log_likelihood: f64) -> bool {
        let gain = log_likelihood - self.null.log_likelihood;
        self.share(self.null.log_likelihood, gain) > 1.0 - 10.0 * LEAST_UNEXPLAINED
    }

    /// A `gain` over the log-likelihood `before`, in nats per row. A quantity's variance is fitted
    /// along with its mean.
    pub fn nats(&self, before: f64, gain: f64) -> f64 {
        if self.family != Family::Gaussian {
            return gain / self.null.n_rows;
        }
        let floor = LEAST_UNEXPLAINED * self.null_deviance();
        let left = (self.saturated - before).max(floor);
        (left / (left - gain).max(floor)).ln() / 2.0
    }

    /// The same as a share of the target: of its entropy, variance or deviance, or for survival
    /// times of their randomness (O'Quigley, Xu and Stare, 2005).
    pub fn share(&self, before: f64, gain: f64) -> f64 {
        if self.events_by_time.is_empty() {
            return (gain / self.null_deviance()).min(1.0);
        }
        let n_events: f64 = self.events_by_time.iter().sum();
        let left = |gain: f64| (-2.0 * (before + gain - self.null.log_likelihood) / n_events).exp();
        left(0.0) - left(gain)
    }

    /// What a perfect model would gain.
    pub fn null_deviance(&self) -> f64 {
        (self.saturated - self.null.log_likelihood).max(f64::MIN_POSITIVE)
    }
}
