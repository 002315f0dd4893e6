//! F1 and F1v: Fisher's discriminant ratio, of each column and of the best direction.

use faer::Mat;
use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use crate::encoded::{Encoded, EncodedColumn, centre, count_levels};
use crate::linear::{Design, Eigen, dot};
use crate::problem::Classes;

/// Eigenvalues under this share of the largest are zero.
const NULL_EIGENVALUE: f64 = 1e-10;
/// The share of the squared gap between the means that must lie where the classes have no spread.
const NULL_GAP: f64 = 1e-8;
/// A standardised column with less variance than this within the classes is constant within them.
const NULL_VARIANCE: f64 = 1e-11;

/// F1 of each feature. 1/(1 + between/within) is within/total.
pub(crate) fn f1(encoded: &Encoded, classes: &Classes, monitor: &Monitor) -> Result<Vec<f64>> {
    let of_column = |column: &EncodedColumn| {
        monitor.check()?;
        Ok(match column {
            EncodedColumn::Numbers(values) => vec![within_share(values, classes)],
            EncodedColumn::Levels { codes, n_levels } => within_shares(codes, *n_levels, classes),
        })
    };
    Ok(encoded.columns.par_iter().map(of_column).collect::<Result<Vec<_>>>()?.concat())
}

fn within_share(values: &[f64], classes: &Classes) -> f64 {
    let mut values = values.to_vec();
    centre(&mut values);
    let within = classes.members.iter().map(|rows| {
        let mean = rows.iter().map(|&row| values[row]).sum::<f64>() / rows.len() as f64;
        rows.iter().map(|&row| (values[row] - mean).powi(2)).sum::<f64>()
    });
    (within.sum::<f64>() / dot(&values, &values)).min(1.0)
}

fn within_shares(codes: &[u32], n_levels: usize, classes: &Classes) -> Vec<f64> {
    let squares = |count: usize, size: usize| count as f64 * (1.0 - count as f64 / size as f64);
    let (mut within, mut counts) = (vec![0.0; n_levels], vec![0; n_levels]);
    for rows in &classes.members {
        let levels = rows.iter().map(|&row| codes[row] as usize);
        levels.clone().for_each(|level| counts[level] += 1);
        for level in levels {
            within[level] += squares(std::mem::take(&mut counts[level]), rows.len());
        }
    }
    let totals = count_levels(codes.iter().copied(), n_levels);
    let share = |(within, total): (f64, usize)| (within / squares(total, codes.len())).min(1.0);
    within.into_iter().zip(totals).map(share).collect()
}

/// F1v of two classes: the first `n_first` rows of `design`, and the rest.
pub(crate) fn f1v(mut design: Design<'_>, n_first: usize) -> Result<f64> {
    let n_rows = design.n_rows();
    let sizes = [n_first, n_rows - n_first].map(|size| size as f64);
    let per_row = |values: [f64; 2]| -> Vec<f64> {
        (0..n_rows).map(|row| values[usize::from(row >= n_first)]).collect()
    };
    // W is the weighted sum of the rows' outer products, less those of the two means.
    let weight = sizes.map(|size| size / n_rows as f64 / (size - 1.0));
    let weights = per_row(weight);
    let class_means = |design: &Design<'_>| -> Result<[Vec<f64>; 2]> {
        let first = design.weighted_sum(&per_row([1.0 / sizes[0], 0.0]))?;
        Ok([first, design.weighted_sum(&per_row([0.0, 1.0 / sizes[1]]))?])
    };
    let of_means = |means: &[Vec<f64>; 2], i: usize, j: usize| -> f64 {
        (0..2).map(|c| weight[c] * sizes[c] * (means[c][i] * means[c][j])).sum()
    };

    if design.width() == 1 {
        return Ok(1.0);
    }
    let (means, squares) = (class_means(&design)?, design.weighted_squares(&weights)?);
    let variance = |column: usize| squares[column] - of_means(&means, column, column);
    if (1..design.width()).any(|column| variance(column) <= NULL_VARIANCE * squares[column]) {
        return Ok(0.0);
    }
    design.rescale(|column| variance(column).sqrt().recip());

    let design = design.compact()?;
    let (means, gram, p) = (class_means(&design)?, design.gram(&weights)?, design.width() - 1);
    let within = Mat::from_fn(p, p, |i, j| gram[(i + 1, j + 1)] - of_means(&means, i + 1, j + 1));
    let gap: Vec<f64> = (1..=p).map(|column| means[0][column] - means[1][column]).collect();
    let eigen = Eigen::new(within, design.monitor)?;
    let (n_null, along) = (eigen.n_null(NULL_EIGENVALUE), |at| dot(eigen.vector(at), &gap).powi(2));
    if (0..n_null).map(along).sum::<f64>() > NULL_GAP * dot(&gap, &gap).max(NULL_GAP) {
        return Ok(0.0);
    }
    Ok(1.0 / (1.0 + (n_null..p).map(|at| along(at) / eigen.values[at]).sum::<f64>()))
}
