//! The extension module `tabsight._core`. It only converts: the algorithms live in the other crates.

mod cluster_explain;
mod complexity;
mod dataset;
mod difficulty;
mod error;
mod folds;
mod forest;
mod level;
mod mi;
mod model;
mod note;
mod overview;
mod policy;
mod rules;
mod run;
mod table;
mod text;

use pyo3::prelude::*;

/// The searches make many small vectors, on several threads.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    run::register(module)?;
    table::register(module)?;
    text::register(module)?;
    policy::register(module)?;
    overview::register(module)?;
    mi::register(module)?;
    complexity::register(module)?;
    difficulty::register(module)?;
    folds::register(module)?;
    model::register(module)?;
    rules::register(module)?;
    forest::register(module)?;
    cluster_explain::register(module)?;
    // Without this list of PyO3's, the stub need not name everything a second time.
    module.delattr("__all__")
}
