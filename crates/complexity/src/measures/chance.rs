//! What the neighborhood and smoothness measures would be if the target were shuffled.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use tabsight_base::distance::minimum;
use tabsight_base::{Note, NoteKind, Result};

use super::{draw_between, n2_ratio, squash};
use crate::Measure;
use crate::geometry::{BATCH_ROWS, Cloud};
use crate::problem::{Classes, Problem, Purpose};
use crate::result::ByClass;

/// An estimated chance level is a mean over this many random rows, or new points.
const N_TRIALS: usize = 8 * BATCH_ROWS;
/// New points are cheap beside N4's own: a large table gets one for this many rows, up to a limit.
const ROWS_PER_POINT: usize = 8;
const MAX_POINTS: usize = 4096;
/// Up to this many rows, each batch of N2's trials has a shuffle of its own.
const SMALL_TABLE: usize = 500;
/// The fewest random pairs of targets in a mean.
const MIN_PAIRS: usize = 4096;
/// A class gets a note if it has under this share of an even split of the rows.
const RARE: f64 = 0.4;

/// The mean over all rows of a value for each class.
pub(crate) fn over_classes(cloud: &Cloud<'_>, by_class: &[f64]) -> f64 {
    let sums = cloud.classes.iter().zip(by_class).map(|(class, value)| class.len() as f64 * value);
    sums.sum::<f64>() / cloud.len() as f64
}

/// Exact: the chance that a row's neighbours in the tree are not all of its class. Neighbours of
/// one group count as one.
pub(crate) fn n1(cloud: &Cloud<'_>, tree: &[[usize; 2]]) -> Vec<f64> {
    let n = cloud.len();
    let mut degrees = vec![0; n];
    if cloud.is_grouped {
        let ends = tree.iter().flat_map(|&[a, b]| [(a, cloud.groups[b]), (b, cloud.groups[a])]);
        let mut ends: Vec<(usize, u32)> = ends.collect();
        ends.sort_unstable();
        ends.dedup();
        ends.into_iter().for_each(|(end, _)| degrees[end] += 1);
    } else {
        tree.iter().flatten().for_each(|&end| degrees[end] += 1);
    }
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

/// Exact without ties: a shuffled class of m rows has local sets of n / (n − m + 1) on average.
pub(crate) fn n6(cloud: &Cloud<'_>) -> f64 {
    let n = cloud.len();
    let shares: Vec<f64> =
        cloud.classes.iter().map(|class| 1.0 / (n - class.len() + 1) as f64).collect();
    1.0 - over_classes(cloud, &shares)
}

/// Estimated: random rows each play a member of every class, among shuffled others.
pub(crate) fn n2(problem: &Problem<'_>, cloud: &Cloud<'_>) -> Result<Vec<f64>> {
    let n_batches = N_TRIALS / BATCH_ROWS;
    let shuffle = |index: usize| {
        // One row stands for each group, since a shuffle keeps groups whole.
        let mut order: Vec<usize> = (0..cloud.len()).collect();
        order.shuffle(&mut problem.stream(Purpose::Shuffles, index));
        if cloud.is_grouped {
            let mut is_new = vec![true; cloud.len()];
            order.retain(|&point| std::mem::take(&mut is_new[cloud.groups[point] as usize]));
        }
        let one_class = vec![0; order.len()];
        cloud.rearranged(order, one_class)
    };
    let n_shuffles = if cloud.len() <= SMALL_TABLE { n_batches } else { 1 };
    let shuffles = (0..n_shuffles).map(shuffle).collect::<Result<Vec<_>>>()?;
    let of_batch = |index: usize| n2_sums(problem, cloud, &shuffles[index % n_shuffles], index);
    let sums = (0..n_batches).into_par_iter().map(of_batch).collect::<Result<Vec<_>>>()?;
    let total = |class: usize| sums.iter().map(|sums| sums[class]).sum::<f64>();
    Ok((0..cloud.classes.len()).map(|class| total(class) / N_TRIALS as f64).collect())
}

/// Each of a batch of rows deals the others out to the classes, from a random place on. A class
/// gets one fewer than it has rows, since the row itself is its last member. The rest are enemies
/// to all.
fn n2_sums(
    problem: &Problem<'_>,
    cloud: &Cloud<'_>,
    shuffled: &Cloud<'_>,
    index: usize,
) -> Result<Vec<f64>> {
    let (n_others, mut ends) = (shuffled.len() - 1, Vec::new());
    for class in &cloud.classes {
        let size = ((class.len() - 1) * n_others / (cloud.len() - 1)).max(1);
        ends.push(n_others.min(ends.last().unwrap_or(&0) + size));
    }
    ends.push(n_others);

    let rng = &mut problem.stream(Purpose::Deals, index);
    let queries: Vec<usize> =
        (0..BATCH_ROWS).map(|_| rng.random_range(0..shuffled.len())).collect();
    let offsets: Vec<usize> = (0..BATCH_ROWS).map(|_| rng.random_range(0..n_others)).collect();
    let mut nearest = vec![vec![1.0; ends.len()]; BATCH_ROWS];
    shuffled.scan(&queries, 0..shuffled.len(), |query, first, mut distances| {
        let mut place = first - usize::from(first > queries[query]) + offsets[query];
        while !distances.is_empty() {
            place %= n_others;
            let hand = ends.partition_point(|&end| end <= place);
            let dealt;
            (dealt, distances) = distances.split_at(distances.len().min(ends[hand] - place));
            nearest[query][hand] = minimum(dealt).min(nearest[query][hand]);
            place += dealt.len();
        }
    })?;

    let mut sums = vec![0.0; cloud.classes.len()];
    for hands in nearest {
        let [least, second] =
            hands.iter().fold([1.0f64; 2], |[a, b], &next| [a.min(next), b.min(a.max(next))]);
        for (sum, own) in sums.iter_mut().zip(hands) {
            *sum += n2_ratio(own, if own == least { second } else { least });
        }
    }
    Ok(sums)
}

/// A new point is sure to be right if it is nearest to one of its own ends, and otherwise guesses.
pub(crate) fn n4(problem: &Problem<'_>, cloud: &Cloud<'_>) -> Result<f64> {
    Ok(share_of_strangers(problem, cloud, false)? * over_classes(cloud, &n3(cloud)))
}

/// Estimated: how often a point between two random rows is nearest to neither. Its levels come
/// from those two, or else from any rows.
pub(crate) fn share_of_strangers(
    problem: &Problem<'_>,
    cloud: &Cloud<'_>,
    has_ends_levels: bool,
) -> Result<f64> {
    let draw = |trial: usize| {
        let mut rng = problem.stream(Purpose::ChancePoints, trial);
        (draw_between(&(0..cloud.len()), &mut rng), rng)
    };
    let n_points = (cloud.len() / ROWS_PER_POINT).clamp(N_TRIALS, MAX_POINTS);
    let new = cloud.points.derive(n_points, cloud.monitor, |trial, out| {
        let ((ends, position), mut rng) = draw(trial);
        let donor = || match has_ends_levels {
            true => ends[usize::from(rng.random::<bool>())],
            false => rng.random_range(0..cloud.len()),
        };
        cloud.interpolate(ends, position, donor, out);
    })?;
    let is_stranger = |&(trial, nearest): &(usize, usize)| {
        let ((ends, _), _) = draw(trial);
        ends.iter().all(|&end| cloud.groups[end] != cloud.groups[nearest])
    };
    Ok(cloud.nearest_to(&new)?.into_iter().enumerate().filter(is_stranger).count() as f64
        / n_points as f64)
}

/// Estimated: the mean squashed gap between two random targets, and that of its square.
pub(crate) fn random_gaps(problem: &Problem<'_>, target: &[f64]) -> [f64; 2] {
    let (rng, n_pairs) = (&mut problem.stream(Purpose::Deals, 0), target.len().max(MIN_PAIRS));
    let mut sums = [0.0; 2];
    for _ in 0..n_pairs {
        let ([a, b], _) = draw_between(&(0..target.len()), rng);
        let gap = (target[a] - target[b]).abs();
        sums = [sums[0] + squash(gap), sums[1] + squash(gap * gap)];
    }
    sums.map(|sum| sum / n_pairs as f64)
}

/// Estimated: the mean squashed distance between rows of different groups.
pub(crate) fn s2(problem: &Problem<'_>, cloud: &Cloud<'_>) -> Result<f64> {
    let rng = &mut problem.stream(Purpose::Deals, 1);
    let queries: Vec<usize> =
        (0..2 * BATCH_ROWS).map(|_| rng.random_range(0..cloud.len())).collect();
    let (mut sum, mut count) = (0.0, 0.0);
    cloud.scan(&queries, 0..cloud.len(), |_, _, distances| {
        for &distance in distances.iter().filter(|&&distance| distance <= 1.0) {
            (sum, count) = (sum + squash(distance), count + 1.0);
        }
    })?;
    Ok(sum / count)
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
             it {measure} is {:.2}, where shuffled labels would give {:.2}. See by_class(), and \
             difficulty() for how well a model finds it.",
            classes.levels[classes.by_level[at]].to_string(),
            100.0 * share,
            values[at],
            chance[at],
            decimals = (-share.log10()).ceil() as usize - 1,
        ))
    })
}
