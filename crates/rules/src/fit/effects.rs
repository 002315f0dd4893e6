//! The last fit, of the effects that a model keeps.

use tabsight_additive::Family;
use tabsight_base::{Monitor, Result};

use super::problem::Problem;
use super::terms::{INTERCEPT_RIDGE, Terms};

/// The rise in the log-likelihood per row below which the fit is done.
const TOLERANCE: f64 = 1e-13;
/// How far the logarithm of a rate ratio may move when the ridge is taken away.
const MOST_UNSHRUNK: f64 = 1.0;

/// Fits the effects to a `tolerance` in units of the dispersion. The ridge of a quantity shrinks with
/// its residuals, so a close fit takes several rounds.
pub(super) fn refit(
    terms: &mut Terms,
    tolerance: f64,
    problem: &Problem<'_>,
    monitor: &Monitor,
) -> Result<()> {
    loop {
        let dispersion = terms.dispersion();
        terms.refit(problem.ridge(dispersion), tolerance * dispersion, monitor)?;
        if terms.dispersion() >= 0.99 * dispersion {
            return Ok(());
        }
    }
}

/// Fits the effects for good. Returns the intercepts and then each term's effects, one per output.
pub(super) fn settle(
    terms: &mut Terms,
    problem: &Problem<'_>,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let tolerance = TOLERANCE * problem.response.n_rows() as f64;
    let ridge = problem.ridge(terms.dispersion());
    match problem.response.family() {
        Family::Softmax => return for_every_class(terms, ridge, tolerance, monitor),
        Family::Gaussian | Family::Logistic => refit(terms, tolerance, problem, monitor)?,
        // Rate and hazard ratios are those of plain maximum likelihood, unless that runs away.
        Family::Poisson => {
            terms.refit(ridge, 0.01, monitor)?;
            let shrunken = terms.effects();
            terms.refit(1e-7, tolerance, monitor)?;
            let mut moves = terms.effects().into_iter().zip(shrunken);
            if moves.any(|(plain, shrunken)| (plain - shrunken).abs() > MOST_UNSHRUNK) {
                terms.refit(ridge, tolerance, monitor)?;
            }
        }
    }
    Ok([terms.intercepts(), &terms.effects()].concat())
}

/// A rule is chosen for one class, but tells about the others too.
fn for_every_class(
    terms: &Terms,
    ridge: f64,
    tolerance: f64,
    monitor: &Monitor,
) -> Result<Vec<f64>> {
    let (width, size) = (terms.response.width(), terms.terms.len() + 1);
    let mut effects = vec![0.0; size * width];
    effects[..width].copy_from_slice(terms.intercepts());
    for (at, term) in terms.terms.iter().enumerate() {
        effects[(at + 1) * width + term.output] = terms.effect(at);
    }
    // Shifting all of a rule's effects changes no prediction, and the ridge wants them centred.
    for effects in effects.chunks_exact_mut(width) {
        let mean = effects.iter().sum::<f64>() / width as f64;
        effects.iter_mut().for_each(|effect| *effect -= mean);
    }
    let softmax = terms.softmax(vec![0..width; terms.terms.len()]);
    softmax.fit(&mut effects, [INTERCEPT_RIDGE, ridge], tolerance, monitor)?;
    Ok(effects)
}
