//! One choice of bins for all the pieces of a table, and the second pass that applies it.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tabsight_base::{
    Column, Dataset, Error, Monitor, Note, NoteKind, NumberRange, Result, Table, text,
};

use super::survey::{ColumnSurvey, MAX_LEVELS};
use super::{Piece, Survey};
use crate::binning::{Binning, Bins, Sample, Scale};
use crate::outline::{Outline, Role};
use crate::{BinnedColumn, Codes, Discretized, Packed};

/// The most combinations of the targets' bins, in a table that is read in pieces.
const MAX_TARGET_LEVELS: usize = 1 << 24;

/// The bins of every column, chosen from a [`Survey`] of all the pieces.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    outline: Outline,
    /// `None` for a column that is left out.
    features: Vec<Option<Binning>>,
    targets: Vec<Binning>,
    n_without_target: usize,
}

impl Survey {
    /// Screens the columns as for a table in memory, and chooses their bins.
    pub fn plan(&mut self, monitor: &Monitor) -> Result<Plan> {
        self.sample.trim();
        let n_rows = self.weights.n_rows;
        let (features, targets) = self.columns.split_at(self.n_features);
        let target_names = targets.iter().map(|target| target.name.as_str());
        let mut notes = Dataset::left_out_notes(target_names, &self.left_out);
        if n_rows == 0 {
            return Err(Error::data(format!("the table has no rows. {}", notes.join(" ")).trim()));
        }
        let mut binnings = self.choose_bins(monitor)?;

        let (mut identifiers, mut warnings) = (Vec::new(), Vec::new());
        for (index, (column, binning)) in self.columns.iter().zip(&binnings).enumerate() {
            let may_go = index < features.len() && self.columns.len() > 1;
            if column.screen(binning, n_rows, may_go, &mut warnings)? {
                identifiers.push(index);
            }
        }
        let names: Vec<&str> = identifiers.iter().map(|&at| features[at].name.as_str()).collect();
        notes.extend(Table::identifier_note(&names));
        warnings.iter().for_each(|warning| monitor.warn(warning));
        notes.extend(warnings);
        let needs_sample = |column: &ColumnSurvey| {
            let most = if self.bins == Bins::Auto { crate::binning::MAX_AUTO_BINS } else { 1 };
            column.distinct.as_ref().is_none_or(|values| values.len() > most)
        };
        if (1..n_rows).contains(&self.sample.n_rows()) && self.columns.iter().any(needs_sample) {
            notes.push(Note::new(
                NoteKind::Sampled,
                format!(
                    "The bins were chosen from a random sample of {} of the {}; all were counted.",
                    text::grouped(self.sample.n_rows()),
                    text::count(n_rows, "row")
                ),
            ));
        }

        let target_binnings = binnings.split_off(features.len());
        check_targets(targets, &target_binnings)?;
        let mut binnings: Vec<Option<Binning>> = binnings.into_iter().map(Some).collect();
        identifiers.into_iter().for_each(|index| binnings[index] = None);
        let outline = Outline {
            names: features.iter().map(|column| column.name.clone()).collect(),
            roles: binnings.iter().map(|b| b.as_ref().map_or(Role::Identifier, Role::of)).collect(),
            weights: self.weights,
            notes,
        };
        outline.candidates()?;
        let n_without_target = self.left_out.iter().take(targets.len()).sum();
        Ok(Plan { outline, features: binnings, targets: target_binnings, n_without_target })
    }

    fn choose_bins(&self, monitor: &Monitor) -> Result<Vec<Binning>> {
        let weights = self.sample.columns.get(self.columns.len());
        let units = weights.map(|weights| self.weights.to_units(weights));
        let choose = |(index, column): (usize, &ColumnSurvey)| {
            let (min, max) = column.extremes;
            if max - min == f64::INFINITY || (min <= max && !column.levels.is_empty()) {
                let problem = "mixes numbers with text, or spans more than a float can hold";
                return Err(Error::column(&column.name, problem));
            }
            if !column.levels.is_empty() {
                let scale = Scale::Levels(column.levels.iter().cloned().collect());
                return Ok(Binning { scale, has_missing: column.n_missing > 0 });
            }
            let sample = Sample {
                values: &self.sample.columns[index],
                weights: units.as_deref(),
                distinct: column.distinct.as_deref(),
                range: NumberRange { min, max, n_missing: column.n_missing },
                n_present: self.weights.n_rows - column.n_missing,
            };
            monitor.check()?;
            Binning::of_numbers(sample, self.bins, index >= self.n_features, monitor)
        };
        let chosen: Vec<Result<Binning>> =
            self.columns.par_iter().enumerate().map(choose).collect();
        chosen.into_iter().collect()
    }
}

impl ColumnSurvey {
    /// Applies the policy on levels. Returns whether the column is left out, if it `may_go`.
    fn screen(
        &self,
        binning: &Binning,
        n_rows: usize,
        may_go: bool,
        warnings: &mut Vec<Note>,
    ) -> Result<bool> {
        let Scale::Levels(levels) = &binning.scale else { return Ok(false) };
        let mut column = Column::text(&self.name, [""; 0]);
        if self.is_declared {
            column = column.declared_categorical();
        }
        // Levels beyond the limit were not kept, so only as many rows can be set against them.
        let n_present =
            if levels.len() > MAX_LEVELS { levels.len() } else { n_rows - self.n_missing };
        if column.is_identifier(levels, n_present)? && may_go {
            return Ok(true);
        }
        let what = format!("the number of levels seen in column {:?}", self.name);
        Error::check_limit(&what, levels.len(), MAX_LEVELS, "group its levels, or leave it out")?;
        warnings.extend(column.lookalike_warning(levels));
        Ok(false)
    }
}

fn check_targets(targets: &[ColumnSurvey], binnings: &[Binning]) -> Result<()> {
    let is_constant = |y: &&ColumnSurvey| y.extremes.0 >= y.extremes.1 && y.levels.len() < 2;
    if let Some(target) = targets.iter().find(is_constant) {
        let problem = "is a constant target, with only one class or value: nothing to predict";
        return Err(Error::column(&target.name, problem));
    }
    let n_levels = binnings.iter().map(Binning::n_levels).fold(1, usize::saturating_mul);
    let what = "the number of combinations of the targets' bins";
    Error::check_limit(what, n_levels, MAX_TARGET_LEVELS, "use fewer targets, or a table in memory")
}

impl Plan {
    /// What a search needs besides the counts.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// How many rows are left out because a target is missing.
    pub fn n_without_target(&self) -> usize {
        self.n_without_target
    }

    /// Bins the usable rows of `piece` for counting. Join pieces with [`Packed::append`].
    pub fn pack(&self, piece: Piece<'_, '_>, monitor: &Monitor) -> Result<Packed> {
        let usable = piece.usable()?;
        let columns = assign(&usable.features, self.features.iter().map(Option::as_ref), monitor)?;
        let parts = assign(&usable.targets, self.targets.iter().map(Some), monitor)?;
        // Every piece must number the joint target alike, so absent combinations keep a code.
        let (mut joint, mut n_levels) = (vec![0; usable.features.n_rows()], 1);
        for part in parts.iter().flatten() {
            let radix = part.n_levels as u32;
            joint.iter_mut().zip(part.iter()).for_each(|(sum, code)| *sum = *sum * radix + code);
            n_levels *= part.n_levels;
        }
        let units = usable.weights.map(|weights| self.outline.weights.to_units(&weights));
        Packed::new(&columns, &Codes::new(n_levels, joint.into_iter()), units.as_deref(), monitor)
    }

    /// Bins the features of the usable rows of `piece`. Join pieces with [`Discretized::append`].
    pub fn discretize(&self, piece: Piece<'_, '_>, monitor: &Monitor) -> Result<Discretized> {
        let usable = piece.usable()?;
        let codes = assign(&usable.features, self.features.iter().map(Option::as_ref), monitor)?;
        let columns = codes.into_iter().enumerate().filter_map(|(column, codes)| {
            Some(BinnedColumn { column, binning: self.features[column].clone()?, codes: codes? })
        });
        let summary = self.outline.weights;
        let units = usable.weights.map(|weights| summary.to_units(&weights));
        Ok(Discretized {
            columns: columns.collect(),
            notes: self.outline.notes.clone(),
            units,
            summary,
        })
    }
}

fn assign<'b>(
    table: &Table<'_>,
    binnings: impl Iterator<Item = Option<&'b Binning>>,
    monitor: &Monitor,
) -> Result<Vec<Option<Codes>>> {
    let binnings: Vec<_> = binnings.collect();
    if binnings.len() != table.n_columns() {
        return Err(Error::data("the piece has other columns than those surveyed"));
    }
    table.map_columns(monitor, |dense| binnings[dense.index].map(|b| b.assign(dense)).transpose())
}
