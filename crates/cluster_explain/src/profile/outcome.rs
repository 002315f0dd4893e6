//! How an outcome that was not clustered differs between the clusters.

use serde::Serialize;
use tabsight_base::chance::{self, Design, Estimate, ScoreTest};
use tabsight_base::{
    Categories, Column, Error, Groups, Input, Level, Monitor, Note, Result, Table, Target, Task,
};

use crate::labelled::Labelled;

const MAX_CLASSES: usize = 100;

/// What an [`Outcome`] estimates.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Measure {
    /// The mean of a quantity.
    Mean,
    /// The share of each of these classes. Of two, only the rarer is listed.
    Shares(Vec<Level>),
    /// Events per unit of exposure or of follow-up time.
    Rate,
}

/// The mean, class shares or rate of an outcome in each cluster, with 95% intervals.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// What is estimated.
    pub measure: Measure,
    /// Each cluster's number of rows that have an outcome.
    pub sizes: Vec<usize>,
    /// For each class, or once: the estimate in each cluster; none without rows or exposure.
    pub estimates: Vec<Vec<Option<Estimate>>>,
    /// Likewise, in all rows.
    pub overall: Vec<Option<Estimate>>,
    /// The p-value of the differences between the clusters.
    pub p_value: f64,
}

pub(super) fn measure(
    data: &Labelled<'_>,
    y: &Table<'_>,
    task: Task,
    notes: &mut Vec<Note>,
    monitor: &Monitor,
) -> Result<Outcome> {
    let Labelled { dataset, labels, clusters, .. } = data;
    let place =
        |&code: &u32| clusters.binary_search(&(code as usize)).map_or(f64::NAN, |at| at as f64);
    let places = Table::new(vec![Column::numeric(
        "cluster",
        Vec::from_iter(labels.codes().iter().map(place)),
    )])?;
    let y = dataset.rows.as_ref().map_or_else(|| y.clone(), |rows| y.take_rows(rows));
    // Rows that share only their cluster and outcome are no copies of each other.
    let groups = dataset.groups.clone().unwrap_or_else(|| Groups::new(0..places.n_rows()));
    let input = Input::new(&places, &y).task(task).wild_values(dataset.wild_values);
    let mut own = input.weights(dataset.weights.as_deref()).groups(groups).read(monitor)?;
    own.groups.take_if(|_| dataset.groups.is_none());
    notes.append(&mut own.notes);

    let (places, design) = (own.features.columns()[0].to_vec(), own.design());
    let everyone: Vec<usize> = (0..places.len()).collect();
    let clustered: Vec<usize> = (0..places.len()).filter(|&row| !places[row].is_nan()).collect();
    let codes: Vec<u32> = clustered.iter().map(|&row| places[row] as u32).collect();
    let mut members = vec![Vec::new(); clusters.len()];
    clustered.iter().for_each(|&row| members[places[row] as usize].push(row));
    let (mut estimates, mut overall) = (Vec::new(), Vec::new());
    let mut add = |estimate: &dyn Fn(&[usize], Design<'_>) -> Option<Estimate>| {
        let of = |rows: &Vec<usize>| estimate(rows, design.take(rows).design());
        estimates.push(members.iter().map(of).collect());
        overall.push(of(&everyone));
        monitor.check()
    };

    let (tested, n_clusters) = (design.take(&clustered), clusters.len());
    let (measure, test) = match events_of(own.target()?) {
        Target::Classes(classes) => {
            let shown = shown_classes(&classes)?;
            for &class in &shown {
                let is_class = |&row: &usize| classes.codes()[row] as usize == class;
                add(&|rows, design| {
                    chance::share(&Vec::from_iter(rows.iter().map(is_class)), design)
                })?;
            }
            let (found, n_classes) = (take(classes.codes(), &clustered), classes.levels().len());
            let measure =
                Measure::Shares(shown.iter().map(|&it| classes.levels()[it].clone()).collect());
            (measure, chance::with_classes(&codes, n_clusters, &found, n_classes, tested.design()))
        }
        Target::Values(values) => {
            add(&|rows, design| chance::mean(&take(&values, rows), design))?;
            (
                Measure::Mean,
                chance::with_values(
                    &codes,
                    n_clusters,
                    &take(&values, &clustered),
                    tested.design(),
                ),
            )
        }
        Target::Rate { events, exposure } => {
            add(&|rows, design| {
                chance::rate(&take(&events, rows), &take(&exposure, rows), design)
            })?;
            let (events, exposure) = (take(&events, &clustered), take(&exposure, &clustered));
            let rate = chance::rate(&events, &exposure, tested.design()).map_or(0.0, |it| it.value);
            let residuals: Vec<f64> =
                events.iter().zip(&exposure).map(|(count, time)| count - rate * time).collect();
            (
                Measure::Rate,
                ScoreTest::new(&residuals, Some(&exposure), tested.design())
                    .levels(&codes, n_clusters),
            )
        }
        _ => return Err(Error::unsuitable("this kind of outcome cannot be given by cluster")),
    };
    let sizes = members.iter().map(Vec::len).collect();
    Ok(Outcome { measure, sizes, estimates, overall, p_value: test.p_value })
}

/// Survival times as events in their follow-up time.
fn events_of(target: Target) -> Target {
    match target {
        Target::Survival { time, event } => {
            Target::Rate { events: event.into_iter().map(f64::from).collect(), exposure: time }
        }
        other => other,
    }
}

fn shown_classes(classes: &Categories) -> Result<Vec<usize>> {
    let counts = classes.counts();
    Error::check_limit("the number of classes in `y`", counts.len(), MAX_CLASSES, "merge some")?;
    Ok(match counts {
        [first, second] => vec![usize::from(second <= first)],
        _ => (0..counts.len()).collect(),
    })
}

fn take<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}
