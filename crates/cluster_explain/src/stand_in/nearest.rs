//! The stand-in for any shape of cluster: a row takes the label of the nearest labelled row.

use rand::seq::SliceRandom;
use tabsight_base::distance::{NO_ROW, Points};
use tabsight_base::{Error, Groups, Monitor, Note, NoteKind, Result, Table, random, text};

use super::Space;
use crate::Assignment;

/// The most rows that the nearest-row stand-in searches.
pub const MAX_REFERENCES: usize = 5_000;
/// The rows that a small cluster keeps in a sample.
pub(super) const CLUSTER_FLOOR: usize = 50;
/// Rows searched for between two reports of progress.
const BLOCK_ROWS: usize = 4096;

pub(super) struct Nearest {
    pub space: Space,
    pub n_columns: usize,
    pub points: Points,
    pub references: References,
    /// The label that each unchanged row gets from its nearest other row.
    pub assignment: Assignment,
}

/// The labelled rows that are searched.
pub(super) struct References {
    pub points: Points,
    pub labels: Vec<u32>,
    /// Where each row of the table, or its copy, stands among them; or [`NO_ROW`].
    pub places: Vec<u32>,
}

impl References {
    /// Those of `rows`, of which each set of `copies` gives only its first.
    pub fn new(
        all: &Points,
        labels: &[u32],
        rows: &[usize],
        copies: Option<&Groups>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let original = |row: usize| copies.map_or(row, |copies| copies.codes()[row] as usize);
        let (mut places, mut kept) = (vec![NO_ROW; all.n_rows()], Vec::new());
        for &row in rows {
            if places[original(row)] == NO_ROW {
                places[original(row)] = kept.len() as u32;
                kept.push(row);
            }
        }
        Ok(Self {
            points: all.take(&kept, monitor)?,
            labels: kept.iter().map(|&row| labels[row]).collect(),
            places: (0..all.n_rows()).map(|row| places[original(row)]).collect(),
        })
    }

    /// Labels `queries`, each of which is a changed copy of the row in `origins`, or [`NO_ROW`].
    pub fn label(&self, queries: &Points, origins: &[u32], monitor: &Monitor) -> Result<Vec<u32>> {
        let place = |&row: &u32| self.places.get(row as usize).copied().unwrap_or(NO_ROW);
        let excluded: Vec<u32> = origins.iter().map(place).collect();
        let found = self.points.nearest(queries, Some(&excluded), monitor)?;
        Ok(found.iter().map(|neighbour| self.labels[neighbour.row as usize]).collect())
    }

    /// Labels the unchanged `rows` of `all`.
    pub fn relabel(&self, all: &Points, rows: &[usize], monitor: &Monitor) -> Result<Vec<u32>> {
        monitor.begin("finding neighbours", rows.len());
        let mut labels = Vec::with_capacity(rows.len());
        for rows in rows.chunks(BLOCK_ROWS) {
            let origins: Vec<u32> = rows.iter().map(|&row| row as u32).collect();
            labels.extend(self.label(&all.take(rows, monitor)?, &origins, monitor)?);
            monitor.advance(rows.len())?;
        }
        Ok(labels)
    }
}

/// At most `size` rows, stratified by cluster, in random order.
pub(super) fn shuffled_sample(given: &Assignment, size: usize, seed: u64) -> Vec<usize> {
    let mut rng = random::stream(seed, &[u64::MAX]);
    let mut rows = random::stratified_sample(given.labels(), size, CLUSTER_FLOOR, &mut rng);
    rows.shuffle(&mut rng);
    rows.truncate(size);
    rows
}

pub(super) fn sample(given: &Assignment, seed: u64) -> (Vec<usize>, Vec<Note>) {
    let rows = shuffled_sample(given, MAX_REFERENCES, seed);
    let text =
        format!("The stand-in searches {}, sampled by cluster.", text::count(rows.len(), "row"));
    let note = (rows.len() < given.labels().len()).then(|| Note::new(NoteKind::Sampled, text));
    (rows, note.into_iter().collect())
}

impl Nearest {
    /// Searches the `rows` of `table` in `space`. Equal rows of one of the `groups` count once.
    pub fn new(
        table: &Table<'_>,
        given: &Assignment,
        space: Space,
        rows: &[usize],
        groups: Option<&Groups>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let points = space.points(table, monitor)?;
        let copies = groups.map(|groups| {
            let keys = tabsight_base::screen::row_keys(&[table]);
            Groups::new(keys.into_iter().zip(groups.codes()).zip(given.labels()))
        });
        let references = References::new(&points, given.labels(), rows, copies.as_ref(), monitor)?;
        let every_row: Vec<usize> = (0..table.n_rows()).collect();
        let labels = references.relabel(&points, &every_row, monitor)?;
        let assignment = Assignment::new(labels, given.sizes().len(), given.noise())?;
        Ok(Self { space, n_columns: table.n_columns(), points, references, assignment })
    }

    pub fn predict(
        &self,
        table: &Table<'_>,
        origins: Option<&[u32]>,
        monitor: &Monitor,
    ) -> Result<Vec<u32>> {
        self.label(&self.space.points(table, monitor)?, origins, monitor)
    }

    /// Labels `queries`. If they are changed copies of fitted rows, `origins` says of which.
    pub fn label(
        &self,
        queries: &Points,
        origins: Option<&[u32]>,
        monitor: &Monitor,
    ) -> Result<Vec<u32>> {
        let Some(origins) = origins else {
            return self.references.label(queries, &vec![NO_ROW; queries.n_rows()], monitor);
        };
        let known = |&row: &u32| self.assignment.labels().get(row as usize).copied();
        let labels: Option<Vec<u32>> = origins.iter().map(known).collect();
        let mut labels = (labels.filter(|labels| labels.len() == queries.n_rows()))
            .ok_or_else(|| Error::data("expected one fitted row as the origin of each row"))?;
        // A change to a column that the model ignores needs no search.
        let differs = |&at: &usize| {
            (0..queries.n_columns()).any(|column| {
                let before = self.points.coordinate(origins[at] as usize, column);
                before.to_bits() != queries.coordinate(at, column).to_bits()
            })
        };
        let changed: Vec<usize> = (0..origins.len()).filter(differs).collect();
        let origins: Vec<u32> = changed.iter().map(|&at| origins[at]).collect();
        let found = self.references.label(&queries.take(&changed, monitor)?, &origins, monitor)?;
        changed.into_iter().zip(found).for_each(|(at, label)| labels[at] = label);
        Ok(labels)
    }
}
