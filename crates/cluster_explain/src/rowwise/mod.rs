//! Questions about single rows: why is it in its cluster, and what would move it?
//!
//! A native model's costs answer them exactly. Any other model is asked about *mixed* rows, in which
//! each column has the value of some row of the table.

mod choices;
mod contributions;
mod counterfactual;
mod fewest;
mod sampled;
mod together;

pub use choices::Choices;
pub use contributions::Explanation;
pub use counterfactual::{Change, Counterfactual, CounterfactualOptions};
use ndarray::ArrayView2;
use tabsight_base::{Error, Monitor, Result};
pub use together::Cover;

use crate::engine::Native;
use crate::{Assignment, Prediction, Predictor};

/// The most cells in the mixed rows of one call of a model.
const BATCH_CELLS: usize = 1 << 22;

/// Rows that are put together from a table's own values.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Mixed<'a> {
    /// Rows × columns: the row of the table that each cell takes its value from.
    pub sources: ArrayView2<'a, u32>,
    /// The rows that these are changed copies of, if a stand-in is not to match them with those.
    pub origins: Option<&'a [u32]>,
}

type Assign<'a> = dyn FnMut(Mixed<'_>) -> Result<Prediction> + 'a;

/// Asks a model about single rows of its table. It never leaves the calling thread.
///
/// ```
/// use tabsight_cluster_explain::{ndarray::array, *};
///
/// let table = Table::new(vec![
///     Column::numeric("spend", vec![1.0, 3.0, 7.0, 9.0]),
///     Column::numeric("visits", vec![4.0, 6.0, 4.0, 6.0]),
/// ])?;
/// let (model, monitor) = (Quadratic::k_means(array![[2.0, 5.0], [8.0, 5.0]].view())?, Monitor::default());
/// let predictor = Predictor::from_quadratic(model, &table, None, &monitor)?;
/// let mut inspector = predictor.inspector(&monitor)?;
///
/// let why = &inspector.explain(&[0], 0)?[0];
/// assert_eq!((why.runner_up, why.margin, &why.contributions[..]), (1, 48.0, &[48.0, 0.0][..]));
///
/// let choices = Choices::new(&table, &monitor)?;
/// let moved = inspector.counterfactual(&choices, 0, &CounterfactualOptions::default())?;
/// assert_eq!((moved.changes[0].column, moved.changes[0].source), (0, 2));
/// # Ok::<(), Error>(())
/// ```
pub struct Inspector<'a> {
    assignment: &'a Assignment,
    names: &'a [String],
    model: Asked<'a>,
    monitor: &'a Monitor,
}

enum Asked<'a> {
    Native(Native<'a>),
    Called(Box<Assign<'a>>),
}

impl Predictor<'_> {
    /// For questions about single rows.
    ///
    /// # Errors
    ///
    /// If a Gaussian mixture has too many clusters and columns.
    pub fn inspector<'a>(&'a self, monitor: &'a Monitor) -> Result<Inspector<'a>> {
        let model = match self.engine.native()? {
            Some(native) => Asked::Native(native),
            None => Asked::Called(Box::new(move |mixed| self.engine.assign_mixed(mixed, monitor))),
        };
        Ok(Inspector { assignment: &self.assignment, names: &self.names, model, monitor })
    }
}

impl<'a> Inspector<'a> {
    /// For a caller who runs the model itself, on a table with these column `names`.
    pub fn new(
        assignment: &'a Assignment,
        names: &'a [String],
        assign: impl FnMut(Mixed<'_>) -> Result<Prediction> + 'a,
        monitor: &'a Monitor,
    ) -> Self {
        Self { assignment, names, model: Asked::Called(Box::new(assign)), monitor }
    }

    fn assign(&mut self, sources: &[u32], origins: Option<&[u32]>) -> Result<Prediction> {
        self.monitor.check()?;
        let shape = (sources.len() / self.names.len(), self.names.len());
        let mixed =
            Mixed { sources: ArrayView2::from_shape(shape, sources).expect("whole rows"), origins };
        let prediction = match &mut self.model {
            Asked::Native(native) => native.assign_mixed(mixed),
            Asked::Called(assign) => assign(mixed)?,
        };
        let answer = prediction.assigned();
        let n_labels = self.assignment.sizes().len();
        if answer.n_rows() != shape.0
            || matches!(&prediction, Prediction::Memberships(all) if all.ncols() != n_labels)
        {
            return Err(Error::data("the model's answers changed shape between calls"));
        }
        answer.check().map(|()| prediction)
    }

    fn labels(&mut self, sources: &[u32], origins: Option<&[u32]>) -> Result<Vec<u32>> {
        Ok(self.assign(sources, origins)?.assigned().labels().into_owned())
    }

    fn batch_rows(&self) -> usize {
        BATCH_CELLS.div_ceil(self.names.len())
    }

    /// The sources of `row` as it is.
    fn unchanged(&self, row: usize) -> Result<Vec<u32>> {
        let n_rows = self.assignment.labels().len();
        if row >= n_rows {
            return Err(Error::option("row", row, format!("a row below {n_rows}")));
        }
        Ok(vec![row as u32; self.names.len()])
    }

    /// The clusters other than `own` that have rows; the noise only if there is no such cluster.
    fn rivals(&self, own: u32) -> Result<Vec<u32>> {
        let mut rivals = self.assignment.clusters();
        rivals.retain(|&cluster| cluster != own);
        let noise = self.assignment.noise().filter(|_| rivals.is_empty());
        rivals.extend(noise.filter(|&it| it != own && self.assignment.sizes()[it as usize] > 0));
        if rivals.is_empty() {
            return Err(Error::data("every row has the same label, so there is no other cluster"));
        }
        Ok(rivals)
    }
}
