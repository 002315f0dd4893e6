//! A nearest-neighbour stand-in for clusterings that cannot assign new rows.

mod columns;
mod fidelity;
mod search;
mod space;

use std::sync::Arc;

pub use fidelity::Fidelity;
use rand::seq::SliceRandom;
pub use space::Distance;
use space::Space;
use tabsight_base::distance::{NO_ROW, Points};
use tabsight_base::{Contents, Error, Monitor, Note, NoteKind, Result, Table, random, text};

use crate::predictor::Coding;
use crate::{Assignment, Predictor, Scaling};

/// The most rows that a stand-in searches.
pub const MAX_REFERENCES: usize = 5_000;
/// The rows that a small cluster keeps among them.
const CLUSTER_FLOOR: usize = 50;
/// Rows searched for between two reports of progress.
const BLOCK_ROWS: usize = 4096;

/// The options of [`StandIn::fit`].
#[derive(Clone, Debug, Default)]
pub struct StandInOptions {
    /// How rows are compared: as the clustering did, if that is known.
    pub distance: Distance,
    /// What a Euclidean or Manhattan clustering did to each column first, if anything.
    pub scalings: Option<Vec<Scaling>>,
    /// The seed of the sample of rows.
    pub seed: u64,
}

/// Gives a row the label of the nearest labelled row, other than its own original.
pub struct StandIn {
    space: Space,
    points: Points,
    references: References,
    assignment: Assignment,
    fidelity: Fidelity,
    notes: Vec<Note>,
    names: Vec<String>,
    contents: Vec<Option<Contents>>,
    coding: Coding,
}

/// The labelled rows that are searched.
struct References {
    points: Points,
    labels: Vec<u32>,
    /// Where each row of the table stands among them, or [`NO_ROW`].
    places: Vec<u32>,
}

impl References {
    fn new(all: &Points, given: &Assignment, rows: &[usize], monitor: &Monitor) -> Result<Self> {
        let mut places = vec![NO_ROW; all.n_rows()];
        (0..).zip(rows).for_each(|(place, &row)| places[row] = place);
        let labels = rows.iter().map(|&row| given.labels()[row]).collect();
        Ok(Self { points: all.take(rows, monitor)?, labels, places })
    }

    /// Labels `queries`, each of which is a changed copy of the row in `origins`, or [`NO_ROW`].
    fn label(&self, queries: &Points, origins: &[u32], monitor: &Monitor) -> Result<Vec<u32>> {
        let place = |&row: &u32| self.places.get(row as usize).copied().unwrap_or(NO_ROW);
        let excluded: Vec<u32> = origins.iter().map(place).collect();
        let found = self.points.nearest(queries, Some(&excluded), monitor)?;
        Ok(found.iter().map(|neighbour| self.labels[neighbour.row as usize]).collect())
    }

    /// Labels the unchanged `rows` of `all`.
    fn relabel(&self, all: &Points, rows: &[usize], monitor: &Monitor) -> Result<Vec<u32>> {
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

impl StandIn {
    /// Stands in for the clustering that gave the rows of `table` their labels.
    ///
    /// Refuses if it cannot halve the error of always naming the largest cluster.
    pub fn fit(
        table: &Table<'_>,
        given: &Assignment,
        options: &StandInOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        table.check_not_empty()?;
        given.check_length(table.n_rows())?;
        let (rows, mut notes) = Self::sample(given, options.seed)?;
        let space = match options.distance.norm() {
            Some(norm) => Space::plain(norm, options.scalings.clone(), table)?,
            None => {
                let columns = columns::choose(table, given, &rows, monitor, &mut notes)?;
                Space::gower(table, columns, monitor)?
            }
        };
        let points = space.points(table, monitor)?;
        let references = References::new(&points, given, &rows, monitor)?;
        let every_row: Vec<usize> = (0..table.n_rows()).collect();
        let labels = references.relabel(&points, &every_row, monitor)?;
        let fidelity = Fidelity::of(given, &labels)?;
        fidelity.check()?;
        Ok(Self {
            coding: space.coding(table),
            contents: table.contents(),
            names: table.columns().iter().map(|column| column.name().to_owned()).collect(),
            assignment: Assignment::new(labels, given.sizes().len(), given.noise())?,
            space,
            points,
            references,
            fidelity,
            notes,
        })
    }

    /// The rows that a stand-in searches, and a note if they are not all. Their order is random,
    /// so that ties do not favour the top of the file.
    pub fn sample(given: &Assignment, seed: u64) -> Result<(Vec<usize>, Vec<Note>)> {
        given.check_varies()?;
        let mut rng = random::stream(seed, &[u64::MAX]);
        let mut rows =
            random::stratified_sample(given.labels(), MAX_REFERENCES, CLUSTER_FLOOR, &mut rng);
        rows.shuffle(&mut rng);
        rows.truncate(MAX_REFERENCES);
        let note = (rows.len() < given.labels().len()).then(|| {
            let size = text::count(rows.len(), "row");
            Note::new(
                NoteKind::Sampled,
                format!("The stand-in searches {size}, sampled by cluster."),
            )
        });
        Ok((rows, note.into_iter().collect()))
    }

    /// The label that each unchanged row gets from its nearest other row.
    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    /// How well that reproduces the given labels.
    pub fn fidelity(&self) -> Fidelity {
        self.fidelity
    }

    /// What was left out or sampled.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// Labels the rows of `table`, which has the fitted table's columns in the same order.
    ///
    /// If they are changed copies of fitted rows, `origins` says of which.
    pub fn predict(
        &self,
        table: &Table<'_>,
        origins: Option<&[u32]>,
        monitor: &Monitor,
    ) -> Result<Vec<u32>> {
        table.check_not_empty()?;
        table.check_contents(&self.contents)?;
        let queries = self.space.points(table, monitor)?;
        let Some(origins) = origins else {
            return self.references.label(&queries, &vec![NO_ROW; table.n_rows()], monitor);
        };
        let known = |&row: &u32| self.assignment.labels().get(row as usize).copied();
        let labels: Option<Vec<u32>> = origins.iter().map(known).collect();
        let mut labels = (labels.filter(|labels| labels.len() == table.n_rows()))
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

impl Predictor<'_> {
    /// For a clustering that cannot assign new rows, or plain labels.
    pub fn from_stand_in(stand_in: impl Into<Arc<StandIn>>, monitor: &Monitor) -> Result<Self> {
        let stand_in = stand_in.into();
        Ok(Self {
            coding: stand_in.coding.clone(),
            names: stand_in.names.clone(),
            assignment: stand_in.assignment.clone(),
            soft: false,
            engine: Box::new(search::Search::new(stand_in, monitor)?),
        })
    }
}
