//! Columns of text, read in place through Arrow's C interface.

use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{ArrayRef, RecordBatch};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tabsight_base::{Categories, Result};

use crate::error::OrRaise;
use crate::level::PyLevel;

/// A Polars frame or a PyArrow table whose columns all hold text.
pub struct TextFrame(Vec<RecordBatch>);

impl FromPyObject<'_, '_> for TextFrame {
    type Error = PyErr;

    fn extract(frame: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let capsule = frame.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: by Arrow's protocol, a capsule of this name points to an `ArrowArrayStream`. It is
        // alive, and the reader leaves it marked as released.
        let reader = unsafe { RecordBatchStreamReader::from_raw(stream.as_ptr().cast()) };
        let batches = reader.and_then(Iterator::collect);
        batches.map(Self).map_err(|error| PyValueError::new_err(error.to_string()))
    }
}

impl TextFrame {
    /// The codes and levels of the column at `index`, which errors call `name`.
    pub fn encode(&self, index: usize, name: &str) -> Result<Categories> {
        let chunks: Vec<&ArrayRef> = self.0.iter().map(|batch| batch.column(index)).collect();
        Categories::from_arrow_text(name, &chunks)
    }
}

/// The same, for the columns that Python itself must look into.
#[pyfunction]
fn encode_text<'py>(
    py: Python<'py>,
    frame: TextFrame,
    index: usize,
    name: &str,
) -> PyResult<(Bound<'py, PyArray1<u32>>, Vec<PyLevel>)> {
    let categories = py.detach(|| frame.encode(index, name)).or_raise()?;
    let levels = categories.levels().iter().cloned().map(PyLevel).collect();
    Ok((PyArray1::from_slice(py, categories.codes()), levels))
}

/// Whether a column with this text in it may hold dates.
#[pyfunction]
fn may_be_date(text: &str) -> bool {
    text.trim().is_empty() || tabsight_base::time::parse_iso(text.trim()).is_some()
}

/// The columns whose first text may be a date.
#[pyfunction]
fn may_hold_dates(frame: TextFrame) -> Vec<usize> {
    let first_text = |index: usize| {
        let mut chunks = frame.0.iter().map(|batch| batch.column(index));
        let first = chunks.find_map(|chunk| {
            Some(chunk.slice((0..chunk.len()).find(|&row| chunk.is_valid(row))?, 1))
        })?;
        Some(Categories::from_arrow_text("", &[&first]).ok()?.levels().first()?.to_string())
    };
    let n_columns = frame.0.first().map_or(0, RecordBatch::num_columns);
    (0..n_columns).filter(|&index| first_text(index).is_some_and(|it| may_be_date(&it))).collect()
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(may_be_date, module)?)?;
    module.add_function(wrap_pyfunction!(may_hold_dates, module)?)?;
    module.add_function(wrap_pyfunction!(encode_text, module)?)
}
