//! The p-value of a candidate, from the rows themselves.
//!
//! The χ² tail that screens the candidates fails under groups, uneven weights and rare events. So
//! no claim rests on it: the fitted effect goes to a [`ScoreTest`] as a contrast.

use tabsight_additive::Family;
use tabsight_base::chance::{self, ScoreTest};
use tabsight_base::{Groups, Result};

use super::basis::{add_scaled, dot};
use super::candidate::{Candidate, Step};
use super::overlap::Span;
use crate::packed::{Key, ResidualsQuery};

/// Beyond about this many rows, a test learns the shape of its tail from a share of them,
const TESTED_ROWS: f64 = 200_000.0;
/// as long as that leaves this many of the rarer outcome.
const TESTED_EVENTS: f64 = 2_000.0;
/// Of several classes, those with the largest statistics are tested.
const TESTED_OUTPUTS: usize = 2;
/// An adjusted p-value above this claims nothing, so it is not worth refining.
pub(super) const PLAINLY_CHANCE: f64 = 0.5;
/// Nor is one below this, for classes in independent rows of equal weight.
const BEYOND_DOUBT: f64 = 1e-200;

impl Step<'_> {
    /// The adjusted p-value of what `candidate` adds. `columns` are those that the span is of.
    pub fn p_value(
        &self,
        candidate: &Candidate,
        span: &Span,
        columns: &[Candidate],
    ) -> Result<f64> {
        let screened = candidate.adjusted_p_value();
        if screened > PLAINLY_CHANCE || screened > candidate.surest.p_value * candidate.n_tries {
            return Ok(screened.min(1.0));
        }
        let (plan, family) = (self.problem.plan, self.problem.family);
        let is_plain = !plan.has_groups && !plan.weights.is_weighted();
        if is_plain
            && matches!(family, Family::Logistic | Family::Softmax)
            && screened < BEYOND_DOUBT
        {
            return Ok(screened);
        }
        let (shape, weights) = (candidate.surest.shape, &self.problem.output_weights);
        let statistic = |output| candidate.squares(self, output)[shape] / self.fit.squares[output];
        let outputs = (0..weights.len()).filter(|&output| weights[output] > 0.0);
        let mut outputs: Vec<(f64, usize)> = outputs.map(|it| (statistic(it), it)).collect();
        outputs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let n_tries =
            candidate.n_tries * outputs.len() as f64 / candidate.basis.shapes[shape].prior;
        let mut least = 1.0_f64;
        for &(_, output) in outputs.iter().take(TESTED_OUTPUTS) {
            least =
                least.min(chance::adjust(self.test(candidate, output, span, columns)?, n_tries));
            if least <= chance::SIGNIFICANCE {
                break;
            }
        }
        Ok(if candidate.trial.is_empty() { least } else { least.max(screened) })
    }

    fn test(
        &self,
        candidate: &Candidate,
        output: usize,
        span: &Span,
        columns: &[Candidate],
    ) -> Result<f64> {
        let (problem, basis) = (self.problem, &candidate.basis);
        let most = match problem.family {
            _ if problem.plan.has_groups => 1.0,
            Family::Gaussian => f64::INFINITY,
            _ => self.fit.curvatures[output] / TESTED_EVENTS,
        };
        let thinning = (self.fit.n_rows / TESTED_ROWS).min(most).max(1.0) as usize;
        let by_level = basis.shapes[candidate.surest.shape].has_levels && thinning == 1;
        let (contrast, sum) = match by_level {
            true => {
                let levels = (0..basis.n_levels()).map(|level| level as f64);
                (vec![(basis.key.clone(), levels.collect())], 0.0)
            }
            false if !candidate.trial.is_empty() => {
                (self.contrast_of_trial(candidate, output), 0.0)
            }
            false => self.contrast(candidate, output, span, columns),
        };
        let predictor = self.fit.predictor.clone();
        let query = ResidualsQuery { predictor, output, contrast, thinning };
        let rows = problem.source.residuals(query, problem.monitor)?;
        let groups = problem.plan.has_groups.then(|| Groups::new(&rows.groups));
        let weights = (!rows.weights.is_empty()).then_some(&rows.weights[..]);
        let design = chance::Design::new(weights, groups.as_ref());
        let test = ScoreTest::new(&rows.residuals, Some(&rows.variances), design);
        if by_level {
            let codes: Vec<u32> = rows.contrast.iter().map(|&level| level as u32).collect();
            return Ok(test.levels(&codes, basis.n_levels()).p_value);
        }
        let along = |row: usize| design.weight(row) * rows.residuals[row] * rows.contrast[row];
        let sum = if candidate.trial.is_empty() {
            sum
        } else {
            (0..rows.contrast.len()).map(along).sum()
        };
        let sum = sum * (self.spare * rows.contrast.len() as f64 / self.fit.n_rows).sqrt();
        let freedom = candidate.freedom(candidate.surest.shape) as f64;
        Ok(test.p_value_of_sum(sum, &rows.contrast, freedom))
    }

    /// How a refit moved one output's score against the others'.
    fn contrast_of_trial(&self, candidate: &Candidate, output: usize) -> Vec<(Key, Vec<f64>)> {
        let mut others = self.fit.curvatures.clone();
        others[output] = 0.0;
        let total = others.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let relative = |scores: &[f64]| scores[output] - dot(scores, &others) / total;
        let table = |(key, scores): &(Key, Vec<f64>)| {
            (key.clone(), scores.chunks(others.len()).map(relative).collect())
        };
        candidate.trial.iter().map(table).collect()
    }

    /// The effect that fits one output's gradients best, less the picks' imitation of it; and the
    /// sum of the gradients along it.
    fn contrast(
        &self,
        candidate: &Candidate,
        output: usize,
        span: &Span,
        columns: &[Candidate],
    ) -> (Vec<(Key, Vec<f64>)>, f64) {
        let (basis, gradients) = (&candidate.basis, candidate.gradients.at(output));
        let shape = basis.shapes[candidate.surest.shape];
        let scores = candidate.efficient_scores(self, &gradients, output);
        let mut slopes = scores[..shape.n_functions].to_vec();
        candidate.overlap.factor.as_ref().inspect(|factor| factor.solve(&mut slopes));
        slopes.resize(scores.len(), 0.0);
        let (mut sum, mut effect) = (dot(&slopes, &scores), vec![0.0; basis.n_levels()]);
        if shape.has_levels {
            for ((effect, gradient), &share) in effect.iter_mut().zip(&gradients).zip(&basis.shares)
            {
                *effect = if share > 0.0 { gradient / share } else { 0.0 };
            }
            for function in basis.functions() {
                add_scaled(&mut effect, -dot(function, &gradients), function);
            }
            sum += dot(&effect, &gradients);
        }
        basis.functions().zip(&slopes).for_each(|(it, &slope)| add_scaled(&mut effect, slope, it));

        let mut tables = vec![(basis.key.clone(), effect)];
        let imitation = candidate.overlap.imitation(span, &slopes);
        for (&(column, function), slope) in span.functions.iter().zip(imitation) {
            let basis = &columns[columns.partition_point(|it| it.column() < column)].basis;
            let Some(function) = basis.functions().nth(function).filter(|_| slope != 0.0) else {
                continue;
            };
            let at = tables.iter().position(|(key, _)| *key == basis.key).unwrap_or_else(|| {
                tables.push((basis.key.clone(), vec![0.0; basis.n_levels()]));
                tables.len() - 1
            });
            add_scaled(&mut tables[at].1, -slope, function);
        }
        (tables, sum)
    }
}
