//! Whether a rule is beyond chance, given all the others that were tried.
//!
//! The first rule must be, so that noise gives none. Once there is a signal, a rule that is about as
//! strong as a certain one more often helps than harms. It is kept, and a note names it.

use std::cell::LazyCell;

use tabsight_additive::Family;
use tabsight_base::chance::{SIGNIFICANCE, ScoreTest};
use tabsight_base::tails::chi_square_tail;

use super::candidates::Finalist;
use super::problem::Problem;
use super::residuals::Residuals;
use super::terms::Term;

/// Finalists that are tested before the search gives up.
const TESTED: usize = 4;
/// Noise may be expected to give at most this many rules as good as a doubtful one. The count is
/// far too high, since it takes all the tries for independent. It is multiplied by the square of
/// the number of scores: a rule is tested on one of several classes, but then serves all.
const MOST_BY_CHANCE: f64 = 3.0;
/// A doubtful rule needs this share of the gain of the weakest certain one. After a cliff, all that
/// is left is noise.
const CLIFF: f64 = 0.2;
/// The shares of the significance level for rules of one condition, and for each longer kind.
const SHARES: (f64, f64) = (0.8, 0.1);
/// A rule that passes with its gain divided by this needs no finer test.
const MARGIN: f64 = 4.0;

/// The first of the `finalists` that earns a place; or, if `is_forced`, just the first.
pub(super) fn choose(
    finalists: Vec<Finalist>,
    is_forced: bool,
    residuals: &Residuals<'_>,
    problem: &Problem<'_>,
    n_columns: usize,
) -> Option<Finalist> {
    let (model, width) = (residuals.model, problem.response.width() as f64);
    let by_chance = |p_value: f64, term: &Term| {
        let share = if term.clauses.len() == 1 { SHARES.0 } else { SHARES.1 };
        let log_tries =
            term.clauses.iter().map(|it| (n_columns as f64).ln() + it.preference.log_tries);
        (p_value.ln() + log_tries.sum::<f64>()).exp() * width / share
    };
    let certain = model.terms.iter().filter(|term| !term.is_doubtful);
    let weakest = certain.map(|term| term.gain).fold(f64::INFINITY, f64::min);
    let allowed = |term: &Term| match term.gain * width >= CLIFF * weakest {
        _ if is_forced => f64::INFINITY,
        true => MOST_BY_CHANCE * width * width,
        false => SIGNIFICANCE,
    };
    let test = LazyCell::new(|| score_test(residuals, problem));
    let is_likely = |it: &Finalist| {
        by_chance(chi_square_tail(it.term.gain, 1.0), &it.term) <= allowed(&it.term)
    };
    for mut finalist in finalists.into_iter().filter(is_likely).take(TESTED) {
        let term = &mut finalist.term;
        let cautious = term.gain.min(own_statistic(term, residuals)) / MARGIN;
        let mut expected = by_chance(chi_square_tail(cautious, 1.0), term);
        if expected > SIGNIFICANCE || problem.dataset.groups.is_some() {
            expected = by_chance(test.p_value(&[&residuals.contrast(&term.rows)]), term);
        }
        if expected <= allowed(term) {
            term.is_doubtful = expected > SIGNIFICANCE;
            return Some(finalist);
        }
    }
    None
}

/// The score statistic with the variance of the rule's own rows, which a few heavy ones cannot fool.
fn own_statistic(term: &Term, residuals: &Residuals<'_>) -> f64 {
    let (mut sum, mut squares) = (0.0, 0.0);
    term.rows
        .rows()
        .map(|row| residuals.rows[row][0])
        .for_each(|g| (sum, squares) = (sum + g, squares + g * g));
    sum * sum / squares
}

fn score_test<'p>(residuals: &Residuals<'_>, problem: &'p Problem<'_>) -> ScoreTest<'p> {
    let weights = problem.weights();
    let unweighted = |part: usize| -> Vec<f64> {
        let rows = residuals.rows.iter().enumerate();
        rows.map(|(row, it)| it[part] / weights.as_ref().map_or(1.0, |weight| weight(row)))
            .collect()
    };
    let variances = (problem.response.family() != Family::Gaussian).then(|| unweighted(1));
    ScoreTest::new(&unweighted(0), variances.as_deref(), problem.dataset.design())
}
