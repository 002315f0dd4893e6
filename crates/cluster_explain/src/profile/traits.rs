//! Each column's mean, or the shares of its levels, in each cluster.

use rayon::prelude::*;
use serde::Serialize;
use tabsight_base::chance::{self, ScoreTest};
use tabsight_base::quantile::few_distinct;
use tabsight_base::{Column, Error, Kind, Level, Monitor, NumberRange, Result};

use crate::MAX_RESULT_CELLS;
use crate::labelled::{Labelled, Sample};
use crate::relation::commonest;
use crate::standard::Moments;

/// The commonest levels of a column that are profiled.
const MAX_LEVELS: usize = 100;
/// Cohen's small effect. A smaller one does not stand out, however certain it is.
const LEAST_EFFECT: f64 = 0.2;

/// What a [`Trait`] says of its column.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Aspect {
    /// The mean of the values that are present.
    Mean,
    /// The share of the rows with this level.
    Level(Level),
    /// The share of the rows without a value.
    Missing,
}

/// One mean or share, in the whole table and in each cluster.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trait {
    /// The column's position.
    pub column: usize,
    /// Which mean or share.
    pub aspect: Aspect,
    /// Whether its values are shares: those of a level, or the mean of a column of 0 and 1.
    pub is_share: bool,
    /// Its value among all rows.
    pub overall: f64,
    /// Its value in each cluster; NaN for the mean of no values.
    pub inside: Vec<f64>,
    /// How far each is from `overall`: in standard deviations for a mean, and Cohen's (1988) h for
    /// a share. The difference of two clusters' effects is the effect between them.
    pub effects: Vec<f64>,
    /// Whether the effect is at least 0.2, and beyond chance among all traits and clusters.
    pub stands_out: Vec<bool>,
}

pub(super) fn measure(
    data: &Labelled<'_>,
    usable: &[usize],
    sample: &Sample,
    monitor: &Monitor,
) -> Result<Vec<Trait>> {
    let columns = data.dataset.features.columns();
    let size = |&at: &usize| {
        1 + columns[at].categories().map_or(1, |it| it.levels().len().min(MAX_LEVELS))
    };
    let cells = usable.iter().map(size).sum::<usize>().saturating_mul(data.clusters.len());
    Error::check_limit("levels × clusters", cells, MAX_RESULT_CELLS / 10, "use fewer columns")?;
    monitor.begin("profiling clusters", usable.len() + data.clusters.len());
    let totals = data.totals();
    let of_column = |&at: &usize| monitor.advance(1).map(|()| of_column(data, at, &totals));
    let found: Vec<Vec<Trait>> = usable.par_iter().map(of_column).collect::<Result<_>>()?;
    let mut traits: Vec<Trait> = found.into_iter().flatten().collect();

    let table = data.dataset.features.take_rows(&sample.rows);
    let n_tries = (traits.len() * data.clusters.len()) as f64;
    for (place, &code) in data.clusters.iter().enumerate() {
        let members: Vec<f64> =
            sample.labels.iter().map(|&it| f64::from(it as usize == code)).collect();
        let test = ScoreTest::new(&members, None, sample.design.design());
        traits.par_iter_mut().filter(|it| it.effects[place].abs() >= LEAST_EFFECT).try_for_each(
            |it| {
                let p_value = test.p_value(&[&contrast(&table.columns()[it.column], &it.aspect)]);
                it.stands_out[place] = chance::adjust(p_value, n_tries) <= chance::SIGNIFICANCE;
                monitor.check()
            },
        )?;
        monitor.advance(1)?;
    }
    Ok(traits)
}

fn of_column(data: &Labelled<'_>, position: usize, totals: &[f64]) -> Vec<Trait> {
    let column = &data.dataset.features.columns()[position];
    let (values, n_labels) = (column.to_vec(), totals.len());
    let is_flag = column.kind() != Kind::Categorical
        && few_distinct(&values, 2).is_some_and(|it| it == [0.0, 1.0]);
    let new = |aspect: Aspect, overall, inside: Vec<f64>, effect: &dyn Fn(f64) -> f64| {
        let effects = inside.iter().map(|&it| if it.is_nan() { 0.0 } else { effect(it) }).collect();
        Trait {
            is_share: aspect != Aspect::Mean || is_flag,
            column: position,
            aspect,
            overall,
            stands_out: vec![false; inside.len()],
            inside,
            effects,
        }
    };
    let share = |aspect, masses: &[f64]| {
        let overall = masses.iter().sum::<f64>() / totals.iter().sum::<f64>();
        let inside = data.clusters.iter().map(|&code| masses[code] / totals[code]).collect();
        let angle = |share: f64| 2.0 * share.min(1.0).sqrt().asin();
        new(aspect, overall, inside, &|share| angle(share) - angle(overall))
    };

    let (mut traits, mut gaps) = (Vec::new(), vec![0.0; n_labels]);
    let rows = || {
        values
            .iter()
            .zip(data.labels.codes())
            .enumerate()
            .map(|(row, (&value, &label))| (value, label as usize, data.weight(row)))
    };
    rows().filter(|row| row.0.is_nan()).for_each(|(_, label, weight)| gaps[label] += weight);
    if let Some(categories) = column.categories() {
        let mut codes = commonest(categories, MAX_LEVELS);
        codes.sort_unstable();
        let mut masses = vec![vec![0.0; n_labels]; codes.len()];
        for (value, label, weight) in rows().filter(|row| !row.0.is_nan()) {
            if let Ok(place) = codes.binary_search(&(value as usize)) {
                masses[place][label] += weight;
            }
        }
        let levels = codes.iter().map(|&code| Aspect::Level(categories.levels()[code].clone()));
        traits.extend(levels.zip(&masses).map(|(aspect, masses)| share(aspect, masses)));
    } else {
        let moments = Moments::of(&values, data.dataset.weights.as_deref());
        // In shares of the range, so that no sum overflows and a mean at either end is exact.
        let NumberRange { min, max, .. } = NumberRange::of(&values);
        let length = (max - min).max(f64::MIN_POSITIVE);
        let (scaling, mut sums, mut masses) =
            (moments.scaling(), vec![0.0; n_labels], vec![0.0; n_labels]);
        for (value, label, weight) in rows().filter(|row| !row.0.is_nan()) {
            sums[label] += weight * ((value - min) / length);
            masses[label] += weight;
        }
        let mean = |&code: &usize| min + sums[code] / masses[code] * length;
        let inside = data.clusters.iter().map(mean).collect();
        traits.push(new(Aspect::Mean, moments.mean, inside, &|mean| scaling.apply(mean)));
    }
    if gaps.iter().any(|&mass| mass > 0.0) {
        traits.push(share(Aspect::Missing, &gaps));
    }
    traits
}

/// A number for each row, whose mean is the trait's up to its scale.
fn contrast(column: &Column<'_>, aspect: &Aspect) -> Vec<f64> {
    let values = column.to_vec();
    match aspect {
        Aspect::Mean => {
            let scaling = Moments::of(&values, None).scaling();
            values.iter().map(|&it| if it.is_nan() { 0.0 } else { scaling.apply(it) }).collect()
        }
        Aspect::Level(level) => {
            let code = column.categories().and_then(|it| it.levels().binary_search(level).ok());
            values.iter().map(|&it| f64::from(code.is_some_and(|code| code as f64 == it))).collect()
        }
        Aspect::Missing => values.iter().map(|it| f64::from(it.is_nan())).collect(),
    }
}
