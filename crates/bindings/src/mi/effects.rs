//! The target by band, as plain lists.

use pyo3::prelude::*;
use tabsight_mi::{EffectTable, Effects, Estimate};

use crate::level::PyLevel;

#[derive(IntoPyObject)]
pub struct EffectsOut {
    measure: &'static str,
    classes: Vec<PyLevel>,
    overall: Vec<f64>,
    tables: Vec<TableOut>,
}

/// The last three have a row for each band or cell, with NaN where it is empty.
#[derive(IntoPyObject)]
struct TableOut {
    columns: Vec<usize>,
    bands: Vec<Vec<String>>,
    are_ordered: Vec<bool>,
    n_rows: Vec<usize>,
    values: Vec<Vec<f64>>,
    lows: Vec<Vec<f64>>,
    highs: Vec<Vec<f64>>,
}

impl From<Effects> for EffectsOut {
    fn from(effects: Effects) -> Self {
        Self {
            measure: effects.measure.into(),
            classes: effects.classes.into_iter().map(PyLevel).collect(),
            overall: effects.overall,
            tables: effects.tables.into_iter().map(Into::into).collect(),
        }
    }
}

impl From<EffectTable> for TableOut {
    fn from(table: EffectTable) -> Self {
        let each = |part: fn(Estimate) -> f64| {
            let row = |row: &Vec<Option<Estimate>>| {
                row.iter().map(|it| it.map_or(f64::NAN, part)).collect()
            };
            table.estimates.iter().map(row).collect()
        };
        let (values, lows, highs) = (each(|it| it.value), each(|it| it.low), each(|it| it.high));
        let EffectTable { columns, bands, are_ordered, n_rows, .. } = table;
        Self { columns, bands, are_ordered, n_rows, values, lows, highs }
    }
}
