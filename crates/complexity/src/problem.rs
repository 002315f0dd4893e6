//! A screened table with its target, and seeded samples of its rows.

use rand::Rng;
use tabsight_base::distance::Gower;
use tabsight_base::random::{self, Stream};
use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Level, Monitor, Note, NoteKind, NumberRange,
    Result, Table, Target, Task, text,
};

use crate::encoded::gather;
use crate::geometry::{Cloud, Route};
use crate::screening::{UsableColumns, drop_lone_classes};

/// A sample keeps this many rows of each class, so that every row has another of its own.
const MIN_CLASS_ROWS: usize = 2;

/// What a random stream is for.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Sample,
    Ties,
    NewPoints,
    LinearPoints,
    Shuffles,
    Deals,
    ChancePoints,
    ShuffledTargets,
}

#[derive(Clone)]
pub(crate) struct Problem<'a> {
    /// The usable rows of the columns that vary.
    pub features: Table<'a>,
    pub outcome: Outcome,
    pub columns: UsableColumns,
    /// The rows that belong together, and so are never each other's neighbours.
    pub groups: Option<Groups>,
    pub route: Route,
    pub input_rows: Option<Vec<usize>>,
    pub seed: u64,
    pub notes: Vec<Note>,
}

#[derive(Clone)]
pub(crate) enum Outcome {
    Classes(Classes),
    /// The target, scaled to [0, 1].
    Values(Vec<f64>),
}

/// At least two classes of at least two rows. They are numbered in order of their first rows, so
/// that no result depends on how the labels are spelt.
#[derive(Clone)]
pub(crate) struct Classes {
    pub of_row: Vec<u32>,
    pub members: Vec<Vec<usize>>,
    pub levels: Vec<Level>,
    /// The classes in the order of their levels, which is the order that users see.
    pub by_level: Vec<usize>,
}

/// The input of a call that is given one target column and nothing else.
pub(crate) fn input_of<'a>(features: &Table<'a>, target: &Column<'a>) -> Result<Input<'a>> {
    Ok(Input::new(features, &Table::new(vec![target.clone()])?))
}

impl<'a> Problem<'a> {
    /// `task` overrides the input's own, unless it is [`Task::Auto`].
    pub fn new(input: Input<'a>, task: Task, seed: u64, monitor: &Monitor) -> Result<Self> {
        if input.targets.n_columns() == 0 {
            return Err(Error::data("y is needed: a column's name or a vector"));
        }
        let mut dataset =
            if task == Task::Auto { input } else { input.task(task) }.read(monitor)?;
        dataset.set_aside_stray_labels();
        dataset.mask_wild_values(monitor)?;
        dataset.pool_long_tails();
        let outcome = match dataset.target()? {
            Target::Classes(labels) => {
                Outcome::Classes(Classes::new(&drop_lone_classes(&mut dataset, labels)?))
            }
            Target::Values(values) => {
                let NumberRange { min, max, .. } = NumberRange::of(&values);
                Outcome::Values(values.iter().map(|value| (value - min) / (max - min)).collect())
            }
            Target::Rate { .. } | Target::Survival { .. } => {
                return Err(Error::unsuitable(
                    "the complexity measures need classes or a quantity; difficulty() takes rates \
                     and survival times too",
                ));
            }
        };
        let Dataset { features, groups, rows, mut notes, .. } = dataset;
        let columns = UsableColumns::of(&features, &mut notes, monitor)?;
        let features = features.select(&columns.positions);
        let groups = groups.filter(|groups| groups.n_groups() < features.n_rows());
        let route = Route::Quickest;
        Ok(Self { features, outcome, columns, groups, route, input_rows: rows, seed, notes })
    }

    /// The problem of some `rows`, without notes or a way back to the input's rows.
    pub fn take_rows(&self, rows: &[usize]) -> Self {
        Self {
            features: self.features.take_rows(rows),
            outcome: self.outcome.take_rows(rows),
            columns: self.columns.clone(),
            groups: self.groups.as_ref().map(|groups| groups.take(rows)),
            input_rows: None,
            notes: Vec::new(),
            ..*self
        }
    }

    /// The points of the ascending `rows`, among which every class occurs.
    pub fn cloud<'m>(&self, mut rows: Vec<usize>, monitor: &'m Monitor) -> Result<Cloud<'m>> {
        let class = |&row: &usize| match &self.outcome {
            Outcome::Classes(classes) => classes.of_row[row] as usize,
            Outcome::Values(_) => 0,
        };
        self.columns.check_resolution()?;
        rows.sort_by_key(class);
        let gower = Gower::fit(&self.features, monitor)?;
        let points = gower.points(&self.features.take_rows(&rows), monitor)?;
        let rng = &mut self.stream(Purpose::Ties, 0);
        let keys = rows.iter().map(|_| rng.next_u32() | 1).collect();
        let class_of = rows.iter().map(class).collect();
        let groups = self.groups.as_ref().map(|groups| groups.take(&rows));
        if groups.as_ref().is_some_and(|groups| groups.n_groups() < 2) {
            return Err(Error::unsuitable("all rows are of one group, so none has a neighbour"));
        }
        let groups = groups.map(|groups| groups.codes().to_vec());
        Ok(Cloud::new(points, keys, rows, class_of, groups, monitor))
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

    pub fn stream(&self, purpose: Purpose, index: usize) -> Stream {
        random::stream(self.seed, &[purpose as u64, index as u64])
    }

    /// All rows, ascending, or a sample of `size` with a note that `users` got only that.
    pub fn sample(&self, size: usize, users: &str, notes: &mut Vec<Note>) -> Vec<usize> {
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
        notes.push(Note::new(NoteKind::Sampled, format!(
            "Computed {users} on a sample of {} of the {}{manner}; max_rows=None uses them all.",
            text::grouped(rows.len()),
            text::count(n_rows, "row"),
        )));
        rows
    }
}

impl Outcome {
    /// The targets at `rows`. Classes keep their numbers, even if they lose all their rows.
    pub fn take_rows(&self, rows: &[usize]) -> Self {
        match self {
            Self::Values(values) => Self::Values(gather(values, rows)),
            Self::Classes(Classes { of_row, levels, by_level, .. }) => {
                let (of_row, mut members) = (gather(of_row, rows), vec![Vec::new(); levels.len()]);
                of_row
                    .iter()
                    .enumerate()
                    .for_each(|(row, &class)| members[class as usize].push(row));
                Self::Classes(Classes {
                    of_row,
                    members,
                    levels: levels.clone(),
                    by_level: by_level.clone(),
                })
            }
        }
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
