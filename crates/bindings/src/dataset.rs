//! Python's `tabsight._table.Dataset` as the crates' [`Input`].

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use tabsight_base::{Groups, Input, Monitor, Result, parse_choice};

use crate::error::OrRaise;
use crate::run::Runtime;
use crate::table::TableArg;

/// The features, targets, weights and groups of a call, borrowed for reading.
#[derive(FromPyObject)]
pub struct DatasetArg<'py> {
    features: TableArg<'py>,
    targets: TableArg<'py>,
    task: String,
    weights: Option<PyReadonlyArray1<'py, f64>>,
    groups: Option<TableArg<'py>>,
    wild_values: String,
}

impl DatasetArg<'_> {
    /// Builds the tables and runs `work` on them, both without the GIL.
    pub fn run<T: Send>(
        &self,
        runtime: &Runtime<'_>,
        work: impl FnOnce(Input<'_>, &Monitor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (features, targets) = (self.features.view()?, self.targets.view()?);
        let task = parse_choice("task", &self.task).or_raise()?;
        let wild_values = parse_choice("wild_values", &self.wild_values).or_raise()?;
        let weights = self.weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
        let groups = self.groups.as_ref().map(TableArg::view).transpose()?;
        runtime.run(|monitor| {
            let groups = groups.map(|it| Groups::from_column(&it.build(monitor)?.columns()[0]));
            let input = Input::new(&features.build(monitor)?, &targets.build(monitor)?);
            let input = input.task(task).wild_values(wild_values);
            work(input.weights(weights).groups(groups.transpose()?), monitor)
        })
    }
}
