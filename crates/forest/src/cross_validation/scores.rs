//! Held-out error, and the stability of the rules across folds.

use tabsight_rules::patterns::Totals;

/// The test rows of one fold, pooled by pattern, and what a model predicts for each pattern.
pub(super) type Predicted<'a> = (&'a [Totals], &'a [f64]);

/// The share of the variance that the pooled predictions leave unexplained; NaN if there is none.
pub(super) fn unexplained_variance(folds: &[Predicted<'_>]) -> f64 {
    let (mut all, mut squared_error) = (Totals::zero(1), 0.0);
    for (totals, &predicted) in folds.iter().flat_map(|(totals, values)| totals.iter().zip(*values))
    {
        all.add(totals);
        squared_error +=
            totals.squares - predicted * (2.0 * totals.sums[0] - totals.weight * predicted);
    }
    let spread = all.squares - all.sums[0].powi(2) / all.weight;
    if spread > 0.0 { squared_error.max(0.0) / spread } else { f64::NAN }
}

/// One less the area under the ROC curve of the pooled predictions, averaged over the outputs
/// whose class is in some test rows but not all; NaN if there is none.
pub(super) fn one_less_auc(folds: &[Predicted<'_>], width: usize) -> f64 {
    let area = |output: usize| {
        let mut ranked: Vec<(f64, f64, f64)> = Vec::new();
        for (totals, predicted) in folds {
            ranked.extend(totals.iter().zip(predicted.chunks_exact(width)).map(
                |(totals, shares)| {
                    (shares[output], totals.sums[output], totals.weight - totals.sums[output])
                },
            ));
        }
        ranked.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut positives, mut negatives, mut ordered_pairs) = (0.0, 0.0, 0.0);
        for tied in ranked.chunk_by(|a, b| a.0 == b.0) {
            let (positive, negative) =
                tied.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.1, sum.1 + it.2));
            ordered_pairs += positive * (negatives + negative / 2.0);
            positives += positive;
            negatives += negative;
        }
        (positives * negatives > 0.0).then(|| (ordered_pairs / (positives * negatives)).min(1.0))
    };
    let areas: Vec<f64> = (0..width).filter_map(area).collect();
    1.0 - areas.iter().sum::<f64>() / areas.len() as f64
}

/// The mean over pairs of rule sets of 2·|shared| / (|A| + |B|). Two empty sets agree.
pub(super) fn stability(sets: &[&[usize]]) -> f64 {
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
        assert!((one_less_auc(&folds, 1) - 2.5 / 9.0).abs() < 1e-12);
        assert!((unexplained_variance(&folds) - (0.72 + 0.01 + 0.5) / 1.5).abs() < 1e-12);
    }

    #[test]
    fn stability_is_the_mean_overlap() {
        assert_eq!(stability(&[&[1, 2, 3], &[2], &[], &[]]), (0.5 + 1.0) / 6.0);
    }
}
