//! The kernels against the definitions, on every instruction set.

use ndarray::Array2;
use rand::RngExt;

use super::*;
use crate::random::{Stream, stream};
use crate::{Categories, Column, Level, Monitor, NumberRange, Table, simd};

/// Per column: how many levels it has (0 for numbers), and its share of gaps.
fn random_table(shape: &[(i64, f64)], n_rows: usize, rng: &mut Stream) -> Table<'static> {
    let column = |(j, &(n_levels, gaps)): (usize, &(i64, f64))| {
        let top = if n_levels == 0 { 12 } else { n_levels };
        let cells = (0..n_rows).map(|_| (!rng.random_bool(gaps)).then(|| rng.random_range(0..top)));
        if n_levels == 0 {
            let numbers: Vec<f64> = cells.map(|x| x.map_or(f64::NAN, |x| x as f64 * 0.3)).collect();
            return Column::numeric(j.to_string(), numbers);
        }
        Column::categorical(
            j.to_string(),
            Categories::from_values(cells.map(|x| x.map(Level::from))),
        )
    };
    Table::new(shape.iter().enumerate().map(column).collect()).unwrap()
}

fn naive_gower(references: &Table<'_>, queries: &Table<'_>) -> Array2<f64> {
    let values = |column: &Column<'_>| match column.categories() {
        None => column.to_vec(),
        Some(categories) => (categories.codes().iter())
            .map(|&code| categories.levels().get(code as usize))
            .map(|level| level.and_then(Level::as_number).unwrap_or(f64::NAN))
            .collect(),
    };
    let mut sums = Array2::from_elem((queries.n_rows(), references.n_rows()), (0.0, 0.0));
    for (reference, query) in references.columns().iter().zip(queries.columns()) {
        let (a, b) = (values(query), values(reference));
        let NumberRange { min, max, .. } = NumberRange::of(&b);
        let apart = |x: f64, y: f64| match reference.categories() {
            Some(_) => f64::from(x != y),
            None => (x.clamp(min, max) - y).abs() / (max - min),
        };
        let known: Vec<f64> = b.iter().copied().filter(|y| !y.is_nan()).collect();
        let total: f64 = known.iter().flat_map(|&x| known.iter().map(move |&y| apart(x, y))).sum();
        let typical = if known.len() < b.len() { total / known.len().pow(2) as f64 } else { 1.0 };
        for ((i, j), (sum, count)) in sums.indexed_iter_mut() {
            *sum += match (a[i].is_nan(), b[j].is_nan()) {
                (false, false) => apart(a[i], b[j]),
                (true, true) => continue,
                _ => typical,
            };
            *count += 1.0;
        }
    }
    sums.mapv(|(sum, count)| if count > 0.0 { sum / count } else { 0.0 })
}

fn assert_distances(references: &Points, queries: &Points, expected: &Array2<f64>) {
    let (batch, monitor) = (queries.batch(0..queries.n_rows()), Monitor::default());
    for (name, level) in simd::levels() {
        let (rows, mut seen) = (3..references.n_rows(), 0);
        let check = |query: usize, first: usize, distances: &[f64]| {
            for (row, distance) in (first..).zip(distances) {
                assert!((distance - expected[[query, row]]).abs() < 1e-11, "{name} {query} {row}");
                seen += 1;
            }
        };
        references.scan_at(level, rows.clone(), &batch, &monitor, check).unwrap();
        assert_eq!(seen, rows.len() * queries.n_rows());
    }
}

#[test]
fn gower_follows_its_definition() {
    let monitor = Monitor::default();
    let complete = [(0, 0.0), (2, 0.0), (5, 0.0), (0, 0.0)];
    let mixed = [(0, 0.3), (2, 0.0), (4, 0.3), (0, 0.0), (3, 0.0)];
    let sparse = [(0, 0.6), (3, 0.6)];
    let surprising = [(0, 0.2), (3, 0.0), (7, 0.2), (0, 0.0)];
    let cases: [(&[_], &[_]); 4] =
        [(&complete, &complete), (&mixed, &mixed), (&sparse, &sparse), (&complete, &surprising)];
    for (seed, (fitted, asked)) in (0..).zip(cases) {
        let rng = &mut stream(seed, &[]);
        let (references, queries) = (random_table(fitted, 601, rng), random_table(asked, 23, rng));
        let gower = Gower::fit(&references, &monitor).unwrap();
        let points = |table| gower.points(table, &monitor).unwrap();
        let expected = naive_gower(&references, &queries);
        assert_distances(&points(&references), &points(&queries), &expected);
    }
}

#[test]
fn norms_follow_their_definitions() {
    let rng = &mut stream(0, &[]);
    let mut matrix = |n_rows| Array2::from_shape_simple_fn((n_rows, 70), || rng.random::<f64>());
    let (references, queries) = (matrix(530), matrix(9));
    for (norm, power) in [(Norm::Manhattan, 1), (Norm::SquaredEuclidean, 2)] {
        let expected = Array2::from_shape_fn((9, 530), |(i, j)| {
            (&queries.row(i) - &references.row(j)).mapv(|gap| gap.abs().powi(power)).sum()
        });
        let points = |matrix: &Array2<f64>| {
            Points::from_matrix(matrix.view(), norm, &Monitor::default()).unwrap()
        };
        assert_distances(&points(&references), &points(&queries), &expected);
    }
}

#[test]
fn nearest_skips_the_excluded_row_and_takes_the_first_tie() {
    let monitor = Monitor::default();
    let table = Table::new(vec![Column::numeric("x", (0..1100).collect::<Vec<i32>>())]).unwrap();
    let points = Gower::fit(&table, &monitor).unwrap().points(&table, &monitor).unwrap();
    let excluded: Vec<u32> = (0..1100).map(|row| if row % 3 == 0 { NO_ROW } else { row }).collect();
    for (row, found) in (0..).zip(points.nearest(&points, Some(&excluded), &monitor).unwrap()) {
        assert_eq!(found.row, if row % 3 == 0 { row } else { row - 1 });
    }
    let alone = points.take(&[0], &Monitor::default()).unwrap();
    assert!(alone.nearest(&alone, Some(&[0]), &monitor).is_err());
}

#[test]
fn norms_refuse_gaps() {
    assert!(
        Points::from_matrix(
            ndarray::array![[1.0, f64::NAN]].view(),
            Norm::Manhattan,
            &Monitor::default()
        )
        .is_err()
    );
}
