//! Bindings of `tabsight-cluster-explain`.

mod batches;
mod describe;
mod idea;
mod predictor;
mod profile;
mod rowwise;
mod smart;

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use tabsight_cluster_explain::{Assigned, Assignment};

use crate::error::OrRaise;

/// Python's `Assignment`: a code per row, the number of codes, and the code of noise.
#[derive(FromPyObject)]
struct AssignmentArg<'py> {
    codes: PyReadonlyArray1<'py, u32>,
    n_labels: usize,
    noise: Option<u32>,
}

impl AssignmentArg<'_> {
    fn get(&self) -> PyResult<Assignment> {
        Assignment::new(self.codes.as_array().to_vec(), self.n_labels, self.noise).or_raise()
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
    rowwise::register(module)?;
    profile::register(module)?;
    describe::register(module)
}
