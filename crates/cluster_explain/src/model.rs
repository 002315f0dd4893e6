//! Any other model: changed rows are written out and handed to it in batches.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};
use tabsight_base::{Error, Monitor, Result};

use crate::engine::{Changes, Engine, Sink, Slot, blocks};
use crate::rows::Rows;
use crate::{Assigned, Mixed};

const BATCH_CELLS: usize = 1 << 16;

/// A fitted clustering that can assign new rows.
///
/// ```
/// use tabsight_cluster_explain::{ClusterModel, Prediction, Result, ndarray::ArrayView2};
///
/// struct SignOfFirstColumn;
///
/// impl ClusterModel for SignOfFirstColumn {
///     fn n_clusters(&self) -> usize {
///         2
///     }
///
///     fn predict(&self, rows: ArrayView2<'_, f64>) -> Result<Prediction> {
///         Ok(Prediction::Labels(rows.column(0).iter().map(|&x| u32::from(x > 0.0)).collect()))
///     }
/// }
/// ```
pub trait ClusterModel: Send + Sync {
    /// The number of labels, noise included.
    fn n_clusters(&self) -> usize;

    /// Assigns each row by itself. A categorical column holds positions in its levels, and a
    /// missing value is NaN. Called from several threads, with batches of bounded size.
    fn predict(&self, rows: ArrayView2<'_, f64>) -> Result<Prediction>;

    /// The label of rows that are in no cluster.
    fn noise(&self) -> Option<u32> {
        None
    }
}

/// What a [`ClusterModel`] answers; always the same variant for one model.
#[derive(Clone, Debug, PartialEq)]
pub enum Prediction {
    /// A hard model's cluster per row.
    Labels(Vec<u32>),
    /// A soft model's rows × clusters.
    Memberships(Array2<f64>),
}

impl Prediction {
    pub(crate) fn assigned(&self) -> Assigned<'_> {
        match self {
            Self::Labels(labels) => Assigned::Labels(labels),
            Self::Memberships(values) => Assigned::Memberships(values.view()),
        }
    }
}

pub(crate) struct Batched<M> {
    pub model: M,
    pub rows: Rows,
}

impl<M: ClusterModel> Batched<M> {
    pub fn is_soft(&self) -> Result<bool> {
        let first = self.model.predict(self.rows.view().slice_move(s![..1, ..]))?;
        Ok(matches!(first, Prediction::Memberships(_)))
    }
}

impl<M: ClusterModel> Engine for Batched<M> {
    fn reassign(
        &self,
        rows: Range<usize>,
        changes: Changes<'_>,
        sink: &mut Sink<'_>,
        monitor: &Monitor,
    ) -> Result<()> {
        for rows in blocks(rows, BATCH_CELLS.div_ceil(self.rows.width())) {
            let original = self.rows.view().slice_move(s![rows.clone(), ..]);
            let mut batch = original.to_owned();
            for (group, columns) in changes.groups.iter().enumerate() {
                for variant in 0..changes.n_variants() {
                    for (place, &column) in columns.iter().enumerate() {
                        for (value, row) in batch.column_mut(column).iter_mut().zip(rows.clone()) {
                            *value =
                                self.rows.changed(changes.variants, variant, row, (place, column));
                        }
                    }
                    let prediction = self.model.predict(batch.view())?;
                    let answer = checked(&prediction, rows.len(), self.model.n_clusters())?;
                    sink(Slot { group, variant, start: rows.start }, answer)?;
                    monitor.advance(rows.len())?;
                }
                for &column in columns {
                    batch.column_mut(column).assign(&original.column(column));
                }
            }
        }
        Ok(())
    }

    fn assign_mixed(&self, mixed: Mixed<'_>, _: &Monitor) -> Result<Prediction> {
        let cell = |(row, column)| self.rows.row(mixed.sources[[row, column]] as usize)[column];
        self.model.predict(Array2::from_shape_fn(mixed.sources.dim(), cell).view())
    }
}

fn checked(prediction: &Prediction, n_rows: usize, n_clusters: usize) -> Result<Assigned<'_>> {
    let answer = prediction.assigned();
    let width = if let Assigned::Memberships(all) = answer { all.ncols() } else { n_clusters };
    if (answer.n_rows(), width) != (n_rows, n_clusters) {
        return Err(Error::data(format!(
            "the model answered for {} rows and {width} clusters, not {n_rows} and {n_clusters}",
            answer.n_rows()
        )));
    }
    if let Some(label) = answer.labels().iter().find(|&&label| label as usize >= n_clusters) {
        return Err(Error::data(format!("label {label} is beyond the {n_clusters} clusters")));
    }
    answer.check().map(|()| answer)
}
