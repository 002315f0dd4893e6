//! What each cluster is like, how it behaves, and whether the clusters are really apart.

mod k_means;
mod outcome;
mod reference;
mod separation;
mod traits;

pub use outcome::{Measure, Outcome};
pub use separation::Separation;
use serde::Serialize;
use tabsight_base::{Dataset, Error, Input, Level, Monitor, Note, NoteKind, Result, Table, Task};
pub use traits::{Aspect, Trait};

use crate::encoder::least;
use crate::labelled::{Labelled, Sample};
use crate::standard::{Standard, centres};

/// The axes on which a typical row is sought.
const MAX_WIDTH: usize = 200;

/// The options of [`profile_clusters`].
#[derive(Clone, Debug, Default)]
pub struct ProfileOptions<'a> {
    /// An outcome to give by cluster, with a row for each row of the input.
    pub outcome: Option<Table<'a>>,
    /// How `outcome` is read.
    pub task: Task,
    /// The label of rows that are in no cluster. They count only towards the overall figures.
    pub noise: Option<Level>,
    /// The seed of the samples of a large table, and of the tables without groups.
    pub seed: u64,
}

/// One cluster of a [`Profile`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Segment {
    /// Its label.
    pub label: Level,
    /// Its number of rows.
    pub size: usize,
    /// Its share of all rows, by weight.
    pub share: f64,
    /// The position in the input of the row nearest to its mean.
    pub typical_row: usize,
}

/// The result of [`profile_clusters`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Profile {
    /// The clusters, by ascending label.
    pub clusters: Vec<Segment>,
    /// Each column's mean, or the shares of its levels, in each of `clusters`.
    pub traits: Vec<Trait>,
    /// The outcome in each of `clusters`, if one was given.
    pub outcome: Option<Outcome>,
    /// How far apart the clusters are, unless they are too few, too many or too small to tell.
    pub separation: Option<Separation>,
    /// What was left out.
    pub notes: Vec<Note>,
}

/// Compares each cluster with the whole table, column by column.
///
/// The target of `input` holds the labels. Its features need not be the columns that were clustered.
///
/// ```
/// use tabsight_cluster_explain::*;
///
/// let spend: Vec<f64> = (0..200).map(|row| f64::from(row % 10 + 40 * (row / 150))).collect();
/// let table = Table::new(vec![Column::numeric("spend", spend)])?;
/// let labels = Table::new(vec![Column::text("segment", (0..200).map(|row| ["low", "top"][row / 150]))])?;
/// let profile = profile_clusters(Input::new(&table, &labels), &ProfileOptions::default(), &Monitor::default())?;
/// assert!((profile.traits[0].inside[1] - 44.5).abs() < 1e-9);
/// assert!(profile.separation.is_some_and(|separation| separation.is_clear));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// If the table breaks the input policy, or the labels are constant or look like measurements.
pub fn profile_clusters(
    input: Input<'_>,
    options: &ProfileOptions<'_>,
    monitor: &Monitor,
) -> Result<Profile> {
    let n_rows = input.features.n_rows();
    if options.outcome.as_ref().is_some_and(|outcome| outcome.n_rows() != n_rows) {
        return Err(Error::data("the lengths differ: the outcome needs a value for each row"));
    }
    Profile::analyse(input.task(Task::Classification).read(monitor)?, options, monitor)
}

impl Profile {
    /// [`profile_clusters`] for a dataset whose classes are the labels.
    ///
    /// # Errors
    ///
    /// As there. Panics if the outcome has fewer rows than the dataset's input had.
    pub fn analyse(
        dataset: Dataset<'_>,
        options: &ProfileOptions<'_>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let mut data = Labelled::new(dataset, options.noise.as_ref())?;
        let usable = data.screen(monitor, |column| Ok(column.index))?;
        data.dataset.mask_wild_values(monitor)?;
        data.dataset.pool_long_tails();
        let (sample, mut notes) = (data.sample(options.seed), data.notes("gets no profile"));
        let traits = traits::measure(&data, &usable, &sample, monitor)?;
        let outcome = options
            .outcome
            .as_ref()
            .map(|y| outcome::measure(&data, y, options.task, &mut notes, monitor));
        let outcome = outcome.transpose()?;
        let separation = separation::measure(&data, &usable, options.seed, monitor)?;
        if separation.is_none() {
            notes.push(Note::new(NoteKind::Incomplete, separation::NEEDS));
        }

        let (totals, typical) = (data.totals(), typical_rows(&data, &usable, &sample));
        let segment = |&code: &usize| Segment {
            label: data.labels.levels()[code].clone(),
            size: data.labels.counts()[code],
            share: totals[code] / totals.iter().sum::<f64>(),
            typical_row: data.dataset.input_row(typical[code]),
        };
        let clusters = data.clusters.iter().map(segment).collect();
        Ok(Self { clusters, traits, outcome, separation, notes })
    }
}

/// For each label, the sampled row nearest to its mean in the standard space.
fn typical_rows(data: &Labelled<'_>, usable: &[usize], sample: &Sample) -> Vec<usize> {
    let (table, n_labels) =
        (data.dataset.features.take_rows(&sample.rows), data.labels.levels().len());
    let points = Standard::fit(&table, usable, &sample.labels, MAX_WIDTH).points(&table);
    let (centres, _) = centres(points.view(), &sample.labels, n_labels);
    let mut members = vec![Vec::new(); n_labels];
    sample.labels.iter().enumerate().for_each(|(at, &label)| members[label as usize].push(at));
    let nearest = |(members, centre): (Vec<usize>, ndarray::ArrayView1<'_, f64>)| {
        let distance =
            |at: usize| points.row(at).iter().zip(centre).map(|(a, b)| (a - b).powi(2)).sum();
        sample.rows[least(members, distance).unwrap_or(0)]
    };
    members.into_iter().zip(centres.outer_iter()).map(nearest).collect()
}
