//! Bindings of `tabsight-cluster-explain`.

mod batches;
mod describe;
mod idea;
mod predictor;
mod smart;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use tabsight_cluster_explain::{Assigned, Assignment};

use crate::error::OrRaise;

/// Python's `Assignment`: a code per row, the number of codes, and the code of noise.
#[derive(FromPyObject)]
struct AssignmentArg<'py>(PyReadonlyArray1<'py, u32>, usize, Option<u32>);

impl AssignmentArg<'_> {
    fn get(&self) -> PyResult<Assignment> {
        Assignment::new(self.0.as_array().to_vec(), self.1, self.2).or_raise()
    }
}

/// A model's answer for a block of rows: codes or memberships.
#[derive(FromPyObject)]
enum AnswerArg<'py> {
    Labels(PyReadonlyArray1<'py, u32>),
    Memberships(PyReadonlyArray2<'py, f64>),
}

impl AnswerArg<'_> {
    fn get(&self) -> PyResult<Assigned<'_>> {
        Ok(match self {
            Self::Labels(labels) => Assigned::Labels(labels.as_slice()?),
            Self::Memberships(memberships) => Assigned::Memberships(memberships.as_array()),
        })
    }
}

/// The error for a tally that is used after its `finish`.
fn finished() -> PyErr {
    pyo3::exceptions::PyRuntimeError::new_err("the tally is finished")
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    predictor::register(module)?;
    batches::register(module)?;
    smart::register(module)?;
    idea::register(module)?;
    describe::register(module)
}
