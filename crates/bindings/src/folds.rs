//! Folds for the cross-validations that Python runs.

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use tabsight_base::folds::Partition;
use tabsight_base::{Groups, random};

use crate::error::OrRaise;

#[pyfunction]
#[pyo3(signature = (n_rows, n_folds, seed, strata=None, groups=None))]
fn assign_folds<'py>(
    py: Python<'py>,
    n_rows: usize,
    n_folds: usize,
    seed: u64,
    strata: Option<PyReadonlyArray1<'py, u32>>,
    groups: Option<PyReadonlyArray1<'py, u32>>,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let strata = strata.map(|codes| codes.as_array().to_vec());
    let groups = groups.map(|codes| Groups::new(codes.as_array()));
    let mut rng = random::stream(seed, &[]);
    let folds =
        py.detach(|| Partition::new(n_rows, n_folds, strata.as_deref(), groups.as_ref(), &mut rng));
    Ok(folds.or_raise()?.codes().to_vec().into_pyarray(py))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(assign_folds, module)?)
}
