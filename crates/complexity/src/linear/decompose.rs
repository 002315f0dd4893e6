//! Eigendecompositions that a cancelled call does not wait for.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use faer::{Mat, Side};
use tabsight_base::{Error, Monitor, Note, NoteKind, Result, text};

use crate::measure::{Measure, Wanted};

/// A measure that needs a decomposition is left out if both rows and columns exceed this.
pub const MAX_DECOMPOSITION: usize = 2000;
/// Matrices up to this size take a small fraction of a second.
const QUICK_SIZE: usize = 500;
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Whether any of `measures` is wanted and can be had; a note says so if they cannot.
pub(crate) fn can_decompose(
    measures: &[Measure],
    wanted: &Wanted,
    (n_rows, n_columns): (usize, usize),
    notes: &mut Vec<Note>,
) -> bool {
    let fits = n_rows.min(n_columns) <= MAX_DECOMPOSITION;
    if wanted.any(measures) && !fits {
        notes.push(Note::new(
            NoteKind::Incomplete,
            format!(
                "Left out {}: {} and {} (one per level) are both above the limit of {}.",
                wanted.names(measures),
                text::count(n_rows, "row"),
                text::count(n_columns, "column"),
                text::grouped(MAX_DECOMPOSITION),
            ),
        ));
    }
    wanted.any(measures) && fits
}

/// The eigenvalues of a symmetric matrix, ascending, and its eigenvectors as columns.
pub(crate) struct Eigen {
    pub values: Vec<f64>,
    pub vectors: Mat<f64>,
}

impl Eigen {
    pub fn new(matrix: Mat<f64>, monitor: &Monitor) -> Result<Self> {
        decompose(matrix, monitor, |matrix| {
            let eigen = matrix.self_adjoint_eigen(Side::Lower).ok()?;
            let values = eigen.S().column_vector().iter().copied().collect();
            Some(Self { values, vectors: eigen.U().to_owned() })
        })
    }

    /// How many eigenvalues are at most `share` of the largest. They come first.
    pub fn n_null(&self, share: f64) -> usize {
        let largest = self.values.last().map_or(0.0, |value| value.max(0.0));
        self.values.partition_point(|&value| value <= share * largest)
    }

    pub fn vector(&self, index: usize) -> &[f64] {
        self.vectors.col_as_slice(index)
    }
}

/// The eigenvalues of a symmetric matrix, ascending.
pub(crate) fn eigenvalues(matrix: Mat<f64>, monitor: &Monitor) -> Result<Vec<f64>> {
    decompose(matrix, monitor, |matrix| matrix.self_adjoint_eigenvalues(Side::Lower).ok())
}

/// A decomposition cannot be interrupted, so a large one runs on a thread that can be abandoned.
fn decompose<T: Send + 'static>(
    matrix: Mat<f64>,
    monitor: &Monitor,
    method: fn(Mat<f64>) -> Option<T>,
) -> Result<T> {
    monitor.check()?;
    let failure = || Error::data("an eigendecomposition did not converge");
    if matrix.nrows() <= QUICK_SIZE {
        return method(matrix).ok_or_else(failure);
    }
    let (sender, receiver) = mpsc::channel();
    let thread = std::thread::Builder::new().spawn(move || drop(sender.send(method(matrix))));
    thread.map_err(|error| Error::External(error.into()))?;
    loop {
        match receiver.recv_timeout(POLL_INTERVAL) {
            Err(RecvTimeoutError::Timeout) => monitor.check()?,
            outcome => return outcome.ok().flatten().ok_or_else(failure),
        }
    }
}
