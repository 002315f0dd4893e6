//! Held-out error, and the stability of the rules across folds.

use std::collections::BTreeMap;

use rayon::prelude::*;
use tabsight_base::{Error, Monitor, Result, metrics};
use tabsight_rules::outcome::{Labels, Outcome};
use tabsight_rules::patterns::Totals;

use super::models::FoldModels;

/// One repeat at one p0.
#[derive(Clone, Copy)]
pub(super) struct Score {
    pub n_rules: f64,
    pub stability: f64,
    pub error: f64,
}

/// The test rows of one fold, pooled by pattern, and what a model predicts for each pattern.
type Predicted<'a> = (&'a [Totals], &'a [f64]);

/// Scores the models of a repeat's `folds` at the grid's positions `points`.
pub(super) fn of_repeat(
    outcome: &Outcome,
    mut folds: Vec<FoldModels>,
    points: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Score>> {
    renumber_rules(&mut folds);
    let is_learned = |class: &usize| folds.iter().all(|it| !it.unseen_classes.contains(class));
    let outputs: Vec<usize> = (0..outcome.width()).filter(is_learned).collect();
    let score = |&at: &usize| {
        monitor.check()?;
        let (mut sets, mut predicted) = (Vec::new(), Vec::new());
        for fold in &folds {
            sets.push(&fold.weighted[fold.model_at[at]][..]);
            predicted.push((&fold.tested[..], &fold.predictions[fold.model_at[at]][..]));
        }
        let error = match outcome.labels {
            Labels::Values { .. } => unexplained_variance(&predicted),
            Labels::Classes { .. } => one_less_auc(&predicted, &outputs, outcome.width()),
        };
        let error = error.ok_or_else(|| {
            Error::unsuitable(
                "the target is constant in the rows that cv tests, or each of its classes is \
                 absent from the training rows of some fold",
            )
        })?;
        let n_rules = sets.iter().map(|set| set.len()).sum::<usize>() as f64 / sets.len() as f64;
        Ok(Score { n_rules, stability: stability(&sets), error })
    };
    points.par_iter().map(score).collect()
}

/// Gives the same rule the same number in every fold.
fn renumber_rules(folds: &mut [FoldModels]) {
    let mut numbers = BTreeMap::new();
    for FoldModels { identities, weighted, .. } in folds {
        let mut own = Vec::new();
        for identity in identities.drain(..) {
            let next = numbers.len();
            own.push(*numbers.entry(identity).or_insert(next));
        }
        for rules in weighted {
            rules.iter_mut().for_each(|rule| *rule = own[*rule]);
            rules.sort_unstable();
        }
    }
}

/// The share of the variance, if there is any, that the pooled predictions leave unexplained.
fn unexplained_variance(folds: &[Predicted<'_>]) -> Option<f64> {
    let (mut all, mut squared_error) = (Totals::zero(1), 0.0);
    for (patterns, predictions) in folds {
        for (totals, predicted) in patterns.iter().zip(*predictions) {
            all.add(totals);
            squared_error +=
                totals.squares - predicted * (2.0 * totals.sums[0] - totals.weight * predicted);
        }
    }
    let spread = all.squares - all.sums[0].powi(2) / all.weight;
    (spread > 0.0).then(|| squared_error.max(0.0) / spread)
}

/// One less the AUC of the pooled predictions, averaged over those `outputs` whose class is in
/// some test rows but not all.
fn one_less_auc(folds: &[Predicted<'_>], outputs: &[usize], width: usize) -> Option<f64> {
    let mut areas = Vec::new();
    for &output in outputs {
        let mut pools = Vec::new();
        for (patterns, predictions) in folds {
            for (totals, shares) in patterns.iter().zip(predictions.chunks_exact(width)) {
                pools.push((
                    shares[output],
                    totals.sums[output],
                    totals.weight - totals.sums[output],
                ));
            }
        }
        areas.extend(metrics::auc_of_totals(&mut pools));
    }
    (!areas.is_empty()).then(|| 1.0 - areas.iter().sum::<f64>() / areas.len() as f64)
}

/// The mean over pairs of rule sets of 2·|shared| / (|A| + |B|). Two empty sets agree.
fn stability(sets: &[&[usize]]) -> f64 {
    let overlap = |a: &[usize], b: &[usize]| match a.len() + b.len() {
        0 => 1.0,
        both => {
            2.0 * a.iter().filter(|rule| b.binary_search(rule).is_ok()).count() as f64 / both as f64
        }
    };
    let with_earlier =
        |at: usize| sets[..at].iter().map(|other| overlap(sets[at], other)).sum::<f64>();
    (0..sets.len()).map(with_earlier).sum::<f64>() / (sets.len() * (sets.len() - 1) / 2) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(values: &[f64]) -> Totals {
        let (sum, squares) = (values.iter().sum(), values.iter().map(|value| value * value).sum());
        Totals { weight: values.len() as f64, sums: vec![sum], squares, ..Totals::default() }
    }

    #[test]
    fn errors_pool_the_folds() {
        let (first, second) = ([rows(&[0.0, 0.0, 1.0]), rows(&[1.0])], [rows(&[0.0, 1.0])]);
        let folds = [(&first[..], &[0.2, 0.9][..]), (&second[..], &[0.5][..])];
        // Of nine pairs, one is in the wrong order and three are tied.
        assert!((one_less_auc(&folds, &[0], 1).unwrap() - 2.5 / 9.0).abs() < 1e-12);
        assert!((unexplained_variance(&folds).unwrap() - (0.72 + 0.01 + 0.5) / 1.5).abs() < 1e-12);
    }

    #[test]
    fn stability_is_the_mean_overlap() {
        assert_eq!(stability(&[&[1, 2, 3], &[2], &[], &[]]), (0.5 + 1.0) / 6.0);
    }
}
