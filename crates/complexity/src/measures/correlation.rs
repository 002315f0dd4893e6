//! C1 to C4: how closely single columns follow a numeric target.

use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::{c3_level_trimming, c3_rank_trimming};
use crate::Measure::{C1, C2, C3, C4};
use crate::encoded::{Encoded, EncodedColumn, Encoding, Feature, centre, count_levels, gather};
use crate::linear::dot;
use crate::measure::Wanted;
use crate::problem::Problem;
use crate::result::{Findings, Labels};
use crate::{MaxRows, Summary};

/// C4 drops rows that a line fits this well, with a hair added for rounding.
const FITTED: f64 = 0.1 + 1e-12;
/// Correlations this close are tied.
const TIE: f64 = 1e-12;

pub(crate) fn measure(
    problem: &Problem<'_>,
    encoded: &Encoded,
    target: &[f64],
    wanted: &Wanted,
    max_rows: MaxRows,
    monitor: &Monitor,
) -> Result<Findings> {
    let (mut findings, n) = (Findings::default(), encoded.n_rows);
    let labels = || Labels::Features(encoded.features.clone());
    if wanted.has(C3) {
        let rows = problem.sample(max_rows.for_costly(), "C3", &mut findings.notes);
        findings.add(C3, rows.len(), c3(encoded, target, &rows, monitor)?, labels());
    }
    if wanted.any(&[C1, C2, C4]) {
        let ranked = Ranked::new(encoded, target, monitor)?;
        let strengths: Vec<f64> = ranked.strengths()?.iter().map(|s| s.unwrap_or(0.0)).collect();
        findings.add_one(C1, n, strengths.iter().copied().fold(0.0, f64::max));
        findings.add(C2, n, strengths, labels());
        if wanted.has(C4) {
            findings.add_one(C4, n, c4(ranked)?);
        }
    }
    Ok(findings)
}

/// Rows in ascending order of their values.
struct Sorted(Vec<(f64, u32)>);

impl Sorted {
    fn new(values: &[f64]) -> Self {
        let mut sorted: Vec<(f64, u32)> = values.iter().copied().zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        Self(sorted)
    }

    /// A whole numeric column, which is sorted only once; no rows for one of levels.
    fn of_column(encoded: &Encoded, column: usize) -> Self {
        let EncodedColumn::Numbers(values) = &encoded.columns[column] else {
            return Self(Vec::new());
        };
        let sort = || Self::new(values).0.into_iter().map(|(_, row)| row).collect();
        let order = encoded.orders[column].get_or_init(sort);
        Self(order.iter().map(|&row| (values[row as usize], row)).collect())
    }

    /// Calls `visit(row, rank)` with average ranks, less their mean.
    fn for_each_rank(&self, mut visit: impl FnMut(usize, f64)) {
        let mut start = -(self.0.len() as f64) / 2.0;
        for equal in self.0.chunk_by(|a, b| a.0 == b.0) {
            let rank = start + equal.len() as f64 / 2.0;
            equal.iter().for_each(|&(_, row)| visit(row as usize, rank));
            start += equal.len() as f64;
        }
    }

    /// Those ranks by row, with 0 for rows that are absent.
    fn ranks(&self, n_rows: usize) -> Vec<f64> {
        let mut ranks = vec![0.0; n_rows];
        self.for_each_rank(|row, rank| ranks[row] = rank);
        ranks
    }
}

/// The rows left, sorted once by each numeric column and by the target.
struct Ranked<'a> {
    encoded: &'a Encoded,
    target: &'a [f64],
    rows: Vec<usize>,
    by_target: Sorted,
    /// Empty for a categorical column.
    by_column: Vec<Sorted>,
    monitor: &'a Monitor,
}

impl<'a> Ranked<'a> {
    fn new(encoded: &'a Encoded, target: &'a [f64], monitor: &'a Monitor) -> Result<Self> {
        let sort = |column| monitor.check().map(|()| Sorted::of_column(encoded, column));
        let by_column =
            (0..encoded.columns.len()).into_par_iter().map(sort).collect::<Result<_>>()?;
        let (rows, by_target) = ((0..target.len()).collect(), Sorted::new(target));
        Ok(Self { encoded, target, rows, by_target, by_column, monitor })
    }

    /// Each feature's absolute Spearman correlation with the target, if the feature varies.
    fn strengths(&self) -> Result<Vec<Option<f64>>> {
        let target = self.by_target.ranks(self.target.len());
        let target_squares = dot(&target, &target).max(f64::MIN_POSITIVE);
        let strength = |product: f64, squares: f64| {
            (squares > 0.0).then(|| (product.abs() / (squares * target_squares).sqrt()).min(1.0))
        };
        let of_column = |(column, sorted): (&EncodedColumn, &Sorted)| {
            self.monitor.check()?;
            let EncodedColumn::Levels { codes, n_levels } = column else {
                let (mut product, mut squares) = (0.0, 0.0);
                sorted.for_each_rank(|row, rank| {
                    product += rank * target[row];
                    squares += rank * rank;
                });
                return Ok(vec![strength(product, squares)]);
            };
            // The ranks of an indicator are a linear function of it.
            let mut sums = vec![0.0; *n_levels];
            self.rows.iter().for_each(|&row| sums[codes[row] as usize] += target[row]);
            let counts = count_levels(self.rows.iter().map(|&row| codes[row]), *n_levels);
            let squares = |count| count as f64 * (1.0 - count as f64 / self.rows.len() as f64);
            Ok(sums.into_iter().zip(counts).map(|(sum, n)| strength(sum, squares(n))).collect())
        };
        let columns = self.encoded.columns.par_iter().zip(&self.by_column);
        Ok(columns.map(of_column).collect::<Result<Vec<_>>>()?.concat())
    }

    fn remove(&mut self, is_removed: &[bool]) {
        self.rows.retain(|&row| !is_removed[row]);
        let orders = self.by_column.par_iter_mut().chain([&mut self.by_target]);
        orders.for_each(|sorted| sorted.0.retain(|&(_, row)| !is_removed[row as usize]));
    }
}

fn c3(encoded: &Encoded, target: &[f64], rows: &[usize], monitor: &Monitor) -> Result<Vec<f64>> {
    let by_target = Sorted::new(&gather(target, rows));
    let y = by_target.ranks(rows.len());
    let order: Vec<usize> = by_target.0.iter().map(|&(_, row)| row as usize).collect();
    let of_feature = |at: usize| {
        let Feature { column, encoding } = &encoded.features[at];
        let sorted = match encoding {
            Encoding::Numbers if rows.len() == encoded.n_rows => {
                Sorted::of_column(encoded, *column)
            }
            _ => Sorted::new(&encoded.feature(at, rows)),
        };
        let x = sorted.ranks(rows.len());
        match encoding {
            Encoding::Numbers => c3_rank_trimming::share_dropped(&x, &y, monitor),
            _ => c3_level_trimming::share_dropped(&x, &y, &order, monitor),
        }
    };
    (0..encoded.features.len()).into_par_iter().map(of_feature).collect()
}

fn c4(mut left: Ranked<'_>) -> Result<f64> {
    let n_rows = left.target.len();
    let mut is_removed = vec![false; n_rows];
    for _ in 0..left.encoded.features.len() {
        let strengths = left.strengths()?;
        let most = strengths.iter().flatten().copied().fold(0.0, f64::max);
        let is_best = |strength: &Option<f64>| strength.is_some_and(|value| value >= most - TIE);
        let Some(best) = strengths.iter().rposition(is_best) else { break };

        let (mut x, y) = (left.encoded.feature(best, &left.rows), gather(left.target, &left.rows));
        centre(&mut x);
        let (mean, slope) = (Summary::mean(&y), dot(&x, &y) / dot(&x, &x));
        for ((&row, x), y) in left.rows.iter().zip(x).zip(y) {
            is_removed[row] = (y - mean - slope * x).abs() <= FITTED;
        }
        let n_before = left.rows.len();
        left.remove(&is_removed);
        if left.rows.len() <= 1 {
            return Ok(0.0);
        }
        // With no row dropped, every further round would repeat this one.
        if left.rows.len() == n_before {
            break;
        }
    }
    Ok(left.rows.len() as f64 / n_rows as f64)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use tabsight_base::random::stream;

    use super::*;

    #[test]
    fn a_level_is_trimmed_as_its_numbers_would_be() {
        let (rng, monitor) = (&mut stream(0, &[]), Monitor::default());
        for case in 0..600 {
            let (n, n_values) = (rng.random_range(2..300), [2, 7, 1_000_000][case % 3]);
            let (share, link) = ([0.0, 0.02, 0.5, 1.0][case % 4], rng.random_range(-1.0..1.0));
            let y: Vec<f64> = (0..n).map(|_| f64::from(rng.random_range(0..n_values))).collect();
            let draw = |y: &f64| rng.random::<f64>() < share + link * y / f64::from(n_values);
            let x: Vec<f64> = y.iter().map(draw).map(f64::from).collect();
            let order: Vec<usize> = Sorted::new(&y).0.iter().map(|pair| pair.1 as usize).collect();
            let [x, y] = [x, y].map(|values| Sorted::new(&values).ranks(n));
            assert_eq!(
                c3_level_trimming::share_dropped(&x, &y, &order, &monitor).unwrap(),
                c3_rank_trimming::share_dropped(&x, &y, &monitor).unwrap(),
                "case {case}"
            );
        }
    }
}
