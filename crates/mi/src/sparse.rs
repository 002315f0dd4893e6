//! Ranking a sparse table, at a cost in its stored values.

use rayon::prelude::*;
use tabsight_base::quantile::few_distinct;
use tabsight_base::{Column, Dataset, Error, Kind, Monitor, NumberRange, Result, Table};

use crate::binning::{Binning, Bins, Coding, Purpose, Sample};
use crate::packed::{Packed, SparseCodes, StoredCodes};
use crate::plan::{FeaturePlan, Role};
use crate::target::TargetPlan;
use crate::{CountSource, MAX_CLASSES, Method, Plan, RankOptions, Ranking, weights};

/// A column with no more distinct stored values than this keeps each.
const MAX_KEPT_VALUES: usize = 16;

/// A table of numbers that are 0 unless stored, in compressed columns as SciPy's `csc_array` has
/// them. NaN is missing.
#[derive(Clone, Copy, Debug)]
pub struct SparseTable<'a, T> {
    /// The number of rows.
    pub n_rows: usize,
    /// The columns' names.
    pub names: &'a [String],
    /// Where each column's entries start, and where the last column's end.
    pub starts: &'a [usize],
    /// Each entry's row, ascending within a column.
    pub rows: &'a [u32],
    /// Each entry's value.
    pub values: &'a [T],
}

impl<T: Copy + Into<f64> + Sync> SparseTable<'_, T> {
    /// Features that stand in for these in an [`Input`](crate::Input): one column of row numbers.
    pub fn stand_in(&self) -> Result<Table<'static>> {
        Table::new(vec![Column::numeric("x", Vec::from_iter((0..self.n_rows).map(|it| it as f64)))])
    }

    /// Ranks the columns by [`Method::Gain`]. `dataset` was read with the
    /// [`stand_in`](Self::stand_in), and gives the target, weights and groups.
    ///
    /// ```
    /// use tabsight_mi::{Column, Input, Monitor, RankOptions, SparseTable, Table};
    ///
    /// let names = ["the".to_owned(), "refund".to_owned()];
    /// let rows: Vec<u32> = (0..200).step_by(3).chain(0..40).collect();
    /// let (starts, values) = (&[0, 67, 107], &[1.0; 107]);
    /// let words = SparseTable { n_rows: 200, names: &names, starts, rows: &rows, values };
    /// let is_angry = Column::numeric("angry", Vec::from_iter((0..200).map(|it| i32::from(it < 50))));
    /// let monitor = &Monitor::default();
    /// let dataset = Input::new(&words.stand_in()?, &Table::new(vec![is_angry])?).read(monitor)?;
    /// assert_eq!(words.rank(&dataset, &RankOptions::default(), monitor)?.features[0].name, "refund");
    /// # Ok::<(), tabsight_mi::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the parts do not fit together, a value is infinite, or another method or `bins` is set.
    pub fn rank(
        &self,
        dataset: &Dataset<'_>,
        options: &RankOptions,
        monitor: &Monitor,
    ) -> Result<Ranking> {
        options.check_for(self.names.len())?;
        if options.method != Method::Gain || options.bins != Bins::Auto {
            let message = "a sparse table is ranked by method=\"gain\" with bins=\"auto\"; for \
                           others, make the best columns dense";
            return Err(Error::unsuitable(message));
        }
        let n_rows = dataset.features.n_rows();
        let is_sound = self.starts.len() == self.names.len() + 1
            && self.starts.is_sorted()
            && self.starts.last() <= Some(&self.rows.len().min(self.values.len()))
            && dataset.input_row(n_rows - 1) < self.n_rows;
        if !is_sound || self.names.is_empty() {
            return Err(Error::data(
                "the sparse table has no feature columns, or its parts do not fit",
            ));
        }
        let (summary, units) = weights::in_units(dataset.weights.as_deref(), n_rows);
        let (target, _, outcome) = TargetPlan::of_dataset(
            dataset,
            Bins::Auto,
            Some(Method::Gain),
            &summary,
            units.as_deref(),
            monitor,
        )?;
        if target.outcome.is_none() {
            return Err(Error::unsuitable(format!(
                "a sparse table is ranked for a target of up to {MAX_CLASSES} classes; merge the rarer ones"
            )));
        }
        let mut new_rows = vec![None; self.n_rows];
        (0..n_rows).for_each(|row| new_rows[dataset.input_row(row)] = Some(row as u32));

        monitor.begin("reading columns", self.names.len());
        let bin =
            |column| monitor.advance(1).and_then(|()| self.bin(column, &new_rows, n_rows, monitor));
        let binned: Vec<_> =
            (0..self.names.len()).into_par_iter().map(bin).collect::<Result<_>>()?;
        let (features, codes): (Vec<_>, Vec<_>) = binned.into_iter().map(Option::unzip).unzip();
        let role = |it: &Option<FeaturePlan>| {
            it.as_ref().map_or(Role::Constant, |it| Role::of(&it.binning))
        };
        let plan = Plan {
            names: self.names.to_vec(),
            roles: features.iter().map(role).collect(),
            features,
            target,
            weights: summary,
            has_groups: dataset.groups.is_some(),
            copies: 1.0,
            is_sparse: true,
            n_without_target: 0,
            notes: dataset.notes.clone(),
        };
        let packed = Packed::of_columns(codes.into_iter(), outcome);
        plan.rank(CountSource::Local(&packed), options, monitor)
    }

    /// Zero has a bin to itself, and the other values a few of equal frequency.
    fn bin(
        &self,
        column: usize,
        new_rows: &[Option<u32>],
        n_rows: usize,
        monitor: &Monitor,
    ) -> Result<Option<(FeaturePlan, StoredCodes)>> {
        let (entries, name) = (self.starts[column]..self.starts[column + 1], &self.names[column]);
        let stored = &self.rows[entries.clone()];
        if !stored.is_sorted_by(|a, b| a < b)
            || stored.last().is_some_and(|&it| it as usize >= self.n_rows)
        {
            return Err(Error::column(name, "has rows out of order or out of range"));
        }
        let (mut rows, mut values) =
            (Vec::with_capacity(stored.len()), Vec::with_capacity(stored.len()));
        for (&row, &value) in stored.iter().zip(&self.values[entries]) {
            if let Some(row) = new_rows[row as usize].filter(|_| value.into() != 0.0) {
                rows.push(row);
                values.push(value.into());
            }
        }
        let range = NumberRange::of(&values);
        if values.iter().any(|value| value.is_infinite()) || range.max - range.min == f64::INFINITY
        {
            return Err(Error::column(
                name,
                "holds infinity; replace it with a number or a missing value",
            ));
        }
        let mut sample = Sample::whole(&values, None, range);
        if few_distinct(&values, MAX_KEPT_VALUES).is_some() {
            // As if there were rows enough for a bin each.
            sample.n_present = MAX_KEPT_VALUES.pow(3);
        }
        let mut binning = Binning::of_numbers(sample, Bins::Auto, Purpose::Feature, monitor)?;
        if let (Coding::Edges(edges), true) = (&mut binning.coding, rows.len() < n_rows) {
            let mut tops: Vec<f64> = edges.iter().skip(1).copied().chain([0.0]).collect();
            tops.extend(values.iter().copied().filter(|&value| value < 0.0).reduce(f64::max));
            tops.sort_by(f64::total_cmp);
            tops.dedup();
            *edges = [&[range.min.min(0.0)], &tops[..]].concat();
        }
        if binning.n_levels() < 2 {
            return Ok(None);
        }
        let (codes, usual) = (binning.codes_of(&values), binning.codes_of(&[0.0]).get(0));
        let mut positions = binning.positions(&values, &codes, Bins::Auto);
        if let (Coding::Edges(edges), true) = (&binning.coding, rows.len() < n_rows) {
            let span = (edges[edges.len() - 1] - edges[0]).max(f64::MIN_POSITIVE);
            positions[usual as usize] = -edges[0] / span;
        }
        let codes = StoredCodes::Sparse(SparseCodes { rows, codes, usual });
        Ok(Some((FeaturePlan { binning, positions, kind: Kind::Number, tail: None }, codes)))
    }
}
