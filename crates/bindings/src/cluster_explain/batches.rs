//! Writing changed columns into the array that a user's model is called on.

use ndarray::{ArrayViewMut2, s};
use numpy::{Element, PyReadonlyArray1, PyReadwriteArray2};
use pyo3::prelude::*;
use tabsight_base::simd::prefetch;

/// Rows written in each column in turn, so that their lines are fetched once for all columns.
const TILE_ROWS: usize = 128;
/// How far ahead rows are fetched. In a row-major array each is a cache miss.
const AHEAD_ROWS: isize = 32;

/// A column's position, the values that it takes, and which of them goes in each row.
type Change<'py, T> = (usize, PyReadonlyArray1<'py, T>, PyReadonlyArray1<'py, u32>);

#[derive(FromPyObject)]
enum BatchArg<'py> {
    F64(PyReadwriteArray2<'py, f64>, Vec<Change<'py, f64>>),
    F32(PyReadwriteArray2<'py, f32>, Vec<Change<'py, f32>>),
}

/// `table[:, position] = values[picks]` for each change, in one pass and without temporaries.
#[pyfunction]
fn put_columns(batch: BatchArg<'_>) -> PyResult<()> {
    match batch {
        BatchArg::F64(mut table, changes) => put(table.as_array_mut(), &changes),
        BatchArg::F32(mut table, changes) => put(table.as_array_mut(), &changes),
    }
}

fn put<T: Element + Copy>(
    mut table: ArrayViewMut2<'_, T>,
    changes: &[Change<'_, T>],
) -> PyResult<()> {
    let ahead = AHEAD_ROWS * table.strides()[0];
    for start in (0..table.nrows()).step_by(TILE_ROWS) {
        let rows = start..table.nrows().min(start + TILE_ROWS);
        for (position, values, picks) in changes {
            let (values, picks) = (values.as_slice()?, &picks.as_slice()?[rows.clone()]);
            let cells = table.slice_mut(s![rows.clone(), *position]);
            ndarray::Zip::from(cells).and(picks).for_each(|cell, &pick| {
                prefetch(std::ptr::from_ref(cell).wrapping_offset(ahead));
                *cell = values[pick as usize];
            });
        }
    }
    Ok(())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(put_columns, module)?)
}
