//! Both routes of the search against each other, and against obvious versions that hold the whole
//! matrix of distances.
//!
//! These are unit tests because both sides must break ties by the same keys.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use rand::RngExt;
use tabsight_base::random::stream;

use crate::geometry::{Cloud, Link, Route, rank};
use crate::problem::{Outcome, Problem, input_of};
use crate::*;

/// Few distinct values make ties and duplicates; `apart` pulls the classes away from each other.
#[derive(Clone, Debug)]
struct Shape {
    n_rows: usize,
    n_classes: i64,
    /// Whether it is categorical, how many values it has, and its share of gaps.
    columns: Vec<(bool, i64, f64)>,
    apart: f64,
    /// Consecutive rows form groups of this size.
    group_size: usize,
    seed: u64,
}

fn shapes() -> impl Strategy<Value = Shape> {
    let column = (any::<bool>(), select(vec![2, 3, 10, 100_000]), select(vec![0.0, 0.0, 0.3]));
    let n_rows = prop_oneof![3 => 14..150usize, 1 => 520..900usize];
    let apart = select(vec![0.0, 0.5, 3.0]);
    let (columns, group_size) = (proptest::collection::vec(column, 1..5), select(vec![1, 1, 2, 3]));
    (n_rows, 2..5i64, columns, apart, group_size, any::<u64>()).prop_map(
        |(n_rows, n_classes, columns, apart, group_size, seed)| Shape {
            n_rows,
            n_classes,
            columns,
            apart,
            group_size,
            seed,
        },
    )
}

impl Shape {
    fn problem(&self, task: Task, route: Route) -> Problem<'static> {
        let (table, target) = self.generate();
        let groups = Groups::new((0..self.n_rows).map(|row| row / self.group_size));
        let input = input_of(&table, &target).unwrap().groups(groups);
        Problem { route, ..Problem::new(input, task, 0, &Monitor::default()).unwrap() }
    }

    /// The measures and the hardness, which must not depend on the route.
    fn results(&self, task: Task, eps: f64, n_neighbors: usize) -> (Complexity, RowHardness) {
        let [by_pairs, by_tree] = [Route::Pairs, Route::Tree].map(|route| {
            let (problem, monitor) = (self.problem(task, route), Monitor::default());
            let options = HardnessOptions { n_neighbors, ..HardnessOptions::default() };
            let scores = hardness::of_problem(&problem, &options, &monitor).unwrap().scores;
            (of_problem(problem, &Options { eps, ..Options::default() }, &monitor).unwrap(), scores)
        });
        assert_eq!(by_pairs, by_tree);
        by_pairs
    }

    fn generate(&self) -> (Table<'static>, Column<'static>) {
        let rng = &mut stream(self.seed, &[]);
        let label = |row| {
            if row < 8 { row as i64 % self.n_classes } else { rng.random_range(0..self.n_classes) }
        };
        let labels: Vec<i64> = (0..self.n_rows).map(label).collect();
        let column = |(j, &(is_categorical, top, gaps)): (usize, &(bool, i64, f64))| {
            let top = if is_categorical { top.min(10) } else { top };
            let cells = (0..self.n_rows as i64).map(|row| match row {
                0 | 1 => Some(row),
                _ => (!rng.random_bool(gaps)).then(|| rng.random_range(0..top)),
            });
            if is_categorical {
                let levels = Categories::from_values(cells.map(|cell| cell.map(Level::from)));
                return Column::categorical(j.to_string(), levels);
            }
            let number = |(cell, &label): (Option<i64>, &i64)| {
                cell.map_or(f64::NAN, |cell| {
                    cell as f64 + 1.001 * self.apart * (label * top) as f64
                })
            };
            Column::numeric(j.to_string(), cells.zip(&labels).map(number).collect::<Vec<_>>())
        };
        let table = Table::new(self.columns.iter().enumerate().map(column).collect()).unwrap();
        (table, Column::numeric("y", labels))
    }
}

/// For each point, its links to all points of other groups, nearest first.
fn all_links(cloud: &Cloud<'_>) -> Vec<Vec<Link>> {
    let of_point = |from: usize| {
        let mut links = Vec::new();
        let add = |_, first, distances: &[f64]| {
            let link = |(to, &d): (usize, &f64)| Link {
                rank: rank(d, cloud.keys[from], cloud.keys[to]),
                to,
            };
            links.extend((first..).zip(distances).map(link));
        };
        let batch = cloud.points.batch(from..from + 1);
        cloud.points.scan(0..cloud.len(), &batch, cloud.monitor, add).unwrap();
        links.retain(|link: &Link| cloud.groups[link.to] != cloud.groups[from]);
        links.sort();
        links
    };
    (0..cloud.len()).map(of_point).collect()
}

fn kruskal(links: &[Vec<Link>]) -> Vec<[usize; 2]> {
    let mut edges: Vec<_> = (0..)
        .zip(links)
        .flat_map(|(from, links)| links.iter().map(move |link| link.edge(from)))
        .collect();
    edges.sort_unstable();
    let (mut part, mut tree): (Vec<usize>, Vec<_>) = ((0..links.len()).collect(), Vec::new());
    for (_, [a, b]) in edges {
        let (kept, merged) = (part[a], part[b]);
        if kept != merged {
            part.iter_mut().filter(|part| **part == merged).for_each(|part| *part = kept);
            tree.push([a, b]);
        }
    }
    tree.sort_unstable();
    tree
}

fn mean_of_nearest(links: &[Link], k: usize, value: impl Fn(usize) -> f64) -> f64 {
    let edge = links[k - 1].distance();
    let nearer = links.iter().filter(|link| link.distance() < edge);
    let tied = links.iter().filter(|link| link.distance() == edge);
    let weight = (k - nearer.clone().count()) as f64 / tied.clone().count() as f64;
    let nearer: f64 = nearer.map(|link| value(link.to)).sum();
    (nearer + weight * tied.map(|link| value(link.to)).sum::<f64>()) / k as f64
}

fn radius(enemies: &[Link], point: usize) -> f64 {
    let enemy = enemies[point];
    match enemies[enemy.to].to == point {
        true => enemy.distance() / 2.0,
        false => enemy.distance() - radius(enemies, enemy.to),
    }
}

fn balls_taken(links: &[Vec<Link>], enemies: &[Link]) -> usize {
    let mut balls: Vec<Vec<usize>> = (0..links.len())
        .map(|point| {
            let radius = radius(enemies, point);
            links[point]
                .iter()
                .filter(|link| link.distance() < radius)
                .map(|link| link.to)
                .collect()
        })
        .collect();
    let (mut left, mut n_taken): (Vec<usize>, _) = ((0..links.len()).collect(), 0);
    while let Some(&centre) = left.iter().rev().max_by_key(|&&point| balls[point].len()) {
        let mut is_covered = vec![false; links.len()];
        balls[centre].iter().chain([&centre]).for_each(|&point| is_covered[point] = true);
        left.retain(|&point| !is_covered[point]);
        balls.iter_mut().for_each(|ball| ball.retain(|&point| !is_covered[point]));
        n_taken += 1;
    }
    n_taken
}

fn assert_close(name: &str, found: &[f64], expected: impl IntoIterator<Item = f64>) {
    let expected: Vec<f64> = expected.into_iter().collect();
    assert_eq!(found.len(), expected.len(), "{name}");
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() < 1e-12, "{name}: {found} is not {expected}");
    }
}

fn check_network(cloud: &Cloud<'_>, links: &[Vec<Link>], eps: f64, result: &Complexity) {
    let n = cloud.len();
    let mut lengths = vec![vec![None; n]; n];
    for (a, links) in links.iter().enumerate() {
        let near = links.iter().take(((eps * n as f64 + 1e-9) as usize).max(1));
        for link in near.filter(|link| cloud.class_of[link.to] == cloud.class_of[a]) {
            (lengths[a][link.to], lengths[link.to][a]) =
                (Some(link.distance()), Some(link.distance()));
        }
    }
    let (mut n_ends, mut n_triples, mut n_closed) = (0, 0, 0);
    for row in &lengths {
        let joined: Vec<usize> = (0..n).filter(|&other| row[other].is_some()).collect();
        n_ends += joined.len();
        for (at, &a) in joined.iter().enumerate() {
            n_triples += at;
            n_closed += joined[..at].iter().filter(|&&b| lengths[a][b].is_some()).count();
        }
    }
    let values = |measure| &result.get(measure).unwrap().values;
    assert_close(
        "G1",
        values(Measure::G1),
        [1.0 - n_ends as f64 / links.iter().map(Vec::len).sum::<usize>() as f64],
    );
    assert_close("G2", values(Measure::G2), [1.0 - n_closed as f64 / n_triples.max(1) as f64]);

    let matrix = faer::Mat::from_fn(n, n, |a, b| lengths[a][b].unwrap_or(0.0));
    let largest = matrix.self_adjoint_eigenvalues(faer::Side::Lower).unwrap()[n - 1];
    let hubs = faer::Col::from_fn(n, |point| 1.0 - values(Measure::G3)[cloud.rows[point]]);
    assert_eq!(hubs.norm_max(), f64::from(largest > 0.0));
    assert!((&matrix * &hubs - &hubs * largest).norm_max() <= 1e-5 * largest, "G3");
}

proptest! {
    #![proptest_config(Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn classification_matches(shape in shapes(), k in 1..9usize, eps in 0.01..0.4f64) {
        let (task, monitor) = (Task::Classification, Monitor::default());
        let problem = shape.problem(task, Route::Pairs);
        let n = problem.n_rows();
        let cloud = problem.cloud((0..n).collect(), &monitor).unwrap();
        let (links, order) = (all_links(&cloud), cloud.in_row_order());
        let differ = |a: usize, b: usize| cloud.class_of[a] != cloud.class_of[b];
        let nearest = |a: usize, is_enemy| *links[a].iter().find(|l| differ(a, l.to) == is_enemy).unwrap();
        let enemies: Vec<Link> = (0..n).map(|a| nearest(a, true)).collect();
        let kdn = |a: usize, k| mean_of_nearest(&links[a], k, |b| f64::from(differ(a, b)));
        let n2 = |&a: &usize| match (nearest(a, false).distance(), enemies[a].distance()) {
            (0.0, 0.0) => 0.5,
            (own, enemy) => own / (own + enemy),
        };
        let local_set = |&a: &usize| {
            let distances = links[a].iter().map(|link| link.distance()).chain([0.0]);
            distances.filter(|&distance| distance < enemies[a].distance()).count()
        };
        let crossing: Vec<usize> = kruskal(&links).into_iter().filter(|&[a, b]| differ(a, b)).flatten().collect();
        let border: Vec<bool> = order.iter().map(|a| crossing.contains(a)).collect();

        let (result, scores) = shape.results(task, eps, k);
        let check = |measure: Measure, total: f64| {
            assert_close(measure.name(), &[result.get(measure).unwrap().mean()], [total / n as f64]);
        };
        check(Measure::N1, border.iter().map(|&on| f64::from(on)).sum());
        check(Measure::N2, order.iter().map(n2).sum());
        check(Measure::N3, (0..n).map(|a| kdn(a, 1)).sum());
        check(Measure::N5, balls_taken(&links, &enemies) as f64);
        check(Measure::N6, n as f64 - order.iter().map(local_set).sum::<usize>() as f64 / n as f64);
        check_network(&cloud, &links, eps, &result);

        let RowHardness::Classification(found) = scores else { unreachable!() };
        assert_close("kdn", &found.kdn, order.iter().map(|&a| kdn(a, k)));
        assert_close("N2", &found.n2, order.iter().map(n2));
        prop_assert_eq!(found.on_border, border);
        prop_assert!(found.local_set_size.into_iter().eq(order.iter().map(local_set)));
        prop_assert!(found.nearest_enemy.into_iter().eq(order.iter().map(|&a| problem.input_row(cloud.rows[enemies[a].to]))));
    }

    #[test]
    fn regression_matches(shape in shapes()) {
        let (task, monitor) = (Task::Regression, Monitor::default());
        let problem = shape.problem(task, Route::Pairs);
        let Outcome::Values(y) = &problem.outcome else { unreachable!() };
        let cloud = problem.cloud((0..y.len()).collect(), &monitor).unwrap();
        let links = all_links(&cloud);
        let (result, _) = shape.results(task, 0.15, 1);

        prop_assert_eq!(&result.get(Measure::S1).unwrap().labels, &Labels::RowPairs(kruskal(&links)));
        let error = |a: usize, b: usize| 1.0 - 1.0 / (1.0 + (y[a] - y[b]).powi(2));
        let s3 = (0..y.len()).map(|a| mean_of_nearest(&links[a], 1, |b| error(a, b)));
        assert_close("S3", &result.get(Measure::S3).unwrap().values, s3);
    }
}
