//! The target by band or level of a column, or by cell of a pair, with intervals.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tabsight_base::chance::{Estimate, RatioSums};
use tabsight_base::{Level, Monitor, Result};

use crate::bands::{bands_of, labels};
use crate::outcome_plan::OutcomePlan;
use crate::packed::{Key, LevelSums, Line, Predictor, Summand, SumsQuery};
use crate::{CountSource, Plan};

/// The leading columns or pairs that get a table.
pub const MAX_EFFECTS: usize = 12;
/// A column's bands number one for this many rows, within these bounds.
const ROWS_PER_BAND: usize = 50;
const BANDS: [usize; 2] = [5, 8];
/// A column with up to this many values or levels shows each.
const MAX_SHOWN_LEVELS: usize = 12;
/// Levels without an order are merged only beyond this, since their rest may hold both extremes.
const MAX_SHOWN_NAMES: usize = 30;
/// The most levels times classes of a column that gets a table.
const MAX_SUMS: usize = 1 << 22;

/// What the numbers of [`Effects`] are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum EffectMeasure {
    /// The share of a class.
    Share,
    /// The mean of a quantity.
    Mean,
    /// Events per unit of exposure or of time.
    Rate,
}

/// The target across the leading columns or pairs, each taken by itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Effects {
    /// What is measured.
    pub measure: EffectMeasure,
    /// The classes whose shares are given: the rarer of two, or all of more.
    pub classes: Vec<Level>,
    /// The measure over all rows; one for each of those classes, or else one.
    pub overall: Vec<f64>,
    /// One for each column or pair.
    pub tables: Vec<EffectTable>,
}

/// The target across one column or pair.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EffectTable {
    /// The positions of the one or two columns.
    pub columns: Vec<usize>,
    /// The names of each one's bands.
    pub bands: Vec<Vec<String>>,
    /// Whether each one's bands run from low to high, those of missing values aside.
    pub are_ordered: Vec<bool>,
    /// The rows in each band, or in each cell with the second column's bands changing fastest.
    pub n_rows: Vec<usize>,
    /// For each band or cell, as many as [`Effects::overall`] has; `None` where there is no row.
    pub estimates: Vec<Vec<Option<Estimate>>>,
}

/// The sums of one band: its rows, and a ratio for each output.
#[derive(Clone)]
struct BandSums {
    n_rows: f64,
    outputs: Vec<RatioSums>,
}

/// The effects of the first of `keys`, unless the target's classes have no names.
pub(crate) fn measure(
    plan: &Plan,
    source: CountSource<'_>,
    keys: impl Iterator<Item = Key>,
    monitor: &Monitor,
) -> Result<Option<Effects>> {
    let Some(outcome) = plan.target.outcome.as_ref() else { return Ok(None) };
    let (measure, mut classes) = match outcome {
        OutcomePlan::Classes { labels, .. } if labels.is_empty() => return Ok(None),
        OutcomePlan::Classes { labels, .. } => (EffectMeasure::Share, labels.clone()),
        OutcomePlan::Values(_) => (EffectMeasure::Mean, Vec::new()),
        OutcomePlan::Rate | OutcomePlan::Survival { .. } => (EffectMeasure::Rate, Vec::new()),
    };
    let width = outcome.width();
    let fits = |key: &Key| match key {
        Key::Column(column) => (1..=MAX_SUMS).contains(&(plan.roles[*column].n_levels() * width)),
        _ => true,
    };
    let keys: Vec<Key> = keys.filter(fits).take(MAX_EFFECTS).collect();
    let query = SumsQuery::new(Predictor::default(), Summand::Amounts, keys.clone());
    let sums = source.sums(SumsQuery { by_group: plan.has_groups, ..query }, monitor)?;

    let total = |place| sums.by_level.first().map_or(f64::NAN, |it| it.at(place).iter().sum());
    let overall = (0..width).map(|output| total(Line::sum(output)) / total(Line::EXPOSURE));
    let mut overall: Vec<f64> = overall.collect();
    let shows_first = classes.len() == 2 && overall[0] > 0.5;
    if classes.len() == 2 {
        classes.remove(usize::from(shows_first));
    }
    let restore = |value: f64| match outcome {
        OutcomePlan::Values(scale) => scale.center + scale.spread * value,
        _ if shows_first => 1.0 - value,
        _ => value,
    };
    overall.iter_mut().for_each(|value| *value = restore(*value));
    let estimate = |n_rows: f64, sums: &RatioSums| {
        let mut found = match measure {
            EffectMeasure::Share => sums.share(n_rows),
            EffectMeasure::Mean => sums.mean(),
            EffectMeasure::Rate => sums.rate(),
        }?;
        let ends = [restore(found.low), restore(found.high)];
        (found.low, found.high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
        found.value = restore(found.value);
        Some(found)
    };

    let table = |at: usize| {
        let (lines, cells) = (&sums.by_level[at], sums.cells.get(at).map(Vec::as_slice));
        let axes = match &keys[at] {
            Key::Grid(axes) => axes.to_vec(),
            Key::Column(column) => {
                let mut masses = vec![0.0; plan.roles[*column].n_levels()];
                for (index, line) in lines.lines().enumerate() {
                    masses[cells.map_or(index, |cells| cells[index].1 as usize)] +=
                        line[Line::ROWS];
                }
                let feature = plan.feature(*column);
                let most = match masses.len() <= MAX_SHOWN_LEVELS {
                    _ if feature.positions.is_empty() => MAX_SHOWN_NAMES,
                    true => MAX_SHOWN_LEVELS,
                    false => (plan.weights.n_rows / ROWS_PER_BAND).clamp(BANDS[0], BANDS[1]),
                };
                vec![bands_of(*column, feature, &masses, most)]
            }
            Key::Time => Vec::new(),
        };
        let band =
            |level: usize| if let [only] = &axes[..] { only.of_level[level].into() } else { level };
        let bands = add_up(lines, cells, axes.iter().map(|it| it.n_bands).product(), width, band);
        let estimates =
            |it: &BandSums| it.outputs.iter().map(|sums| estimate(it.n_rows, sums)).collect();
        Ok(EffectTable {
            columns: axes.iter().map(|axis| axis.column).collect(),
            bands: axes.iter().map(|axis| labels(axis, plan.feature(axis.column))).collect(),
            are_ordered: axes
                .iter()
                .map(|it| !plan.feature(it.column).positions.is_empty())
                .collect(),
            n_rows: bands.iter().map(|band| band.n_rows.round() as usize).collect(),
            estimates: bands.iter().map(estimates).collect(),
        })
    };
    let tables = source.map(keys.len(), table)?;
    Ok(Some(Effects { measure, classes, overall, tables }))
}

/// With `cells`, each line is of one group and level, and a group's rows in a band are one unit.
fn add_up(
    lines: &LevelSums,
    cells: Option<&[(u64, u32)]>,
    n_bands: usize,
    width: usize,
    band_of: impl Fn(usize) -> usize,
) -> Vec<BandSums> {
    let empty = BandSums { n_rows: 0.0, outputs: vec![RatioSums::default(); width] };
    let (mut bands, mut units) = (vec![empty; n_bands], BTreeMap::new());
    for (index, line) in lines.lines().enumerate() {
        let band = band_of(cells.map_or(index, |cells| cells[index].1 as usize));
        bands[band].n_rows += line[Line::ROWS];
        for (output, sums) in bands[band].outputs.iter_mut().enumerate() {
            let (a, b) = (line[Line::sum(output)], line[Line::EXPOSURE]);
            if let Some(cells) = cells {
                let unit = units.entry((cells[index].0, band, output)).or_insert((0.0, 0.0));
                *unit = (unit.0 + a, unit.1 + b);
                continue;
            }
            (sums.n_units, sums.a, sums.b) =
                (sums.n_units + line[Line::ROWS], sums.a + a, sums.b + b);
            sums.aa += line[Line::squares(output)];
            sums.ab += line[Line::products(output)];
            sums.bb += line[Line::EXPOSURE_SQUARES];
        }
    }
    units.into_iter().for_each(|((_, band, output), (a, b))| bands[band].outputs[output].add(a, b));
    bands
}
