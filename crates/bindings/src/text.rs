//! Columns of text, read in place through Arrow's C interface.

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::{ArrayRef, RecordBatch};
use numpy::PyArray1;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use tabsight_base::{Categories, Error, Result};

use crate::error::OrRaise;
use crate::table::PyLevel;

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
    /// The codes and levels of the column at `index`.
    pub fn encode(&self, index: usize) -> Result<Categories> {
        let chunks: Vec<&ArrayRef> = self.0.iter().map(|batch| batch.column(index)).collect();
        fn all<'a, A: IntoIterator<Item = Option<&'a str>>>(
            chunks: &[&'a ArrayRef],
            cast: impl Fn(&'a ArrayRef) -> Option<A>,
        ) -> Option<Categories> {
            let chunks: Vec<A> = chunks.iter().map(|&chunk| cast(chunk)).collect::<Option<_>>()?;
            Some(Categories::from_text(chunks.into_iter().flatten()))
        }
        all(&chunks, AsArray::as_string_view_opt)
            .or_else(|| all(&chunks, AsArray::as_string_opt::<i64>))
            .or_else(|| all(&chunks, AsArray::as_string_opt::<i32>))
            .ok_or_else(|| Error::data("expected a column of text"))
    }
}

/// The same, for the columns that Python itself must look into.
#[pyfunction]
fn encode_text(
    py: Python<'_>,
    frame: TextFrame,
    index: usize,
) -> PyResult<(Bound<'_, PyArray1<u32>>, Vec<PyLevel>)> {
    let categories = py.detach(|| frame.encode(index)).or_raise()?;
    let levels = categories.levels().iter().cloned().map(PyLevel).collect();
    Ok((PyArray1::from_slice(py, categories.codes()), levels))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(encode_text, module)?)
}
