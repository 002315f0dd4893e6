//! Notes as Python's `tabsight.Note`.

use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::PyType;
use tabsight_base::{Note, NoteKind, parse_choice};

use crate::error::OrRaise;

/// A [`Note`] in either direction. Plain text that a user added to a list of notes is taken too.
#[derive(Clone)]
pub struct PyNote(pub Note);

pub fn notes_out(notes: &[Note]) -> Vec<PyNote> {
    notes.iter().cloned().map(PyNote).collect()
}

fn class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "tabsight._note", "Note")
}

impl<'py> IntoPyObject<'py> for PyNote {
    type Target = PyAny;
    type Output = Bound<'py, PyAny>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        class(py)?.call1((self.0.as_str(), <&str>::from(self.0.kind()), self.0.columns()))
    }
}

impl FromPyObject<'_, '_> for PyNote {
    type Error = PyErr;

    fn extract(note: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let text: String = note.extract()?;
        if !note.is_instance(class(note.py())?)? {
            return Ok(Self(Note::new(NoteKind::Method, text)));
        }
        let kind = parse_choice("kind", &note.getattr("kind")?.extract::<String>()?).or_raise()?;
        let columns: Vec<String> = note.getattr("columns")?.extract()?;
        Ok(Self(Note::new(kind, text).about(&columns)))
    }
}
