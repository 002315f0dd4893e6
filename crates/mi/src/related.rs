//! The pairs of columns that tell most about each other, in a table without a target.

use std::f64::consts::E;

use serde::{Deserialize, Serialize};
use tabsight_base::chance::{self, Design, SIGNIFICANCE};
use tabsight_base::{Dataset, Monitor, Note, NoteKind, Result, text};

use crate::packed::Packed;
use crate::weights::{self, WeightSummary};
use crate::{Bins, Codes, CountSource, Plan, entropy_from_counts, information};

/// The most columns whose pairs are measured: the first of the table.
const MAX_COLUMNS: usize = 1_000;
/// A pair that shares less is not listed.
const MIN_SHARE: f64 = 0.02;
/// The pairs that get a closer look, for each that is wanted.
const SHORTLIST: usize = 10;

/// Two columns that go together beyond chance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RelatedPair {
    /// Their positions in the table.
    pub columns: [usize; 2],
    /// Their mutual information, less what chance gives, as a share of the lesser entropy, on the
    /// rows that have both. At 1, one column determines the other.
    pub share: f64,
    /// Allowing for the number of pairs.
    pub p_value: f64,
}

/// The result of [`related_pairs`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RelatedPairs {
    /// The closest first.
    pub pairs: Vec<RelatedPair>,
    /// What was left out.
    pub notes: Vec<Note>,
}

/// Up to `k` pairs of the dataset's features that share the most information, beyond chance.
///
/// ```
/// use tabsight_mi::{Column, Input, Monitor, Table, related_pairs};
///
/// let column = |name, of: fn(i32) -> i32| Column::numeric(name, Vec::from_iter((0..350).map(of)));
/// let (day, week) = (column("day", |day| day), column("week", |day| day / 7));
/// let table = Table::new(vec![day, column("weekday", |day| day % 7), week])?;
/// let monitor = &Monitor::default();
/// let dataset = Input::new(&table, &Table::new(Vec::new())?).read(monitor)?;
/// assert_eq!(related_pairs(&dataset, 5, monitor)?.pairs[0].columns, [0, 2]);
/// # Ok::<(), tabsight_mi::Error>(())
/// ```
///
/// # Errors
///
/// If the column policy refuses a column.
pub fn related_pairs(dataset: &Dataset<'_>, k: usize, monitor: &Monitor) -> Result<RelatedPairs> {
    let mut dataset = dataset.clone();
    if dataset.features.n_columns() > MAX_COLUMNS {
        dataset.features = dataset.features.select(&Vec::from_iter(0..MAX_COLUMNS));
        let sentence =
            format!("Only the first {} were compared.", text::count(MAX_COLUMNS, "column"));
        dataset.notes.push(Note::new(NoteKind::Incomplete, sentence));
    }
    dataset.group_copies(monitor)?;
    dataset.pool_long_tails();
    let (plan, packed) = Plan::of_dataset(&dataset, Bins::Auto, None, monitor)?;
    let n_columns = plan.varying().len();
    if n_columns < 2 {
        return Ok(RelatedPairs { pairs: Vec::new(), notes: plan.notes });
    }
    let source = CountSource::Local(&packed);
    let matrix = plan.information_matrix(source, true, E, monitor)?;
    let mut pairs = Vec::new();
    for ((a, b), information) in matrix.values.indexed_iter().filter(|((a, b), _)| a < b) {
        let share = information / matrix.values[[a, a]].min(matrix.values[[b, b]]);
        // Missing values dilute what the other rows share.
        if share >= MIN_SHARE / 2.0 {
            let columns = [matrix.columns[a], matrix.columns[b]];
            pairs.push(RelatedPair { columns, share: share.min(1.0), p_value: 1.0 });
        }
    }
    pairs.sort_by(|a, b| b.share.total_cmp(&a.share));
    // Columns that are missing together share much at first, and must not crowd the others out.
    let has_gaps =
        |it: &RelatedPair| it.columns.iter().any(|&c| plan.feature(c).binning.has_missing);
    let (mut gappy, mut pairs): (Vec<_>, Vec<_>) = pairs.into_iter().partition(has_gaps);
    gappy.truncate(SHORTLIST * k);
    pairs.truncate(SHORTLIST * k);
    let complete =
        |pair: &RelatedPair| Complete::new(&plan, &packed, dataset.design(), pair.columns);
    pairs.extend(source.map(gappy.len(), |at| {
        Ok(RelatedPair { share: complete(&gappy[at])?.share(monitor)?, ..gappy[at].clone() })
    })?);
    pairs.retain(|pair| pair.share >= MIN_SHARE);
    pairs.sort_by(|a, b| b.share.total_cmp(&a.share));

    let (n_pairs, mut found) = ((n_columns * (n_columns - 1) / 2) as f64, Vec::new());
    for batch in pairs.chunks(k.max(1)) {
        let tested = source.map(batch.len(), |at| {
            let p_value = chance::adjust(complete(&batch[at])?.p_value(), n_pairs);
            monitor.check().map(|()| RelatedPair { p_value, ..batch[at].clone() })
        })?;
        found.extend(tested.into_iter().filter(|pair| pair.p_value <= SIGNIFICANCE));
        if found.len() >= k {
            break;
        }
    }
    found.truncate(k);
    Ok(RelatedPairs { pairs: found, notes: plan.notes })
}

/// Two columns on the rows that have both.
struct Complete {
    codes: [Vec<u32>; 2],
    n_levels: [usize; 2],
    design: chance::OwnedDesign,
}

impl Complete {
    fn new(plan: &Plan, packed: &Packed, design: Design<'_>, columns: [usize; 2]) -> Result<Self> {
        let all = [packed.column(columns[0])?, packed.column(columns[1])?];
        let n_levels = columns.map(|column| {
            let binning = &plan.feature(column).binning;
            binning.n_levels() - usize::from(binning.has_missing)
        });
        let has_both =
            |&row: &usize| (0..2).all(|side| (all[side].get(row) as usize) < n_levels[side]);
        let rows: Vec<usize> = (0..packed.n_rows()).filter(has_both).collect();
        let codes = all.map(|codes| rows.iter().map(|&row| codes.get(row)).collect());
        Ok(Self { codes, n_levels, design: design.take(&rows) })
    }

    fn share(&self, monitor: &Monitor) -> Result<f64> {
        let (design, n_rows) = (self.design.design(), self.codes[0].len());
        if n_rows < 2 || self.n_levels.contains(&1) {
            return Ok(0.0);
        }
        let (summary, units): (WeightSummary, _) = weights::in_units(design.weights, n_rows);
        let pair =
            [0, 1].map(|side| Codes::new(self.n_levels[side], self.codes[side].iter().copied()));
        let mut masses = vec![0.0; self.n_levels[1]];
        pair[1].zip(0, 0..n_rows, |row, code| masses[code] += design.weight(row));
        let found = information::between(pair, units.as_deref(), summary, true, monitor)?;
        let lesser = found.entropy.min(entropy_from_counts(&masses, E)?);
        Ok(if lesser > 0.0 { (found.excess(true) / lesser).min(1.0) } else { 0.0 })
    }

    fn p_value(&self) -> f64 {
        // The test may take a pass for each class, so those are the fewer levels.
        let [more, fewer] = if self.n_levels[0] >= self.n_levels[1] { [0, 1] } else { [1, 0] };
        let (codes, classes, design) =
            (&self.codes[more], &self.codes[fewer], self.design.design());
        chance::with_classes(codes, self.n_levels[more], classes, self.n_levels[fewer], design)
            .p_value
    }
}
