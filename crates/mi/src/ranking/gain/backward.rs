//! Backward search: drop the column that the model misses least, and refit.

use tabsight_base::Result;

use super::candidate::columns_of;
use super::forward::Forward;
use super::model::{Model, Term};
use super::problem::Problem;
use crate::ranking::Size;

/// The order in which columns outlast each other.
pub(super) struct Backward {
    /// Those that a forward search would model, best first. It drops the others first.
    pub order: Vec<usize>,
    /// For each step, what each of them would cost to drop, in nats; NaN for all others.
    pub steps: Vec<Vec<f64>>,
}

impl Backward {
    pub fn run(problem: &Problem<'_>, kept: &[usize]) -> Result<Self> {
        let search = Forward::run(problem, kept, Size::All, true)?.search;
        let mut remaining: Vec<usize> = search.picks.iter().map(|pick| pick.at).collect();
        let (mut model, mut order, mut steps) = (search.model.clone(), Vec::new(), Vec::new());
        problem.monitor.begin("dropping columns", remaining.len());
        while !remaining.is_empty() {
            let mut trials = problem.source.map(remaining.len(), |place| {
                let (column, mut smaller) = (problem.bases[remaining[place]].0, model.clone());
                let has_column = |term: &Term| columns_of(&term.basis.key).contains(&column);
                let dropped = smaller.drop(has_column);
                smaller.refit_roughly(problem, &search.span)?;
                Ok((cost(problem, &model, &smaller, &dropped), smaller))
            })?;
            let mut step = vec![f64::NAN; problem.bases.len()];
            for (&at, (cost, smaller)) in remaining.iter().zip(&trials) {
                step[at] = problem.nats(smaller.fit.log_likelihood, *cost);
            }
            steps.push(step);
            // The kept columns come first, and go last. Of equals, the later pick goes.
            let free = (kept.len().min(remaining.len() - 1)..remaining.len()).rev();
            let worst = free.min_by(|&a, &b| trials[a].0.total_cmp(&trials[b].0)).unwrap_or(0);
            model = trials.swap_remove(worst).1;
            model.refit(problem, &search.span)?;
            order.insert(0, remaining.remove(worst));
            problem.monitor.advance(1)?;
        }
        Ok(Self { order, steps })
    }
}

fn cost(problem: &Problem<'_>, larger: &Model, smaller: &Model, dropped: &[Term]) -> f64 {
    let n_spare = |term: &Term| if term.shape.has_levels { term.basis.n_spare_levels() } else { 0 };
    let freedom: usize = dropped.iter().map(|term| term.shape.n_functions + n_spare(term)).sum();
    let rise = larger.fit.log_likelihood - smaller.fit.log_likelihood;
    let has_levels = dropped.iter().any(|term| term.shape.has_levels);
    problem.lasting(rise, freedom as f64 * problem.n_free_outputs(), &smaller.fit, has_levels)
}
