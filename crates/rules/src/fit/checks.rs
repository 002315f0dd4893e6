//! What every search for rules checks before it starts, that of SIRUS too.

use tabsight_base::{
    Categories, Column, Dataset, Error, Level, Note, NoteKind, Result, Target, text,
};

use crate::ClassWeight;
use crate::limits::{MAX_BINS, MAX_CLASSES, MAX_COLUMNS};
use crate::membership::infinity_in;

/// Refuses a `value` outside `min..=max`.
pub fn check_count(name: &'static str, value: usize, min: usize, max: usize) -> Result<()> {
    if (min..=max).contains(&value) {
        return Ok(());
    }
    let expected = format!("a whole number from {min} to the limit of {}", text::grouped(max));
    Err(Error::option(name, value, expected))
}

/// Refuses too many thresholds for a column, and those that are not finite.
pub fn check_cuts(cuts: &[(String, Vec<f64>)]) -> Result<()> {
    for (name, cuts) in cuts {
        Error::check_limit(
            &format!("the number of cuts of {name:?}"),
            cuts.len(),
            MAX_BINS,
            "give fewer",
        )?;
        if let Some(cut) = cuts.iter().find(|cut| !cut.is_finite()) {
            return Err(Error::option("cuts", format!("{{{name:?}: {cut}}}"), "finite numbers"));
        }
    }
    Ok(())
}

/// Reads the target, and multiplies the rows' weights by their classes'.
///
/// Takes the rows of classes with weight 0 out of `dataset`.
pub fn read_target(dataset: &mut Dataset<'_>, class_weight: &ClassWeight) -> Result<Target> {
    let n_columns = dataset.features.n_columns();
    Error::check_limit("the number of columns", n_columns, MAX_COLUMNS, "select some first")?;
    dataset
        .features
        .columns()
        .iter()
        .chain(dataset.targets.columns())
        .try_for_each(refuse_infinite_levels)?;
    let classes = match dataset.target()? {
        Target::Classes(classes) => classes,
        other if *class_weight == ClassWeight::Uniform => return Ok(other),
        _ => return Err(Error::data("class_weight applies to classification, not to regression")),
    };
    let remedy = "use regression for a quantity, or merge rare classes";
    Error::check_limit("the number of classes", classes.levels().len(), MAX_CLASSES, remedy)?;
    if classes.levels().len() < 2 {
        return Err(Error::data("the target has only one class; there is nothing to predict"));
    }
    dataset.weights = class_weight.apply(&classes, dataset.weights.take())?;
    let Some(weights) = dataset.weights.as_ref().filter(|weights| weights.contains(&0.0)) else {
        return Ok(Target::Classes(classes));
    };
    let rows: Vec<usize> = (0..weights.len()).filter(|&row| weights[row] > 0.0).collect();
    let classes = classes.take(&rows);
    if classes.levels().len() < 2 {
        return Err(Error::data("class_weight leaves fewer than two classes with any weight"));
    }
    let left_out = text::count(weights.len() - rows.len(), "row");
    dataset
        .notes
        .push(Note::new(NoteKind::RowsLeftOut, format!("Left out {left_out} of class weight 0.")));
    dataset.keep_rows(&rows);
    Ok(Target::Classes(classes))
}

/// JSON and SQL could not name such a level.
fn refuse_infinite_levels(column: &Column<'_>) -> Result<()> {
    let levels = column.categories().map_or(&[][..], Categories::levels);
    match levels.iter().filter_map(Level::as_number).any(f64::is_infinite) {
        true => Err(infinity_in(column)),
        false => Ok(()),
    }
}
