//! A fitted clustering bound to the table that it is explained on.

use std::sync::Arc;

use ndarray::Array2;
use rayon::prelude::*;
use tabsight_base::{Error, Monitor, Result, Table};

use crate::assignment::check_cluster_count;
use crate::coding::{Coding, Tame};
use crate::encoder::Costs;
use crate::engine::{Changes, Encoded, Engine, Incremental, Sink, chunk_rows};
use crate::model::Batched;
use crate::rows::Rows;
use crate::{Assigned, Assignment, ClusterModel, Encoder, Quadratic};

/// About how many changed rows take as long as one row assigned from scratch.
const FRESH_ROW_COST: usize = 32;

/// A fitted clustering and its own copy of a table: what [`smart`](crate::smart) and
/// [`idea`](crate::idea) explain.
pub struct Predictor<'m> {
    pub(crate) engine: Arc<dyn Engine + 'm>,
    pub(crate) coding: Coding,
    pub(crate) tame: Tame,
    pub(crate) names: Vec<String>,
    pub(crate) assignment: Assignment,
    pub(crate) soft: bool,
}

impl<'m> Predictor<'m> {
    /// For any model that can assign rows.
    ///
    /// # Errors
    ///
    /// If the table is empty, or the model fails or answers in the wrong shape.
    pub fn new(
        model: impl ClusterModel + 'm,
        table: &Table<'_>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (n_clusters, noise) = (model.n_clusters(), model.noise());
        let engine = Batched { model, rows: Rows::read(table, monitor, |_, _| Ok(()))? };
        let soft = engine.is_soft()?;
        let coding = Coding::levels_of(table);
        let predictor = Self::bind(Arc::new(engine), coding, table, n_clusters, noise, monitor)?;
        Ok(Self { soft, ..predictor })
    }

    /// For k-means, fuzzy c-means and Gaussian mixtures, at a cost per changed row that does not
    /// grow with the number of columns.
    ///
    /// # Errors
    ///
    /// If the table has other columns than the centres, or holds text, gaps or infinity.
    pub fn from_quadratic(
        model: Quadratic,
        table: &Table<'_>,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (n_clusters, soft) = (model.n_clusters(), model.is_soft());
        let engine = Arc::new(Incremental::new(model, table, monitor)?);
        let predictor = Self::bind(engine, Coding::Numbers, table, n_clusters, noise, monitor)?;
        Ok(Self { soft, ..predictor })
    }

    /// The same for a `model` that was fitted to the outputs of `encoder`, such as k-means behind
    /// imputers, one-hot encoders and PCA.
    ///
    /// # Errors
    ///
    /// If the three do not match in width, or the encoder refuses a value of `table`.
    pub fn from_encoded(
        model: &Quadratic,
        encoder: &Encoder,
        table: &Table<'_>,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let predictor = Self::with_costs(Costs::behind(model, encoder)?, table, noise, monitor)?;
        Ok(Self { soft: model.is_soft(), ..predictor })
    }

    /// For a model whose costs add over the columns, such as k-modes and k-prototypes. `costs` has
    /// an output for each cluster, and a row goes to the least, the first on ties.
    ///
    /// # Errors
    ///
    /// If the encoder refuses a value of `table`, or has another number of columns.
    pub fn from_costs(
        costs: Encoder,
        table: &Table<'_>,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        Self::with_costs(Costs::additive(costs), table, noise, monitor)
    }

    fn with_costs(
        costs: Costs,
        table: &Table<'_>,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (n_clusters, coding) = (costs.n_clusters(), Coding::Terms(costs.encoder.terms.clone()));
        let engine = Arc::new(Encoded::new(costs, table, monitor)?);
        Self::bind(engine, coding, table, n_clusters, noise, monitor)
    }

    /// Assigns the unchanged rows.
    fn bind(
        engine: Arc<dyn Engine + 'm>,
        coding: Coding,
        table: &Table<'_>,
        n_clusters: usize,
        noise: Option<u32>,
        monitor: &Monitor,
    ) -> Result<Self> {
        check_cluster_count(n_clusters)?;
        let labels = assign_unchanged(&*engine, table.n_rows(), monitor)?;
        Ok(Self {
            engine,
            coding,
            tame: Tame::default(),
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

pub(crate) fn assign_unchanged(
    engine: &dyn Engine,
    n_rows: usize,
    monitor: &Monitor,
) -> Result<Vec<u32>> {
    let mut labels = vec![0; n_rows];
    answer_unchanged(engine, &mut labels, 1, false, monitor, |answer, out| {
        out.copy_from_slice(&answer.labels());
    })?;
    Ok(labels)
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
