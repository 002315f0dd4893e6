//! How well the rules do on rows that they were not fitted to, and how often they recur.

use ndarray::Array2;
use rayon::prelude::*;
use serde::Serialize;
use tabsight_base::folds::{Fold, Partition};
use tabsight_base::{Error, Input, Monitor, Note, Result, Table, Target, metrics, random};

use super::problem::Problem;
use super::refit::rows_of;
use super::{Options, assemble, search};
use crate::rows::RowSet;
use crate::{ClassWeight, Model};
use tabsight_base::chance::Estimate;

/// Two rules are the same if their indicators correlate by this much, in either direction.
const SAME_RULE: f64 = 0.9;

/// What [`held_out`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HeldOut {
    /// The score of the pooled held-out predictions with the first 0, 1, 2, ... rules of each fold:
    /// AUC, R², the share of the deviance explained, or concordance. A fold that stopped earlier
    /// keeps all its rules.
    pub path: Vec<Estimate>,
    /// The [`stability`] of the folds' rules.
    pub stability: Option<f64>,
    /// What was left out.
    pub notes: Vec<Note>,
}

/// Fits the rules on all but one of `n_folds` random folds in turn, and scores them on that one.
///
/// Folds keep the classes' or events' shares, and each group whole.
///
/// # Errors
///
/// As [`fit`](super::fit); [`Error::Unsuitable`] if there are too few rows, groups or events.
pub fn held_out(
    input: Input<'_>,
    options: &Options,
    n_folds: usize,
    seed: u64,
    monitor: &Monitor,
) -> Result<HeldOut> {
    let mut dataset = input.read(monitor)?;
    dataset.set_aside_stray_labels();
    let whole = Problem::new(dataset, options)?;
    let groups = whole.dataset.groups.as_ref();
    let folds =
        Partition::of_target(&whole.target, n_folds, groups, &mut random::stream(seed, &[]))?;
    let folds: Vec<Fold> = folds.iter().collect();
    // The class weights are in the dataset by now.
    let positive = (whole.classes().len() == 2).then(|| whole.classes()[whole.positive].clone());
    let options = &Options { positive, class_weight: ClassWeight::Uniform, ..options.clone() };
    let paths = folds.par_iter().map(|fold| fit_path(&whole, &fold.train, options, monitor));
    let paths = paths.collect::<Result<Vec<Vec<Model>>>>()?;

    let features = &whole.dataset.features;
    let tests: Vec<_> = folds.iter().map(|fold| features.take_rows(&fold.test)).collect();
    let mut path = Vec::new();
    for size in 0..paths.iter().map(Vec::len).max().unwrap_or(0) {
        let mut pooled = Array2::zeros((features.n_rows(), whole.classes().len().max(1)));
        for ((models, fold), test) in paths.iter().zip(&folds).zip(&tests) {
            let model = &models[size.min(models.len() - 1)];
            for (at, predicted) in model.predict(test, monitor)?.columns().into_iter().enumerate() {
                let class =
                    model.classes().get(at).and_then(|it| whole.classes().binary_search(it).ok());
                fold.test
                    .iter()
                    .zip(predicted)
                    .for_each(|(&row, &value)| pooled[(row, class.unwrap_or(0))] = value);
            }
        }
        let score = score(&pooled, &whole)
            .ok_or_else(|| Error::unsuitable("the target varies too little to be scored"))?;
        path.push(score.estimate());
    }
    let stability = stability(paths.iter().filter_map(|models| models.last()), features, monitor)?;
    Ok(HeldOut { path, stability, notes: whole.dataset.notes })
}

fn score(predicted: &Array2<f64>, whole: &Problem<'_>) -> Option<metrics::Score> {
    let (first, design) = (predicted.column(0).to_vec(), whole.dataset.design());
    match &whole.target {
        Target::Classes(classes) => metrics::mean_auc(predicted.view(), classes.codes(), design),
        Target::Values(values) => metrics::r2(&first, values, design),
        Target::Survival { time, event } => metrics::concordance(&first, time, event, design),
        Target::Rate { events, exposure } => {
            let expected: Vec<f64> =
                first.iter().zip(exposure).map(|(rate, time)| rate * time).collect();
            metrics::deviance_explained(&expected, events, exposure, design)
        }
    }
}

/// The models of the first 0, 1, 2, ... rules that the `rows` give.
fn fit_path(
    whole: &Problem<'_>,
    rows: &[usize],
    options: &Options,
    monitor: &Monitor,
) -> Result<Vec<Model>> {
    let mut dataset = whole.dataset.clone();
    dataset.keep_rows(rows);
    dataset.task = whole.target.task();
    match dataset.target() {
        Ok(Target::Classes(classes)) if classes.levels().len() < whole.classes().len().min(3) => {
            Err(())
        }
        found => found.map_err(drop),
    }
    .map_err(|()| Error::unsuitable("a fold holds all the rows of a class, or all the events"))?;
    let mut problem = Problem::new(dataset, options)?;
    let columns = problem.bin(monitor)?;
    let mut terms = search::run(&problem, &columns, monitor)?;
    let mut models = Vec::new();
    loop {
        let conditions = assemble::conditions(&terms, &problem, &columns, false);
        models.push(assemble::model(&mut terms, conditions, &problem, &[], monitor)?);
        let Some(last) = terms.terms.len().checked_sub(1) else { break };
        terms.remove(last);
    }
    models.reverse();
    Ok(models)
}

/// The mean over pairs of `models` of 2 × shared rules / all their rules; none if they have none.
///
/// Two rules are the same if their indicators on `table` correlate by 0.9 or more in size.
///
/// # Errors
///
/// As [`Model::predict`].
pub fn stability<'m>(
    models: impl IntoIterator<Item = &'m Model>,
    table: &Table<'_>,
    monitor: &Monitor,
) -> Result<Option<f64>> {
    let rows = |model: &Model| {
        let rules: Vec<_> =
            model.rules().iter().map(|rule| model.resolved(&rule.conditions)).collect();
        rows_of(&rules, table, monitor)
    };
    let folds = models.into_iter().map(rows).collect::<Result<Vec<_>>>()?;
    let mut shares = Vec::new();
    for (at, first) in folds.iter().enumerate() {
        for second in folds[..at].iter().filter(|second| first.len() + second.len() > 0) {
            shares
                .push(2.0 * n_matches(first, second) as f64 / (first.len() + second.len()) as f64);
        }
    }
    Ok((!shares.is_empty()).then(|| shares.iter().sum::<f64>() / shares.len() as f64))
}

/// Matches rules one to one, the most alike first.
fn n_matches(first: &[RowSet], second: &[RowSet]) -> usize {
    let mut pairs = Vec::new();
    for (a, b) in (0..first.len()).flat_map(|a| (0..second.len()).map(move |b| (a, b))) {
        let share = |count: usize| count as f64 / first[a].n_rows() as f64;
        let (p, q) = (share(first[a].count()), share(second[b].count()));
        let correlation = (share(first[a].count_shared(&second[b])) - p * q)
            / (p * (1.0 - p) * q * (1.0 - q)).sqrt();
        pairs.extend((correlation.abs() >= SAME_RULE).then_some((correlation.abs(), a, b)));
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut matched: Vec<(usize, usize)> = Vec::new();
    for (_, a, b) in pairs {
        if matched.iter().all(|other| other.0 != a && other.1 != b) {
            matched.push((a, b));
        }
    }
    matched.len()
}
