//! The vector forest against trees grown one at a time, from the definition.

use rand::distr::weighted::WeightedIndex;
use rand::seq::{SliceRandom, index};
use rand::{Rng, RngExt};
use tabsight_base::{Column, Table, random};

use super::layout::Adds;
use super::paths::{Node, Path};
use super::split::Split;
use super::*;
use tabsight_rules::outcome::Labels;

/// One draw: its bin in each column, and what it adds to each output.
type Row = (Vec<usize>, Vec<f64>);

struct Case {
    columns: Vec<Binned>,
    outcome: Outcome,
}

/// Columns with gaps, ties and a copy. No classes means regression.
fn case(
    n_rows: usize,
    n_columns: usize,
    n_classes: usize,
    weighted: bool,
    options: &Options,
) -> Case {
    let mut rng = random::stream(n_rows as u64, &[n_classes as u64]);
    let mut values = vec![Vec::new(); n_columns];
    for (index, column) in values.iter_mut().enumerate() {
        column.extend((0..n_rows).map(|_| match (index % 4, rng.random::<f64>()) {
            (1, _) if rng.random_bool(0.2) => f64::NAN,
            (2, value) => (3.0 * value).floor(),
            (_, value) => value,
        }));
    }
    values[3] = values[0].clone();
    let signal =
        |row: usize| (values[0][row] + values[1][row].min(1.0) + rng.random::<f64>()) / 3.0;
    let signal = (0..n_rows).map(signal);
    let labels = match n_classes {
        0 => Labels::from_values(signal.map(|value| (20.0 * value).round()).collect()),
        _ => Labels::Classes {
            codes: signal.map(|it| (it * n_classes as f64) as u32).collect(),
            n_classes,
        },
    };
    let weights = weighted.then(|| (0..n_rows).map(|row| [0.2, 1.0, 9.0][row % 3]).collect());
    let outcome = Outcome::new(labels, weights);
    let columns =
        values.into_iter().enumerate().map(|(at, it)| Column::numeric(at.to_string(), it));
    let table = Table::new(columns.collect()).unwrap();
    let columns = table.map_columns(&Monitor::default(), |dense| {
        crate::bins::Binner::new(&outcome, None, options).bin(
            dense.index,
            dense.column,
            dense.values,
        )
    });
    Case { columns: columns.unwrap(), outcome }
}

fn best_split(rows: &[&Row], tried: &[usize], case: &Case) -> Option<Split> {
    if rows.len() <= 5 || rows.iter().all(|row| row.1 == rows[0].1) {
        return None;
    }
    let merit = |side: &[&Row]| {
        let sum = |output: usize| side.iter().map(|row| row.1[output]).sum::<f64>();
        (0..case.outcome.width()).map(|output| sum(output).powi(2)).sum::<f64>() / side.len() as f64
    };
    let mut best = None;
    let mut most = if case.outcome.is_regression() { merit(rows) } else { -1.0 };
    for &column in tried {
        let missing = case.columns[column].n_present();
        let mut occupied: Vec<usize> = rows.iter().map(|row| row.0[column]).collect();
        occupied.sort_unstable();
        occupied.dedup();
        let has_missing = occupied.pop_if(|bin| *bin == missing).is_some();
        let cuts = occupied.windows(2).map(|pair| (pair[0] + pair[1] - 1) / 2 + 1);
        let mut candidates: Vec<_> =
            cuts.clone().map(|cut| (cut, has_missing.then_some(false))).collect();
        if has_missing && !occupied.is_empty() {
            candidates.extend([0].into_iter().chain(cuts).map(|cut| (cut, Some(true))));
        }
        for (cut, missing_left) in candidates {
            let split = Split { column, cut, missing_left };
            let (left, right) = partition(rows, split, case);
            if merit(&left) + merit(&right) > most + 1e-12 * most.abs() {
                (most, best) = (merit(&left) + merit(&right), Some(split));
            }
        }
    }
    best
}

fn partition<'a>(rows: &[&'a Row], split: Split, case: &Case) -> (Vec<&'a Row>, Vec<&'a Row>) {
    rows.iter().partition(|row| match row.0[split.column] {
        bin if bin == case.columns[split.column].n_present() => split.missing_left == Some(true),
        bin => bin < split.cut,
    })
}

fn grow_tree(
    rows: &[&Row],
    case: &Case,
    depth: usize,
    mut draw_columns: impl FnMut(u64) -> Vec<usize>,
) -> Vec<Node> {
    let (mut nodes, mut open) = (Vec::new(), vec![(1u64, Path::default(), rows.to_vec())]);
    while let Some((node, path, rows)) = open.pop() {
        let Some(split) = best_split(&rows, &draw_columns(node), case) else { continue };
        nodes.push(Node { path, split });
        if node.ilog2() as usize + 1 < depth {
            let (left, right) = partition(&rows, split, case);
            open.push((2 * node, path.then(&split, false), left));
            open.push((2 * node + 1, path.then(&split, true), right));
        }
    }
    nodes
}

/// The rows as the layout holds them.
fn laid_out(layout: &Layout) -> Vec<Row> {
    let mut rows = Vec::new();
    for segment in &layout.segments {
        for row in segment.rows.clone() {
            let bin = |column: &layout::Column| {
                let code = layout.groups[column.group].codes[row];
                (0..column.n_bins).find(|&bin| column.cells(bin).any(|cell| cell == code)).unwrap()
            };
            let mut outputs = vec![0.0; layout.n_channels - 1];
            match segment.adds {
                Adds::Nothing => {}
                Adds::OneTo { channel } => outputs[channel - 1] = 1.0,
                Adds::Amount { unit } => outputs[0] = unit * f64::from(layout.amounts[row]),
            }
            rows.push((layout.columns.iter().map(bin).collect(), outputs));
        }
    }
    rows
}

#[test]
fn the_same_draws_give_the_same_trees() {
    // Single draws; deep trees; many classes; several segments; histograms too large to keep.
    for (n_rows, n_columns, n_classes, weighted, max_depth) in [
        (40, 5, 2, false, 2),
        (60, 5, 0, true, 3),
        (300, 7, 2, true, 4),
        (300, 7, 0, false, 3),
        (400, 6, 4, false, 3),
        (4500, 4, 0, false, 2),
        (150, 1300, 0, false, 2),
    ] {
        let options = Options { n_trees: Some(27), mtry: Some(3), max_depth, ..Options::default() };
        let case = case(n_rows, n_columns, n_classes, weighted, &options);
        let mut forest =
            Forest::new(&case.columns, &case.outcome, &options, 7, &Monitor::default()).unwrap();
        let rows = laid_out(&forest.layout);
        let mut draws = vec![Draws::default(); rows.len()];
        forest.sampler.draw(forest.level, &mut random::stream(7, &[0]), &mut draws);

        let mut expected = PathCounts::default();
        expected.is_settled = true;
        for lane in 0..27 {
            let copies = |(row, draws): (_, &Draws)| std::iter::repeat_n(row, draws.0[lane].into());
            let sample: Vec<&Row> = rows.iter().zip(&draws).flat_map(copies).collect();
            let draw_columns = |node: u64| {
                let (mut rng, mut order) =
                    (random::stream(7, &[0, node]), Vec::from_iter(0..n_columns));
                for turn in (0..=lane).flat_map(|_| 0..3) {
                    order.swap(turn, rng.random_range(turn as u32..n_columns as u32) as usize);
                }
                order[..3].to_vec()
            };
            expected.add(1, &grow_tree(&sample, &case, max_depth, draw_columns));
        }
        assert!(expected.counts().count() > 10);
        for (name, level) in simd::levels() {
            forest.level = level;
            let found = forest.grow(&Monitor::default(), 0).unwrap();
            assert!(found == expected, "{name}: {n_rows} rows, {n_columns} columns");
        }
    }
}

#[test]
fn paths_are_as_frequent_as_under_textbook_sampling() {
    const N_TREES: usize = 4000;
    let textbook = |case: &Case, options: &Options, rng: &mut dyn Rng| -> Vec<usize> {
        let n_rows = case.outcome.n_rows();
        let n_draws = (n_rows as f64 * options.fraction()).round() as usize;
        let weight = |row: usize| case.outcome.weight(row);
        if !options.replace {
            return index::sample_weighted(rng, n_rows, weight, n_draws).unwrap().into_vec();
        }
        let by_weight = WeightedIndex::new((0..n_rows).map(weight)).unwrap();
        (0..n_draws).map(|_| rng.sample(&by_weight)).collect()
    };
    for (n_rows, n_classes, weighted, replace) in [
        (20, 2, false, true),
        (20, 0, true, true),
        (30, 2, false, false),
        (140, 0, false, true),
        (140, 3, true, true),
        (210, 2, false, false),
        (100, 2, true, false),
    ] {
        let options =
            Options { n_trees: Some(N_TREES), mtry: Some(2), replace, ..Options::default() };
        let case = case(n_rows, 4, n_classes, weighted, &options);
        let row = |row: usize| {
            let (mut outputs, (output, value)) =
                (vec![0.0; case.outcome.width()], case.outcome.entry(row));
            outputs[output] = value;
            (case.columns.iter().map(|column| column.codes[row].into()).collect(), outputs)
        };
        let rows: Vec<Row> = (0..n_rows).map(row).collect();
        let (mut expected, mut rng) = (PathCounts::default(), random::stream(1, &[]));
        for _ in 0..N_TREES {
            let sample: Vec<&Row> =
                textbook(&case, &options, &mut rng).iter().map(|&at| &rows[at]).collect();
            let draw_columns = |_| [0, 1, 2, 3].partial_shuffle(&mut rng, 2).0.to_vec();
            expected.add(1, &grow_tree(&sample, &case, 2, draw_columns));
        }
        let forest =
            Forest::new(&case.columns, &case.outcome, &options, 0, &Monitor::default()).unwrap();
        let found = forest.grow(&Monitor::default(), 0).unwrap();
        for (path, frequency) in expected.by_frequency().take(20) {
            let own = found.by_frequency().find(|it| it.0 == path).map_or(0.0, |it| it.1);
            let error = (2.0 * frequency * (1.0 - frequency) / N_TREES as f64).sqrt();
            assert!((own - frequency).abs() < 4.0 * error, "{n_rows} rows: {own}, not {frequency}");
        }
    }
}

#[test]
fn an_outlier_costs_the_other_targets_no_precision() {
    let options = Options::default();
    let mut case = case(200, 4, 0, false, &options);
    let values: Vec<f64> = (0..200).map(|row| if row == 7 { 1e15 } else { row as f64 }).collect();
    case.outcome = Outcome::new(Labels::from_values(values.clone()), None);
    let (center, scale) = case.outcome.units();
    let rows = laid_out(
        &Layout::new(&case.columns, &case.outcome, &options, &Monitor::default()).unwrap().0,
    );
    let mut held: Vec<f64> = rows.iter().map(|row| center + scale * row.1[0]).collect();
    held.sort_by(f64::total_cmp);
    assert!(values.iter().filter(|&&value| value < 1e15).eq(&held[..199]));
}
