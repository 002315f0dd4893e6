//! From the values of a grid, or of new rows, to the numbers that an engine works on.

use std::ops::RangeInclusive;

use tabsight_base::{Column, Error, Level, Result, Table};

use crate::Term;

/// How an engine wants the values of a grid.
#[derive(Clone)]
pub(crate) enum Coding {
    /// As numbers, which levels must be.
    Numbers,
    /// As numbers or, in the columns that have levels, as positions in them.
    Levels(Vec<Known>),
    /// As the cells of each column's term.
    Terms(Vec<Term>),
}

/// What a column of the table holds.
#[derive(Clone)]
pub(crate) struct Known {
    levels: Option<Vec<Level>>,
    has_gaps: bool,
}

impl Coding {
    pub fn levels_of(table: &Table<'_>) -> Self {
        let known = |column: &Column<'_>| Known {
            levels: column.categories().map(|categories| categories.levels().to_vec()),
            has_gaps: column.to_vec().iter().any(|value| value.is_nan()),
        };
        Self::Levels(table.columns().iter().map(known).collect())
    }

    /// The values of `axis`, which is a grid for the table's column at `index`.
    pub fn encode(&self, index: usize, axis: &Column<'_>) -> Result<Vec<f64>> {
        let Known { levels, has_gaps } = match self {
            Self::Numbers => &Known { levels: None, has_gaps: false },
            Self::Levels(known) => &known[index],
            Self::Terms(terms) => return terms[index].read(axis),
        };
        let encode = |value: f64| {
            let level = match axis.categories() {
                _ if value.is_nan() && *has_gaps => return Ok(value),
                Some(categories) if !value.is_nan() => categories.levels()[value as usize].clone(),
                _ => Level::Float(value),
            };
            let value = match levels {
                Some(known) => known.binary_search(&level).ok().map(|code| code as f64),
                None => level.as_number().filter(|number| number.is_finite()),
            };
            let expected = if levels.is_some() { "one of its levels" } else { "a finite number" };
            value.ok_or_else(|| {
                let problem =
                    format!("cannot be set to {:?}: expected {expected}", level.to_string());
                Error::column(axis.name(), problem)
            })
        };
        axis.to_vec().into_iter().map(encode).collect()
    }
}

/// For each column that has wild values, the range of the others.
#[derive(Clone, Default)]
pub(crate) struct Tame(pub Vec<Option<RangeInclusive<f64>>>);

impl Tame {
    /// `column`, which is at `index`, with its wild values missing.
    pub fn mask_column<'a>(&self, index: usize, column: &Column<'a>) -> Column<'a> {
        let Some(Some(range)) = self.0.get(index).filter(|_| column.categories().is_none()) else {
            return column.clone();
        };
        let mask = |value: f64| if range.contains(&value) { value } else { f64::NAN };
        let values: Vec<f64> = column.to_vec().into_iter().map(mask).collect();
        Column::numeric(column.name(), values).with_kind(column.kind())
    }

    pub fn mask<'a>(&self, table: &Table<'a>) -> Result<Table<'a>> {
        let columns = table.columns().iter().enumerate();
        Table::new(columns.map(|(index, column)| self.mask_column(index, column)).collect())
    }
}
