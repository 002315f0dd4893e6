//! Step 5: the most frequent paths that are linearly independent, as conditions.

mod independence;

use tabsight_base::{Level, Monitor, Result};

use crate::bins::{Binned, Origin, Scale};
use crate::trees::{PathCounts, Step};
use crate::{Condition, Test};
use independence::Span;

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
    p0: f64,
    most: usize,
    monitor: &Monitor,
) -> Result<Vec<Selected>> {
    let mut span = Span::of_constant();
    let mut selected: Vec<Selected> = Vec::new();
    for (path, frequency) in paths.by_frequency() {
        if frequency <= p0 || selected.len() == most {
            break;
        }
        monitor.check()?;
        let regions = regions(path.steps(), paths, columns);
        if span.extend(&regions, columns) {
            let (mut conditions, mut bounds) = (Vec::new(), Vec::new());
            for region in &regions {
                let column = &columns[region.column];
                bounds.push((column.index, region.describe(column).1));
                let region =
                    if regions.len() == 1 { region.rarer_side(column) } else { region.clone() };
                let tests = region.describe(column).0;
                conditions.extend(tests.into_iter().map(|test| Condition {
                    feature: column.name.clone(),
                    kind: column.kind,
                    test,
                    missing: region.missing,
                }));
            }
            let n_alike = selected.iter().filter(|earlier| earlier.identity.0 == bounds).count();
            selected.push(Selected { conditions, frequency, identity: (bounds, n_alike) });
        }
    }
    Ok(selected)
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
    /// Either side of a lone categorical split states the same rule. Listing the side with fewer
    /// rows sends unseen levels, which fail every list, with the majority.
    fn rarer_side(&self, column: &Binned) -> Self {
        let n_present = column.n_present();
        let is_inside = |&&code: &&u8| match usize::from(code) {
            bin if bin == n_present => self.missing,
            bin => self.bins.contains(&bin),
        };
        let is_left_side = self.bins.start == 0 && (1..n_present).contains(&self.bins.end);
        if matches!(column.scale, Scale::Categorical(_))
            && is_left_side
            && 2 * column.codes.iter().filter(is_inside).count() > column.codes.len()
        {
            let missing = column.has_missing && !self.missing;
            return Self { column: self.column, bins: self.bins.end..n_present, missing };
        }
        self.clone()
    }

    fn describe(&self, column: &Binned) -> (Vec<Test>, Bounds) {
        if self.bins.is_empty() {
            return (vec![Test::IsMissing], Bounds::Missing);
        }
        if self.bins.len() == column.n_present() {
            return (vec![Test::IsNotMissing], Bounds::Between(None, None));
        }
        match &column.scale {
            Scale::Numeric(cuts) => {
                let lower = self.bins.start.checked_sub(1).map(|cut| cuts[cut]);
                let upper = cuts.get(self.bins.end - 1);
                let at_least = lower.map(|cut| Test::AtLeast(cut.threshold));
                let below = upper.map(|cut| Test::Below(cut.threshold));
                let bounds =
                    Bounds::Between(lower.map(|cut| cut.origin), upper.map(|cut| cut.origin));
                (at_least.into_iter().chain(below).collect(), bounds)
            }
            Scale::Categorical(bins) => {
                let mut levels = bins[self.bins.clone()].concat();
                levels.sort();
                (vec![Test::In(levels.clone())], Bounds::Levels(levels))
            }
        }
    }
}
