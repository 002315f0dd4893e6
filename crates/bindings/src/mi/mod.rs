//! Bindings of `tabsight-mi`.

mod effects;
mod measures;
mod pairs;
mod pieces;
mod ranking;

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use tabsight_mi::{Bins, Result};

type Weights<'py> = Option<PyReadonlyArray1<'py, f64>>;

fn as_slice<'a>(weights: &'a Weights<'_>) -> PyResult<Option<&'a [f64]>> {
    Ok(weights.as_ref().map(|weights| weights.as_slice()).transpose()?)
}

#[derive(FromPyObject)]
enum BinsArg {
    Count(usize),
    Rule(String),
}

impl BinsArg {
    fn parse(&self) -> Result<Bins> {
        match self {
            Self::Count(count) => Ok(Bins::Count(*count)),
            Self::Rule(name) => Bins::named(name),
        }
    }
}

/// Declares a Python class around one of the crate's types, which pickles and has `methods`.
macro_rules! picklable {
    ($name:ident { $($methods:tt)* }) => {
        #[pyclass(module = "tabsight._core")]
        pub struct $name(pub tabsight_mi::$name);

        #[pymethods]
        impl $name {
            #[new]
            fn from_state(py: Python<'_>, state: &[u8]) -> PyResult<Self> {
                let inner = py.detach(|| rmp_serde::from_slice(state));
                inner.map(Self).map_err(crate::mi::bad_state)
            }

            fn __getnewargs__(&self, py: Python<'_>) -> PyResult<(Vec<u8>,)> {
                Ok((py.detach(|| rmp_serde::to_vec(&self.0)).map_err(crate::mi::bad_state)?,))
            }

            $($methods)*
        }
    };
}
use picklable;

fn bad_state(error: impl std::fmt::Display) -> PyErr {
    pyo3::exceptions::PyValueError::new_err(format!(
        "cannot transfer this object; every machine needs the same version of tabsight ({error})"
    ))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    measures::register(module)?;
    pairs::register(module)?;
    pieces::register(module)?;
    ranking::register(module)
}
