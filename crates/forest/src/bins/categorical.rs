//! The order of a categorical column's levels.

use faer::{Mat, Side};
use tabsight_base::{Categories, Level, MISSING};

use super::association::{self, Association};
use crate::Options;
use crate::limits::MAX_BINS;
use tabsight_rules::outcome::Outcome;

/// With this many rows per level, sorting the levels by the target fits little noise.
const TRUSTED_ROWS_PER_LEVEL: usize = 100;

/// The levels of each bin, in the order of their mean outcome, and each row's bin.
pub(super) fn bin(
    categories: &Categories,
    outcome: &Outcome,
    options: &Options,
) -> (Vec<Vec<Level>>, Vec<u8>) {
    let n_levels = categories.levels().len();
    let is_sparse = n_levels > options.discrete_limit.max(2)
        && categories.codes().len() < TRUSTED_ROWS_PER_LEVEL * n_levels;
    let mut groups: Vec<Vec<usize>> =
        match is_sparse.then(|| association::test(categories, outcome)) {
            None | Some(Association::Overall) => (0..n_levels).map(|level| vec![level]).collect(),
            Some(Association::Only(distinct)) => {
                let rest = (0..n_levels).filter(|level| distinct.binary_search(level).is_err());
                distinct.iter().map(|&level| vec![level]).chain([rest.collect()]).collect()
            }
        };
    groups.retain(|group| !group.is_empty());

    let scores = scores(categories, &groups, outcome);
    let mut order: Vec<usize> = (0..groups.len()).collect();
    order.sort_by(|&a, &b| scores[a].total_cmp(&scores[b]));
    let groups: Vec<&[usize]> = order.iter().map(|&group| &groups[group][..]).collect();
    let scores: Vec<f64> = order.iter().map(|&group| scores[group]).collect();

    let mut bins: Vec<Vec<Level>> = Vec::new();
    let mut bin_of = vec![0; n_levels];
    for (group, opens_bin) in groups.iter().zip(bin_starts(&scores)) {
        if opens_bin {
            bins.push(Vec::new());
        }
        let bin = bins.len() - 1;
        for &level in *group {
            bins[bin].push(categories.levels()[level].clone());
            bin_of[level] = bin as u8;
        }
    }
    let code = |&level: &u32| bin_of.get(level as usize).copied().unwrap_or(bins.len() as u8);
    let codes = categories.codes().iter().map(code).collect();
    (bins, codes)
}

/// Which of the groups with these ascending `scores` open a bin. If there are too many for a bin
/// each, half of the cuts are evenly spaced and the others lie in the widest gaps.
fn bin_starts(scores: &[f64]) -> Vec<bool> {
    let mut starts = vec![scores.len() <= MAX_BINS; scores.len()];
    if scores.len() > MAX_BINS {
        let gap = |&group: &usize| scores[group] - scores[group - 1];
        let mut widest: Vec<usize> = (1..scores.len()).collect();
        widest.sort_by(|a, b| gap(b).total_cmp(&gap(a)));
        for bin in 0..MAX_BINS / 2 {
            starts[bin * scores.len() / (MAX_BINS / 2)] = true;
            starts[widest[bin]] = true;
        }
    }
    starts
}

/// Each group's mean outcome or, with more than two classes, the first principal component of its
/// class shares.
fn scores(categories: &Categories, groups: &[Vec<usize>], outcome: &Outcome) -> Vec<f64> {
    let width = outcome.width();
    let mut group_of = vec![0; categories.levels().len()];
    for (group, levels) in groups.iter().enumerate() {
        levels.iter().for_each(|&level| group_of[level] = group);
    }
    let mut weights = vec![f64::MIN_POSITIVE; groups.len()];
    let mut sums = Mat::<f64>::zeros(width, groups.len());
    for (row, &code) in categories.codes().iter().enumerate().filter(|(_, code)| **code != MISSING)
    {
        let (group, (output, value)) = (group_of[code as usize], outcome.entry(row));
        weights[group] += outcome.weight(row);
        sums[(output, group)] += outcome.weight(row) * value;
    }
    if width == 1 || groups.len() < 2 {
        return (0..groups.len()).map(|group| sums[(0, group)] / weights[group]).collect();
    }

    let total: f64 = weights.iter().sum();
    let overall: Vec<f64> = sums.row_iter().map(|class| class.sum() / total).collect();
    let spread = Mat::from_fn(width, groups.len(), |class, group| {
        (sums[(class, group)] / weights[group] - overall[class]) * weights[group].sqrt()
    });
    let Ok(eigen) = (&spread * spread.transpose()).self_adjoint_eigen(Side::Lower) else {
        return vec![0.0; groups.len()];
    };
    let axis = eigen.U().col(width - 1);
    let score = |group: usize| {
        let along =
            |class: usize| axis[class] * (sums[(class, group)] / weights[group] - overall[class]);
        (0..width).map(along).sum::<f64>()
    };
    // An eigenvector's sign is arbitrary, so the first group is put on the left.
    let sign = if score(0) > 0.0 { -1.0 } else { 1.0 };
    (0..groups.len()).map(|group| sign * score(group) + 0.0).collect()
}
