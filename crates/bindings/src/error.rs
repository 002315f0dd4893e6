//! The one conversion from the crates' errors to Python exceptions.

use pyo3::exceptions::{PyKeyboardInterrupt, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use tabsight_base::Error;

pyo3::import_exception!(tabsight._runtime, UnsuitableError);

/// Turns a crate's error into the exception that Python users see.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for tabsight_base::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| match error {
            Error::Cancelled => PyKeyboardInterrupt::new_err(()),
            // An exception from the user's own code comes back as it was raised.
            Error::External(cause) => match cause.downcast::<PyErr>() {
                Ok(raised) => *raised,
                Err(other) => PyRuntimeError::new_err(other.to_string()),
            },
            unsuited @ (Error::Unsuitable(_) | Error::Limit { .. }) => {
                UnsuitableError::new_err(unsuited.to_string())
            }
            other => PyValueError::new_err(other.to_string()),
        })
    }
}
