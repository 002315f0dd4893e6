//! Rules that are chosen for what each adds to the others.

mod assemble;
mod binned;
mod candidates;
pub mod checks;
mod clause;
mod clause_rows;
mod effects;
mod held_out;
mod histogram;
mod information;
mod options;
mod points;
mod preference;
mod problem;
mod refit;
mod residuals;
mod screen;
mod search;
mod slide;
mod softmax;
mod stopping;
mod terms;
#[cfg(test)]
mod tests;
mod thinning;

pub use held_out::{HeldOut, held_out, stability};
pub use options::{Direction, Options};
pub use refit::refit;
use tabsight_base::{Input, Monitor, Result};

use crate::Model;
use problem::Problem;

/// Fits a few if-then rules to classes, a quantity, a rate or survival times.
///
/// A row's score is an intercept plus the effect of each rule that holds. Each step adds the rule
/// with the largest score statistic once the chosen rules are projected out, and refits all effects.
/// Nothing is random: the result ignores the threads, the order of the rows and the columns' units.
///
/// ```
/// use tabsight_rules::{Column, Input, Monitor, Options, Table, fit};
///
/// let age: Vec<i32> = (0..600).map(|row| 20 + row % 50).collect();
/// let belt = (0..600).map(|row| if row % 3 == 0 { "none" } else { "belted" });
/// let hurt = (0..600).map(|row| if row % 3 == 0 && row % 50 >= 25 { "yes" } else { "no" });
/// let features = Table::new(vec![Column::numeric("age", age), Column::text("belt", belt)])?;
/// let target = Table::new(vec![Column::text("hurt", hurt)])?;
///
/// let model = fit(Input::new(&features, &target), &Options::default(), &Monitor::default())?;
/// assert_eq!(model.describe(&model.rules()[0].conditions), "age >= 45 and belt is none");
/// # Ok::<(), tabsight_rules::Error>(())
/// ```
///
/// # Errors
///
/// If [`Input::read`] or the column policy refuses the table, or an option is out of range, names
/// no column or does not suit the target.
pub fn fit(input: Input<'_>, options: &Options, monitor: &Monitor) -> Result<Model> {
    fit_with_rounding(input, options, true, monitor)
}

/// As [`fit`]. Without `rounding`, predictions for new rows ignore the columns' units too.
#[doc(hidden)]
pub fn fit_with_rounding(
    input: Input<'_>,
    options: &Options,
    rounding: bool,
    monitor: &Monitor,
) -> Result<Model> {
    let mut problem = Problem::new(input.read(monitor)?, options)?;
    let columns = problem.bin(monitor)?;
    let mut terms = search::run(&problem, &columns, monitor)?;
    let conditions = assemble::conditions(&terms, &problem, &columns, rounding);
    assemble::model(&mut terms, conditions, &problem, &columns, monitor)
}
