//! The second pass over a table in pieces, which bins each by the plan.

use tabsight_base::{Column, Error, Groups, Monitor, Result, Table, screen};

use super::Piece;
use crate::binning::Binning;
use crate::counting::Panels;
use crate::outcome_plan::OutcomePlan;
use crate::packed::{Observed, Outcome, StoredCodes};
use crate::target::numbers;
use crate::{BinnedColumn, Codes, Discretized, Packed, Plan};

impl Plan {
    /// Bins the usable rows of `piece`. Join pieces with [`Packed::append`].
    ///
    /// # Errors
    ///
    /// If the piece has columns, levels or gaps that the survey did not see.
    pub fn pack(&self, piece: Piece<'_, '_>, monitor: &Monitor) -> Result<Packed> {
        let usable = piece.usable(self.target.tame.as_ref())?;
        let mut columns = self.assign(&usable.features, monitor)?;
        columns
            .iter_mut()
            .zip(&self.roles)
            .for_each(|(codes, role)| _ = codes.take_if(|_| !role.varies()));
        // Every piece must number the joint target alike, so absent combinations keep a code.
        let (mut joint, mut n_levels) = (vec![0; usable.features.n_rows()], 1);
        if !self.target.binnings.is_empty() {
            let binnings: Vec<_> = self.target.binnings.iter().map(Some).collect();
            for part in assign(&usable.targets, &binnings, monitor)?.iter().flatten() {
                let radix = part.n_levels as u32;
                joint
                    .iter_mut()
                    .zip(part.iter())
                    .for_each(|(sum, code)| *sum = *sum * radix + code);
                n_levels *= part.n_levels;
            }
        }
        let counted = Codes::new(n_levels, joint.into_iter());

        let target = |at: usize| usable.targets.columns().get(at).map(numbers).unwrap_or_default();
        let observed = match &self.target.outcome {
            None | Some(OutcomePlan::Classes { .. }) => Observed::Classes(counted.clone()),
            Some(OutcomePlan::Values(_)) => Observed::Values(target(0)),
            Some(OutcomePlan::Rate) => {
                let (events, mut exposure) = (target(0), target(1));
                exposure.resize(events.len(), 1.0);
                Observed::Events { events, exposure }
            }
            Some(OutcomePlan::Survival { event, .. }) => {
                let events = target(1).into_iter().map(|code| f64::from(code == *event)).collect();
                Observed::Events { events, exposure: target(0) }
            }
        };
        let groups = usable.groups.as_ref().map(|table| {
            table.columns().first().map(Groups::from_column).transpose()?;
            Ok::<_, Error>(screen::row_keys(&[table]))
        });
        let (groups, weights) = (groups.transpose()?, usable.weights.as_deref());
        let relative = weights.map(|weights| self.weights.relative(weights));
        let outcome = Outcome::if_needed(self.target.outcome.as_ref(), observed, relative, groups);
        if self.target.outcome.is_some() {
            return Ok(Packed::of_columns(
                columns.into_iter().map(|it| it.map(StoredCodes::Dense)),
                outcome,
            ));
        }
        let units = weights.map(|weights| self.weights.to_units(weights));
        Ok(Packed::of_panels(Panels::new(&columns, &counted, units.as_deref(), monitor)?, outcome))
    }

    /// Bins the features of the usable rows of `piece`. Join pieces with [`Discretized::append`].
    ///
    /// # Errors
    ///
    /// As for [`pack`](Self::pack).
    pub fn discretize(&self, piece: Piece<'_, '_>, monitor: &Monitor) -> Result<Discretized> {
        let usable = piece.usable(None)?;
        let codes = self.assign(&usable.features, monitor)?;
        let columns = codes.into_iter().enumerate().filter_map(|(column, codes)| {
            let binning = self.features[column].as_ref()?.binning.clone();
            Some(BinnedColumn { column, binning, codes: codes? })
        });
        let units = usable.weights.map(|weights| self.weights.to_units(&weights));
        Ok(Discretized {
            columns: columns.collect(),
            notes: self.notes.clone(),
            units,
            summary: self.weights,
        })
    }

    fn assign(&self, features: &Table<'_>, monitor: &Monitor) -> Result<Vec<Option<Codes>>> {
        let binnings: Vec<_> =
            self.features.iter().map(|it| it.as_ref().map(|it| &it.binning)).collect();
        let tail = |at: usize| self.features.get(at)?.as_ref()?.tail.as_ref();
        if (0..binnings.len()).all(|at| tail(at).is_none()) {
            return assign(features, &binnings, monitor);
        }
        let columns = features.columns().iter().enumerate();
        let pooled = columns
            .map(|(at, it)| tail(at).map_or_else(|| Column::clone(it), |tail| tail.pool(it)));
        assign(&Table::new(pooled.collect())?, &binnings, monitor)
    }
}

fn assign(
    table: &Table<'_>,
    binnings: &[Option<&Binning>],
    monitor: &Monitor,
) -> Result<Vec<Option<Codes>>> {
    if binnings.len() != table.n_columns() {
        return Err(Error::data("the piece has other columns than those surveyed"));
    }
    table.map_columns(monitor, |dense| binnings[dense.index].map(|b| b.assign(dense)).transpose())
}
