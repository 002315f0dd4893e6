//! Profiles of the clusters, and the conventions for their labels.

use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_cluster_explain::{
    self as explain, Aspect, Estimate, Level, Measure, Outcome, ProfileOptions, Trait,
};

use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::level::PyLevel;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::TableArg;

#[derive(IntoPyObject)]
struct SegmentOut {
    label: PyLevel,
    size: usize,
    share: f64,
    typical_row: usize,
}

#[derive(IntoPyObject)]
struct TraitOut {
    column: usize,
    is_mean: bool,
    is_share: bool,
    /// None for a mean, and for the share that is missing.
    level: Option<PyLevel>,
    overall: f64,
    inside: Vec<f64>,
    effects: Vec<f64>,
    stands_out: Vec<bool>,
}

impl From<Trait> for TraitOut {
    fn from(
        Trait { column, aspect, is_share, overall, inside, effects, stands_out, .. }: Trait,
    ) -> Self {
        let is_mean = aspect == Aspect::Mean;
        let level = if let Aspect::Level(level) = aspect { Some(PyLevel(level)) } else { None };
        Self { column, is_mean, is_share, level, overall, inside, effects, stands_out }
    }
}

#[derive(IntoPyObject)]
struct EstimateOut {
    value: f64,
    low: f64,
    high: f64,
}

impl From<Option<Estimate>> for EstimateOut {
    fn from(estimate: Option<Estimate>) -> Self {
        let [value, low, high] = estimate.map_or([f64::NAN; 3], |it| [it.value, it.low, it.high]);
        Self { value, low, high }
    }
}

#[derive(IntoPyObject)]
struct OutcomeOut {
    measure: &'static str,
    classes: Vec<PyLevel>,
    sizes: Vec<usize>,
    estimates: Vec<Vec<EstimateOut>>,
    overall: Vec<EstimateOut>,
    p_value: f64,
}

impl From<Outcome> for OutcomeOut {
    fn from(Outcome { measure, sizes, estimates, overall, p_value, .. }: Outcome) -> Self {
        let (measure, classes) = match measure {
            Measure::Shares(classes) => ("share", classes.into_iter().map(PyLevel).collect()),
            Measure::Rate => ("rate", Vec::new()),
            _ => ("mean", Vec::new()),
        };
        let convert = |found: Vec<Option<Estimate>>| found.into_iter().map(Into::into).collect();
        let estimates = estimates.into_iter().map(convert).collect();
        Self { measure, classes, sizes, estimates, overall: convert(overall), p_value }
    }
}

#[derive(IntoPyObject)]
struct SeparationOut {
    value: f64,
    chance: f64,
    is_clear: bool,
}

#[derive(IntoPyObject)]
struct ProfileOut {
    clusters: Vec<SegmentOut>,
    traits: Vec<TraitOut>,
    outcome: Option<OutcomeOut>,
    separation: Option<SeparationOut>,
    notes: Vec<PyNote>,
}

/// The targets of `dataset` are the labels.
#[pyfunction]
fn profile_clusters(
    dataset: DatasetArg<'_>,
    outcome: Option<TableArg<'_>>,
    task: &str,
    noise: Option<PyLevel>,
    seed: u64,
    runtime: Runtime<'_>,
) -> PyResult<ProfileOut> {
    let (task, noise) = (parse_choice("task", task).or_raise()?, noise.map(|level| level.0));
    let outcome = outcome.as_ref().map(TableArg::view).transpose()?;
    let found = dataset.run(&runtime, |input, monitor| {
        let outcome = outcome.map(|it| it.build(monitor)).transpose()?;
        explain::profile_clusters(input, &ProfileOptions { outcome, task, noise, seed }, monitor)
    })?;
    let segment = |explain::Segment { label, size, share, typical_row, .. }| SegmentOut {
        label: PyLevel(label),
        size,
        share,
        typical_row,
    };
    Ok(ProfileOut {
        clusters: found.clusters.into_iter().map(segment).collect(),
        traits: found.traits.into_iter().map(Into::into).collect(),
        outcome: found.outcome.map(Into::into),
        separation: found.separation.map(|it| SeparationOut {
            value: it.value,
            chance: it.chance,
            is_clear: it.is_clear,
        }),
        notes: notes_out(&found.notes),
    })
}

#[pyfunction]
fn unclustered_labels(labels: Vec<PyLevel>, noise: Option<PyLevel>) -> Vec<usize> {
    let labels: Vec<Level> = labels.into_iter().map(|label| label.0).collect();
    explain::unclustered_labels(&labels, noise.map(|level| level.0).as_ref())
}

#[pyfunction]
fn unclustered_note(n_rows: usize) -> PyNote {
    PyNote(explain::unclustered_note(n_rows))
}

#[pyfunction]
fn noise_note(label: PyLevel, n_rows: usize, lacks: &str) -> PyNote {
    PyNote(explain::noise_note(&label.0, n_rows, lacks))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(profile_clusters, module)?)?;
    module.add_function(wrap_pyfunction!(unclustered_labels, module)?)?;
    module.add_function(wrap_pyfunction!(unclustered_note, module)?)?;
    module.add_function(wrap_pyfunction!(noise_note, module)?)
}
