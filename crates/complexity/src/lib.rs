#![doc = include_str!("../README.md")]

mod classification;
mod encoded;
mod geometry;
mod hardness;
mod linear;
mod measure;
mod measures;
#[cfg(test)]
mod naive_twin;
mod options;
mod problem;
mod regression;
mod result;
mod screening;
mod summary;

pub use encoded::{Encoding, Feature};
pub use hardness::{ClassHardness, Hardness, HardnessOptions, RowHardness, instance_hardness};
pub use linear::MAX_DECOMPOSITION;
pub use measure::{Group, Measure};
pub use options::{
    MAX_C3_ROWS, MAX_NEIGHBORS, MAX_NETWORK_ROWS, MAX_PAIRED_CLASSES, MaxRows, Options,
};
pub use result::{ByClass, Complexity, Labels, Measured};
pub use summary::{Histogram, MAX_BINS, Summary};
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Level, Monitor, Note, NoteKind, Result,
    Table, Task,
};

use problem::{Outcome, Problem};

/// Measures how hard it is to predict `target` from `features`.
///
/// Runs in the current rayon pool, with the same result for any number of threads.
///
/// # Errors
///
/// A bad option, a table or target that cannot be used, a limit exceeded, or cancellation.
pub fn complexity(
    features: &Table<'_>,
    target: &Column<'_>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Complexity> {
    options.validate()?;
    let problem = Problem::new(features, target, options.task, options.seed, monitor)?;
    let wanted = options.selection(problem.task())?;
    let findings = match &problem.outcome {
        Outcome::Classes(classes) => {
            classification::measure(&problem, classes, &wanted, options, monitor)?
        }
        Outcome::Values(values) => {
            regression::measure(&problem, values, &wanted, options, monitor)?
        }
    };
    Ok(findings.finish(problem, &wanted))
}
