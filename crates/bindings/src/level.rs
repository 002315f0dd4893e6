//! Levels, to and from Python.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyFloat, PyString};
use tabsight_base::{Level, Temporal, parse_choice};

use crate::error::OrRaise;

const TIMES: &str = "tabsight._table.levels";

/// A [`Level`] as Python's `bool`, `int`, `float` or `str`, or as one of `datetime`'s types.
#[derive(Clone)]
pub struct PyLevel(pub Level);

impl FromPyObject<'_, '_> for PyLevel {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        Ok(Self(if value.is_instance_of::<PyString>() {
            Level::Text(value.extract()?)
        } else if value.is_instance_of::<PyBool>() {
            Level::Boolean(value.extract()?)
        } else if value.is_instance_of::<PyFloat>() {
            Level::Float(value.extract()?)
        } else if let Ok(whole) = value.extract() {
            Level::Integer(whole)
        } else if let Ok(number) = value.extract() {
            Level::Float(number)
        } else {
            let parts = value.py().import(TIMES)?.call_method1("to_micros", (value,))?;
            let kind = parse_choice("kind", &parts.getattr("kind")?.extract::<String>()?);
            Temporal { kind: kind.or_raise()?, micros: parts.getattr("micros")?.extract()? }.into()
        }))
    }
}

impl<'py> IntoPyObject<'py> for PyLevel {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        match self.0 {
            Level::Boolean(value) => value.into_bound_py_any(py),
            Level::Integer(value) => value.into_bound_py_any(py),
            Level::Float(value) => value.into_bound_py_any(py),
            Level::Text(value) => value.into_bound_py_any(py),
            Level::Temporal(Temporal { kind, micros }) => {
                py.import(TIMES)?.call_method1("from_micros", (<&str>::from(kind), micros))
            }
        }
    }
}
