//! Step 4: the stopping rule.

use super::PathCounts;

/// How many of the largest distinct frequencies the rule looks between.
const N_FREQUENCIES: usize = 51;
/// Beyond this many standard deviations, the normal distribution has no mass that matters.
const TAIL: f64 = 8.0;

/// Whether a second forest of this size would be expected to share `1 - alpha` of the paths above a
/// frequency threshold, on average over the thresholds that select the first 50 or so.
pub(super) fn is_stable(paths: &PathCounts, alpha: f64) -> bool {
    let n_trees = paths.n_trees;
    let mut n_paths = vec![0u32; n_trees + 1];
    // The root is a path of every tree. Two nodes of one tree never share a path.
    n_paths[n_trees] = 1;
    paths.counts().for_each(|count| n_paths[count as usize] += 1);
    let counts = (1..=n_trees).rev().filter(|&count| n_paths[count] > 0);
    let frequencies: Vec<(f64, f64)> =
        counts.map(|count| (count as f64 / n_trees as f64, f64::from(n_paths[count]))).collect();

    let shared_above = |threshold: f64| {
        let (mut in_both, mut in_one) = (0.0, 0.0);
        for &(frequency, n_paths) in &frequencies {
            let error = (frequency * (1.0 - frequency) / n_trees as f64).sqrt();
            let chance = normal_cdf((frequency - threshold) / error);
            in_both += n_paths * chance * chance;
            in_one += n_paths * chance;
        }
        in_both / in_one
    };
    let neighbours = frequencies.windows(2).take(N_FREQUENCIES - 1);
    let n_thresholds = neighbours.len() as f64;
    let shared: f64 = neighbours.map(|pair| shared_above((pair[0].0 + pair[1].0) / 2.0)).sum();
    shared >= (1.0 - alpha) * n_thresholds
}

fn normal_cdf(z: f64) -> f64 {
    if z.abs() > TAIL {
        return f64::from(u8::from(z > 0.0));
    }
    tabsight_base::tails::normal_below(z)
}
