//! Finding an encoder's terms by running the preprocessing on a few rows.
//!
//! Every probe is one base row with one column changed, so its output less the base row's is that
//! column's term. No parameter of the preprocessing has to be understood.

use ndarray::{Array2, ArrayView2, Axis};
use rayon::prelude::*;
use tabsight_base::{Column, Error, Level, Monitor, Result, Table, quantile};

use super::{Encoder, Term};
use crate::Scaling;
use crate::grid::{missing_row, observed_rows};

/// A column with no more values gets a lookup even if they lie on a line, so that ties stay exact.
const FEW_VALUES: usize = 8;

/// The rows whose values to probe in each column of `table`: all its distinct values, or `sizes`
/// of them that span it, and then a missing value if it has one.
///
/// # Errors
///
/// If a column holds infinity.
pub fn probe_rows(
    table: &Table<'_>,
    sizes: &[usize],
    monitor: &Monitor,
) -> Result<Vec<Vec<usize>>> {
    table.map_columns(monitor, |column| {
        let mut rows =
            observed_rows(&column, sizes.get(column.index).map_or(2, |&size| size.max(2)));
        rows.extend(missing_row(&column));
        Ok(rows)
    })
}

/// What the probes showed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Probed {
    /// It refuses the values of the `unfinished` columns that were not probed.
    pub encoder: Encoder,
    /// The columns whose terms are not straight lines, and that have more values than were probed.
    pub unfinished: Vec<usize>,
}

impl Encoder {
    /// Reads the terms off the `outputs` of some preprocessing that adds over the columns.
    ///
    /// Their first row is for a base row. Then, column by column, there is one for each of `rows`
    /// (from [`probe_rows`]): the base row with that row's value in that column. `rounding` is the
    /// relative error of the outputs.
    ///
    /// # Errors
    ///
    /// If the sizes do not match, or an output is not finite.
    pub fn from_probes(
        table: &Table<'_>,
        rows: &[Vec<usize>],
        outputs: ArrayView2<'_, f64>,
        rounding: f64,
    ) -> Result<Probed> {
        if rows.len() != table.n_columns()
            || rows.iter().flatten().any(|&row| row >= table.n_rows())
            || outputs.nrows() != 1 + rows.iter().map(Vec::len).sum::<usize>()
        {
            return Err(Error::data("expected the output of the base row and of each probe"));
        }
        let (base, mut rest) = outputs.split_at(Axis(0), 1);
        let mut parts = Vec::new();
        for rows in rows {
            let (own, later) = rest.split_at(Axis(0), rows.len());
            parts.push(own);
            rest = later;
        }
        let size = base.iter().fold(0.0, |most, value| value.abs().max(most));
        let measure = |index: usize| {
            let (column, steps) = (&table.columns()[index], &parts[index] - &base);
            term_of(column, &rows[index], steps, (rounding, size))
        };
        let found: Vec<(Term, bool)> =
            (0..rows.len()).into_par_iter().map(measure).collect::<Result<_>>()?;
        let unfinished = (0..found.len()).filter(|&index| !found[index].1).collect();
        let terms = found.into_iter().map(|(term, _)| term).collect();
        Ok(Probed { encoder: Self::new(base.row(0).to_vec(), terms)?, unfinished })
    }
}

/// The term that takes these `steps` at the values in `rows`, and whether it covers the column.
fn term_of(
    column: &Column<'_>,
    rows: &[usize],
    steps: Array2<f64>,
    (rounding, base_size): (f64, f64),
) -> Result<(Term, bool)> {
    if steps.iter().all(|step| step.abs() <= rounding * base_size) {
        return Ok((Term::ignored(steps.ncols()), true));
    }
    let all = column.to_vec();
    let values: Vec<f64> = rows.iter().map(|&row| all[row]).take_while(|it| !it.is_nan()).collect();
    let (present, missing) = steps.view().split_at(Axis(0), values.len());
    let is_continuous =
        column.categories().is_none() && quantile::few_distinct(&all, FEW_VALUES).is_none();
    let line = is_continuous.then(|| line(&values, present, rounding, base_size));
    let (term, is_whole) = match (line.flatten(), column.categories()) {
        (Some(line), _) => (line, true),
        (None, Some(categories)) => {
            let level = |&code: &f64| categories.levels()[code as usize].clone();
            let levels: Vec<Level> = values.iter().map(level).collect();
            (Term::lookup(&levels, present)?, levels.len() == categories.levels().len())
        }
        (None, None) => {
            let levels: Vec<Level> = values.iter().copied().map(Level::Float).collect();
            (Term::lookup(&levels, present)?, quantile::few_distinct(&all, values.len()).is_some())
        }
    };
    match missing.outer_iter().next() {
        Some(step) => Ok((term.or_missing(&step.to_vec())?, is_whole)),
        None => Ok((term, is_whole)),
    }
}

/// The line through the `steps` at ascending `values`, if they lie on one that passes through 0.
fn line(values: &[f64], steps: ArrayView2<'_, f64>, rounding: f64, base_size: f64) -> Option<Term> {
    let length = |at: usize| steps.row(at).iter().fold(0.0, |most, step| step.abs().max(most));
    // The base row's own value, which takes no step.
    let centre = values[(0..values.len()).find(|&at| length(at) <= rounding * base_size)?];
    let last = values.len() - 1;
    let far = if values[last] - centre >= centre - values[0] { last } else { 0 };
    let direction = &steps.row(far) / (values[far] - centre);
    for (at, value) in values.iter().enumerate() {
        let allowed = rounding * (base_size + length(at));
        let mut pairs = steps.row(at).into_iter().zip(&direction);
        if !pairs.all(|(step, slope)| (step - slope * (value - centre)).abs() <= allowed) {
            return None;
        }
    }
    Some(Term::line(Scaling::default().then_linear(centre, 1.0, 0.0), &direction.to_vec()))
}
