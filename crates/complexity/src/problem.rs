//! The rows and columns that the measures can use, and samples of them.

use tabsight_base::distance::sparse_rows;
use tabsight_base::random::{self, Stream};
use tabsight_base::{
    Categories, Column, Dataset, DenseValues, Error, Level, Monitor, NumberRange, Result, Screened,
    Table, Target, Task, quantile, text,
};

/// A sample keeps this many rows of each class, so that every row has another of its own.
const MIN_CLASS_ROWS: usize = 2;

/// Distances resolve 4e-12 of a range. A column whose quartiles lie within this share is a blur.
const BLUR: f64 = 1e-9;
/// Those quartiles are read from about this many rows.
const BLUR_SAMPLE: usize = 256;

/// What a random stream is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Sample,
    Ties,
    NewPoints,
    LinearPoints,
    Shuffles,
}

pub(crate) struct Problem<'a> {
    /// The usable rows of the columns that vary.
    pub features: Table<'a>,
    pub outcome: Outcome,
    /// Each feature's position in the input.
    pub input_columns: Vec<usize>,
    /// The features in which a few extreme values crush the differences between the others.
    blurred: Vec<String>,
    input_rows: Option<Vec<usize>>,
    seed: u64,
    pub notes: Vec<String>,
}

pub(crate) enum Outcome {
    Classes(Classes),
    /// The target, scaled to [0, 1].
    Values(Vec<f64>),
}

/// At least two classes of at least two rows. They are numbered in order of their first rows, so
/// that no result depends on how the labels are spelt.
pub(crate) struct Classes {
    pub of_row: Vec<u32>,
    pub members: Vec<Vec<usize>>,
    pub levels: Vec<Level>,
    /// The classes in the order of their levels, which is the order that users see.
    pub by_level: Vec<usize>,
}

impl<'a> Problem<'a> {
    pub fn new(
        features: &Table<'a>,
        target: &Column<'a>,
        task: Task,
        seed: u64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let targets = Table::new(vec![target.clone()])?;
        let mut dataset = Dataset::new(features, &targets, None, monitor)?;
        let mut target = match dataset.target(task)? {
            Target::Classes(labels) => Target::Classes(drop_lone_rows(&mut dataset, labels)?),
            values @ Target::Values(_) => values,
        };
        let mut column_notes = Vec::new();
        let mut columns = varying_columns(&dataset.features, &mut column_notes, monitor)?;
        if drop_sparse_rows(&mut dataset, &mut target, &columns.0, monitor)? {
            column_notes.clear();
            columns = varying_columns(&dataset.features, &mut column_notes, monitor)?;
        }
        let outcome = match target {
            Target::Classes(labels) => Outcome::Classes(Classes::new(&labels)),
            Target::Values(values) => {
                let NumberRange { min, max, .. } = NumberRange::of(&values);
                Outcome::Values(values.iter().map(|value| (value - min) / (max - min)).collect())
            }
        };
        let Dataset { features, rows, mut notes, .. } = dataset;
        notes.extend(column_notes);
        let (input_columns, blurred) = columns;
        let features = features.select(&input_columns);
        Ok(Self { features, outcome, input_columns, blurred, input_rows: rows, seed, notes })
    }

    pub fn task(&self) -> Task {
        match self.outcome {
            Outcome::Classes(_) => Task::Classification,
            Outcome::Values(_) => Task::Regression,
        }
    }

    pub fn n_rows(&self) -> usize {
        self.features.n_rows()
    }

    pub fn input_row(&self, row: usize) -> usize {
        self.input_rows.as_ref().map_or(row, |rows| rows[row])
    }

    /// Refuses a table in which no column tells ordinary rows apart by distance.
    pub fn check_resolution(&self) -> Result<()> {
        if self.blurred.len() < self.features.n_columns() {
            return Ok(());
        }
        Err(Error::data(blur_message(&self.blurred)))
    }

    pub fn stream(&self, purpose: Purpose, index: usize) -> Stream {
        random::stream(self.seed, &[purpose as u64, index as u64])
    }

    /// All rows, ascending, or a sample of `size` with a note that `users` got only that.
    pub fn sample(&self, size: usize, users: &str, notes: &mut Vec<String>) -> Vec<usize> {
        let n_rows = self.n_rows();
        let (strata, size, manner) = match &self.outcome {
            Outcome::Classes(classes) => {
                let least = MIN_CLASS_ROWS * classes.members.len();
                (&classes.of_row, size.max(least), ", stratified by class")
            }
            Outcome::Values(_) => (&vec![0; n_rows], size, ""),
        };
        if size >= n_rows {
            return (0..n_rows).collect();
        }
        let rng = &mut self.stream(Purpose::Sample, 0);
        let rows = random::stratified_sample(strata, size, MIN_CLASS_ROWS, rng);
        notes.push(format!(
            "Computed {users} on a sample of {} of the {}{manner}; max_rows=None uses them all.",
            text::grouped(rows.len()),
            text::count(n_rows, "row"),
        ));
        rows
    }
}

impl Classes {
    fn new(labels: &Categories) -> Self {
        let mut by_level = vec![usize::MAX; labels.levels().len()];
        let (mut members, mut levels, mut of_row) = (Vec::new(), Vec::new(), Vec::new());
        for (row, &code) in labels.codes().iter().enumerate() {
            let class = &mut by_level[code as usize];
            if *class == usize::MAX {
                *class = members.len();
                members.push(Vec::new());
                levels.push(labels.levels()[code as usize].clone());
            }
            members[*class].push(row);
            of_row.push(*class as u32);
        }
        Self { of_row, members, levels, by_level }
    }
}

/// Leaves out the classes of one row, which has no neighbour of its own class and no spread.
fn drop_lone_rows(dataset: &mut Dataset<'_, '_>, labels: Categories) -> Result<Categories> {
    let classes = labels.levels().iter().zip(labels.counts());
    let lone: Vec<String> =
        classes.filter(|&(_, &count)| count == 1).map(|(level, _)| level.to_string()).collect();
    if lone.is_empty() {
        return Ok(labels);
    }
    if labels.levels().len() - lone.len() < 2 {
        return Err(Error::data(format!(
            "classification needs two classes with at least two rows each, but there is only one \
             row of {}; if the target is a quantity, pass it as numbers with task=\"regression\"",
            text::list(&lone)
        )));
    }
    let has_company = |&row: &usize| labels.counts()[labels.codes()[row] as usize] > 1;
    let rows: Vec<usize> = (0..labels.codes().len()).filter(has_company).collect();
    dataset.keep_rows(&rows);
    let classes = text::count(lone.len(), "class");
    dataset.notes.push(format!("Left out {classes} with only one row: {}.", text::list(&lone)));
    Ok(labels.take(&rows))
}

/// Leaves out a few rows that are mostly gaps in `columns`, and tells whether there were any.
fn drop_sparse_rows(
    dataset: &mut Dataset<'_, '_>,
    target: &mut Target,
    columns: &[usize],
    monitor: &Monitor,
) -> Result<bool> {
    let class_of = |row: usize| match &*target {
        Target::Classes(labels) => labels.codes()[row] as usize,
        Target::Values(_) => 0,
    };
    let Some(is_sparse) = sparse_rows(&dataset.features.select(columns), class_of, monitor)? else {
        return Ok(false);
    };
    let rows: Vec<usize> = (0..is_sparse.len()).filter(|&row| !is_sparse[row]).collect();
    *target = match &*target {
        Target::Classes(labels) => Target::Classes(labels.take(&rows)),
        Target::Values(values) if rows.iter().all(|&row| values[row] == values[rows[0]]) => {
            return Ok(false);
        }
        Target::Values(values) => Target::Values(rows.iter().map(|&row| values[row]).collect()),
    };
    dataset.keep_rows(&rows);
    dataset.notes.push(format!(
        "Left out {} with under half the usual number of values: such a row seems near to many.",
        text::count(is_sparse.len() - rows.len(), "row")
    ));
    Ok(true)
}

/// The positions of the usable columns, and the names of those among them that are blurred.
fn varying_columns(
    features: &Table<'_>,
    notes: &mut Vec<String>,
    monitor: &Monitor,
) -> Result<(Vec<usize>, Vec<String>)> {
    // One number and gaps is constant once the gaps are filled; one level and gaps is two levels.
    let screened = features.screen(monitor, notes, |dense| {
        Ok(match dense.values {
            DenseValues::Numeric(values, range) => {
                dense.has_spread().then(|| is_blurred(values, range))
            }
            DenseValues::Categorical(_) => Some(false),
        })
    })?;
    let (mut varying, mut constant, mut blurred) = (Vec::new(), Vec::new(), Vec::new());
    for (index, column) in screened.into_iter().enumerate() {
        match column {
            Screened::Usable(Some(is_blurred)) => {
                varying.push(index);
                blurred.extend(is_blurred.then(|| features.name(index).to_owned()));
            }
            Screened::Usable(None) | Screened::Constant => constant.push(features.name(index)),
            Screened::Identifier => {}
        }
    }
    if !constant.is_empty() {
        notes.push(format!("Left out {} as constant or empty.", text::list(&constant)));
    }
    if varying.is_empty() {
        return Err(Error::data(format!("no feature column is left. {}", notes.join(" "))));
    }
    if !blurred.is_empty() {
        notes.push(format!("By Gower's definition, {}.", blur_message(&blurred)));
    }
    Ok((varying, blurred))
}

fn is_blurred(values: &[f64], range: NumberRange) -> bool {
    let sample = values.iter().copied().step_by(values.len().div_ceil(BLUR_SAMPLE));
    let mut sample: Vec<f64> = sample.filter(|value| !value.is_nan()).collect();
    let Some(last) = sample.len().checked_sub(1) else { return false };
    let quartiles = quantile::order_statistics(&mut sample, &[last / 4, last - last / 4]);
    let spread = quartiles[1] - quartiles[0];
    spread > 0.0 && spread < BLUR * (range.max - range.min)
}

fn blur_message(names: &[String]) -> String {
    format!(
        "most differences in {} vanish from the distances, because extreme values lie over a \
         billion times further out; mark those as missing, or take logarithms",
        text::list(names)
    )
}
