//! N1 to N6: how the classes mix among near rows.

use rand::RngExt;
use rayon::prelude::*;
use tabsight_base::Result;
use tabsight_base::distance::PREFETCHED_ROWS;

use super::surroundings::{Depth, Surroundings};
use super::{chance, draw_between, n5_ball_cover};
use crate::Measure::{N1, N2, N3, N4, N5, N6};
use crate::encoded::gather;
use crate::geometry::{
    Among, Cloud, SHORTLIST_LENGTH, Shortlists, mean_over_nearest, spanning_tree,
};
use crate::measure::Wanted;
use crate::problem::{Classes, Problem, Purpose};
use crate::result::{ByClass, Findings, Labels};
use crate::{Measure, Summary};

/// For each point, the share of its `k` nearest that are of another class.
pub(crate) fn disagreement(cloud: &Cloud<'_>, lists: &Shortlists, k: usize) -> Result<Vec<f64>> {
    mean_over_nearest(cloud, lists, k, |a, b| f64::from(!cloud.class_around(a).contains(&b)))
}

/// Whether each point touches an edge of `tree` that joins two classes.
pub(crate) fn border(cloud: &Cloud<'_>, tree: &[[usize; 2]]) -> Vec<bool> {
    let mut on_border = vec![false; cloud.len()];
    for &[a, b] in tree.iter().filter(|&&[a, b]| !cloud.class_around(a).contains(&b)) {
        (on_border[a], on_border[b]) = (true, true);
    }
    on_border
}

pub(crate) fn measure(
    problem: &Problem<'_>,
    classes: &Classes,
    cloud: &Cloud<'_>,
    wanted: &Wanted,
) -> Result<Findings> {
    let (mut findings, n) = (Findings::default(), cloud.len());
    let add_by_class =
        |findings: &mut Findings, measure: Measure, values: &[f64], chance: Vec<f64>| {
            findings.chance.push((measure, chance::over_classes(cloud, &chance)));
            let mean = |&class: &usize| Summary::mean(&values[cloud.classes[class].clone()]);
            let values = classes.by_level.iter().map(mean).collect();
            findings.by_class.push(ByClass {
                measure,
                values,
                chance: gather(&chance, &classes.by_level),
            });
        };
    if wanted.has(N4) {
        findings.add_one(N4, n, n4(problem, cloud)?);
        findings.chance.push((N4, chance::n4(problem, cloud)?));
    }
    let lists = if wanted.any(&[N2, N5, N6]) {
        let depth = match (wanted.has(N5), wanted.has(N6)) {
            (true, _) => Depth::Ball,
            (false, true) => Depth::LocalSet,
            (false, false) => Depth::NearestFriend,
        };
        let found = Surroundings::new(cloud, SHORTLIST_LENGTH, depth)?;
        if wanted.has(N2) {
            let order = cloud.in_row_order();
            let labels = Labels::Rows(gather(&cloud.rows, &order));
            findings.add(N2, n, gather(&found.ratios, &order), labels);
            add_by_class(&mut findings, N2, &found.ratios, chance::n2(problem, cloud)?);
        }
        if wanted.has(N5) {
            findings.add_one(N5, n, n5_ball_cover::count(cloud, found.balls)? as f64 / n as f64);
        }
        if wanted.has(N6) {
            let n_local: usize = found.local_sets.iter().sum();
            findings.add_one(N6, n, 1.0 - n_local as f64 / (n as f64).powi(2));
            findings.chance.push((N6, chance::n6(cloud)));
        }
        found.lists
    } else if wanted.any(&[N1, N3]) {
        Shortlists::find(cloud, SHORTLIST_LENGTH, Among::All)?
    } else {
        return Ok(findings);
    };
    if wanted.has(N3) {
        let errors = disagreement(cloud, &lists, 1)?;
        findings.add_one(N3, n, Summary::mean(&errors));
        add_by_class(&mut findings, N3, &errors, chance::n3(cloud));
    }
    if wanted.has(N1) {
        let tree = spanning_tree(cloud, lists)?;
        let on_border: Vec<f64> = border(cloud, &tree).into_iter().map(f64::from).collect();
        findings.add_one(N1, n, Summary::mean(&on_border));
        add_by_class(&mut findings, N1, &on_border, chance::n1(cloud, &tree));
    }
    findings.by_class.sort_by_key(|found| found.measure);
    findings.notes.extend(chance::rare_class_note(classes, &findings.by_class));
    Ok(findings)
}

fn n4(problem: &Problem<'_>, cloud: &Cloud<'_>) -> Result<f64> {
    let draw_class = |point: usize| {
        let mut rng = problem.stream(Purpose::NewPoints, point);
        let member = rng.random_range(0..cloud.len());
        (cloud.class_around(member), rng)
    };
    let new = cloud.points.derive(cloud.len(), cloud.monitor, |point, out| {
        if cloud.points.exceeds_cache() {
            let (class, mut rng) = draw_class(point + PREFETCHED_ROWS);
            draw_between(class, &mut rng).0.into_iter().for_each(|end| cloud.points.prefetch(end));
        }
        let (class, mut rng) = draw_class(point);
        let (ends, position) = draw_between(class, &mut rng);
        cloud.interpolate(ends, position, || rng.random_range(class.clone()), out);
    })?;
    let nearest = cloud.nearest_to(&new)?.into_par_iter().with_min_len(4096).enumerate();
    let errors = nearest.filter(|(point, found)| !draw_class(*point).0.contains(found));
    Ok(errors.count() as f64 / cloud.len() as f64)
}
