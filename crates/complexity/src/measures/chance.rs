//! What N1, N2 and N3 would be within each class if the labels were shuffled.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use tabsight_base::distance::minimum;
use tabsight_base::{Note, NoteKind, Result};

use super::n2_ratio;
use crate::Measure;
use crate::geometry::Cloud;
use crate::problem::{Classes, Problem, Purpose};
use crate::result::ByClass;

/// N2's chance level is a mean over this many shuffles of this many random rows each.
const SHUFFLES: usize = 16;
const ROWS_PER_SHUFFLE: usize = 16;
/// A class gets a note if it has under this share of an even split of the rows.
const RARE: f64 = 0.4;

/// Exact: the chance that a row's neighbours in the tree are not all of its class.
pub(crate) fn n1(cloud: &Cloud<'_>, tree: &[[usize; 2]]) -> Vec<f64> {
    let n = cloud.len();
    let mut degrees = vec![0; n];
    tree.iter().flatten().for_each(|&end| degrees[end] += 1);
    let mut n_with_degree = vec![0.0; degrees.iter().max().map_or(0, |most| most + 1)];
    degrees.into_iter().for_each(|degree| n_with_degree[degree] += 1.0);
    let of_class = |size: usize| {
        let (mut all_alike, mut n_inside) = (1.0, 0.0);
        for (degree, count) in n_with_degree.iter().enumerate().take(size).skip(1) {
            all_alike *= (size - degree) as f64 / (n - degree) as f64;
            n_inside += all_alike * count;
        }
        1.0 - n_inside / n as f64
    };
    cloud.classes.iter().map(|class| of_class(class.len())).collect()
}

/// Exact: the chance that another row is of another class.
pub(crate) fn n3(cloud: &Cloud<'_>) -> Vec<f64> {
    let n = cloud.len();
    cloud.classes.iter().map(|class| (n - class.len()) as f64 / (n - 1) as f64).collect()
}

/// Estimated: random rows each play a member of every class, among shuffled others.
pub(crate) fn n2(problem: &Problem<'_>, cloud: &Cloud<'_>) -> Result<Vec<f64>> {
    let n = cloud.len();
    let shuffle = |index: usize| {
        let rng = &mut problem.stream(Purpose::Shuffles, index);
        let queries: Vec<usize> = (0..ROWS_PER_SHUFFLE).map(|_| rng.random_range(0..n)).collect();
        let mut places: Vec<usize> = (0..n - 1).collect();
        places.shuffle(rng);
        let mut shuffled = vec![vec![0.0; n - 1]; queries.len()];
        cloud.scan(&queries, 0..n, |query, first, distances| {
            let places = &places[first - usize::from(first > queries[query])..];
            let row = &mut shuffled[query];
            places.iter().zip(distances).for_each(|(&place, &distance)| row[place] = distance);
        })?;
        let mut sums = vec![0.0; cloud.classes.len()];
        for mut distances in shuffled {
            distances.rotate_left(rng.random_range(0..n - 1));
            add_ratios(cloud, &distances, &mut sums);
        }
        Ok(sums)
    };
    let sums = (0..SHUFFLES).into_par_iter().map(shuffle).collect::<Result<Vec<_>>>()?;
    let total = |class: usize| sums.iter().map(|sums| sums[class]).sum::<f64>();
    Ok((0..cloud.classes.len()).map(|c| total(c) / (SHUFFLES * ROWS_PER_SHUFFLE) as f64).collect())
}

/// Deals the distances to the other rows out to the classes, one fewer than each has rows, since
/// the row itself is the last member. What is left over is an enemy to all.
fn add_ratios(cloud: &Cloud<'_>, mut distances: &[f64], sums: &mut [f64]) {
    let mut deal = |count: usize| minimum(distances.split_off(..count).unwrap_or_default());
    let nearest: Vec<f64> = cloud.classes.iter().map(|class| deal(class.len() - 1)).collect();
    let [least, second] =
        nearest.iter().fold([minimum(distances), f64::INFINITY], |[a, b], &next| {
            [a.min(next), b.min(a.max(next))]
        });
    for (sum, own) in sums.iter_mut().zip(nearest) {
        let enemy = if own == least { second } else { least };
        *sum += n2_ratio(own, enemy);
    }
}

/// A note on the rarest class, if it is rare enough to vanish in the means over all rows.
pub(crate) fn rare_class_note(classes: &Classes, by_class: &[ByClass]) -> Option<Note> {
    let sizes = classes.by_level.iter().map(|&class| classes.members[class].len());
    let (at, size) = sizes.enumerate().min_by_key(|&(_, size)| size)?;
    let share = size as f64 / classes.of_row.len() as f64;
    let ByClass { measure, values, chance } =
        by_class.iter().rfind(|b| b.measure != Measure::N2)?;
    (share * (classes.members.len() as f64) < RARE).then(|| {
        Note::new(NoteKind::RareClass, format!(
            "Class {:?} has only {:.decimals$}% of the rows, so means over all rows hide it: within \
             it {measure} is {:.2}, where shuffled labels would give {:.2}. See by_class().",
            classes.levels[classes.by_level[at]].to_string(),
            100.0 * share,
            values[at],
            chance[at],
            decimals = (-share.log10()).ceil() as usize - 1,
        ))
    })
}
