//! The rules chosen so far, and their effects.
//!
//! Rows for which the same rules hold have the same scores, so a refit needs only the totals of
//! each such pattern. Ten rules have at most 1,024, however many rows there are.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tabsight_additive::{Baseline, Expansion, Family, Newton, Response};
use tabsight_base::{Monitor, Result};

use super::clause::Clause;
use super::information::add_information;
use super::softmax::Softmax;
use crate::rows::RowSet;

/// It only settles the shift that softmax ignores, and keeps the intercepts finite.
pub(super) const INTERCEPT_RIDGE: f64 = 1e-8;
/// A smaller share of the variance is rounding error.
pub(super) const LEAST_DISPERSION: f64 = 1e-12;
/// Rounds of fitting the effects and the baseline hazard in turn.
const MOST_ROUNDS: usize = 200;

/// A rule in the search.
#[derive(Clone, Debug)]
pub(super) struct Term {
    /// Empty for a rule that the user wrote.
    pub clauses: Vec<Clause>,
    pub rows: RowSet,
    /// The score that it adds to.
    pub output: usize,
    /// The sign that its effect must have, or 0.
    pub sign: i8,
    /// Its score statistic when it was chosen.
    pub gain: f64,
    /// Whether that was within chance, given all that was tried.
    pub is_doubtful: bool,
}

impl Term {
    /// The effect of a coefficient of 1. A coefficient with a `sign` is never negative.
    fn unit(&self) -> f64 {
        if self.sign < 0 { -1.0 } else { 1.0 }
    }
}

/// An additive model of some terms.
#[derive(Clone)]
pub(super) struct Terms {
    pub response: Response,
    pub terms: Vec<Term>,
    /// An intercept per output, then one for each term.
    coefficients: Vec<f64>,
    /// Each row's pattern.
    pub patterns: Vec<u32>,
    /// The terms that hold in each pattern, ascending.
    pub active: Vec<Vec<u16>>,
    /// Each pattern's mass, and its sum for each output.
    pub masses: Vec<f64>,
    pub sums: Vec<f64>,
    pub baseline: Option<Baseline>,
}

impl Terms {
    pub fn new(response: Response) -> Self {
        let mut model = Self {
            terms: Vec::new(),
            coefficients: response.null_scores(),
            patterns: vec![0; response.n_rows()],
            active: vec![Vec::new()],
            masses: Vec::new(),
            sums: Vec::new(),
            baseline: None,
            response,
        };
        model.pool();
        model
    }

    pub fn intercepts(&self) -> &[f64] {
        &self.coefficients[..self.response.width()]
    }

    pub fn effect(&self, term: usize) -> f64 {
        self.coefficients[self.response.width() + term] * self.terms[term].unit()
    }

    pub fn effects(&self) -> Vec<f64> {
        (0..self.terms.len()).map(|term| self.effect(term)).collect()
    }

    /// The unit in which the log-likelihood is measured: for squared error, the residual variance.
    pub fn dispersion(&self) -> f64 {
        if self.response.family() != Family::Gaussian {
            return 1.0;
        }
        // The response has a variance of 1.
        let patterns = self.scores().into_iter().zip(self.sums.iter().zip(&self.masses));
        let explained: f64 =
            patterns.map(|(score, (sum, mass))| score * (2.0 * sum - mass * score)).sum();
        (1.0 - explained / self.patterns.len() as f64).max(LEAST_DISPERSION)
    }

    /// The terms that part the rows as an earlier one does, for another output.
    pub fn repeats(&self) -> Vec<usize> {
        let are_alike = |a: &Term, b: &Term| {
            a.output != b.output
                && (a.rows == b.rows
                    || a.rows.count_shared(&b.rows) == 0 && a.rows == b.rows.complement())
        };
        let repeats =
            |&at: &usize| self.terms[..at].iter().any(|it| are_alike(it, &self.terms[at]));
        (0..self.terms.len()).filter(repeats).collect()
    }

    /// Adds a term of effect 0.
    pub fn push(&mut self, term: Term) {
        let number = self.terms.len() as u16;
        let mut sides = vec![[0u32; 2]; self.active.len()];
        for (row, &pattern) in self.patterns.iter().enumerate() {
            sides[pattern as usize][usize::from(term.rows.contains(row))] = 1;
        }
        // Numbered by the old patterns and not by their first rows, so as to ignore the rows' order.
        let mut active = Vec::with_capacity(2 * self.active.len());
        for (sides, old) in sides.iter_mut().zip(&self.active) {
            for (side, holds) in sides.iter_mut().zip([None, Some(number)]).filter(|it| *it.0 == 1)
            {
                *side = active.len() as u32;
                active.push(old.iter().copied().chain(holds).collect());
            }
        }
        for (row, pattern) in self.patterns.iter_mut().enumerate() {
            *pattern = sides[*pattern as usize][usize::from(term.rows.contains(row))];
        }
        self.active = active;
        self.terms.push(term);
        self.coefficients.push(0.0);
        self.pool();
    }

    /// Takes a term out, and joins the patterns that only it told apart.
    pub fn remove(&mut self, term: usize) -> Term {
        for active in &mut self.active {
            active.retain(|&other| usize::from(other) != term);
            active.iter_mut().for_each(|other| *other -= u16::from(usize::from(*other) > term));
        }
        let (mut joined, mut numbers) = (Vec::new(), FxHashMap::default());
        let mut renumbered: Vec<u32> = Vec::with_capacity(self.active.len());
        for active in &self.active {
            renumbered.push(*numbers.entry(active).or_insert_with(|| {
                joined.push(active.clone());
                joined.len() as u32 - 1
            }));
        }
        self.patterns.iter_mut().for_each(|pattern| *pattern = renumbered[*pattern as usize]);
        self.active = joined;
        self.coefficients.remove(self.response.width() + term);
        self.pool();
        self.terms.remove(term)
    }

    fn pool(&mut self) {
        let width = self.response.width();
        self.masses = vec![0.0; self.active.len()];
        self.sums = vec![0.0; self.active.len() * width];
        for (row, (&pattern, mass)) in self.patterns.iter().zip(self.response.masses()).enumerate()
        {
            let (output, sum) = self.response.entry(row);
            self.masses[pattern as usize] += mass;
            self.sums[pattern as usize * width + output] += sum;
        }
    }

    /// Fits all effects with this `ridge`, until the log-likelihood rises by under `tolerance`.
    pub fn refit(&mut self, ridge: f64, tolerance: f64, monitor: &Monitor) -> Result<()> {
        if self.response.family() == Family::Softmax {
            let own = self.terms.iter().map(|term| term.output..term.output + 1);
            let mut point = self.coefficients.clone();
            self.softmax(own.collect()).fit(
                &mut point,
                [INTERCEPT_RIDGE, ridge],
                tolerance,
                monitor,
            )?;
            self.coefficients = point;
            return Ok(());
        }
        let mut ridges = vec![ridge; self.coefficients.len()];
        ridges[0] = INTERCEPT_RIDGE;
        let mut newton = Newton::new(ridges, tolerance);
        for (is_bounded, term) in newton.is_bounded[1..].iter_mut().zip(&self.terms) {
            *is_bounded = term.sign != 0;
        }
        for _ in 0..MOST_ROUNDS {
            let mut point = self.coefficients.clone();
            let found =
                newton.maximize(&mut point, |at| monitor.check().map(|()| self.expand(at)))?;
            let moved = (1..point.len()).map(|at| {
                (point[at] - self.coefficients[at]).powi(2) * found.information[(at, at)]
            });
            let is_settled = moved.sum::<f64>() < tolerance;
            self.coefficients = point;
            if !self.response.has_baseline() {
                break;
            }
            // The baseline takes the place of an intercept.
            self.coefficients[0] = 0.0;
            let hazards = self.means();
            self.baseline =
                self.response.update_baseline(|row| hazards[self.patterns[row] as usize]);
            self.pool();
            if is_settled {
                break;
            }
        }
        Ok(())
    }

    /// The patterns, for a fit in which each term acts on these `classes`.
    pub fn softmax(&self, classes: Vec<Range<usize>>) -> Softmax<'_> {
        let Self { active, masses, sums, .. } = self;
        Softmax { width: self.response.width(), active, masses, sums, classes }
    }

    /// Each pattern's scores.
    pub fn scores(&self) -> Vec<f64> {
        let mut scores = vec![0.0; self.sums.len()];
        for (pattern, scores) in scores.chunks_exact_mut(self.response.width()).enumerate() {
            self.add_up(&self.coefficients, pattern, scores);
        }
        scores
    }

    /// Each pattern's means.
    pub fn means(&self) -> Vec<f64> {
        let mut means = self.scores();
        let family = self.response.family();
        means.chunks_exact_mut(self.response.width()).for_each(|it| family.inverse_link(it));
        means
    }

    fn add_up(&self, coefficients: &[f64], pattern: usize, scores: &mut [f64]) {
        let (intercepts, coefficients) = coefficients.split_at(scores.len());
        scores.copy_from_slice(intercepts);
        for term in self.active[pattern].iter().map(|&term| usize::from(term)) {
            scores[self.terms[term].output] += coefficients[term] * self.terms[term].unit();
        }
    }

    /// For one score.
    fn expand(&self, coefficients: &[f64]) -> Expansion {
        let (family, mut sum) = (self.response.family(), Expansion::zero(coefficients.len()));
        let mut curvatures = Vec::with_capacity(self.masses.len());
        for (pattern, (mass, total)) in self.masses.iter().zip(&self.sums).enumerate() {
            let mut score = [0.0];
            self.add_up(coefficients, pattern, &mut score);
            sum.log_likelihood += total * score[0] - mass * family.cumulant(&mut score);
            let [mean] = score;
            curvatures.push(mass * family.variance(mean));
            sum.gradient[0] += total - mass * mean;
            for term in self.active[pattern].iter().map(|&term| usize::from(term)) {
                sum.gradient[1 + term] += self.terms[term].unit() * (total - mass * mean);
            }
        }
        let places: Vec<usize> = (1..coefficients.len()).collect();
        add_information(&mut sum.information, &self.active, &places, |it| curvatures[it]);
        for (at, term) in (1..).zip(&self.terms).filter(|(_, term)| term.sign < 0) {
            for other in (0..coefficients.len()).filter(|&other| other != at) {
                sum.information[(other.min(at), other.max(at))] *= term.unit();
            }
        }
        sum
    }
}
