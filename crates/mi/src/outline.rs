//! What a search must know about a table besides its counts.

use serde::{Deserialize, Serialize};
use tabsight_base::{Dataset, Error, Input, Monitor, Note, Result, Screened, Table};

use crate::Codes;
use crate::binning::{Binning, Bins, Scale};
use crate::counting::Packed;
use crate::weights::{self, WeightSummary};

/// The names, roles and size of a binned table, and the notes on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outline {
    pub(crate) names: Vec<String>,
    pub(crate) roles: Vec<Role>,
    pub(crate) weights: WeightSummary,
    pub(crate) notes: Vec<Note>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    Varying { n_levels: usize, is_categorical: bool },
    Constant,
    Identifier,
}

impl Role {
    pub fn of(binning: &Binning) -> Self {
        let is_categorical = matches!(binning.scale, Scale::Levels(_));
        match binning.n_levels() {
            0 | 1 => Self::Constant,
            n_levels => Self::Varying { n_levels, is_categorical },
        }
    }

    pub fn n_levels(self) -> usize {
        if let Self::Varying { n_levels, .. } = self { n_levels } else { 0 }
    }

    pub fn varies(self) -> bool {
        matches!(self, Self::Varying { .. })
    }
}

impl Outline {
    /// Screens, bins and packs a table that is in memory. `targets` may have no columns.
    pub(crate) fn with_codes(
        features: &Table<'_>,
        targets: &Table<'_>,
        weights: Option<&[f64]>,
        bins: Bins,
        monitor: &Monitor,
    ) -> Result<(Self, Packed)> {
        let Dataset { features, targets, weights, mut notes, .. } =
            Input::new(features, targets).weights(weights).read(monitor)?;
        let (summary, units) = weights::in_units(weights.as_deref(), features.n_rows());
        let units = units.as_deref();
        let parts = targets
            .map_columns(monitor, |y| Ok(Binning::apply(y, bins, true, units, monitor)?.1))?;
        let target = Codes::joint(parts.iter(), features.n_rows(), monitor)?;
        let screened = features.screen(monitor, &mut notes, |column| {
            let (binning, codes) = Binning::apply(column, bins, false, units, monitor)?;
            Ok((Role::of(&binning), Some(codes)))
        })?;
        let (roles, columns): (Vec<_>, Vec<_>) = screened
            .into_iter()
            .map(|column| match column {
                Screened::Usable(binned) => binned,
                Screened::Constant => (Role::Constant, None),
                Screened::Identifier => (Role::Identifier, None),
            })
            .unzip();
        let names = features.columns().iter().map(|column| column.name().to_owned()).collect();
        let packed = Packed::new(&columns, &target, units, monitor)?.keeping(columns);
        Ok((Self { names, roles, weights: summary, notes }, packed))
    }

    /// What was left out or sampled.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// The positions of the columns that were not left out.
    pub(crate) fn candidates(&self) -> Result<Vec<usize>> {
        let kept = (0..self.roles.len()).filter(|&column| self.roles[column] != Role::Identifier);
        let kept: Vec<usize> = kept.collect();
        if kept.is_empty() { Err(no_columns_left(&self.notes)) } else { Ok(kept) }
    }
}

pub(crate) fn no_columns_left(notes: &[Note]) -> Error {
    Error::data(format!("no feature columns are left. {}", notes.join(" ")))
}
