//! The last fit, of the effects that a model keeps.

use faer::Mat;
use tabsight_additive::{Family, Projection, QuasiNewton};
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
    let acting = |pattern: usize| {
        std::iter::once(0).chain(terms.active[pattern].iter().map(|&term| usize::from(term) + 1))
    };
    let ridge = |row: usize| if row == 0 { INTERCEPT_RIDGE } else { ridge };

    let mut informations =
        vec![Mat::from_fn(size, size, |a, b| if a == b { ridge(a) } else { 0.0 }); width];
    for (pattern, means) in terms.means().chunks_exact(width).enumerate() {
        monitor.check()?;
        for (information, &mean) in informations.iter_mut().zip(means) {
            let curvature = terms.masses[pattern] * Family::Softmax.variance(mean);
            for (count, column) in acting(pattern).enumerate() {
                let column = information.col_as_slice_mut(column);
                acting(pattern).take(count + 1).for_each(|row| column[row] += curvature);
            }
        }
    }
    let projections: Vec<Projection> =
        informations.iter().map(|it| Projection::new(it.as_ref())).collect();
    let precondition = |way: &mut [f64]| {
        for (class, projection) in projections.iter().enumerate() {
            let mut own: Vec<f64> = way.iter().skip(class).step_by(width).copied().collect();
            projection.solve(&mut own);
            way.iter_mut().skip(class).step_by(width).zip(own).for_each(|(cell, it)| *cell = it);
        }
        for way in way.chunks_exact_mut(width) {
            let mean = way.iter().sum::<f64>() / width as f64;
            way.iter_mut().for_each(|cell| *cell -= mean);
        }
    };

    let evaluate = |effects: &[f64]| {
        let (mut value, mut gradient, mut scores) =
            (0.0, vec![0.0; effects.len()], vec![0.0; width]);
        for (pattern, (sums, mass)) in terms.sums.chunks_exact(width).zip(&terms.masses).enumerate()
        {
            scores.fill(0.0);
            for row in acting(pattern) {
                scores
                    .iter_mut()
                    .zip(&effects[row * width..])
                    .for_each(|(sum, effect)| *sum += effect);
            }
            value += sums.iter().zip(&scores).map(|(sum, score)| sum * score).sum::<f64>();
            value -= mass * Family::Softmax.cumulant(&mut scores);
            scores.iter_mut().zip(sums).for_each(|(mean, sum)| *mean = sum - mass * *mean);
            for row in acting(pattern) {
                gradient[row * width..]
                    .iter_mut()
                    .zip(&scores)
                    .for_each(|(sum, part)| *sum += part);
            }
        }
        monitor.check().map(|()| (value, gradient))
    };
    let ridge = (0..size * width).map(|at| ridge(at / width)).collect();
    QuasiNewton { ridge, tolerance, relative_tolerance: 0.0 }.maximize(
        &mut effects,
        evaluate,
        precondition,
    )?;
    Ok(effects)
}
