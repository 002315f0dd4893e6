//! Entropy, mutual information, and the matrix of it between all columns.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use tabsight_base::{Error, Input, Monitor, Result, Table};

use crate::counting::TableQuery;
use crate::discretize::check_same_rows;
use crate::information::{PlugIn, nats_per_unit};
use crate::{Bins, CountSource, Discretized, Plan, discretize, neighbors};

/// The most columns of an information matrix.
pub const MAX_MATRIX_COLUMNS: usize = 10_000;

/// How mutual information is estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Estimator {
    /// From the count table of the binned columns.
    Binned {
        /// How numeric columns are binned.
        bins: Bins,
        /// Whether to remove the information that chance alone would give.
        correction: bool,
    },
    /// From the distance to this many nearest neighbours: the first estimator of Kraskov, Stögbauer
    /// and Grassberger (2004) on standardised columns, which is that of Ross (2014) where one side
    /// is categorical. It takes neither weights nor missing numbers.
    Neighbors(usize),
}

impl Default for Estimator {
    fn default() -> Self {
        Self::Binned { bins: Bins::Auto, correction: false }
    }
}

/// The mutual information between every two columns of a table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InformationMatrix {
    /// The positions in the table of the matrix's rows and columns: all but the identifiers.
    pub columns: Vec<usize>,
    /// Symmetric. The diagonal holds entropies, or NaN for [`Estimator::Neighbors`].
    pub values: Array2<f64>,
}

/// The entropy of the joint value of the binned columns, to `base`.
///
/// A number has no notes, so here and in the other measures they become the monitor's warnings.
///
/// # Errors
///
/// As for [`discretize`], or if `base` is not above 1.
pub fn entropy(
    table: &Table<'_>,
    weights: Option<&[f64]>,
    bins: Bins,
    base: f64,
    monitor: &Monitor,
) -> Result<f64> {
    nats_per_unit(base)?;
    discretize_aloud(table, weights, bins, monitor)?.entropy(base, monitor)
}

/// The entropy of the distribution that is proportional to `counts`, to `base`.
///
/// # Errors
///
/// If a count is negative or not finite, or all are 0.
pub fn entropy_from_counts(counts: &[f64], base: f64) -> Result<f64> {
    let unit = nats_per_unit(base)?;
    if let Some(count) = counts.iter().find(|count| !(0.0..f64::INFINITY).contains(count)) {
        return Err(Error::data(format!(
            "a count is {count}; counts must be finite and not negative"
        )));
    }
    let largest = counts.iter().copied().fold(0.0, f64::max);
    if largest == 0.0 {
        return Err(Error::data("at least one count must be positive"));
    }
    let total: f64 = counts.iter().map(|count| count / largest).sum();
    let shares = counts.iter().map(|count| count / largest / total).filter(|&share| share > 0.0);
    Ok(shares.fold(0.0, |entropy, share| entropy - share * share.ln()) / unit)
}

/// The mutual information between the joint values of the columns of `x` and of `y`, to `base`.
///
/// ```
/// use tabsight_mi::{Column, Estimator, Monitor, Table, mutual_information};
///
/// let x = Table::new(vec![Column::text("x", ["a", "a", "b", "b"])])?;
/// let y = Table::new(vec![Column::numeric("y", vec![1, 1, 2, 2])])?;
/// let bits = mutual_information(&x, &y, None, Estimator::default(), 2.0, &Monitor::default())?;
/// assert_eq!(bits, 1.0);
/// # Ok::<(), tabsight_mi::Error>(())
/// ```
///
/// # Errors
///
/// As for [`entropy`], if the lengths differ, or if neighbours meet weights or missing numbers.
pub fn mutual_information(
    x: &Table<'_>,
    y: &Table<'_>,
    weights: Option<&[f64]>,
    estimator: Estimator,
    base: f64,
    monitor: &Monitor,
) -> Result<f64> {
    let unit = nats_per_unit(base)?;
    x.check_not_empty()?;
    y.check_not_empty()?;
    check_same_rows(x.n_rows(), y.n_rows())?;
    match estimator {
        Estimator::Binned { bins, correction } => {
            let x = discretize_aloud(x, weights, bins, monitor)?;
            let y = discretize_aloud(y, weights, bins, monitor)?;
            x.mutual_information(&y, correction, base, monitor)
        }
        Estimator::Neighbors(k) => {
            neighbors::check(k, x.n_rows(), weights)?;
            let (x, y) =
                rayon::join(|| neighbors::read(x, monitor), || neighbors::read(y, monitor));
            let (x, y) = (x?, y?);
            let [x, y] = [&x, &y].map(|side| side.iter().map(|(_, axis)| axis).collect::<Vec<_>>());
            Ok(neighbors::estimate(&x, &y, k, monitor)? / unit)
        }
    }
}

/// The mutual information between every two columns of `table`, to `base`.
///
/// # Errors
///
/// As for [`mutual_information`], or above [`MAX_MATRIX_COLUMNS`].
pub fn mutual_information_matrix(
    table: &Table<'_>,
    weights: Option<&[f64]>,
    estimator: Estimator,
    base: f64,
    monitor: &Monitor,
) -> Result<InformationMatrix> {
    let unit = nats_per_unit(base)?;
    check_matrix_size(table.n_columns())?;
    let k = match estimator {
        Estimator::Neighbors(k) => k,
        Estimator::Binned { bins, correction } => {
            bins.check()?;
            let no_targets = Table::new(Vec::new())?;
            let dataset =
                Input::new(table, &no_targets).weights(weights).as_given().read(monitor)?;
            let (plan, packed) = Plan::of_dataset(&dataset, bins, None, monitor)?;
            plan.notes.iter().for_each(|note| monitor.warn(note));
            return plan.information_matrix(CountSource::Local(&packed), correction, base, monitor);
        }
    };
    table.check_not_empty()?;
    neighbors::check(k, table.n_rows(), weights)?;
    let (columns, axes): (Vec<_>, Vec<_>) = neighbors::read(table, monitor)?.into_iter().unzip();
    let mut values = Array2::from_elem([axes.len(); 2], f64::NAN);
    monitor.begin("measuring pairs", axes.len() * (axes.len() - 1) / 2);
    for (a, b) in (0..axes.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        values[[a, b]] = neighbors::estimate(&[&axes[b]], &[&axes[a]], k, monitor)? / unit;
        values[[b, a]] = values[[a, b]];
        monitor.advance(1)?;
    }
    Ok(InformationMatrix { columns, values })
}

impl Plan {
    /// The mutual information between every two columns of the planned table, from its counts.
    ///
    /// # Errors
    ///
    /// Above [`MAX_MATRIX_COLUMNS`], or if the plan was made for [`Method::Gain`](crate::Method::Gain).
    pub fn information_matrix(
        &self,
        source: CountSource<'_>,
        correction: bool,
        base: f64,
        monitor: &Monitor,
    ) -> Result<InformationMatrix> {
        let unit = nats_per_unit(base)?;
        check_matrix_size(self.roles.len())?;
        let columns = self.candidates()?;
        // Each column is counted against those with fewer levels, which lie in the first panels.
        let size = |column: usize| (self.roles[column].n_levels(), column);
        let plug_in = PlugIn::new(&self.roles, self.weights, source, correction);
        monitor.begin("measuring pairs", columns.len());
        let rows = source.map(columns.len(), |row| {
            let pivot = columns[row];
            if !self.roles[pivot].varies() {
                return Ok(vec![0.0; columns.len()]);
            }
            let wanted = (0..self.roles.len()).map(|column| size(column) < size(pivot)).collect();
            let query = TableQuery { given: None, against: Some(pivot), wanted };
            let answer = plug_in.ask(&query, monitor)?;
            let value = |&column: &usize| match column == pivot {
                true => answer.against_entropy / unit,
                false => answer.columns[column].excess(correction).max(0.0) / unit,
            };
            monitor.advance(1).map(|()| columns.iter().map(value).collect())
        })?;
        let value = |(a, b)| if size(columns[a]) < size(columns[b]) { (b, a) } else { (a, b) };
        let values = Array2::from_shape_fn([columns.len(); 2], |pair| {
            let (row, column) = value(pair);
            rows[row][column]
        });
        Ok(InformationMatrix { columns, values })
    }
}

fn discretize_aloud(
    table: &Table<'_>,
    weights: Option<&[f64]>,
    bins: Bins,
    monitor: &Monitor,
) -> Result<Discretized> {
    let binned = discretize(table, weights, bins, monitor)?;
    binned.notes.iter().for_each(|note| monitor.warn(note));
    Ok(binned)
}

fn check_matrix_size(n_columns: usize) -> Result<()> {
    let what = "the number of columns in an information matrix";
    Error::check_limit(what, n_columns, MAX_MATRIX_COLUMNS, "rank them first, and pass the best")
}
