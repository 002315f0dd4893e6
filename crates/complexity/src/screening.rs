//! Which rows and columns the measures can use, with notes on the others.

use tabsight_base::{
    Categories, Dataset, DenseValues, Error, Monitor, Note, NoteKind, NumberRange, Result,
    Screened, Table, quantile, text,
};

/// Distances resolve 4e-12 of a range. A column whose quartiles lie within this share is a blur.
const BLUR: f64 = 1e-9;
/// Those quartiles are read from about this many rows.
const BLUR_SAMPLE: usize = 256;

/// Leaves out the classes of one row, which has no neighbour of its own class and no spread.
pub(crate) fn drop_lone_rows(dataset: &mut Dataset<'_>, labels: Categories) -> Result<Categories> {
    let classes = labels.levels().iter().zip(labels.counts());
    let lone: Vec<String> =
        classes.filter(|&(_, &count)| count == 1).map(|(level, _)| level.to_string()).collect();
    if lone.is_empty() {
        return Ok(labels);
    }
    if labels.levels().len() - lone.len() < 2 {
        return Err(Error::data(format!(
            "classification needs two classes with at least two rows each, but there is only one \
             row of {}; if the target is a quantity, pass it as numbers with task=\"regression\"",
            text::list(&lone)
        )));
    }
    let has_company = |&row: &usize| labels.counts()[labels.codes()[row] as usize] > 1;
    let rows: Vec<usize> = (0..labels.codes().len()).filter(has_company).collect();
    dataset.keep_rows(&rows);
    let classes = text::count(lone.len(), "class");
    dataset.notes.push(Note::new(
        NoteKind::RareClass,
        format!("Left out {classes} with only one row: {}.", text::list(&lone)),
    ));
    Ok(labels.take(&rows))
}

/// The columns that vary.
pub(crate) struct UsableColumns {
    /// Their positions in the input.
    pub positions: Vec<usize>,
    /// The names of those in which a few extreme values crush the differences between the others.
    blurred: Vec<String>,
}

impl UsableColumns {
    pub fn of(features: &Table<'_>, notes: &mut Vec<Note>, monitor: &Monitor) -> Result<Self> {
        // One number and gaps is constant once the gaps are filled; one level and gaps is two levels.
        let screened = features.screen(monitor, notes, |dense| {
            let has_gaps = dense.n_missing() > 0;
            Ok(match dense.values {
                DenseValues::Numeric(values, range) => {
                    dense.has_spread().then(|| (has_gaps, is_blurred(values, range)))
                }
                DenseValues::Categorical(_) => Some((has_gaps, false)),
            })
        })?;
        let (mut positions, mut blurred) = (Vec::new(), Vec::new());
        let (mut constant, mut gappy) = (Vec::new(), Vec::new());
        for (index, column) in screened.into_iter().enumerate() {
            let name = features.name(index);
            match column {
                Screened::Usable(Some((has_gaps, is_blurred))) => {
                    positions.push(index);
                    gappy.extend(has_gaps.then_some(name));
                    blurred.extend(is_blurred.then(|| name.to_owned()));
                }
                Screened::Usable(None) | Screened::Constant => constant.push(name),
                Screened::Identifier => {}
            }
        }
        if !constant.is_empty() {
            notes.push(
                Note::new(
                    NoteKind::Constant,
                    format!("Left out {} as constant or empty.", text::list(&constant)),
                )
                .about(&constant),
            );
        }
        if positions.is_empty() {
            return Err(Error::data(format!("no feature column is left. {}", notes.join(" "))));
        }
        if !gappy.is_empty() {
            notes.push(Note::new(NoteKind::Missing, format!(
                "In distances, a missing value in {} counts as its column's typical difference; \
                 other complexity measures take the median, or a level of its own.",
                text::list(&gappy)
            )).about(&gappy));
        }
        if !blurred.is_empty() {
            notes.push(
                Note::new(
                    NoteKind::WildValue,
                    format!("By Gower's definition, {}.", blur_message(&blurred)),
                )
                .about(&blurred),
            );
        }
        Ok(Self { positions, blurred })
    }

    /// Refuses a table in which no column tells ordinary rows apart by distance.
    pub fn check_resolution(&self) -> Result<()> {
        if self.blurred.len() < self.positions.len() {
            return Ok(());
        }
        Err(Error::data(blur_message(&self.blurred)))
    }
}

fn is_blurred(values: &[f64], range: NumberRange) -> bool {
    let sample = values.iter().copied().step_by(values.len().div_ceil(BLUR_SAMPLE));
    let mut sample: Vec<f64> = sample.filter(|value| !value.is_nan()).collect();
    let Some(last) = sample.len().checked_sub(1) else { return false };
    let quartiles = quantile::order_statistics(&mut sample, &[last / 4, last - last / 4]);
    let spread = quartiles[1] - quartiles[0];
    spread > 0.0 && spread < BLUR * (range.max - range.min)
}

fn blur_message(names: &[String]) -> String {
    format!(
        "most differences in {} vanish from the distances, because extreme values lie over a \
         billion times further out; mark those as missing, or take logarithms",
        text::list(names)
    )
}
