//! Features, targets and weights that belong together, less the rows that cannot be used.

use crate::{Error, Groups, Monitor, Note, NoteKind, Result, Table, Task, WildValues, text};

/// What a call is given: features, targets and, optionally, a task, weights and groups.
///
/// ```
/// use tabsight_base::{Column, Groups, Input, Monitor, Table};
///
/// let features = Table::new(vec![Column::numeric("dose", vec![1.0, 2.0, 3.0, 4.0])])?;
/// let target = Table::new(vec![Column::numeric("pain", vec![7.5, f64::NAN, 4.0, 2.5])])?;
/// let patients = Groups::new(["ann", "ann", "bo", "bo"]);
/// let dataset = Input::new(&features, &target).groups(patients).read(&Monitor::default())?;
/// assert_eq!(dataset.features.n_rows(), 3);
/// # Ok::<(), tabsight_base::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input<'a> {
    /// The feature columns.
    pub features: Table<'a>,
    /// The target's columns; none for measures that take no target.
    pub targets: Table<'a>,
    /// How the targets are read.
    pub task: Task,
    /// A weight for each row.
    pub weights: Option<&'a [f64]>,
    /// The rows that belong together.
    pub groups: Option<Groups>,
    /// What to do about codes such as 9999.
    pub wild_values: WildValues,
    is_as_given: bool,
}

impl<'a> Input<'a> {
    /// Independent rows of equal weight, with the task [`Task::Auto`]. No numbers are copied.
    pub fn new(features: &Table<'a>, targets: &Table<'a>) -> Self {
        let (features, targets) = (features.clone(), targets.clone());
        let (task, wild_values) = Default::default();
        Self {
            features,
            targets,
            task,
            weights: None,
            groups: None,
            wild_values,
            is_as_given: false,
        }
    }

    /// Says how the targets are read.
    pub fn task(self, task: Task) -> Self {
        Self { task, ..self }
    }

    /// Gives each row a weight.
    pub fn weights(self, weights: impl Into<Option<&'a [f64]>>) -> Self {
        Self { weights: weights.into(), ..self }
    }

    /// Says which rows belong together.
    pub fn groups(self, groups: impl Into<Option<Groups>>) -> Self {
        Self { groups: groups.into(), ..self }
    }

    /// Says what to do about codes such as 9999.
    pub fn wild_values(self, wild_values: WildValues) -> Self {
        Self { wild_values, ..self }
    }

    /// Takes wild values, copies and rows without exposure as they are, as a plain measure of a
    /// table does.
    pub fn as_given(self) -> Self {
        Self { wild_values: WildValues::Keep, is_as_given: true, ..self }
    }

    /// Checks that the parts fit, and applies the policy for rows.
    ///
    /// It chooses the task of a single target. It leaves out rows with a missing or wild target, a
    /// weight of 0 or no exposure. If there is a target but no groups, it groups exact copies.
    ///
    /// # Errors
    ///
    /// If the lengths differ, a weight is negative or not finite, no row is left, or the target
    /// is constant or does not suit the task.
    pub fn read(self, monitor: &Monitor) -> Result<Dataset<'a>> {
        let Self { features, targets, task, weights, groups, wild_values, is_as_given } = self;
        features.check_not_empty()?;
        let n_rows = features.n_rows();
        let (rows, left_out) = Dataset::usable_rows(n_rows, &targets, weights)?;
        if let Some(weights) = weights {
            Dataset::check_weights(weights, n_rows)?;
        }
        if let Some(groups) = &groups {
            check_length("groups", groups.codes().len(), n_rows)?;
        }
        let notes = Dataset::left_out_notes(targets.columns().iter().map(|y| y.name()), &left_out);
        let weights = weights.map(<[f64]>::to_vec);
        let mut dataset =
            Dataset { features, targets, task, weights, groups, wild_values, rows: None, notes };
        if let Some(rows) = rows {
            dataset.keep_rows(&rows);
        }
        if dataset.features.n_rows() == 0 {
            return Err(Error::data("no rows are left: the target is missing in all of them"));
        }
        dataset.screen_targets(is_as_given, monitor)?;
        if dataset.targets.n_columns() > 0 && !is_as_given {
            dataset.group_copies(monitor)?;
        }
        Ok(dataset)
    }
}

/// The usable rows of an [`Input`]: those with every target and a positive weight.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dataset<'a> {
    /// The feature columns, not yet screened.
    pub features: Table<'a>,
    /// The target's columns, without missing values.
    pub targets: Table<'a>,
    /// How [`target`](Self::target) reads them. It is never [`Task::Auto`] for one target.
    pub task: Task,
    /// Positive, finite weights.
    pub weights: Option<Vec<f64>>,
    /// The rows that belong together: those given, or else exact copies.
    pub groups: Option<Groups>,
    /// What to do about codes such as 9999.
    pub wild_values: WildValues,
    /// Each row's position in the input, unless all rows were kept.
    pub rows: Option<Vec<usize>>,
    /// What was left out.
    pub notes: Vec<Note>,
}

impl Dataset<'_> {
    /// The rows with every target and a positive weight, unless all have them; and how many were
    /// left out for each target, then for their weight. It suits one piece of a table too.
    pub fn usable_rows(
        n_rows: usize,
        targets: &Table<'_>,
        weights: Option<&[f64]>,
    ) -> Result<(Option<Vec<usize>>, Vec<usize>)> {
        let mut usable = vec![true; n_rows];
        let mut leave_out = |values: &[f64], is_unusable: fn(f64) -> bool| {
            let rows = values.iter().zip(&mut usable).filter(|(value, _)| is_unusable(**value));
            rows.map(|(_, usable)| usize::from(std::mem::take(usable))).sum()
        };
        let mut left_out: Vec<usize> = Vec::new();
        for target in targets.columns() {
            check_length("the target", target.len(), n_rows)?;
            left_out.push(leave_out(&target.to_vec(), f64::is_nan));
        }
        if let Some(weights) = weights {
            check_each_weight(weights, n_rows)?;
            left_out.push(leave_out(weights, |weight| weight == 0.0));
        }
        let rows = || (0..n_rows).filter(|&row| usable[row]).collect();
        Ok((left_out.iter().any(|&count| count > 0).then(rows), left_out))
    }

    /// The notes on the rows that [`usable_rows`](Self::usable_rows) left out.
    pub fn left_out_notes<'n>(
        target_names: impl Iterator<Item = &'n str>,
        left_out: &[usize],
    ) -> Vec<Note> {
        let reasons = target_names.map(|name| format!("where {name:?} is missing"));
        let causes = reasons.chain(["of weight 0".to_owned()]).zip(left_out);
        let note = |(reason, &count)| {
            Note::new(
                NoteKind::RowsLeftOut,
                format!("Left out {} {reason}.", text::count(count, "row")),
            )
        };
        causes.filter(|(_, count)| **count > 0).map(note).collect()
    }

    /// Refuses weights that are not one per row, finite, non-negative and not all zero.
    pub fn check_weights(weights: &[f64], n_rows: usize) -> Result<()> {
        check_each_weight(weights, n_rows)?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::data("every sample weight is zero; at least one must be positive"));
        }
        Ok(())
    }

    /// Keeps only the rows now at `rows`. Panics on a row out of range.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        self.features = self.features.take_rows(rows);
        if self.targets.n_columns() > 0 {
            self.targets = self.targets.take_rows(rows);
        }
        self.weights = self.weights.take().map(|all| rows.iter().map(|&row| all[row]).collect());
        self.groups = self.groups.as_ref().map(|groups| groups.take(rows));
        self.rows = Some(rows.iter().map(|&row| self.input_row(row)).collect());
    }

    /// The position in the input of the row now at `row`.
    pub fn input_row(&self, row: usize) -> usize {
        self.rows.as_ref().map_or(row, |rows| rows[row])
    }
}

fn check_each_weight(weights: &[f64], n_rows: usize) -> Result<()> {
    check_length("sample_weight", weights.len(), n_rows)?;
    if let Some(row) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(Error::data(format!(
            "sample_weight is {} in row {row}; weights must be finite and not negative",
            weights[row]
        )));
    }
    Ok(())
}

fn check_length(what: &str, length: usize, n_rows: usize) -> Result<()> {
    if length == n_rows {
        return Ok(());
    }
    Err(Error::data(format!(
        "the lengths differ: the table has {}, but {what} has {}",
        text::count(n_rows, "row"),
        text::count(length, "value")
    )))
}
