//! A fit's input: checked, with its outcome read and its columns binned.

use tabsight_base::{
    Dataset, Error, Groups, Input, Level, Monitor, Note, NoteKind, Result, Screened, Target, Task,
    text,
};
use tabsight_rules::checks::read_target;
use tabsight_rules::outcome::{Labels, Outcome};

use crate::bins::{Binned, Binner, Bins, Origin};
use crate::{Aggregation, Options};

/// How the rules' outputs become a prediction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combiner {
    /// A quantity: their weighted sum.
    Ridge,
    /// Classes: their weighted sum is the log-odds.
    Logistic,
    /// Classes: their plain mean.
    Average,
}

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
        options.cuts.iter().try_for_each(|(name, _)| dataset.features.position(name).map(drop))?;
        if let Some(mtry) = options.mtry.filter(|&mtry| mtry > n_columns) {
            return Err(Error::option("mtry", mtry, format!("at most the {n_columns} columns")));
        }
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

/// The outcome and its classes, among which those of weight 0 stay, though their rows go.
fn read_outcome(dataset: &mut Dataset<'_>, options: &Options) -> Result<(Outcome, Vec<Level>)> {
    let levels = match dataset.target()? {
        Target::Classes(classes) => classes.levels().to_vec(),
        _ => Vec::new(),
    };
    let labels = match read_target(dataset, &options.class_weight)? {
        Target::Classes(kept) => {
            let position = |level| levels.partition_point(|other| other < level) as u32;
            let positions: Vec<u32> = kept.levels().iter().map(position).collect();
            let codes = kept.codes().iter().map(|&code| positions[code as usize]).collect();
            Labels::Classes { codes, n_classes: levels.len() }
        }
        Target::Values(values) => Labels::from_values(values),
        _ => unreachable!("`read` refuses rates and survival times"),
    };
    Ok((Outcome::new(labels, dataset.weights.take()), levels))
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
