//! N1 to N6: how the classes mix among near rows.
//!
//! One look at each pair serves all but N4. Pairs of different classes come first, because the
//! nearest enemy sets the radii within which a row then counts its own class.

use rand::RngExt;
use tabsight_base::Result;
use tabsight_base::distance::minimum;

use super::n5_ball_cover::{self, Ball};
use super::{chance, draw_between, n2_ratio};
use crate::Measure::{N1, N2, N3, N4, N5, N6};
use crate::Summary;
use crate::encoded::gather;
use crate::geometry::lanes::count_below;
use crate::geometry::{Cloud, Link, SHORTLIST_LENGTH, Shortlist, mean_over_nearest, spanning_tree};
use crate::measure::Selection;
use crate::problem::{Classes, Problem, Purpose};
use crate::result::{ByClass, Findings, Labels};

/// What each point sees around it.
pub(crate) struct Survey {
    /// Its nearest points of any class.
    pub lists: Vec<Shortlist>,
    /// Its nearest point of another class.
    pub enemies: Vec<Link>,
    /// N2: a/(a + e).
    pub ratios: Vec<f64>,
    /// How many points, itself included, are nearer than that enemy.
    pub local_sets: Vec<usize>,
    balls: Vec<Ball>,
}

impl Survey {
    /// Keeps lists of `length`, and N5's balls only if asked to.
    pub fn new(cloud: &Cloud<'_>, length: usize, with_balls: bool) -> Result<Self> {
        let mut lists: Vec<_> = (0..cloud.len()).map(|_| Shortlist::new(length)).collect();
        cloud.for_each_batch("finding nearest enemies", &mut lists, |queries, class, lists| {
            [0..class.start, class.end..cloud.len()].into_iter().try_for_each(|among| {
                cloud.scan(queries, among, |query, first, distances| {
                    let key = cloud.keys[queries[query]];
                    lists[query].offer_all(first, distances, key, &cloud.keys);
                })
            })
        })?;
        let enemies: Vec<Link> = lists.iter().map(|list| list.links()[0]).collect();
        let radii =
            if with_balls { n5_ball_cover::radii(&enemies) } else { vec![0.0; cloud.len()] };

        let start = |((list, enemy), radius): ((Shortlist, &Link), f64)| {
            (list, f64::INFINITY, usize::from(enemy.distance() > 0.0), Ball::new(radius))
        };
        let mut states: Vec<_> = lists.into_iter().zip(&enemies).zip(radii).map(start).collect();
        cloud.for_each_batch("finding neighbours", &mut states, |queries, class, states| {
            cloud.scan(queries, class, |query, first, distances| {
                let (point, (list, friend, local_set, ball)) = (queries[query], &mut states[query]);
                let (nearest, enemy) = (minimum(distances), enemies[point].distance());
                *friend = friend.min(nearest);
                if nearest <= list.reach() {
                    list.offer_all(first, distances, cloud.keys[point], &cloud.keys);
                }
                if nearest < enemy {
                    *local_set += count_below(distances, enemy);
                }
                if nearest < ball.radius {
                    ball.admit(distances, |at| first + at);
                }
            })
        })?;

        let finish = |((list, own, local_set, ball), enemy): ((_, f64, _, _), &Link)| {
            (list, n2_ratio(own, enemy.distance()), local_set, ball)
        };
        let (lists, ratios, local_sets, balls) =
            states.into_iter().zip(&enemies).map(finish).collect();
        Ok(Self { lists, enemies, ratios, local_sets, balls })
    }

    /// For each point, the share of its `k` nearest that are of another class.
    pub fn disagreement(&self, cloud: &Cloud<'_>, k: usize) -> Result<Vec<f64>> {
        let class_of = &cloud.class_of;
        mean_over_nearest(cloud, &self.lists, k, |a, b| f64::from(class_of[a] != class_of[b]))
    }
}

/// Whether each point touches an edge of `tree` that joins two classes.
pub(crate) fn border(cloud: &Cloud<'_>, tree: &[[usize; 2]]) -> Vec<bool> {
    let mut on_border = vec![false; cloud.len()];
    for &[a, b] in tree.iter().filter(|&&[a, b]| cloud.class_of[a] != cloud.class_of[b]) {
        (on_border[a], on_border[b]) = (true, true);
    }
    on_border
}

pub(crate) fn measure(
    problem: &Problem<'_>,
    classes: &Classes,
    cloud: &Cloud<'_>,
    wanted: &Selection,
) -> Result<Findings> {
    let (mut findings, n) = (Findings::default(), cloud.len());
    if wanted.has(N4) {
        findings.add_one(N4, n, n4(problem, cloud)?);
    }
    if !wanted.any(&[N1, N2, N3, N5, N6]) {
        return Ok(findings);
    }
    let by_class = |measure, values: &[f64], chance: Vec<f64>| {
        let mean = |&class: &usize| Summary::mean(&values[cloud.classes[class].clone()]);
        let values = classes.by_level.iter().map(mean).collect();
        ByClass { measure, values, chance: gather(&chance, &classes.by_level) }
    };
    let survey = Survey::new(cloud, SHORTLIST_LENGTH, wanted.has(N5))?;
    let n_local: usize = survey.local_sets.iter().sum();
    findings.add_one(N6, n, 1.0 - n_local as f64 / (n as f64).powi(2));
    if wanted.has(N2) {
        let order = cloud.in_row_order();
        findings.add(
            N2,
            n,
            gather(&survey.ratios, &order),
            Labels::Rows(gather(&cloud.rows, &order)),
        );
        findings.by_class.push(by_class(N2, &survey.ratios, chance::n2(problem, cloud)?));
    }
    if wanted.has(N3) {
        let errors = survey.disagreement(cloud, 1)?;
        findings.add_one(N3, n, Summary::mean(&errors));
        findings.by_class.push(by_class(N3, &errors, chance::n3(cloud)));
    }
    if wanted.has(N5) {
        findings.add_one(N5, n, n5_ball_cover::count(cloud, survey.balls)? as f64 / n as f64);
    }
    if wanted.has(N1) {
        let tree = spanning_tree(cloud, survey.lists)?;
        let on_border: Vec<f64> = border(cloud, &tree).into_iter().map(f64::from).collect();
        findings.add_one(N1, n, Summary::mean(&on_border));
        findings.by_class.insert(0, by_class(N1, &on_border, chance::n1(cloud, &tree)));
    }
    findings.notes.extend(chance::rare_class_note(classes, &findings.by_class));
    Ok(findings)
}

fn n4(problem: &Problem<'_>, cloud: &Cloud<'_>) -> Result<f64> {
    let draw_class = |point: usize| {
        let mut rng = problem.stream(Purpose::NewPoints, point);
        (cloud.class_of[rng.random_range(0..cloud.len())], rng)
    };
    let new = cloud.points.derive(cloud.len(), cloud.monitor, |point, out| {
        let (class, mut rng) = draw_class(point);
        let class = &cloud.classes[class];
        let (ends, position) = draw_between(class, &mut rng);
        cloud.interpolate(ends, position, || rng.random_range(class.clone()), out);
    })?;
    let nearest = cloud.nearest_to(&new)?.into_iter().enumerate();
    let errors = nearest.filter(|&(point, found)| cloud.class_of[found] != draw_class(point).0);
    Ok(errors.count() as f64 / cloud.len() as f64)
}
