//! S1 to S4: whether near rows have near targets.

use rand::RngExt;
use rayon::prelude::*;
use tabsight_base::Result;

use super::{chance, squash, steps_in_order};
use crate::Measure::{S1, S2, S3, S4};
use crate::encoded::gather;
use crate::geometry::{
    Among, Cloud, SHORTLIST_LENGTH, Shortlists, mean_over_nearest, spanning_tree,
};
use crate::measure::Wanted;
use crate::problem::{Problem, Purpose};
use crate::result::{Findings, Labels};

pub(crate) fn measure(
    problem: &Problem<'_>,
    target: &[f64],
    cloud: &Cloud<'_>,
    wanted: &Wanted,
) -> Result<Findings> {
    let (mut findings, n) = (Findings::default(), cloud.len());
    let target = gather(target, &cloud.rows);
    let label = |pairs: &[[usize; 2]]| {
        Labels::RowPairs(pairs.iter().map(|ends| ends.map(|end| cloud.rows[end])).collect())
    };
    let [random_gap, random_error] = chance::random_gaps(problem, &target);
    findings.chance.extend([(S1, random_gap), (S3, random_error)]);
    if wanted.any(&[S1, S3]) {
        let lists = Shortlists::find(cloud, SHORTLIST_LENGTH, Among::All)?;
        if wanted.has(S3) {
            let error = |a: usize, b: usize| squash((target[a] - target[b]).powi(2));
            let errors = mean_over_nearest(cloud, &lists, 1, error)?;
            findings.add(S3, n, errors, Labels::Rows(cloud.rows.clone()));
        }
        if wanted.has(S1) {
            let mut tree = spanning_tree(cloud, lists)?;
            tree.sort_unstable();
            let gaps = tree.iter().map(|&[a, b]| squash((target[a] - target[b]).abs()));
            findings.add(S1, n, gaps.collect(), label(&tree));
        }
    }
    if !wanted.any(&[S2, S4]) {
        return Ok(findings);
    }
    let mut steps = steps_in_order(&target);
    steps.retain(|&[a, b]| cloud.groups[a] != cloud.groups[b]);
    if wanted.has(S2) {
        let length = |&[a, b]: &[usize; 2]| {
            let mut length = 0.0;
            cloud.scan(&[a], b..b + 1, |_, _, distances| length = squash(distances[0]))?;
            Ok(length)
        };
        findings.add(S2, n, steps.par_iter().map(length).collect::<Result<_>>()?, label(&steps));
        findings.chance.push((S2, chance::s2(problem, cloud)?));
    }
    if wanted.has(S4) {
        findings.add(S4, n, s4(problem, &target, cloud, &steps)?, label(&steps));
        findings
            .chance
            .push((S4, chance::share_of_strangers(problem, cloud, true)? * random_error));
    }
    Ok(findings)
}

fn s4(
    problem: &Problem<'_>,
    target: &[f64],
    cloud: &Cloud<'_>,
    steps: &[[usize; 2]],
) -> Result<Vec<f64>> {
    let draw_position = |step: usize| {
        let mut rng = problem.stream(Purpose::NewPoints, step);
        (rng.random::<f64>(), rng)
    };
    let new = cloud.points.derive(steps.len(), cloud.monitor, |step, out| {
        let ((position, mut rng), ends) = (draw_position(step), steps[step]);
        cloud.interpolate(ends, position, || ends[usize::from(rng.random::<bool>())], out);
    })?;
    let error = |(step, nearest): (usize, usize)| {
        let [low, high] = steps[step].map(|end| target[end]);
        squash((low + draw_position(step).0 * (high - low) - target[nearest]).powi(2))
    };
    Ok(cloud.nearest_to(&new)?.into_iter().enumerate().map(error).collect())
}
