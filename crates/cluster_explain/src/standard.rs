//! The space in which mixed columns are usually clustered: numbers in standard deviations, and a
//! 0 or 1 for each level.

use std::ops::Range;

use ndarray::{Array2, ArrayView2, s};
use rayon::prelude::*;
use tabsight_base::{Column, Level, NumberRange, Result, Table};

use crate::relation::{Binned, commonest};
use crate::{Encoder, Scaling, Term};

/// The levels of one column that get an axis. The rarer ones lie at 0 on all of them.
const MAX_LEVELS: usize = 50;

/// The axes of some of a table's columns.
pub(crate) struct Standard {
    pub blocks: Vec<Block>,
    n_columns: usize,
}

/// One column's axes: its number or its levels, and then one for a missing value if it has any.
pub(crate) struct Block {
    pub column: usize,
    pub axes: Range<usize>,
    /// Ascending; none for a number.
    pub levels: Option<Vec<Level>>,
    scaling: Scaling,
    has_gaps: bool,
}

impl Standard {
    /// Over the `columns` of `table`. If they need more than `max_width` axes, those most related
    /// to the `labels` are taken.
    pub fn fit(table: &Table<'_>, columns: &[usize], labels: &[u32], max_width: usize) -> Self {
        let block = |&column: &usize| Block::fit(column, &table.columns()[column]);
        let mut blocks: Vec<Block> = columns.par_iter().map(block).collect();
        if blocks.iter().map(|block| block.axes.len()).sum::<usize>() > max_width {
            let n_labels = labels.iter().max().map_or(0, |&last| last as usize + 1);
            let with_strength = |block: Block| {
                (Binned::new(&table.columns()[block.column]).strength(labels, n_labels), block)
            };
            let mut ranked: Vec<(f64, Block)> = blocks.into_par_iter().map(with_strength).collect();
            ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
            blocks = ranked.into_iter().map(|(_, block)| block).collect();
        }
        let mut width = 0;
        blocks.retain_mut(|block| {
            let fits = width + block.axes.len() <= max_width;
            if fits {
                block.axes = width..width + block.axes.len();
                width = block.axes.end;
            }
            fits
        });
        Self { blocks, n_columns: table.n_columns() }
    }

    pub fn width(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.axes.end)
    }

    /// Rows × axes, for a table with the fitted one's columns.
    pub fn points(&self, table: &Table<'_>) -> Array2<f64> {
        let mut points = Array2::zeros((table.n_rows(), self.width()));
        for block in &self.blocks {
            let column = &table.columns()[block.column];
            let known = block.levels.as_deref().unwrap_or_default();
            let levels = column.categories().map_or(&[][..], |categories| categories.levels());
            let places: Vec<_> =
                levels.iter().map(|level| known.binary_search(level).ok()).collect();
            for (mut point, value) in points.outer_iter_mut().zip(column.to_vec()) {
                if value.is_nan() {
                    point[block.axes.end - 1] += f64::from(block.has_gaps);
                } else if block.levels.is_none() {
                    point[block.axes.start] = block.scaling.apply(value);
                } else if let Some(place) = places[value as usize] {
                    point[block.axes.start + place] = 1.0;
                }
            }
        }
        points
    }

    /// The encoder whose outputs are `intercept` + point·`weights` (axes × outputs).
    pub fn encoder(&self, weights: ArrayView2<'_, f64>, intercept: Vec<f64>) -> Result<Encoder> {
        let nothing = vec![0.0; intercept.len()];
        let mut terms = vec![Term::ignored(intercept.len()); self.n_columns];
        for block in &self.blocks {
            let own = weights.slice(s![block.axes.clone(), ..]);
            let term = match &block.levels {
                None => Term::line(block.scaling, &own.row(0).to_vec()),
                Some(levels) => {
                    Term::lookup(levels, own.slice(s![..levels.len(), ..]))?.or_other(&nothing)?
                }
            };
            let gap = block.has_gaps.then(|| own.row(own.nrows() - 1).to_vec());
            terms[block.column] = term.or_missing(gap.as_ref().unwrap_or(&nothing))?;
        }
        Encoder::new(intercept, terms)
    }
}

impl Block {
    fn fit(position: usize, column: &Column<'_>) -> Self {
        let (levels, scaling, has_gaps) = match column.categories() {
            Some(categories) => {
                let mut codes = commonest(categories, MAX_LEVELS);
                codes.sort_unstable();
                let levels = codes.into_iter().map(|code| categories.levels()[code].clone());
                (Some(levels.collect::<Vec<_>>()), Scaling::default(), categories.n_missing() > 0)
            }
            None => {
                let values = column.to_vec();
                (None, Moments::of(&values, None).scaling(), values.iter().any(|it| it.is_nan()))
            }
        };
        let width = levels.as_ref().map_or(1, Vec::len) + usize::from(has_gaps);
        Self { column: position, axes: 0..width.max(1), levels, scaling, has_gaps }
    }
}

/// The mean and standard deviation of the values that are present; NaN if there are none.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moments {
    pub mean: f64,
    pub deviation: f64,
}

impl Moments {
    /// Works on shares of the range, so that no square overflows and no offset cancels.
    pub fn of(values: &[f64], weights: Option<&[f64]>) -> Self {
        let range = NumberRange::of(values);
        let length = (range.max - range.min).max(f64::MIN_POSITIVE);
        let (mut total, mut sum, mut squares) = (0.0, 0.0, 0.0);
        for (row, value) in values.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
            let (weight, share) =
                (weights.map_or(1.0, |all| all[row]), (value - range.min) / length);
            total += weight;
            sum += weight * share;
            squares += weight * share * share;
        }
        let mean = sum / total;
        let deviation = (squares / total - mean * mean).max(0.0).sqrt() * length;
        Self { mean: range.min + mean * length, deviation }
    }

    /// Into standard deviations from the mean; to 0 if the values do not vary.
    pub fn scaling(self) -> Scaling {
        match (1.0 / self.deviation).is_finite() {
            true => Scaling::default().then_linear(self.mean, 1.0 / self.deviation, 0.0),
            false => Scaling::default().then_clip(0.0, 0.0),
        }
    }
}

/// Labels × axes: the mean of each label's `points`, and their number.
pub(crate) fn centres(
    points: ArrayView2<'_, f64>,
    labels: &[u32],
    n_labels: usize,
) -> (Array2<f64>, Vec<f64>) {
    let (mut centres, mut sizes) = (Array2::zeros((n_labels, points.ncols())), vec![0.0; n_labels]);
    for (point, &label) in points.outer_iter().zip(labels) {
        centres.row_mut(label as usize).scaled_add(1.0, &point);
        sizes[label as usize] += 1.0;
    }
    for (mut centre, size) in centres.outer_iter_mut().zip(&sizes) {
        centre /= f64::max(*size, 1.0);
    }
    (centres, sizes)
}
