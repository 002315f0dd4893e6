//! The table without gaps and with a 0/1 column per level, called Z in the manual.
//!
//! The 0/1 columns are never written out, so memory does not grow with the number of levels.

use std::sync::OnceLock;

use serde::Serialize;
use tabsight_base::{DenseValues, Level, MISSING, Monitor, NumberRange, Result, Table, quantile};

/// A column of the encoded table.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Feature {
    /// The position of the input column that it comes from.
    pub column: usize,
    /// What it holds of that column.
    pub encoding: Encoding,
}

/// What a [`Feature`] holds of its input column.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Encoding {
    /// The numbers, with the median in any gaps.
    Numbers,
    /// 1 where the column has this level.
    Level(Level),
    /// 1 where a categorical column has no level.
    Missing,
}

pub(crate) struct Encoded {
    pub columns: Vec<EncodedColumn>,
    /// The columns of Z, in order.
    pub features: Vec<Feature>,
    pub n_rows: usize,
    /// For each column, its rows by value, once a measure has sorted them.
    pub orders: Vec<OnceLock<Vec<u32>>>,
}

pub(crate) enum EncodedColumn {
    Numbers(Vec<f64>),
    Levels { codes: Vec<u32>, n_levels: usize },
}

impl Encoded {
    pub fn new(table: &Table<'_>, monitor: &Monitor) -> Result<Self> {
        let encoded = table.map_columns(monitor, |dense| {
            Ok(match dense.values {
                DenseValues::Numeric(values, range) => {
                    (EncodedColumn::Numbers(fill_gaps(values, range)), vec![Encoding::Numbers])
                }
                DenseValues::Categorical(categories) => {
                    let mut encodings: Vec<_> =
                        categories.levels().iter().cloned().map(Encoding::Level).collect();
                    let gap = encodings.len() as u32;
                    encodings.extend((dense.n_missing() > 0).then_some(Encoding::Missing));
                    let fill = |&code| if code == MISSING { gap } else { code };
                    let codes = categories.codes().iter().map(fill).collect();
                    (EncodedColumn::Levels { codes, n_levels: encodings.len() }, encodings)
                }
            })
        })?;
        let (mut columns, mut features) = (Vec::new(), Vec::new());
        for (column, (values, encodings)) in encoded.into_iter().enumerate() {
            columns.push(values);
            features.extend(encodings.into_iter().map(|encoding| Feature { column, encoding }));
        }
        let orders = vec![OnceLock::new(); columns.len()];
        Ok(Self { columns, features, n_rows: table.n_rows(), orders })
    }

    /// The same columns on some `rows`.
    pub fn take_rows(&self, rows: &[usize]) -> Self {
        let take = |column: &EncodedColumn| match column {
            EncodedColumn::Numbers(values) => EncodedColumn::Numbers(gather(values, rows)),
            &EncodedColumn::Levels { ref codes, n_levels } => {
                EncodedColumn::Levels { codes: gather(codes, rows), n_levels }
            }
        };
        let columns = self.columns.iter().map(take).collect();
        let orders = vec![OnceLock::new(); self.columns.len()];
        Self { columns, features: self.features.clone(), n_rows: rows.len(), orders }
    }

    /// The column of Z at `index`, on `rows`.
    pub fn feature(&self, index: usize, rows: &[usize]) -> Vec<f64> {
        let column = self.features[index].column;
        match &self.columns[column] {
            EncodedColumn::Numbers(values) => gather(values, rows),
            EncodedColumn::Levels { codes, .. } => {
                let level = index - self.features.partition_point(|other| other.column < column);
                rows.iter().map(|&row| f64::from(codes[row] as usize == level)).collect()
            }
        }
    }
}

fn fill_gaps(values: &[f64], range: NumberRange) -> Vec<f64> {
    if range.n_missing == 0 {
        return values.to_vec();
    }
    let mut present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let ranks = [present.len().saturating_sub(1) / 2, present.len() / 2];
    let middle = quantile::order_statistics(&mut present, &ranks);
    let median = middle[0].midpoint(middle[1]);
    values.iter().map(|&value| if value.is_nan() { median } else { value }).collect()
}

/// The values at `rows`.
pub(crate) fn gather<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

/// How many of `codes` are at each level.
pub(crate) fn count_levels(codes: impl IntoIterator<Item = u32>, n_levels: usize) -> Vec<usize> {
    let mut counts = vec![0; n_levels];
    codes.into_iter().for_each(|code| counts[code as usize] += 1);
    counts
}

/// Moves values to a mean of 0 and a range of 1, where no square overflows or vanishes.
/// Returns the former range; if that is 0, the values are left alone.
pub(crate) fn centre(values: &mut [f64]) -> f64 {
    let NumberRange { min, max, .. } = NumberRange::of(values);
    if min < max {
        values.iter_mut().for_each(|value| *value = (*value - min) / (max - min));
        let mean = crate::Summary::mean(values);
        values.iter_mut().for_each(|value| *value -= mean);
    }
    max - min
}
