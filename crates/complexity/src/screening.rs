//! Which rows and columns the measures can use, with notes on the others.

use tabsight_base::{
    Categories, Dataset, DenseValues, Error, Monitor, Note, NoteKind, NumberRange, Result,
    Screened, Table, quantile, text,
};

/// Distances resolve 4e-12 of a range. A column whose quartiles lie within this share is a blur.
const BLUR: f64 = 1e-9;
/// Those quartiles are read from about this many rows.
const BLUR_SAMPLE: usize = 256;

/// Leaves out the classes of one row or one group, which have no neighbour of their own class.
pub(crate) fn drop_lone_classes(
    dataset: &mut Dataset<'_>,
    labels: Categories,
) -> Result<Categories> {
    let group_of = |row: usize| dataset.groups.as_ref().map_or(row, |it| it.codes()[row] as usize);
    let n_classes = labels.levels().len();
    let (mut first_group, mut has_company) = (vec![None; n_classes], vec![false; n_classes]);
    for (row, &class) in labels.codes().iter().enumerate() {
        let first = *first_group[class as usize].get_or_insert(group_of(row));
        has_company[class as usize] |= first != group_of(row);
    }
    let lone = labels.levels().iter().zip(&has_company).filter(|(_, has_company)| !**has_company);
    let lone: Vec<String> = lone.map(|(level, _)| level.to_string()).collect();
    if lone.is_empty() {
        return Ok(labels);
    }
    let unit = if dataset.groups.is_some() { "group" } else { "row" };
    if n_classes - lone.len() < 2 {
        return Err(Error::unsuitable(format!(
            "classification needs two classes with at least two {unit}s each, but there is only \
             one {unit} of {}; if the target is a quantity, pass it as numbers with \
             task=\"regression\"",
            text::list(&lone)
        )));
    }
    let is_kept = |&row: &usize| has_company[labels.codes()[row] as usize];
    let rows: Vec<usize> = (0..labels.codes().len()).filter(is_kept).collect();
    dataset.keep_rows(&rows);
    let classes = text::count(lone.len(), "class");
    dataset.notes.push(Note::new(
        NoteKind::RareClass,
        format!("Left out {classes} with only one {unit}: {}.", text::list(&lone)),
    ));
    Ok(labels.take(&rows))
}

/// The columns that vary.
#[derive(Clone)]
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
        Err(Error::unsuitable(blur_message(&self.blurred)))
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
