//! A table that is read once and split once, so that all models are scored on the same rows.

use ndarray::{ArrayView2, Axis};
use tabsight_additive::Response;
use tabsight_base::chance::Design;
use tabsight_base::metrics::{self, Score};
use tabsight_base::screen::{find_copies, row_keys};
use tabsight_base::{
    Column, Dataset, DenseValues, Error, Groups, Input, Monitor, Note, NoteKind, Result, Screened,
    Table, Target, text,
};

use crate::feature::Feature;
use crate::folds::Folds;

/// Each class costs a model of its own.
const MAX_CLASSES: usize = 100;
/// The most columns that a fold's rules are searched in.
pub(crate) const MAX_RULE_COLUMNS: usize = 2000;
/// With fewer rows, a held-out score is all luck.
const MIN_ROWS: usize = 20;
const MIN_EVENTS: usize = 3;
/// Up to this share of repeated rows, the columns are too fine for repeats to be ordinary.
const FEW_REPEATS: f64 = 0.05;

/// How the rows are split. Write `Options { seed: 7, ..Default::default() }`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// The most rows that one model is fitted on; 50,000 by default. Every row is predicted.
    pub max_rows: usize,
    /// Where the caller's own test rows begin, if they follow the training rows in the input.
    pub test_start: Option<usize>,
    /// Seeds the folds and samples; 0 by default.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_rows: 50_000, test_start: None, seed: 0 }
    }
}

/// The rows on which predictions are scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// The training rows, each predicted from the other folds.
    Folds,
    /// Those of so many of the first folds.
    FirstFolds(usize),
    /// The caller's test rows.
    Test,
    /// Those of them that do not [overlap](Problem::overlap) with the training rows.
    NewTest,
}

/// The usable rows and columns of an input, with their folds.
///
/// Its rows are counted among the usable ones; [`input_rows`](Self::input_rows) maps them back.
/// Predictions have a row for each, and a column for each class's probability, or else one column:
/// the value, the rate or the relative hazard.
#[derive(Debug)]
pub struct Problem {
    pub(crate) table: Table<'static>,
    pub(crate) targets: Table<'static>,
    pub(crate) features: Vec<Feature>,
    pub(crate) target: Target,
    pub(crate) weights: Option<Vec<f64>>,
    pub(crate) groups: Option<Groups>,
    /// The rows with equal features, unless that is ordinary for these columns.
    pub(crate) copies: Option<Groups>,
    pub(crate) folds: Folds,
    pub(crate) n_train: usize,
    pub(crate) has_given_groups: bool,
    input_rows: Vec<usize>,
    notes: Vec<Note>,
}

impl Problem {
    /// Applies the input policy, and splits the rows into folds that keep groups and copies whole.
    ///
    /// # Errors
    ///
    /// If [`Input::read`] or the column policy refuses the table. [`Error::Unsuitable`] if it has
    /// too few rows, groups or events, or too many classes.
    pub fn new(input: Input<'_>, options: &Options, monitor: &Monitor) -> Result<Self> {
        if options.max_rows < MIN_ROWS {
            let expected = format!("at least {MIN_ROWS}");
            return Err(Error::option("max_rows", options.max_rows, expected));
        }
        let has_given_groups = input.groups.is_some();
        let mut dataset = input.read(monitor)?;
        dataset.set_aside_stray_labels();
        dataset.mask_wild_values(monitor)?;
        dataset.pool_long_tails();
        let table = usable_columns(&mut dataset, monitor)?;
        let is_left_out = |name: &String| {
            dataset.features.position(name).is_ok() && table.position(name).is_err()
        };
        dataset
            .notes
            .retain(|it| it.kind() != NoteKind::WildValue || !it.columns().iter().any(is_left_out));
        let target = dataset.target()?;
        let input_rows: Vec<usize> = (0..table.n_rows()).map(|at| dataset.input_row(at)).collect();
        let test_start = options.test_start.unwrap_or(usize::MAX);
        let n_train = input_rows.partition_point(|&row| row < test_start);
        check_size(&target, n_train)?;

        let copies = equal_rows(&table, monitor)?;
        let groups = match has_given_groups {
            true => dataset.groups.take(),
            false => copies.clone().or(dataset.groups.take()),
        };
        let folds = Folds::new(&target, n_train, groups.as_ref(), options.max_rows, options.seed)?;
        let mut problem = Self {
            features: table.columns().iter().map(Feature::new).collect(),
            targets: Table::new(dataset.targets.columns().iter().map(owned).collect())?,
            table,
            target,
            weights: dataset.weights,
            groups,
            copies,
            folds,
            n_train,
            has_given_groups,
            input_rows,
            notes: dataset.notes,
        };
        problem.note_limits();
        Ok(problem)
    }

    /// The target.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The feature columns that passed screening, with wild values missing and long tails pooled.
    pub fn table(&self) -> &Table<'static> {
        &self.table
    }

    /// Each row's position in the input.
    pub fn input_rows(&self) -> &[usize] {
        &self.input_rows
    }

    /// The number of training rows. The caller's test rows come after them.
    pub fn n_train(&self) -> usize {
        self.n_train
    }

    /// What was left out or capped.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The weights and groups of all rows.
    pub fn design(&self) -> Design<'_> {
        Design::new(self.weights.as_deref(), self.groups.as_ref())
    }

    /// The shape of all predictions.
    pub fn shape(&self) -> (usize, usize) {
        match &self.target {
            Target::Classes(classes) => (self.table.n_rows(), classes.levels().len()),
            _ => (self.table.n_rows(), 1),
        }
    }

    /// The AUC, R², share of the deviance explained or concordance of `predicted` on some `rows`,
    /// unless they cannot give one. Panics unless `predicted` has the problem's shape.
    pub fn score(&self, predicted: ArrayView2<'_, f64>, rows: Rows) -> Option<Score> {
        assert_eq!(predicted.dim(), self.shape());
        let mut positions: Vec<usize> = match rows {
            Rows::Folds => (0..self.n_train).collect(),
            Rows::FirstFolds(count) => {
                let folds = 0..count.min(self.n_folds());
                folds.flat_map(|at| self.folds.partition.fold(at).test).collect()
            }
            Rows::Test | Rows::NewTest => (self.n_train..self.table.n_rows()).collect(),
        };
        if rows == Rows::NewTest {
            let seen = self.overlap().all();
            positions.retain(|row| seen.binary_search(row).is_err());
        }
        self.score_rows(predicted.select(Axis(0), &positions).view(), &positions)
    }

    /// The score of predictions for the `rows` alone.
    pub(crate) fn score_rows(
        &self,
        predicted: ArrayView2<'_, f64>,
        rows: &[usize],
    ) -> Option<Score> {
        let design = self.design().take(rows);
        let (design, first) = (design.design(), predicted.column(0).to_vec());
        match &self.target {
            _ if rows.len() < 2 => None,
            Target::Classes(classes) => {
                metrics::mean_auc(predicted, &take(classes.codes(), rows), design)
            }
            Target::Values(values) => metrics::r2(&first, &take(values, rows), design),
            Target::Survival { time, event } => {
                metrics::concordance(&first, &take(time, rows), &take(event, rows), design)
            }
            Target::Rate { events, exposure } => {
                let exposure = take(exposure, rows);
                let expected: Vec<f64> = first.iter().zip(&exposure).map(|(a, b)| a * b).collect();
                metrics::deviance_explained(&expected, &take(events, rows), &exposure, design)
            }
        }
    }

    /// Each row's events and exposure, for a model with a Poisson loss; none for classes or values.
    ///
    /// A follow-up time's exposure is the cumulative baseline hazard, given rough relative
    /// `hazards` such as the linear model's. The Poisson likelihood is then Cox's.
    pub fn as_counts(&self, hazards: ArrayView2<'_, f64>) -> Option<(Vec<f64>, Vec<f64>)> {
        match &self.target {
            Target::Classes(_) | Target::Values(_) => None,
            Target::Rate { events, exposure } => Some((events.clone(), exposure.clone())),
            Target::Survival { time, event } => {
                let mut response = Response::survival(time, event, self.weights.as_deref());
                response.update_baseline(|row| hazards[(row, 0)]);
                let masses = response.masses().iter().enumerate();
                let exposure = masses.map(|(row, mass)| mass / self.design().weight(row)).collect();
                Some((event.iter().map(|&it| f64::from(it)).collect(), exposure))
            }
        }
    }

    fn note_limits(&mut self) {
        if let Some(size) = self.folds.cap() {
            let text = format!(
                "Each held-out model was fitted on about {} of the {}. `difficulty` \
                 takes another number as `max_rows`.",
                text::grouped(size),
                text::count(self.n_train, "row"),
            );
            self.notes.push(Note::new(NoteKind::Sampled, text));
        }
        if self.most_columns() < self.features.len() {
            let text = format!(
                "In each fold, the linear and the boosted model got the {} of {} that tell most \
                 on their own, and the rules up to {}.",
                self.most_columns(),
                text::count(self.features.len(), "column"),
                text::grouped(MAX_RULE_COLUMNS),
            );
            self.notes.push(Note::new(NoteKind::Incomplete, text));
        }
    }
}

pub(crate) fn take<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

fn owned(column: &Column<'_>) -> Column<'static> {
    match column.categories() {
        Some(categories) => {
            Column::categorical(column.name(), categories.clone()).declared_categorical()
        }
        None => Column::numeric(column.name(), column.to_vec()).with_kind(column.kind()),
    }
}

fn usable_columns(dataset: &mut Dataset<'_>, monitor: &Monitor) -> Result<Table<'static>> {
    let screened = dataset.features.screen(monitor, &mut dataset.notes, |dense| {
        Ok(match dense.values {
            DenseValues::Numeric(values, _) => {
                Column::numeric(dense.column.name(), values.to_vec()).with_kind(dense.column.kind())
            }
            DenseValues::Categorical(_) => owned(dense.column),
        })
    })?;
    let columns: Vec<_> = screened.into_iter().filter_map(Screened::usable).collect();
    if columns.is_empty() {
        return Err(Error::unsuitable("every feature column is constant or an identifier"));
    }
    Table::new(columns)
}

fn check_size(target: &Target, n_train: usize) -> Result<()> {
    let refuse = |needed: usize, found: usize, what: &str| {
        Err(Error::unsuitable(format!(
            "held-out scores need at least {needed} {what}, but there are {found}"
        )))
    };
    if n_train < MIN_ROWS {
        return refuse(MIN_ROWS, n_train, "rows");
    }
    let (n_events, what) = match target {
        Target::Values(_) => return Ok(()),
        Target::Classes(classes) if classes.levels().len() > MAX_CLASSES => {
            return Err(Error::unsuitable(format!(
                "the target has {}, and held-out scores take at most {MAX_CLASSES}; merge rare \
                 classes, or pass task=\"regression\" if it is a quantity",
                text::count(classes.levels().len(), "class")
            )));
        }
        Target::Classes(classes) => {
            let mut counts = vec![0; classes.levels().len().max(2)];
            classes.codes()[..n_train].iter().for_each(|&class| counts[class as usize] += 1);
            counts.sort_unstable();
            (counts[counts.len() - 2], "rows of a second class")
        }
        Target::Rate { events, .. } => {
            (events[..n_train].iter().filter(|&&it| it > 0.0).count(), "rows with an event")
        }
        Target::Survival { event, .. } => {
            (event[..n_train].iter().filter(|&&it| it).count(), "events")
        }
    };
    if n_events < MIN_EVENTS { refuse(MIN_EVENTS, n_events, what) } else { Ok(()) }
}

/// The target is ignored, so that a copy with another label is found too.
fn equal_rows(table: &Table<'_>, monitor: &Monitor) -> Result<Option<Groups>> {
    let equal = Groups::new(row_keys(&[table]));
    match table.n_rows() - equal.n_groups() {
        0 => Ok(None),
        repeats if repeats as f64 <= FEW_REPEATS * table.n_rows() as f64 => Ok(Some(equal)),
        _ => find_copies(table, &Table::new(Vec::new())?, 1.0, monitor),
    }
}
