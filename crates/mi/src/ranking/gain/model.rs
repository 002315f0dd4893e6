//! The additive model of the picks, and its fit.

use std::sync::Arc;

use tabsight_additive::{Family, QuasiNewton};
use tabsight_base::Result;

use super::basis::{Basis, Shape, add_scaled, dot};
use super::candidate::Candidate;
use super::overlap::Span;
use super::problem::{Fit, Problem};
use crate::packed::{Key, LevelSums, Predictor};

/// Keeps a coefficient finite where a column separates the classes, and does little else.
const RIDGE: f64 = 0.01;
/// The rise in the log-likelihood, over the dispersion, that is not worth another pass: this for each
/// row, within these bounds, and for each output.
const TOLERANCE_PER_ROW: f64 = 1e-5;
const TOLERANCE: [f64; 2] = [0.05, 3.0];
/// A fit that is only compared with others stops within this share of its rise, or after these steps.
const ROUGH: (f64, usize) = (0.01, 12);
/// A fit starts afresh, up to this many times, when it has changed the curvature by half.
const MAX_RESTARTS: usize = 4;

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub basis: Arc<Basis>,
    pub shape: Shape,
    /// λ for the effect of each level, if the shape has those.
    pub level_ridge: f64,
    /// For each function and then each level, one for each output.
    coefficients: Vec<f64>,
}

#[derive(Clone, Debug)]
pub(super) struct Model {
    intercept: Vec<f64>,
    pub terms: Vec<Term>,
    pub fit: Fit,
    /// The gradient of `fit` by the levels of each term, while it is known for all of them.
    gradients: Option<Vec<LevelSums>>,
}

impl Term {
    fn n_slots(&self) -> usize {
        self.shape.n_functions + if self.shape.has_levels { self.basis.n_levels() } else { 0 }
    }

    /// The scores of each level.
    fn table(&self, coefficients: &[f64], width: usize) -> Vec<f64> {
        let (smooth, levels) = coefficients.split_at(self.shape.n_functions * width);
        let mut table = levels.to_vec();
        table.resize(self.basis.n_levels() * width, 0.0);
        for (function, coefficients) in self.basis.functions().zip(smooth.chunks_exact(width)) {
            if let [coefficient] = coefficients {
                add_scaled(&mut table, *coefficient, function);
                continue;
            }
            for (scores, &value) in table.chunks_exact_mut(width).zip(function) {
                add_scaled(scores, value, coefficients);
            }
        }
        table
    }

    fn push_gradient(&self, sums: &LevelSums, width: usize, gradient: &mut Vec<f64>) {
        for function in self.basis.functions().take(self.shape.n_functions) {
            if sums.stride == 1 {
                gradient.push(dot(function, &sums.values));
                continue;
            }
            let start = gradient.len();
            gradient.resize(start + width, 0.0);
            for (line, &value) in sums.lines().zip(function) {
                add_scaled(&mut gradient[start..], value, line);
            }
        }
        if self.shape.has_levels {
            sums.lines().for_each(|line| gradient.extend(&line[..width]));
        }
    }
}

impl Model {
    /// The model without columns, whose `fit` is given.
    pub fn new(fit: Fit) -> Self {
        let intercept = fit.predictor.intercept.clone();
        Self { intercept, terms: Vec::new(), fit, gradients: None }
    }

    /// Adds a term, or gives one that is there a more flexible shape.
    pub fn set(&mut self, candidate: &Candidate, shape: usize, level_ridge: f64) {
        let (basis, shape) = (&candidate.basis, candidate.basis.shapes[shape]);
        let is_own = |term: &Term| Arc::ptr_eq(&term.basis, basis);
        let at = self.terms.iter().position(is_own).unwrap_or_else(|| {
            let known = self.gradients.take().filter(|_| !candidate.is_stale);
            self.gradients = known.map(|all| [all, vec![candidate.gradients.clone()]].concat());
            self.terms.push(Term {
                basis: basis.clone(),
                shape,
                level_ridge,
                coefficients: Vec::new(),
            });
            self.terms.len() - 1
        });
        let term = &mut self.terms[at];
        (term.shape, term.level_ridge) = (shape, level_ridge);
        term.coefficients.resize(term.n_slots() * self.intercept.len(), 0.0);
    }

    /// Takes out the terms that `is_dropped`, and returns them.
    pub fn drop(&mut self, is_dropped: impl Fn(&Term) -> bool) -> Vec<Term> {
        self.gradients = None;
        self.terms.extract_if(.., |term| is_dropped(term)).collect()
    }

    /// The coefficients of each output that are hardly shrunk.
    pub fn n_functions(&self) -> usize {
        self.terms.iter().map(|term| term.shape.n_functions).sum()
    }

    /// Refits every term to the table.
    pub fn refit(&mut self, problem: &Problem<'_>, span: &Span) -> Result<()> {
        self.refit_to(problem, span, false)
    }

    /// The same, for a model that no test will rest on.
    pub fn refit_roughly(&mut self, problem: &Problem<'_>, span: &Span) -> Result<()> {
        self.refit_to(problem, span, true)
    }

    fn refit_to(&mut self, problem: &Problem<'_>, span: &Span, is_rough: bool) -> Result<()> {
        self.maximize(problem, span, is_rough, |predictor| {
            let keys = predictor.tables.iter().map(|(key, _)| key.clone()).collect();
            problem.evaluate(predictor, keys).map(|(fit, sums)| (fit, sums.by_level))
        })
    }

    /// The rise in the log-likelihood from one column alone, found from its gradients by level.
    pub fn gain_alone(problem: &Problem<'_>, candidate: &Candidate) -> Result<f64> {
        let Candidate { basis, best, gradients, .. } = candidate;
        let (family, width, null) = (problem.family, problem.width, &problem.null);
        let mut means = null.predictor.intercept.clone();
        family.inverse_link(&mut means);
        let variance: f64 = means.iter().map(|&mean| family.variance(mean)).sum();
        let mass = null.curvatures.iter().sum::<f64>() / variance;
        let evaluate = |predictor: Predictor| {
            let (squares, curvatures) = (null.squares.clone(), vec![0.0; width]);
            let mut fit =
                Fit { squares, gradients: curvatures.clone(), curvatures, ..Fit::default() };
            let mut sums = gradients.clone();
            let (mut scores, table) = (vec![0.0; width], &predictor.tables[0].1);
            let lines = sums.values.chunks_exact_mut(gradients.stride);
            for ((line, effects), share) in lines.zip(table.chunks(width)).zip(&basis.shares) {
                scores.copy_from_slice(&predictor.intercept);
                add_scaled(&mut scores, 1.0, effects);
                add_scaled(line, share * mass, &means);
                fit.log_likelihood += dot(line, &scores);
                fit.log_likelihood -= share * mass * family.cumulant(&mut scores);
                add_scaled(line, -share * mass, &scores);
                add_scaled(&mut fit.gradients, 1.0, line);
                for (curvature, &mean) in fit.curvatures.iter_mut().zip(&scores) {
                    *curvature += share * mass * family.variance(mean);
                }
            }
            Ok((fit, vec![sums]))
        };
        let mut model = Self::new(null.clone());
        model.set(candidate, best.shape, best.level_ridge);
        let before = evaluate(model.predictor(&model.coefficients()))?.0.log_likelihood;
        model.maximize(problem, &Span::default(), false, evaluate)?;
        Ok((model.fit.log_likelihood - before).max(0.0))
    }

    fn coefficients(&self) -> Vec<f64> {
        let terms = self.terms.iter().flat_map(|term| &term.coefficients);
        self.intercept.iter().chain(terms).copied().collect()
    }

    fn predictor(&self, coefficients: &[f64]) -> Predictor {
        let width = self.intercept.len();
        let (intercept, mut rest) = coefficients.split_at(width);
        let mut tables = Vec::with_capacity(self.terms.len());
        for term in &self.terms {
            let own;
            (own, rest) = rest.split_at(term.coefficients.len());
            tables.push((term.basis.key.clone(), term.table(own, width)));
        }
        Predictor { intercept: intercept.to_vec(), tables, half: self.fit.predictor.half }
    }

    /// `evaluate` gives a fit, and the gradient by the levels of each term.
    fn maximize(
        &mut self,
        problem: &Problem<'_>,
        span: &Span,
        is_rough: bool,
        evaluate: impl Fn(Predictor) -> Result<(Fit, Vec<LevelSums>)>,
    ) -> Result<()> {
        let (width, mut coefficients) = (problem.width, self.coefficients());
        let slots = Slots::new(self, problem, span);
        let ridge: Vec<f64> = slots.ridges.iter().flat_map(|&it| vec![it; width]).collect();
        for _ in 0..MAX_RESTARTS {
            let start = self.fit.curvatures.clone();
            let tolerance = (TOLERANCE_PER_ROW * problem.null.n_rows)
                .clamp(TOLERANCE[0], TOLERANCE[1])
                * self.fit.dispersion()
                * problem.n_free_outputs();
            let mut solver = QuasiNewton::new(ridge.clone(), tolerance);
            if is_rough {
                (solver.relative_tolerance, solver.most_steps) = ROUGH;
            }
            let mut known = self.gradients.take().map(|all| (self.fit.clone(), all));
            let mut fits = Vec::new();
            let expand = |point: &[f64]| {
                // The first point is the present one.
                let (fit, by_level) =
                    known.take().map_or_else(|| evaluate(self.predictor(point)), Ok)?;
                let mut gradient = fit.gradients.clone();
                for (term, sums) in self.terms.iter().zip(&by_level) {
                    term.push_gradient(sums, width, &mut gradient);
                }
                let value = fit.log_likelihood;
                fits.push((point.to_vec(), fit, by_level));
                Ok((value, gradient))
            };
            let precondition = |way: &mut [f64]| slots.solve(problem, span, &start, way);
            solver.maximize(&mut coefficients, expand, precondition)?;
            if let Some((_, fit, by_level)) = fits.into_iter().rfind(|it| it.0 == coefficients) {
                (self.fit, self.gradients) = (fit, Some(by_level));
            }
            if 2.0 * self.fit.curvatures.iter().sum::<f64>() > start.iter().sum() {
                break;
            }
        }
        let mut values = coefficients.into_iter();
        let terms = self.terms.iter_mut().flat_map(|term| &mut term.coefficients);
        self.intercept.iter_mut().chain(terms).zip(&mut values).for_each(|(own, new)| *own = new);
        Ok(())
    }
}

/// For the intercept, each function and each level: its ridge and its share of the curvature.
struct Slots {
    ridges: Vec<f64>,
    shares: Vec<f64>,
    /// The slot of each function of the span that the model has, and that repeats no other.
    of_span: Vec<Option<usize>>,
}

impl Slots {
    fn new(model: &Model, problem: &Problem<'_>, span: &Span) -> Self {
        let ridge = if problem.family == Family::Gaussian { 1e-9 } else { RIDGE };
        let of_span = vec![None; span.functions.len()];
        let mut slots = Self { ridges: vec![0.0], shares: vec![1.0], of_span };
        for term in &model.terms {
            let first = slots.ridges.len();
            for (at, &(column, function)) in span.functions.iter().enumerate() {
                let is_own = term.basis.key == Key::Column(column);
                if is_own && function < term.shape.n_functions && !span.factor.is_skipped(at) {
                    slots.of_span[at] = Some(first + function);
                }
            }
            slots.ridges.resize(first + term.shape.n_functions, ridge);
            slots.shares.resize(slots.ridges.len(), 1.0);
            if term.shape.has_levels {
                slots.shares.extend(&term.basis.shares);
                slots.ridges.resize(slots.shares.len(), term.level_ridge);
            }
        }
        slots
    }

    /// Divides by the information that there would be if all rows had the same curvature.
    fn solve(&self, problem: &Problem<'_>, span: &Span, curvatures: &[f64], way: &mut [f64]) {
        let width = problem.width;
        for (output, (curvature, weight)) in
            curvatures.iter().zip(&problem.output_weights).enumerate()
        {
            let value = |slot: &Option<usize>| slot.map_or(0.0, |slot| way[slot * width + output]);
            let mut solved: Vec<f64> = self.of_span.iter().map(value).collect();
            span.factor.solve(&mut solved);
            for (slot, value) in self.of_span.iter().zip(solved) {
                slot.inspect(|slot| way[slot * width + output] = value);
            }
            for (slot, (share, ridge)) in self.shares.iter().zip(&self.ridges).enumerate() {
                way[slot * width + output] *= weight / (share * curvature + ridge + 1e-9);
            }
        }
    }
}
