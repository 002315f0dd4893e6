//! The space that a stand-in searches: how a table's columns become coordinates.

use tabsight_base::distance::{Gower, Norm, Points};
use tabsight_base::{Error, Monitor, Result, Table};

use crate::Scaling;
use crate::coding::Coding;

/// How a stand-in compares rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Distance {
    /// The mean over the columns of |a − b| / range, or of 0 or 1 for levels. A gap counts as its
    /// column's typical difference.
    #[default]
    Gower,
    /// The straight-line distance between rows of finite numbers.
    Euclidean,
    /// The sum of absolute differences between them.
    Manhattan,
}

impl Distance {
    pub(super) fn norm(self) -> Option<Norm> {
        match self {
            Self::Gower => None,
            Self::Euclidean => Some(Norm::SquaredEuclidean),
            Self::Manhattan => Some(Norm::Manhattan),
        }
    }
}

pub(super) enum Space {
    /// Over the table's columns at these positions.
    Gower(Gower, Vec<usize>),
    Plain(Norm, Vec<Scaling>),
}

impl Space {
    pub fn gower(table: &Table<'_>, columns: Vec<usize>, monitor: &Monitor) -> Result<Self> {
        Ok(Self::Gower(Gower::fit(&table.select(&columns), monitor)?, columns))
    }

    pub fn plain(norm: Norm, scalings: Option<Vec<Scaling>>, table: &Table<'_>) -> Result<Self> {
        let scalings = scalings.unwrap_or_else(|| vec![Scaling::default(); table.n_columns()]);
        if scalings.len() != table.n_columns() {
            return Err(Error::data("expected one scaling for each column"));
        }
        Ok(Self::Plain(norm, scalings))
    }

    pub fn points(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Points> {
        match self {
            Self::Gower(gower, columns) => gower.points(&table.select(columns), monitor),
            Self::Plain(norm, scalings) => {
                Points::from_matrix(Scaling::read(scalings, table, monitor)?.view(), *norm, monitor)
            }
        }
    }

    pub fn coding(&self, table: &Table<'_>) -> Coding {
        match self {
            Self::Gower(..) => Coding::levels_of(table),
            Self::Plain(..) => Coding::Numbers,
        }
    }

    /// The table column behind each coordinate.
    pub fn columns(&self) -> Vec<usize> {
        match self {
            Self::Gower(gower, columns) => gower.columns().iter().map(|&at| columns[at]).collect(),
            Self::Plain(_, scalings) => (0..scalings.len()).collect(),
        }
    }

    /// Where `value` lies along the coordinate `axis`.
    pub fn coordinate(&self, axis: usize, value: f64) -> f64 {
        match self {
            Self::Gower(gower, _) => gower.coordinate(gower.columns()[axis], value),
            Self::Plain(_, scalings) => scalings[axis].apply(value),
        }
    }
}
