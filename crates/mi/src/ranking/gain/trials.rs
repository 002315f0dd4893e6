//! Refitting with each of the best few columns, where their offers are only rough.
//!
//! An offer takes all rows to have the same curvature. That matters in a near tie, and once the
//! model is sure of most rows: a column may then settle the rest, and yet offer little.

use tabsight_additive::Family;
use tabsight_base::Result;
use tabsight_base::tails::chi_square_tail;

use super::basis::add_scaled;
use super::candidate::Evidence;
use super::search::Search;
use crate::packed::Key;

/// In more rows, the offers stand as they are.
const MAX_ROWS: f64 = 50_000.0;
/// A near tie is among this many columns that offer this share of the best.
const TIED: usize = 3;
const TIED_SHARE: f64 = 0.75;
/// A model that has left this share of the curvature is sure, and this many columns are tried.
const SURE_CURVATURE: f64 = 0.5;
const TRIED_WHEN_SURE: usize = 6;
const FAR_MORE: f64 = 1.5;

impl Search<'_> {
    pub fn fit_contenders(&mut self) -> Result<()> {
        let (problem, before) = (self.problem, &self.model.fit);
        if problem.family == Family::Gaussian || self.picks.is_empty() || before.n_rows > MAX_ROWS {
            return Ok(());
        }
        let mut close = self.offers();
        close.retain(|offer| {
            let column = &self.columns[offer.at];
            column.is_active && !column.is_stale && column.best.freedom > 0.0
        });
        let total = |curvatures: &[f64]| curvatures.iter().sum::<f64>();
        if total(&before.curvatures) < SURE_CURVATURE * total(&problem.null.curvatures) {
            close.truncate(TRIED_WHEN_SURE);
        } else {
            let least = close.first().map_or(0.0, |best| TIED_SHARE * best.gain);
            close.truncate(TIED);
            close.retain(|offer| offer.is_promising && offer.gain >= least);
            close.truncate(if close.len() > 1 { TIED } else { 0 });
        }
        let fits = problem.source.map(close.len(), |place| {
            let column = &self.columns[close[place].at];
            let mut model = self.model.clone();
            model.set(column, column.best.shape, column.best.level_ridge);
            model.refit_roughly(problem, &self.span).map(|()| model.fit)
        })?;
        for (offer, fit) in close.iter().zip(fits) {
            let column = &mut self.columns[offer.at];
            let (shape, freedom) = (column.basis.shapes[column.best.shape], column.best.freedom);
            let rise = fit.log_likelihood - before.log_likelihood;
            let offered = column.best.gain;
            column.best.gain = problem.lasting(rise, freedom, before, shape.has_levels);
            let statistic = 2.0 * rise
                / before.dispersion().max(f64::from(!problem.plan.weights.is_weighted()));
            let p_value = chi_square_tail(statistic, freedom) / shape.prior;
            if p_value < column.surest.p_value && !shape.has_levels && !column.is_promising() {
                let mut change = fit.predictor.tables;
                for (key, scores) in &before.predictor.tables {
                    if let Some((_, new)) = change.iter_mut().find(|(own, _)| own == key) {
                        add_scaled(new, -1.0, scores);
                    }
                }
                change.retain(|(key, _)| *key != Key::Time);
                (column.surest, column.trial) =
                    (Evidence { statistic, p_value, ..column.best }, change);
            }
            self.needs_trials |= column.is_promising() && column.best.gain > FAR_MORE * offered;
        }
        Ok(())
    }
}
