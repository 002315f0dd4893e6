//! Columns that carry much the same information, and so cover for each other in a shuffle.

use ndarray::{Array2, s};
use rand::seq::index;
use rayon::prelude::*;
use tabsight_base::{Column, Error, Monitor, Result, Table, chance, random, tails};

use crate::relation::commonest;

/// The most columns among which related ones are sought.
pub const MAX_RELATED_COLUMNS: usize = 2_000;
const SAMPLE_ROWS: usize = 2_000;
/// Two sets of columns join if their columns are this closely related on average.
const CLOSE: f64 = 0.6;
/// A column's commonest levels are told apart, as far as they have a few rows.
const MAX_LEVELS: usize = 12;
const MIN_LEVEL_ROWS: usize = 5;

/// Divides the columns of `table` into sets of related ones, to be shuffled together by
/// [`smart`](crate::smart). The sets, and the columns in each, are in the table's order.
///
/// Two numbers are related by Spearman's correlation, a number and levels by the correlation ratio
/// of its ranks, and two columns of levels by Cramér's V, each less what chance gives. Sets join by
/// average linkage at 0.6. A large table is sampled with `seed`.
///
/// ```
/// use tabsight_cluster_explain::{Column, Monitor, Table, related_columns};
///
/// let of = |name, value: fn(i32) -> i32| Column::numeric(name, (0..99).map(value).collect::<Vec<_>>());
/// let table = Table::new(vec![of("side", |it| it), of("noise", |it| it * 7 % 10), of("area", |it| it * it)])?;
/// assert_eq!(related_columns(&table, 0, &Monitor::default())?, [vec![0, 2], vec![1]]);
/// # Ok::<(), tabsight_cluster_explain::Error>(())
/// ```
///
/// # Errors
///
/// If the table is empty, or has more than [`MAX_RELATED_COLUMNS`].
pub fn related_columns(table: &Table<'_>, seed: u64, monitor: &Monitor) -> Result<Vec<Vec<usize>>> {
    table.check_not_empty()?;
    let (n_columns, n_rows) = (table.n_columns(), table.n_rows().min(SAMPLE_ROWS));
    Error::check_limit(
        "the number of columns",
        n_columns,
        MAX_RELATED_COLUMNS,
        "list the groups in `features`",
    )?;
    let sample = table.take_rows(
        &index::sample(&mut random::stream(seed, &[]), table.n_rows(), n_rows).into_vec(),
    );
    let axes: Vec<Array2<f64>> = sample.columns().par_iter().map(unit_axes).collect();
    let views: Vec<_> = axes.iter().map(|it| it.view()).collect();
    let all: Array2<f64> = ndarray::concatenate(ndarray::Axis(0), &views).expect("equal lengths");
    let mut starts = vec![0];
    axes.iter().for_each(|own| starts.push(starts[starts.len() - 1] + own.nrows()));
    let freedom = |at: usize| match sample.columns()[at].categories() {
        Some(_) => axes[at].nrows() as f64 - 1.0,
        None => 1.0,
    };

    let mut closeness = Array2::zeros((n_columns, n_columns));
    // A band of columns at a time, against themselves and all later ones.
    for band in crate::engine::blocks(0..n_columns, 64) {
        monitor.check()?;
        let first = starts[band.start];
        let products =
            all.slice(s![first..starts[band.end], ..]).dot(&all.slice(s![first.., ..]).t());
        for (a, b) in band.flat_map(|a| (a + 1..n_columns).map(move |b| (a, b))) {
            let span = |at: usize| starts[at] - first..starts[at + 1] - first;
            let shared = products.slice(s![span(a), span(b)]).fold(0.0, |sum, it| sum + it * it);
            let (cells, n_rows) = (freedom(a) * freedom(b), n_rows as f64);
            let p_value = || tails::chi_square_tail(shared * n_rows, cells);
            if cells > 0.0
                && chance::adjust(p_value(), (n_columns * (n_columns - 1) / 2) as f64)
                    <= chance::SIGNIFICANCE
            {
                let close =
                    ((shared - cells / n_rows).max(0.0) / freedom(a).min(freedom(b))).sqrt();
                (closeness[[a, b]], closeness[[b, a]]) = (close, close);
            }
        }
    }
    Ok(link(&closeness))
}

/// Axes × rows, centred and scaled so that the squared products of two columns' axes sum to φ².
fn unit_axes(column: &Column<'_>) -> Array2<f64> {
    let values = column.to_vec();
    let n_rows = values.len() as f64;
    let Some(categories) = column.categories() else {
        let mut order: Vec<(f64, usize)> =
            values.iter().copied().zip(0..).filter(|it| !it.0.is_nan()).collect();
        order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (mut ranks, mut below) = (Array2::zeros((1, values.len())), 0);
        for tied in order.chunk_by(|a, b| a.0 == b.0) {
            let rank = (2 * below + tied.len()) as f64 - order.len() as f64;
            tied.iter().for_each(|&(_, row)| ranks[[0, row]] = rank);
            below += tied.len();
        }
        let length = ranks.pow2().sum().sqrt().max(1.0);
        return ranks / length;
    };
    let mut codes = commonest(categories, MAX_LEVELS);
    codes.retain(|&code| categories.counts()[code] >= MIN_LEVEL_ROWS);
    let bin =
        |&value: &f64| codes.iter().position(|&code| code as f64 == value).unwrap_or(codes.len());
    let bins: Vec<usize> = values.iter().map(bin).collect();
    let mut counts = vec![0.0; codes.len() + 1];
    bins.iter().for_each(|&bin| counts[bin] += 1.0);
    counts.retain(|&count| count > 0.0);
    Array2::from_shape_fn((counts.len(), bins.len()), |(bin, row)| {
        (f64::from(bins[row] == bin) - counts[bin] / n_rows) / f64::sqrt(counts[bin])
    })
}

/// Takes the close pairs from the closest on, and joins their sets if those are close on average.
fn link(closeness: &Array2<f64>) -> Vec<Vec<usize>> {
    let mut pairs: Vec<_> =
        closeness.indexed_iter().filter(|&((a, b), &it)| a < b && it >= CLOSE).collect();
    pairs.sort_by(|a, b| b.1.total_cmp(a.1));
    let mut sets: Vec<Vec<usize>> = (0..closeness.nrows()).map(|column| vec![column]).collect();
    let (mut set_of, mut sums): (Vec<usize>, _) = ((0..sets.len()).collect(), closeness.clone());
    for ((a, b), _) in pairs {
        let (kept, joined) = (set_of[a].min(set_of[b]), set_of[a].max(set_of[b]));
        if kept == joined
            || sums[[kept, joined]] < CLOSE * (sets[kept].len() * sets[joined].len()) as f64
        {
            continue;
        }
        for other in 0..sets.len() {
            sums[[kept, other]] += sums[[joined, other]];
            sums[[other, kept]] = sums[[kept, other]];
        }
        for column in std::mem::take(&mut sets[joined]) {
            set_of[column] = kept;
            sets[kept].push(column);
        }
    }
    sets.retain(|set| !set.is_empty());
    sets.iter_mut().for_each(|set| set.sort_unstable());
    sets
}
