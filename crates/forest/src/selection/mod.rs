//! Step 5: the most frequent paths that add to those before them, as conditions.

mod independence;

use std::collections::BTreeSet;

use tabsight_base::{Level, Monitor, Result, chance};
use tabsight_rules::rows::RowSet;

use crate::bins::{Binned, Binner, Bins, Cut, Origin, association};
use crate::trees::{PathCounts, Step};
use crate::{Condition, OrderedCut, Test};
use independence::Span;

/// A condition is dropped from a rule if it excludes no more than this share of its rows.
const IDLE_SHARE: f64 = 0.01;

/// What [`select`] took, and what it passed over.
pub(crate) struct SelectedRules {
    pub rules: Vec<Selected>,
    /// The columns that are in no rule, though a path on each alone was frequent enough for one.
    pub restating: Vec<String>,
}

/// A path that was selected.
pub(crate) struct Selected {
    pub conditions: Vec<Condition>,
    pub frequency: f64,
    pub identity: Identity,
}

/// What makes a rule the same rule in a model fitted on other rows: its bounds on each column, and
/// how many earlier rules differ from it only in where missing values go.
pub(crate) type Identity = (Vec<(usize, Bounds)>, usize);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Bounds {
    Between(Option<Origin>, Option<Origin>),
    Levels(Vec<Level>),
    Missing,
}

/// The values of one column that a path lets through.
#[derive(Clone, Debug)]
struct Region {
    column: usize,
    bins: std::ops::Range<usize>,
    missing: bool,
}

/// Up to `most` paths with a frequency above `p0`, the most frequent first.
pub(crate) fn select(
    paths: &PathCounts,
    columns: &[Binned],
    binner: &Binner<'_>,
    p0: f64,
    most: usize,
    monitor: &Monitor,
) -> Result<SelectedRules> {
    let is_beyond_chance = |codes: Vec<u32>, n_levels: usize| {
        let p_value = association(&codes, n_levels, binner.outcome, binner.design).p_value;
        chance::adjust(p_value, columns.len() as f64) <= chance::SIGNIFICANCE
    };
    // Among so few columns, noise is all that many nodes can choose from, and a coin flip with its
    // one cut is then more frequent than any of the cuts of a column that matters.
    let matters = |it: &Binned| {
        is_beyond_chance(it.codes.iter().map(|&code| code.into()).collect(), it.n_bins())
    };
    let skips_noise = binner.options.is_narrow(columns) && columns.iter().any(matters);

    let mut span = Span::default();
    let mut rules: Vec<Selected> = Vec::new();
    let (mut used, mut passed_over) = (BTreeSet::new(), BTreeSet::new());
    for (path, frequency) in paths.by_frequency() {
        if frequency <= p0 || rules.len() == most {
            break;
        }
        monitor.check()?;
        let (regions, rows) = simplest(regions(path.steps(), paths, columns), columns);
        let (n_inside, n_rows) = (rows.count(), rows.n_rows());
        if n_inside.min(n_rows - n_inside) < binner.fewest_rows() {
            continue;
        }
        let sides = || (0..n_rows).map(|row| u32::from(rows.contains(row))).collect();
        let has_few_cuts = regions.iter().all(|it| columns[it.column].has_few_cuts());
        if skips_noise && has_few_cuts && !is_beyond_chance(sides(), 2) {
            continue;
        }
        if !span.extend(rows) {
            passed_over.extend((regions.len() == 1).then_some(regions[0].column));
            continue;
        }
        used.extend(regions.iter().map(|region| region.column));
        let (mut conditions, mut bounds) = (Vec::new(), Vec::new());
        for region in &regions {
            let column = &columns[region.column];
            bounds.push((column.index, region.describe(column).1));
            let turns = regions.len() == 1 && 2 * n_inside > n_rows;
            let region = if turns { region.other_side(column) } else { region.clone() };
            conditions.extend(region.describe(column).0.into_iter().map(|test| Condition {
                feature: column.name.clone(),
                kind: column.kind,
                missing: column.blank.as_ref().map_or(region.missing, |it| test.passes(it)),
                test,
            }));
        }
        let n_alike = rules.iter().filter(|earlier| earlier.identity.0 == bounds).count();
        rules.push(Selected { conditions, frequency, identity: (bounds, n_alike) });
    }
    let restating = passed_over.difference(&used).map(|&at| columns[at].name.clone()).collect();
    Ok(SelectedRules { rules, restating })
}

/// The `regions` less those that the others all but imply, and the rows in them all.
fn simplest(mut regions: Vec<Region>, columns: &[Binned]) -> (Vec<Region>, RowSet) {
    let mut each: Vec<RowSet> = regions.iter().map(|it| it.rows(&columns[it.column])).collect();
    let without = |each: &[RowSet], left_out: Option<usize>| {
        let kept = (0..each.len()).filter(|&at| Some(at) != left_out);
        kept.fold(RowSet::all(each[0].n_rows()), |rows, at| rows.and(&each[at]))
    };
    let mut rows = without(&each, None);
    let n_inside = rows.count();
    let most = n_inside + (IDLE_SHARE * n_inside.min(rows.n_rows() - n_inside) as f64) as usize;
    for at in (0..regions.len()).rev() {
        let wider = without(&each, Some(at));
        if regions.len() > 1 && wider.count() <= most {
            regions.remove(at);
            each.remove(at);
            rows = wider;
        }
    }
    (regions, rows)
}

/// Intersects the steps on each column, which come together since paths are sorted.
fn regions(
    steps: impl Iterator<Item = Step>,
    paths: &PathCounts,
    columns: &[Binned],
) -> Vec<Region> {
    let mut regions: Vec<Region> = Vec::new();
    for step in steps {
        let binned = &columns[step.column];
        let whole = Region {
            column: step.column,
            bins: 0..binned.n_present(),
            missing: binned.has_missing,
        };
        let mut region = regions.pop_if(|last| last.column == step.column).unwrap_or(whole);
        match step.goes_right {
            true => region.bins.start = region.bins.start.max(step.cut),
            false => region.bins.end = region.bins.end.min(step.cut),
        }
        region.missing &= paths.passes_missing(step);
        regions.push(region);
    }
    regions
}

impl Region {
    fn rows(&self, column: &Binned) -> RowSet {
        let (start, length) = (self.bins.start as u8, self.bins.len() as u8);
        let missing = if self.missing { column.n_present() as u8 } else { u8::MAX };
        RowSet::of(&column.codes, |code| (code.wrapping_sub(start) < length) | (code == missing))
    }

    /// Either side of a lone categorical split states the same rule. Listing the side with fewer
    /// rows sends unseen levels, which fail every list, with the majority.
    fn other_side(&self, column: &Binned) -> Self {
        let n_present = column.n_present();
        let is_left_side = self.bins.start == 0 && (1..n_present).contains(&self.bins.end);
        if !(matches!(column.bins, Bins::Categorical(_)) && is_left_side) {
            return self.clone();
        }
        let missing = column.has_missing && !self.missing;
        Self { column: self.column, bins: self.bins.end..n_present, missing }
    }

    fn describe(&self, column: &Binned) -> (Vec<Test>, Bounds) {
        if self.bins.is_empty() {
            return (vec![Test::IsMissing], Bounds::Missing);
        }
        if self.bins.len() == column.n_present() {
            return (vec![Test::IsNotMissing], Bounds::Between(None, None));
        }
        match &column.bins {
            Bins::Numeric(cuts) => self.between(
                cuts,
                |cut| Test::AtLeast(cut.threshold),
                |cut| Test::Below(cut.threshold),
            ),
            Bins::Ordered { order, cuts } => {
                let at = |cut: &Cut| OrderedCut::new(order.clone(), cut.unrounded as usize);
                self.between(
                    cuts,
                    |cut| Test::LevelAtLeast(at(cut)),
                    |cut| Test::LevelBelow(at(cut)),
                )
            }
            Bins::Categorical(bins) => {
                let mut levels = bins[self.bins.clone()].concat();
                levels.sort();
                (vec![Test::In(levels.clone())], Bounds::Levels(levels))
            }
        }
    }

    fn between(
        &self,
        cuts: &[Cut],
        at_least: impl Fn(&Cut) -> Test,
        below: impl Fn(&Cut) -> Test,
    ) -> (Vec<Test>, Bounds) {
        let lower = self.bins.start.checked_sub(1).map(|cut| &cuts[cut]);
        let upper = cuts.get(self.bins.end - 1);
        let tests = lower.map(at_least).into_iter().chain(upper.map(below)).collect();
        (tests, Bounds::Between(lower.map(|cut| cut.origin), upper.map(|cut| cut.origin)))
    }
}
