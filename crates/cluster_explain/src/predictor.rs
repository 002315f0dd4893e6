//! A fitted clustering bound to the table that it is explained on.

use rayon::prelude::*;
use tabsight_base::{Column, Error, Level, MISSING, Monitor, Result, Table};

use crate::assignment::check_cluster_count;
use crate::engine::{Changes, Engine, chunk_rows};
use crate::model::Batched;
use crate::quadratic::Incremental;
use crate::rows::Rows;
use crate::{Assignment, ClusterModel, Quadratic};

/// A fitted clustering and its own copy of a table: what [`smart`](crate::smart) and
/// [`idea`](crate::idea) explain.
pub struct Predictor<'m> {
    pub(crate) engine: Box<dyn Engine + 'm>,
    pub(crate) coding: Coding,
    names: Vec<String>,
    assignment: Assignment,
    soft: bool,
}

/// How the engine wants the values of a grid.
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
    pub(crate) fn bind(
        engine: Box<dyn Engine + 'm>,
        table: &Table<'_>,
        n_clusters: usize,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        check_cluster_count(n_clusters)?;
        let labels = assign(&*engine, table.n_rows(), table.n_columns(), monitor)?;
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

/// The labels of the engine's unchanged rows.
pub(crate) fn assign(
    engine: &dyn Engine,
    n_rows: usize,
    n_columns: usize,
    monitor: &Monitor,
) -> Result<Vec<u32>> {
    monitor.begin("assigning rows", n_rows);
    let mut labels = vec![0; n_rows];
    let size = chunk_rows(n_rows, n_columns);
    labels.par_chunks_mut(size).enumerate().try_for_each(|(chunk, labels)| {
        let first = chunk * size;
        let rows = first..first + labels.len();
        let sink: &mut crate::engine::Sink<'_> = &mut |slot, answer| {
            labels[slot.start - first..][..answer.n_rows()].copy_from_slice(&answer.labels());
            Ok(())
        };
        engine.reassign(rows, Changes::NONE, sink, monitor)
    })?;
    Ok(labels)
}
