//! A binned table or a piece of one, and the queries that it answers.
//!
//! Every answer is a sum over rows, so those of pieces add up. A query carries all that it needs,
//! so a piece has no state, and one that is lost can be binned again.

mod kernel;
mod outcome;
mod pairs;
mod recent;
mod residuals;
mod rows;
mod source;
mod sums;
mod tasks;

use std::borrow::Cow;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tabsight_base::{Error, Groups, Result};

use crate::Codes;
use crate::codes::CodeValues;
use crate::counting::Panels;
pub(crate) use kernel::LevelSums;
pub(crate) use outcome::{Observed, Outcome};
pub(crate) use pairs::{PairCells, PairQuery};
use recent::{Recent, SharedCodes};
pub(crate) use residuals::{Residuals, ResidualsQuery};
pub use source::{CountSource, Counts, Query};
pub(crate) use sums::{Line, Predictor, Summand, Sums, SumsQuery};

/// Fewer rows are not worth another thread.
const MIN_PARALLEL_ROWS: usize = 1 << 13;

/// A binned table, or a piece of one, in about a byte per cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Packed {
    storage: Storage,
    outcome: Option<Outcome>,
    #[serde(skip)]
    recent: Recent,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Storage {
    /// Row by row, for count tables.
    Panels(Panels),
    /// Column by column, for a model. `None` for a column that is left out.
    Columns(Vec<Option<StoredCodes>>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum StoredCodes {
    Dense(Codes),
    Sparse(SparseCodes),
}

/// The codes of some ascending `rows`. All other rows have the code `usual`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SparseCodes {
    pub rows: Vec<u32>,
    pub codes: Codes,
    pub usual: u32,
}

/// What divides the rows into levels, by which something is summed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Key {
    Column(usize),
    /// The bands of two columns; those of the second change fastest.
    Grid([Bands; 2]),
    /// How many steps of the baseline hazard a row lived to see.
    Time,
}

/// A column's levels, merged into a few bands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Bands {
    pub column: usize,
    pub n_bands: usize,
    pub of_level: Vec<u8>,
}

impl From<Panels> for Packed {
    fn from(panels: Panels) -> Self {
        Self::of_panels(panels, None)
    }
}

impl Packed {
    pub(crate) fn of_panels(panels: Panels, outcome: Option<Outcome>) -> Self {
        Self { storage: Storage::Panels(panels), outcome, recent: Recent::default() }
    }

    pub(crate) fn of_columns(
        columns: impl Iterator<Item = Option<StoredCodes>>,
        outcome: Option<Outcome>,
    ) -> Self {
        Self { storage: Storage::Columns(columns.collect()), outcome, recent: Recent::default() }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        match &self.storage {
            Storage::Panels(panels) => panels.n_rows(),
            Storage::Columns(_) => self.outcome.as_ref().map_or(0, Outcome::n_rows),
        }
    }

    /// Roughly the memory that it takes.
    pub fn n_bytes(&self) -> usize {
        let size = |stored: &StoredCodes| match stored {
            StoredCodes::Dense(Codes { values: CodeValues::Bytes(codes), .. }) => codes.len(),
            StoredCodes::Dense(codes) => 4 * codes.n_rows(),
            StoredCodes::Sparse(sparse) => 5 * sparse.rows.len(),
        };
        let codes = match &self.storage {
            Storage::Panels(panels) => panels.n_bytes(),
            Storage::Columns(columns) => columns.iter().flatten().map(size).sum(),
        };
        codes + self.outcome.as_ref().map_or(0, Outcome::n_bytes)
    }

    /// Adds the rows of another piece.
    ///
    /// # Errors
    ///
    /// If the two were not binned by the same plan.
    pub fn append(&mut self, other: Self) -> Result<()> {
        self.recent = Recent::default();
        match (&mut self.storage, other.storage) {
            (Storage::Panels(own), Storage::Panels(more)) => own.append(more)?,
            (Storage::Columns(own), Storage::Columns(more)) if own.len() == more.len() => {
                for pair in own.iter_mut().zip(&more) {
                    match pair {
                        (None, None) => {}
                        (Some(StoredCodes::Dense(own)), Some(StoredCodes::Dense(more)))
                            if own.n_levels == more.n_levels =>
                        {
                            own.append(more);
                        }
                        _ => return Err(other_plan()),
                    }
                }
            }
            _ => return Err(other_plan()),
        }
        if let (Some(own), Some(more)) = (&mut self.outcome, other.outcome) {
            own.append(more);
        }
        Ok(())
    }

    pub(crate) fn panels(&self) -> Result<&Panels> {
        match &self.storage {
            Storage::Panels(panels) => Ok(panels),
            Storage::Columns(_) => Err(other_plan()),
        }
    }

    fn outcome(&self) -> Result<&Outcome> {
        self.outcome.as_ref().ok_or_else(other_plan)
    }

    fn stored(&self, column: usize) -> Option<&StoredCodes> {
        let Storage::Columns(columns) = &self.storage else { return None };
        columns.get(column)?.as_ref()
    }

    /// The codes of a column that varies.
    pub(crate) fn column(&self, column: usize) -> Result<Cow<'_, Codes>> {
        match self.stored(column) {
            None => Ok(self.panels()?.codes(Some(column))),
            Some(StoredCodes::Dense(codes)) => Ok(Cow::Borrowed(codes)),
            Some(StoredCodes::Sparse(SparseCodes { rows, codes, usual })) => {
                let mut all = vec![*usual; self.n_rows()];
                codes.zip(0, rows.iter(), |&row, code| all[row as usize] = code as u32);
                Ok(Cow::Owned(Codes::new(codes.n_levels, all.into_iter())))
            }
        }
    }

    /// Each row's level of each key.
    fn all_codes(&self, keys: &[&Key]) -> Result<Vec<SharedCodes<'_>>> {
        let is_stored = |key: &&Key| match key {
            Key::Column(column) => matches!(self.stored(*column), Some(StoredCodes::Dense(_))),
            _ => matches!(key, Key::Time),
        };
        match keys.iter().all(is_stored) || self.n_rows() < MIN_PARALLEL_ROWS {
            true => keys.iter().map(|key| self.codes(key)).collect(),
            false => keys.par_iter().map(|key| self.codes(key)).collect(),
        }
    }

    fn codes(&self, key: &Key) -> Result<SharedCodes<'_>> {
        let made = match key {
            Key::Time => return Ok(SharedCodes::Stored(self.outcome()?.levels())),
            Key::Column(column) => match self.stored(*column) {
                Some(StoredCodes::Dense(codes)) => return Ok(SharedCodes::Stored(codes)),
                _ => self.recent.get_or_make(key, || Ok(self.column(*column)?.into_owned())),
            },
            Key::Grid(axes) => self.recent.get_or_make(key, || {
                let (mut cells, mut n_cells) = (vec![0_u8; self.n_rows()], 1);
                for Bands { column, n_bands, of_level } in axes.iter().rev() {
                    let steps: Vec<u8> = of_level.iter().map(|band| band * n_cells as u8).collect();
                    self.column(*column)?.add_mapped(0, &steps, &mut cells);
                    n_cells *= n_bands;
                }
                Ok(Codes { n_levels: n_cells, values: CodeValues::Bytes(cells) })
            }),
        };
        made.map(SharedCodes::Made)
    }

    /// The weights and groups of the rows.
    pub(crate) fn design(&self) -> Result<(Option<&[f64]>, Option<Groups>)> {
        let outcome = self.outcome()?;
        Ok((outcome.weights.as_deref(), outcome.groups.as_ref().map(Groups::new)))
    }
}

fn other_plan() -> Error {
    Error::data("the pieces were not binned by the same plan, or not for this purpose")
}
