//! A table as codes, and the entropy and mutual information of their joint value.

use serde::{Deserialize, Serialize};
use tabsight_base::screen::without_rounding_noise;
use tabsight_base::{
    Dense, DenseValues, Error, Input, Monitor, Note, Result, Screened, Table, text,
};

use crate::Codes;
use crate::binning::{Binning, Bins, Coding, Purpose};
use crate::information::{self, Terms, nats_per_unit};
use crate::order::sort_by_keys;
use crate::weights::{self, WeightSummary};

/// One column of a [`Discretized`] table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BinnedColumn {
    /// Its position in the input.
    pub column: usize,
    /// What its codes stand for.
    pub binning: Binning,
    /// A code for each row.
    pub codes: Codes,
}

/// A binned table. A row may stand for many, by its weight.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Discretized {
    /// The columns, less the identifiers.
    pub columns: Vec<BinnedColumn>,
    /// What was left out.
    pub notes: Vec<Note>,
    pub(crate) units: Option<Vec<u64>>,
    pub(crate) summary: WeightSummary,
}

/// Bins every column of `table`. Rows of weight 0 get codes, but have no say in the edges.
///
/// Identifiers are left out, unless the table is just that one column.
///
/// ```
/// use tabsight_mi::{Bins, Column, Monitor, Table, discretize};
///
/// let table = Table::new(vec![Column::numeric("age", vec![20, 25, 40, 60])])?;
/// let binned = discretize(&table, None, Bins::Count(2), &Monitor::default())?;
/// assert!(binned.columns[0].codes.iter().eq([0, 0, 0, 1]));
/// # Ok::<(), tabsight_mi::Error>(())
/// ```
///
/// # Errors
///
/// If `bins` or a weight is out of range, or the column policy refuses a column.
pub fn discretize(
    table: &Table<'_>,
    weights: Option<&[f64]>,
    bins: Bins,
    monitor: &Monitor,
) -> Result<Discretized> {
    bins.check()?;
    let no_targets = Table::new(Vec::new())?;
    let mut dataset = Input::new(table, &no_targets).weights(weights).as_given().read(monitor)?;
    let (summary, units) = weights::in_units(dataset.weights.as_deref(), dataset.features.n_rows());
    let apply =
        |dense: Dense<'_>| Binning::apply(dense, bins, Purpose::Feature, units.as_deref(), monitor);
    let screened = dataset.features.screen(monitor, &mut dataset.notes, apply)?;
    if table.n_columns() == 1 && screened[0] == Screened::Identifier {
        dataset.notes.pop();
    }
    // A constant may still vary by rounding, which must not fill two bins.
    let apply_alone = |dense: Dense<'_>| without_rounding_noise(dense, apply);
    let mut columns = Vec::new();
    for (column, outcome) in screened.into_iter().enumerate() {
        let (binning, codes) = match outcome {
            Screened::Usable(binned) => binned,
            Screened::Identifier if table.n_columns() > 1 => continue,
            _ => dataset.features.select(&[column]).map_columns(monitor, apply_alone)?.remove(0),
        };
        columns.push(BinnedColumn { column, binning, codes });
    }
    let mut binned = Discretized { columns, notes: dataset.notes, units, summary };
    binned.check_not_empty()?;
    if dataset.rows.is_some() {
        binned.extend_to_all_rows(table, monitor)?;
        binned.units = weights.map(|weights| summary.to_units(weights));
    }
    Ok(binned)
}

impl Discretized {
    /// The number of rows that have codes.
    pub fn n_rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.codes.n_rows())
    }

    /// What each row stands for: a number of rows, or a sum of weights.
    pub fn weights(&self) -> Vec<f64> {
        (0..self.n_rows()).map(|row| self.summary.to_weight(self.units_of(row))).collect()
    }

    /// The occupied cells: each combination of codes once, in order, weighted by its rows.
    pub fn cells(&self, monitor: &Monitor) -> Result<Self> {
        let mut cells = self.tally(monitor)?;
        let code = |(row, _), at: usize| self.columns[at].codes.get(row).into();
        sort_by_keys(&mut cells, self.columns.len(), code, monitor)?;
        let take = |BinnedColumn { column, binning, codes }: &BinnedColumn| {
            let codes = Codes::new(codes.n_levels, cells.iter().map(|&(row, _)| codes.get(row)));
            monitor.check().map(|()| BinnedColumn {
                column: *column,
                binning: binning.clone(),
                codes,
            })
        };
        Ok(Self {
            columns: self.columns.iter().map(take).collect::<Result<_>>()?,
            notes: self.notes.clone(),
            units: Some(cells.iter().map(|&(_, units)| units).collect()),
            summary: self.summary,
        })
    }

    /// Adds the rows of another piece of the same table.
    pub fn append(&mut self, other: &Self) -> Result<()> {
        let binnings = [&*self, other].map(|part| part.columns.iter().map(|c| &c.binning));
        let [own, others] = binnings;
        if !own.eq(others) {
            return Err(Error::data("the pieces were not binned by the same plan"));
        }
        let units = [&*self, other].map(|part| (0..part.n_rows()).map(|row| part.units_of(row)));
        self.units = Some(units.into_iter().flatten().collect());
        for (BinnedColumn { codes, .. }, more) in self.columns.iter_mut().zip(&other.columns) {
            codes.append(&more.codes);
        }
        Ok(())
    }

    /// Removes and returns the columns that stood at `position` or later in the input.
    pub fn split_off(&mut self, position: usize) -> Self {
        let columns = self.columns.extract_if(.., |binned| binned.column >= position).collect();
        Self {
            columns,
            notes: self.notes.clone(),
            units: self.units.clone(),
            summary: self.summary,
        }
    }

    /// The entropy of the columns' joint value.
    pub fn entropy(&self, base: f64, monitor: &Monitor) -> Result<f64> {
        let cells = self.tally(monitor)?;
        let terms = Terms::new(cells.iter().map(|&(_, units)| units).sum());
        let entropy = cells.iter().map(|&(_, units)| terms.of(units)).sum();
        Ok(Terms::to_nats(entropy) / nats_per_unit(base)?)
    }

    /// The mutual information between the joint values of these columns and those of `other`, which
    /// has the same rows and weights. `correction` removes what chance would give.
    pub fn mutual_information(
        &self,
        other: &Self,
        correction: bool,
        base: f64,
        monitor: &Monitor,
    ) -> Result<f64> {
        let (own, target) = (self.joint(monitor)?, other.joint(monitor)?);
        check_same_rows(own.n_rows(), target.n_rows())?;
        let (mut pair, mut units) = ([own, target], self.units.clone());
        if let Some(units) = units.as_mut().filter(|units| units.contains(&0)) {
            let rows = || (0..units.len()).filter(|&row| units[row] > 0);
            pair = pair.map(|codes| Codes::new(codes.n_levels, rows().map(|row| codes.get(row))));
            units.retain(|&units| units > 0);
        }
        let found =
            information::between(pair, units.as_deref(), self.summary, correction, monitor)?;
        Ok(found.excess(correction).max(0.0) / nats_per_unit(base)?)
    }

    fn units_of(&self, row: usize) -> u64 {
        self.units.as_ref().map_or(1, |units| units[row])
    }

    fn check_not_empty(&self) -> Result<()> {
        if self.columns.is_empty() {
            return Err(crate::plan::no_columns_left(&self.notes));
        }
        Ok(())
    }

    fn joint(&self, monitor: &Monitor) -> Result<Codes> {
        self.check_not_empty()?;
        Codes::joint(self.columns.iter().map(|column| &column.codes), self.n_rows(), monitor)
    }

    /// One row of each occupied cell, and the cell's weight.
    fn tally(&self, monitor: &Monitor) -> Result<Vec<(usize, u64)>> {
        let joint = self.joint(monitor)?;
        let mut cells = vec![(0, 0); joint.n_levels];
        for (row, code) in joint.iter().enumerate() {
            cells[code as usize] = (row, cells[code as usize].1 + self.units_of(row));
        }
        cells.retain(|&(_, units)| units > 0);
        Ok(cells)
    }

    /// Assigns every row of `table`, of which only some chose the edges.
    fn extend_to_all_rows(&mut self, table: &Table<'_>, monitor: &Monitor) -> Result<()> {
        let positions: Vec<usize> = self.columns.iter().map(|binned| binned.column).collect();
        self.columns = table.select(&positions).map_columns(monitor, |dense| {
            let BinnedColumn { column, binning, .. } = &self.columns[dense.index];
            let coding = match (dense.values, &binning.coding) {
                (DenseValues::Categorical(all), _) => Coding::Levels(all.levels().to_vec()),
                (DenseValues::Numeric(_, range), Coding::Edges(edges))
                    if edges.is_empty() && range.min <= range.max =>
                {
                    Coding::Edges(vec![range.min, range.max])
                }
                (_, coding) => coding.clone(),
            };
            let binning = Binning { coding, has_missing: dense.n_missing() > 0 };
            Ok(BinnedColumn { column: *column, codes: binning.assign(dense)?, binning })
        })?;
        Ok(())
    }
}

pub(crate) fn check_same_rows(x: usize, y: usize) -> Result<()> {
    if x == y {
        return Ok(());
    }
    let (x, y) = (text::count(x, "row"), text::count(y, "row"));
    Err(Error::data(format!("the lengths differ: X has {x}, but Y has {y}")))
}
