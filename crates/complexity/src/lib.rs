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
mod shuffled;
mod summary;

pub use encoded::{Encoding, Feature};
pub use hardness::{
    ClassHardness, Hardness, HardnessOptions, RowHardness, instance_hardness, score_hardness,
};
pub use linear::MAX_DECOMPOSITION;
pub use measure::{Group, Measure};
pub use ndarray;
pub use options::{
    MAX_C3_ROWS, MAX_NEIGHBORS, MAX_NETWORK_ROWS, MAX_PAIRED_CLASSES, MaxRows, Options,
};
pub use result::{ByClass, Complexity, Labels, Measured};
pub use summary::{Histogram, MAX_BINS, Summary};
pub use tabsight_base::{
    Categories, Column, Dataset, Error, Groups, Input, Level, Monitor, Note, NoteKind, Result,
    Table, Task, WildValues,
};

use problem::{Outcome, Problem, input_of};

/// [`measure_complexity`] for a table of independent rows and one target column.
///
/// # Errors
///
/// As for [`measure_complexity`].
pub fn complexity(
    features: &Table<'_>,
    target: &Column<'_>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Complexity> {
    measure_complexity(input_of(features, target)?, options, monitor)
}

/// The measures of Lorena and others (2019) of how hard it is to predict the target.
///
/// No row is a neighbour of its own group. Weights play no part. It runs in the current rayon
/// pool, with the same result for any number of threads.
///
/// ```
/// use tabsight_complexity::*;
///
/// let features = Table::new(vec![Column::numeric("x", vec![0.0, 0.1, 1.0, 1.1, 2.0, 2.1, 3.0, 3.1])])?;
/// let target = Table::new(vec![Column::text("y", ["a", "a", "b", "b", "a", "a", "b", "b"])])?;
/// let input = Input::new(&features, &target).groups(Groups::new([1, 1, 2, 2, 3, 3, 4, 4]));
/// let result = measure_complexity(input, &Options::default(), &Monitor::default())?;
/// // Outside its own group, each row is nearest to the other class.
/// assert_eq!(result.get(Measure::N3).map(|n3| n3.mean()), Some(1.0));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// A bad option, a table or target that cannot be used, a limit exceeded, or cancellation.
/// [`Error::Unsuitable`] for rates and survival times.
pub fn measure_complexity(
    input: Input<'_>,
    options: &Options,
    monitor: &Monitor,
) -> Result<Complexity> {
    options.validate()?;
    of_problem(Problem::new(input, options.task, options.seed, monitor)?, options, monitor)
}

fn of_problem(problem: Problem<'_>, options: &Options, monitor: &Monitor) -> Result<Complexity> {
    let wanted = options.wanted(problem.task())?;
    let findings = match &problem.outcome {
        Outcome::Classes(classes) => {
            classification::measure(&problem, classes, &wanted, options, monitor)?
        }
        Outcome::Values(values) => {
            regression::measure(&problem, values, &wanted, options, monitor)?
        }
    };
    Ok(findings.finish(problem, &wanted, options.chance))
}
