//! What the chosen rules leave unexplained of one score, and what a new rule would gain from it.

use faer::Mat;
use rayon::prelude::*;
use tabsight_additive::{Family, Projection};

use super::information::add_information;
use super::terms::{LEAST_DISPERSION, Terms};
use crate::rows::RowSet;

const TASK_ROWS: usize = 1 << 14;

/// The model, expanded to second order in one output.
pub(super) struct Residuals<'m> {
    pub model: &'m Terms,
    pub output: usize,
    /// The terms that add to the output. With the intercept before them, they are projected out.
    pub own: Vec<usize>,
    /// For each term, its place after the intercept, or 0 if it adds to another output.
    places: Vec<usize>,
    /// Each pattern's mean.
    pub means: Vec<f64>,
    /// Each row's g and h.
    pub rows: Vec<[f64; 2]>,
    pub projection: Projection,
    /// The same without the ridge.
    span: Projection,
    pub ridge: f64,
    /// The sum of h.
    pub whole: f64,
    /// The variance of a sum of g per unit of h: for squared error, that of the residuals.
    pub dispersion: f64,
}

/// The sums over a candidate's rows.
#[derive(Clone, Debug)]
pub(super) struct Overlap {
    pub g: f64,
    /// Of h within each projected term. The first is the intercept's, and so the whole.
    pub h: Vec<f64>,
}

impl<'m> Residuals<'m> {
    pub fn new(model: &'m Terms, output: usize, ridge: f64) -> Self {
        let response = &model.response;
        let family = response.family();
        let is_free = |term: usize| model.terms[term].sign == 0 || model.effect(term) != 0.0;
        let own: Vec<usize> = (0..model.terms.len())
            .filter(|&term| model.terms[term].output == output && is_free(term))
            .collect();
        let mut places = vec![0; model.terms.len()];
        own.iter().zip(1..).for_each(|(&term, place)| places[term] = place);
        let means: Vec<f64> =
            model.means().into_iter().skip(output).step_by(response.width()).collect();

        let mut information = Mat::zeros(own.len() + 1, own.len() + 1);
        let curvature = |pattern: usize| model.masses[pattern] * family.variance(means[pattern]);
        add_information(&mut information, &model.active, &places, curvature);
        let span = Projection::new(information.as_ref());
        (1..=own.len()).for_each(|at| information[(at, at)] += ridge);
        let projection = Projection::new(information.as_ref());

        // What the ridge withholds from the chosen rules is no reason to choose their like again.
        let mut withheld = vec![0.0];
        withheld.extend(own.iter().map(|&term| ridge * model.effect(term)));
        projection.solve(&mut withheld);
        let released = |(pattern, &mean): (usize, &f64)| {
            let step: f64 = acting(model, &places, pattern).map(|at| withheld[at]).sum();
            [mean + family.variance(mean) * step, family.variance(mean)]
        };
        let released: Vec<[f64; 2]> = means.iter().enumerate().map(released).collect();

        let mut rows = vec![[0.0; 2]; response.n_rows()];
        let tasks = rows.par_chunks_mut(TASK_ROWS).enumerate().map(|(task, rows)| {
            let (mut squares, mut total) = (0.0, 0.0);
            for (cell, row) in rows.iter_mut().zip(task * TASK_ROWS..) {
                let [mean, variance] = released[model.patterns[row] as usize];
                *cell = [response.gradient(row, output, mean), response.masses()[row] * variance];
                squares += cell[0] * cell[0];
                total += cell[1];
            }
            (squares, total)
        });
        let tasks: Vec<(f64, f64)> = tasks.collect();
        let whole: f64 = tasks.iter().map(|it| it.1).sum();
        let ratio = tasks.iter().map(|it| it.0).sum::<f64>() / whole;
        let dispersion = ratio.max(if family == Family::Gaussian { LEAST_DISPERSION } else { 1.0 });
        Self { model, output, own, places, means, rows, projection, span, ridge, whole, dispersion }
    }

    /// The projected terms that hold in `pattern`.
    pub fn acting(&self, pattern: usize) -> impl Iterator<Item = usize> {
        acting(self.model, &self.places, pattern)
    }

    pub fn overlap(&self, rows: &RowSet) -> Overlap {
        let (mut g, mut by_pattern) = (0.0, vec![0.0; self.means.len()]);
        for (block, &word) in rows.words().iter().enumerate() {
            let mut word = word;
            while word != 0 {
                let row = 64 * block + word.trailing_zeros() as usize;
                g += self.rows[row][0];
                by_pattern[self.model.patterns[row] as usize] += self.rows[row][1];
                word &= word - 1;
            }
        }
        let mut h = vec![0.0; self.own.len() + 1];
        for (pattern, &sum) in by_pattern.iter().enumerate().filter(|it| *it.1 > 0.0) {
            self.acting(pattern).for_each(|at| h[at] += sum);
        }
        Overlap { g, h }
    }

    /// The score statistic of a rule with these sums, which is χ² with one degree of freedom.
    pub fn gain(&self, overlap: &Overlap) -> f64 {
        let imitated = self.projection.whiten(&mut overlap.h.clone());
        self.statistic(overlap.g, overlap.h[0] - imitated)
    }

    /// Whether a rule with these sums is a sum of chosen ones, and so could only undo the ridge.
    pub fn is_spanned(&self, overlap: &Overlap) -> bool {
        self.span.whiten(&mut overlap.h.clone()) > (1.0 - 1e-7) * overlap.h[0]
    }

    /// The same as [`gain`](Self::gain), from the rule's gradient and its own information.
    #[inline]
    pub fn statistic(&self, g: f64, own_information: f64) -> f64 {
        g * g / ((own_information.max(0.0) + self.ridge) * self.dispersion)
    }

    /// Wald's statistic: what the model would lose if these multiples of some terms' effects had
    /// to sum to 0. A term that is held at 0 adds nothing.
    pub fn loss(&self, combination: &[(usize, f64)]) -> f64 {
        let (mut multiples, mut sum) = (vec![0.0; self.own.len() + 1], 0.0);
        for &(term, multiple) in combination.iter().filter(|it| self.places[it.0] > 0) {
            multiples[self.places[term]] = multiple;
            sum += multiple * self.model.effect(term);
        }
        sum * sum
            / (self.projection.whiten(&mut multiples) * self.dispersion).max(f64::MIN_POSITIVE)
    }

    /// The least [`loss`](Self::loss) of one of the `terms` alone, and that term.
    pub fn weakest(&self, terms: impl Iterator<Item = usize>) -> Option<(f64, usize)> {
        terms.map(|term| (self.loss(&[(term, 1.0)]), term)).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    /// For each row, the part of the rule's indicator that the chosen rules do not imitate.
    pub fn contrast(&self, rows: &RowSet) -> Vec<f64> {
        let mut imitation = self.overlap(rows).h;
        self.projection.solve(&mut imitation);
        let imitated = |pattern: usize| self.acting(pattern).map(|at| imitation[at]).sum();
        let imitated: Vec<f64> = (0..self.means.len()).map(imitated).collect();
        let patterns = self.model.patterns.iter().enumerate();
        patterns
            .map(|(row, &it)| f64::from(u8::from(rows.contains(row))) - imitated[it as usize])
            .collect()
    }
}

fn acting<'a>(
    model: &'a Terms,
    places: &'a [usize],
    pattern: usize,
) -> impl Iterator<Item = usize> + use<'a> {
    let own = model.active[pattern].iter().map(|&term| places[usize::from(term)]);
    std::iter::once(0).chain(own.filter(|&place| place > 0))
}
