//! A fit's input: checked, with its outcome read and its columns binned.

use tabsight_base::{
    Column, Dataset, Error, Groups, Input, Level, Monitor, Note, NoteKind, Result, Screened,
    Target, Task, text,
};
use tabsight_rules::membership::infinity_in;
use tabsight_rules::outcome::{Labels, Outcome, take};

use crate::bins::{Binned, Binner, Bins, Origin};
use crate::limits::{MAX_CLASSES, MAX_COLUMNS};
use crate::weights::Combiner;
use crate::{Aggregation, ClassWeight, Options};

/// What a fit, or all fits of a cross-validation, start from.
pub(crate) struct Problem<'t, 'a> {
    pub dataset: Dataset<'a>,
    pub outcome: Outcome,
    /// Empty for regression.
    pub classes: Vec<Level>,
    pub combiner: Combiner,
    /// The columns that can be split on.
    pub columns: Vec<Binned>,
    /// The positions of the columns that passed screening.
    pub usable: Vec<usize>,
    pub options: &'t Options,
}

/// Checks the options, and reads the input with their task unless it names its own.
pub(crate) fn read<'a>(
    mut input: Input<'a>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Dataset<'a>> {
    options.check()?;
    if input.task == Task::Auto {
        input.task = options.task;
    }
    if matches!(input.task, Task::Rate | Task::Survival) {
        return Err(Error::unsuitable(
            "SIRUS needs classes or a quantity; rates and survival times go to RuleRegressor, \
             rank_features, difficulty and report",
        ));
    }
    input.read(monitor)
}

impl<'t, 'a> Problem<'t, 'a> {
    pub fn new(mut dataset: Dataset<'a>, options: &'t Options, monitor: &Monitor) -> Result<Self> {
        let n_columns = dataset.features.n_columns();
        Error::check_limit("the number of columns", n_columns, MAX_COLUMNS, "select some first")?;
        let Dataset { features, targets, .. } = &dataset;
        options.cuts.iter().try_for_each(|(name, _)| features.position(name).map(drop))?;
        if let Some(mtry) = options.mtry.filter(|&mtry| mtry > n_columns) {
            return Err(Error::option("mtry", mtry, format!("at most the {n_columns} columns")));
        }
        features.columns().iter().chain(targets.columns()).try_for_each(refuse_infinite_levels)?;
        let (outcome, classes) = read_outcome(&mut dataset, options)?;
        let combiner = match (&outcome.labels, options.aggregation) {
            (Labels::Values { .. }, _) => Combiner::Ridge,
            (Labels::Classes { .. }, Aggregation::Average) => Combiner::Average,
            (Labels::Classes { .. }, _) => Combiner::Logistic,
        };

        let binner = Binner::new(&outcome, dataset.groups.as_ref(), options);
        let screened = dataset.features.screen(monitor, &mut dataset.notes, |dense| {
            monitor.check()?;
            binner.bin(dense.index, dense.column, dense.values)
        })?;
        let columns: Vec<Binned> = screened.into_iter().filter_map(Screened::usable).collect();
        dataset.notes.extend(binning_notes(&columns, options));
        let usable = columns.iter().map(|column| column.index).collect();
        let columns = columns.into_iter().filter(Binned::can_split).collect();
        Ok(Self { dataset, outcome, classes, combiner, columns, usable, options })
    }

    pub fn groups(&self) -> Option<&Groups> {
        self.dataset.groups.as_ref()
    }

    /// Each row's class, if the target has classes.
    pub fn class_codes(&self) -> Option<&[u32]> {
        match &self.outcome.labels {
            Labels::Classes { codes, .. } => Some(codes),
            Labels::Values { .. } => None,
        }
    }
}

/// JSON and SQL could not name such a level.
fn refuse_infinite_levels(column: &Column<'_>) -> Result<()> {
    let levels = column.categories().map_or(&[][..], |categories| categories.levels());
    if levels.iter().filter_map(Level::as_number).any(f64::is_infinite) {
        return Err(infinity_in(column));
    }
    Ok(())
}

/// The outcome and its classes. Takes the rows of classes with weight 0 out of `dataset`.
fn read_outcome(dataset: &mut Dataset<'_>, options: &Options) -> Result<(Outcome, Vec<Level>)> {
    let classes = match dataset.target()? {
        Target::Classes(classes) => classes,
        Target::Rate { .. } | Target::Survival { .. } => unreachable!("`read` refuses these"),
        Target::Values(_) if options.class_weight != ClassWeight::Uniform => {
            return Err(Error::data("class_weight applies to classification, not to regression"));
        }
        Target::Values(values) => {
            return Ok((
                Outcome::new(Labels::from_values(values), dataset.weights.take()),
                Vec::new(),
            ));
        }
    };
    let n_classes = classes.levels().len();
    let remedy = "use regression for a quantity, or merge rare classes";
    Error::check_limit("the number of classes", n_classes, MAX_CLASSES, remedy)?;
    if n_classes < 2 {
        return Err(Error::data("the target has only one class; there is nothing to predict"));
    }
    let mut codes = classes.codes().to_vec();
    dataset.weights = options.class_weight.apply(&classes, dataset.weights.take())?;
    if let Some(weights) = dataset.weights.as_ref().filter(|weights| weights.contains(&0.0)) {
        let rows: Vec<usize> = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
        codes = take(&codes, &rows);
        if codes.iter().all(|&class| class == codes[0]) {
            return Err(Error::data("class_weight leaves fewer than two classes with any weight"));
        }
        let left_out = text::count(weights.len() - rows.len(), "row");
        dataset.notes.push(Note::new(
            NoteKind::RowsLeftOut,
            format!("Left out {left_out} of class weight 0."),
        ));
        dataset.keep_rows(&rows);
    }
    let labels = Labels::Classes { codes, n_classes };
    Ok((Outcome::new(labels, dataset.weights.take()), classes.levels().to_vec()))
}

fn binning_notes(columns: &[Binned], options: &Options) -> Vec<Note> {
    let (mut noise, mut with_tails, mut notes) = (Vec::new(), Vec::new(), Vec::new());
    for column in columns {
        let given = options.cuts.iter().find(|(name, _)| *name == column.name);
        match (&column.bins, given) {
            (Bins::Categorical(bins), _) if bins.len() == 1 && bins[0].len() > 1 => {
                noise.push(&column.name);
            }
            (Bins::Numeric(cuts), Some((name, given))) if cuts.len() < given.len() => {
                notes.push(Note::new(NoteKind::Method, format!(
                    "Left out {} of {name:?} that split no rows, or the same rows as another.",
                    text::count(given.len() - cuts.len(), "cut")
                )).about(&[name]));
            }
            (Bins::Numeric(cuts), _)
                if cuts.iter().any(|cut| matches!(cut.origin, Origin::Tail { .. })) =>
            {
                with_tails.push(&column.name);
            }
            _ => {}
        }
    }
    if !with_tails.is_empty() {
        notes.push(Note::new(NoteKind::Method, format!(
            "Also cut {} beyond the outer quantiles, where the target changes most. Give `cuts` \
             to choose the thresholds yourself.",
            text::list(&with_tails)
        )).about(&with_tails));
    }
    if !noise.is_empty() {
        notes.push(Note::new(NoteKind::Chance, format!(
            "The levels of {} are in no rule: they are many, and differ in the target no more than \
             by chance. A `discrete_limit` of at least their number turns this test off.",
            text::list(&noise)
        )).about(&noise));
    }
    notes
}
