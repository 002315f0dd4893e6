//! A fitted clustering bound to the table that it is explained on.

use ndarray::Array2;
use rayon::prelude::*;
use tabsight_base::{Column, Error, Level, MISSING, Monitor, Result, Table};

use crate::assignment::check_cluster_count;
use crate::engine::{Changes, Engine, Sink, chunk_rows};
use crate::model::Batched;
use crate::quadratic::Incremental;
use crate::rows::Rows;
use crate::{Assigned, Assignment, ClusterModel, Quadratic};

/// About how many changed rows take as long as one row assigned from scratch.
const FRESH_ROW_COST: usize = 32;

/// A fitted clustering and its own copy of a table: what [`smart`](crate::smart) and
/// [`idea`](crate::idea) explain.
pub struct Predictor<'m> {
    pub(crate) engine: Box<dyn Engine + 'm>,
    pub(crate) coding: Coding,
    pub(crate) names: Vec<String>,
    pub(crate) assignment: Assignment,
    pub(crate) soft: bool,
}

/// How the engine wants the values of a grid.
#[derive(Clone)]
pub(crate) enum Coding {
    /// As numbers, which levels must be.
    Numbers,
    /// As numbers or, in the columns that have levels, as positions in them.
    Levels(Vec<Option<Vec<Level>>>),
}

impl Coding {
    pub fn levels_of(table: &Table<'_>) -> Self {
        let levels = |column: &Column<'_>| Some(column.categories()?.levels().to_vec());
        Self::Levels(table.columns().iter().map(levels).collect())
    }

    /// The values of `axis`, which is a grid for the table's column at `index`.
    pub fn encode(&self, index: usize, axis: &Column<'_>) -> Result<Vec<f64>> {
        let known = match self {
            Self::Numbers => None,
            Self::Levels(levels) => levels[index].as_ref(),
        };
        let given: Vec<Option<Level>> = match axis.categories() {
            Some(categories) => {
                let level = |&code: &u32| categories.levels()[code as usize].clone();
                categories
                    .codes()
                    .iter()
                    .map(|code| (*code != MISSING).then(|| level(code)))
                    .collect()
            }
            None => axis.to_vec().into_iter().map(|value| Some(Level::Float(value))).collect(),
        };
        let encode = |level: Option<Level>| {
            let level = level.unwrap_or(Level::Float(f64::NAN));
            let value = match known {
                Some(known) => known.binary_search(&level).ok().map(|code| code as f64),
                None => level.as_number().filter(|number| number.is_finite()),
            };
            let expected = if known.is_some() { "one of its levels" } else { "a finite number" };
            value.ok_or_else(|| {
                let problem =
                    format!("cannot be set to {:?}: expected {expected}", level.to_string());
                Error::column(axis.name(), problem)
            })
        };
        given.into_iter().map(encode).collect()
    }
}

impl<'m> Predictor<'m> {
    /// For any model that can assign rows.
    pub fn new(
        model: impl ClusterModel + 'm,
        table: &Table<'_>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (n_clusters, noise) = (model.n_clusters(), model.noise());
        let engine = Batched { model, rows: Rows::read(table, monitor, |_, _| Ok(()))? };
        let soft = engine.is_soft()?;
        let predictor = Self::bind(Box::new(engine), table, n_clusters, noise, monitor)?;
        Ok(Self { soft, ..predictor })
    }

    /// For k-means, fuzzy c-means and Gaussian mixtures, at a cost per changed row that does not
    /// grow with the number of columns.
    pub fn from_quadratic(
        model: Quadratic,
        table: &Table<'_>,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (n_clusters, soft) = (model.n_clusters(), model.is_soft());
        let engine = Box::new(Incremental::new(model, table, monitor)?);
        let predictor = Self::bind(engine, table, n_clusters, noise, monitor)?;
        Ok(Self { soft, coding: Coding::Numbers, ..predictor })
    }

    /// Assigns the unchanged rows.
    fn bind(
        engine: Box<dyn Engine + 'm>,
        table: &Table<'_>,
        n_clusters: usize,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        check_cluster_count(n_clusters)?;
        let mut labels = vec![0; table.n_rows()];
        answer_unchanged(&*engine, &mut labels, 1, false, monitor, |answer, out| {
            out.copy_from_slice(&answer.labels());
        })?;
        Ok(Self {
            engine,
            coding: Coding::levels_of(table),
            names: table.columns().iter().map(|column| column.name().to_owned()).collect(),
            assignment: Assignment::new(labels, n_clusters, noise)?,
            soft: false,
        })
    }

    /// The clusters of the unchanged rows.
    pub fn assignment(&self) -> &Assignment {
        &self.assignment
    }

    /// Rows × clusters: the memberships of the unchanged rows, which for a hard model are 0 or 1.
    pub fn memberships(&self, monitor: &Monitor) -> Result<Array2<f64>> {
        let (n_rows, width) = (self.assignment.labels().len(), self.assignment.sizes().len());
        let mut values = vec![0.0; n_rows * width];
        answer_unchanged(&*self.engine, &mut values, width, true, monitor, |answer, out| {
            match answer {
                Assigned::Memberships(found) => {
                    out.iter_mut().zip(found).for_each(|(out, m)| *out = *m)
                }
                Assigned::Labels(labels) => {
                    out.chunks_mut(width)
                        .zip(labels)
                        .for_each(|(out, &label)| out[label as usize] = 1.0);
                }
            }
        })?;
        Ok(Array2::from_shape_vec((n_rows, width), values).expect("a value per cell"))
    }

    /// Whether the model gives memberships.
    pub fn is_soft(&self) -> bool {
        self.soft
    }

    /// The table's column names.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The position of the column `name`, or an error that suggests the nearest name.
    pub fn position(&self, name: &str) -> Result<usize> {
        let names = || self.names.iter().map(String::as_str);
        names().position(|other| other == name).ok_or_else(|| Error::unknown_column(name, names()))
    }
}

/// Has `write` put the answers for the unchanged rows into `out`, which has `width` cells a row.
fn answer_unchanged<T: Send>(
    engine: &dyn Engine,
    out: &mut [T],
    width: usize,
    soft: bool,
    monitor: &Monitor,
    write: impl Fn(Assigned<'_>, &mut [T]) + Sync,
) -> Result<()> {
    monitor.begin("assigning rows", out.len() / width);
    let size = chunk_rows(out.len() / width, FRESH_ROW_COST);
    out.par_chunks_mut(size * width).enumerate().try_for_each(|(chunk, out)| {
        let first = chunk * size;
        let rows = first..first + out.len() / width;
        let sink: &mut Sink<'_> = &mut |slot, answer| {
            write(answer, &mut out[(slot.start - first) * width..][..answer.n_rows() * width]);
            Ok(())
        };
        engine.reassign(rows, Changes { soft, ..Changes::NONE }, sink, monitor)
    })
}
