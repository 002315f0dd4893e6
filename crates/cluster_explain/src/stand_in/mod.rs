//! A stand-in for clusterings that cannot assign new rows: whichever of a few models best gives
//! held-out rows their own labels.

mod choice;
mod columns;
mod fidelity;
mod linear;
mod nearest;
mod search;
mod space;

use std::sync::Arc;

pub use fidelity::Fidelity;
pub use nearest::MAX_REFERENCES;
use nearest::Nearest;
pub use space::Distance;
use space::Space;
use tabsight_base::screen::tame_range;
use tabsight_base::{
    Column, Contents, Error, Groups, Input, Kind, Level, Monitor, Note, Result, Table, Task,
    WildValues,
};

use crate::coding::{Coding, Tame};
use crate::encoder::Costs;
use crate::engine::Encoded;
use crate::{Assignment, Predictor, Scaling};

/// The options of [`StandIn::fit`].
#[derive(Clone, Debug, Default)]
pub struct StandInOptions {
    /// How rows are compared: as the clustering did, if that is known. With any but the default,
    /// Gower's, the stand-in is the nearest row.
    pub distance: Distance,
    /// Take the nearest row by the Gower distance, without trying the other kinds.
    pub nearest_only: bool,
    /// What a Euclidean or Manhattan clustering did to each column first, if anything.
    pub scalings: Option<Vec<Scaling>>,
    /// Rows that belong together, and so are held out together. Copies are found without it.
    pub groups: Option<Groups>,
    /// What to do about codes such as 9999. A clustering's own distance always takes them as given.
    pub wild_values: WildValues,
    /// The seed of the samples of rows.
    pub seed: u64,
}

/// The models that can stand in for a clustering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StandInKind {
    /// The nearest of the clusters' means, with numbers in standard deviations and levels one-hot.
    Centres,
    /// The same with a weight for each column, which finds the clustering's own scales.
    WeightedCentres,
    /// Multinomial logistic regression on those columns.
    Softmax,
    /// The label of the nearest labelled row, other than a row's own original.
    NearestRow,
}

/// A model that reproduces given labels, and can label changed rows.
///
/// ```
/// use tabsight_cluster_explain::*;
///
/// let spend: Vec<f64> = (0..100).map(|row| f64::from(row % 10 + 40 * (row / 50))).collect();
/// let table = Table::new(vec![Column::numeric("spend", spend)])?;
/// let given = Assignment::new((0..100).map(|row| row / 50).collect(), 2, None)?;
/// let stand_in = StandIn::fit(&table, &given, &StandInOptions::default(), &Monitor::default())?;
/// assert_eq!((stand_in.kind(), stand_in.fidelity().share()), (StandInKind::Centres, 1.0));
/// # Ok::<(), Error>(())
/// ```
pub struct StandIn {
    model: Model,
    kind: StandInKind,
    assignment: Assignment,
    fidelity: Fidelity,
    notes: Vec<Note>,
    columns: Vec<Fitted>,
    tame: Tame,
    coding: Coding,
}

enum Model {
    Linear(Arc<Encoded>),
    Nearest(Arc<Nearest>),
}

/// What a column of the fitted table held.
struct Fitted {
    name: String,
    kind: Kind,
    levels: Vec<Level>,
    contents: Option<Contents>,
}

impl StandIn {
    /// Stands in for the clustering that gave the rows of `table` their labels.
    ///
    /// # Errors
    ///
    /// [`Error::Unsuitable`] if no stand-in halves the error of always naming the largest cluster
    /// on held-out rows; others if the table breaks the input policy or does not match the labels.
    pub fn fit(
        table: &Table<'_>,
        given: &Assignment,
        options: &StandInOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        table.check_not_empty()?;
        given.check_length(table.n_rows())?;
        given.check_varies()?;
        let columns = table.columns().iter().map(Fitted::of).collect();
        let is_gower = options.distance == Distance::Gower;
        let wild_values = if is_gower { options.wild_values } else { WildValues::Keep };
        let range =
            |column| (wild_values != WildValues::Keep).then(|| tame_range(column)).flatten();
        let tame = Tame(table.columns().iter().map(range).collect());
        let labels: Vec<i64> = given.labels().iter().map(|&label| label.into()).collect();
        let input = Input::new(table, &Table::new(vec![Column::numeric("labels", labels)])?);
        let input = input.task(Task::Classification).groups(options.groups.clone());
        let mut dataset = input.wild_values(wild_values).read(monitor)?;
        let usable = match is_gower {
            true => usable_columns(table, monitor, &mut dataset.notes)?,
            false => Vec::new(),
        };
        dataset.mask_wild_values(monitor)?;
        let (table, mut notes) = (&dataset.features, dataset.notes);
        let contest =
            choice::Contest { table, usable, given, groups: dataset.groups.as_ref(), options };
        let (kind, model, fidelity) = contest.choose(monitor, &mut notes)?;
        fidelity.check()?;
        let (assignment, coding) = match &model {
            Model::Nearest(nearest) => (nearest.assignment.clone(), nearest.space.coding(table)),
            Model::Linear(engine) => {
                let labels =
                    crate::predictor::assign_unchanged(&**engine, table.n_rows(), monitor)?;
                let assignment = Assignment::new(labels, given.sizes().len(), given.noise())?;
                (assignment, Coding::Terms(engine.costs.encoder.terms.clone()))
            }
        };
        Ok(Self { model, kind, assignment, fidelity, notes, columns, tame, coding })
    }

    /// The rows that the nearest-row stand-in searches, and a note if they are not all. Their order
    /// is random, so that ties do not favour the top of the file.
    ///
    /// # Errors
    ///
    /// If every row has the same label.
    pub fn sample(given: &Assignment, seed: u64) -> Result<(Vec<usize>, Vec<Note>)> {
        given.check_varies()?;
        Ok(nearest::sample(given, seed))
    }

    /// Which model was taken.
    pub fn kind(&self) -> StandInKind {
        self.kind
    }

    /// The label that it gives each unchanged row.
    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    /// How well it reproduces the labels of rows that it has not seen.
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
    ///
    /// # Errors
    ///
    /// If the columns differ from the fitted ones in number or kind.
    pub fn predict(
        &self,
        table: &Table<'_>,
        origins: Option<&[u32]>,
        monitor: &Monitor,
    ) -> Result<Vec<u32>> {
        table.check_not_empty()?;
        let mut columns = table.columns().to_vec();
        for (column, fitted) in columns.iter_mut().zip(&self.columns) {
            *column = column.conformed(fitted.kind, &fitted.levels);
        }
        let table = Table::new(columns)?;
        table.check_contents(&Vec::from_iter(self.columns.iter().map(|it| it.contents)))?;
        let table = self.tame.mask(&table)?;
        match &self.model {
            Model::Nearest(nearest) => nearest.predict(&table, origins, monitor),
            Model::Linear(engine) => {
                let engine = Encoded::new(Costs::clone(&engine.costs), &table, monitor)?;
                crate::predictor::assign_unchanged(&engine, table.n_rows(), monitor)
            }
        }
    }
}

fn usable_columns(
    table: &Table<'_>,
    monitor: &Monitor,
    notes: &mut Vec<Note>,
) -> Result<Vec<usize>> {
    let screened = table.screen(monitor, notes, |column| Ok(column.index))?;
    let usable: Vec<usize> = screened.into_iter().filter_map(|column| column.usable()).collect();
    if usable.is_empty() {
        return Err(Error::unsuitable("no column varies, so nothing tells the clusters apart"));
    }
    Ok(usable)
}

impl Fitted {
    fn of(column: &Column<'_>) -> Self {
        let levels = column.categories().map(|it| it.levels().to_vec()).unwrap_or_default();
        Self {
            name: column.name().to_owned(),
            kind: column.kind(),
            levels,
            contents: column.contents(),
        }
    }
}

impl Predictor<'_> {
    /// For a clustering that cannot assign new rows, or plain labels.
    ///
    /// # Errors
    ///
    /// Only if the call is cancelled.
    pub fn from_stand_in(stand_in: impl Into<Arc<StandIn>>, monitor: &Monitor) -> Result<Self> {
        let stand_in = stand_in.into();
        Ok(Self {
            engine: match &stand_in.model {
                Model::Linear(engine) => engine.clone(),
                Model::Nearest(nearest) => Arc::new(search::Search::new(nearest.clone(), monitor)?),
            },
            coding: stand_in.coding.clone(),
            tame: stand_in.tame.clone(),
            names: stand_in.columns.iter().map(|column| column.name.clone()).collect(),
            assignment: stand_in.assignment.clone(),
            soft: false,
        })
    }
}
