//! Choosing a stand-in by its errors on held-out rows.

use std::sync::Arc;

use tabsight_base::folds::{Fold, Partition};
use tabsight_base::{Groups, Monitor, Note, NoteKind, Result, Table, random, text};

use super::linear::Linear;
use super::nearest::{self, MAX_REFERENCES, Nearest, References};
use super::{Fidelity, Model, Space, StandInKind, StandInOptions, columns};
use crate::Assignment;
use crate::encoder::Costs;
use crate::engine::Encoded;
use crate::standard::Standard;

/// The rows that the kinds are compared on, and that a linear one is fitted to.
const SAMPLE_ROWS: usize = 10_000;
const N_FOLDS: usize = 5;
/// No further fold is tried once this many rows have been held out.
const HELD_OUT_ROWS: usize = 2_000;
/// The axes of a linear stand-in.
const MAX_WIDTH: usize = 200;
/// No later kind is tried once the errors are under this share of naming the largest cluster's.
const NEAR_PERFECT: f64 = 0.01;

pub(super) struct Contest<'a> {
    pub table: &'a Table<'a>,
    /// The columns that pass the input policy.
    pub usable: Vec<usize>,
    pub given: &'a Assignment,
    pub groups: Option<&'a Groups>,
    pub options: &'a StandInOptions,
}

/// A sample of the rows, and the folds of it that are held out in turn.
struct Trial<'a> {
    table: Table<'a>,
    labels: Vec<u32>,
    n_labels: usize,
    folds: Vec<Fold>,
}

impl Contest<'_> {
    /// Tries the kinds from the simplest on. A later one must save more errors than chance would.
    pub fn choose(
        &self,
        monitor: &Monitor,
        notes: &mut Vec<Note>,
    ) -> Result<(StandInKind, Model, Fidelity)> {
        let is_open = self.options.distance.norm().is_none() && !self.options.nearest_only;
        let trial = (is_open || self.groups.is_some()).then(|| self.trial()).transpose()?;
        let mut best: Option<(StandInKind, Fidelity)> = None;
        let is_settled = |best: Option<(_, Fidelity)>| {
            best.is_some_and(|it| it.1.relative_error() <= NEAR_PERFECT)
        };
        if let Some(trial) = trial.as_ref().filter(|_| is_open) {
            for kind in [StandInKind::Centres, StandInKind::WeightedCentres, StandInKind::Softmax] {
                if !is_settled(best)
                    && let Some(found) = trial.of_linear(kind, &self.usable, monitor)?
                    && best.is_none_or(|(_, best)| found.beats(&best))
                {
                    best = Some((kind, found));
                }
            }
        }
        if !is_settled(best) {
            let (rows, mut own_notes) = nearest::sample(self.given, self.options.seed);
            let space = self.space(&rows, monitor, &mut own_notes)?;
            let held_out =
                trial.as_ref().map(|trial| trial.of_nearest(&space, monitor)).transpose()?;
            if best.zip(held_out).is_none_or(|((_, best), found)| found.beats(&best)) {
                let nearest =
                    Nearest::new(self.table, self.given, space, &rows, self.groups, monitor)?;
                // Each row has been labelled without itself, but not without the rest of its group.
                let each_row = Fidelity::of(self.given, nearest.assignment.labels())?;
                let fidelity = held_out.filter(|_| self.groups.is_some()).unwrap_or(each_row);
                notes.extend(own_notes);
                return Ok((StandInKind::NearestRow, Model::Nearest(Arc::new(nearest)), fidelity));
            }
        }
        let ((kind, fidelity), trial) = best.zip(trial).expect("a linear kind was tried");
        fidelity.check()?;
        Ok((kind, self.linear(kind, &trial, monitor, notes)?, fidelity))
    }

    fn trial(&self) -> Result<Trial<'_>> {
        let rows = nearest::shuffled_sample(self.given, SAMPLE_ROWS, self.options.seed);
        let labels: Vec<u32> = rows.iter().map(|&row| self.given.labels()[row]).collect();
        let groups = self.groups.map(|groups| groups.take(&rows));
        let n_folds = groups.as_ref().map_or(rows.len(), Groups::n_groups).clamp(2, N_FOLDS);
        let rng = &mut random::stream(self.options.seed, &[u64::MAX, 1]);
        let partition = Partition::new(rows.len(), n_folds, Some(&labels), groups.as_ref(), rng)?;
        let folds = partition.iter().take((HELD_OUT_ROWS * n_folds).div_ceil(rows.len())).collect();
        Ok(Trial {
            table: self.table.take_rows(&rows),
            labels,
            n_labels: self.given.sizes().len(),
            folds,
        })
    }

    fn space(
        &self,
        references: &[usize],
        monitor: &Monitor,
        notes: &mut Vec<Note>,
    ) -> Result<Space> {
        match self.options.distance.norm() {
            Some(norm) => Space::plain(norm, self.options.scalings.clone(), self.table),
            None => Space::gower(
                self.table,
                columns::choose(self, references, monitor, notes)?,
                monitor,
            ),
        }
    }

    /// Fits `kind` to the whole sample.
    fn linear(
        &self,
        kind: StandInKind,
        trial: &Trial<'_>,
        monitor: &Monitor,
        notes: &mut Vec<Note>,
    ) -> Result<Model> {
        let standard = Standard::fit(&trial.table, &self.usable, &trial.labels, MAX_WIDTH);
        let points = standard.points(&trial.table);
        let model = Linear::fit(kind, points.view(), &trial.labels, trial.n_labels, monitor)?;
        if trial.labels.len() < self.table.n_rows() {
            let size = text::count(trial.labels.len(), "row");
            notes.push(Note::new(
                NoteKind::Sampled,
                format!("The stand-in is fitted to {size}, sampled by cluster."),
            ));
        }
        if standard.blocks.len() < self.usable.len() {
            let names: Vec<&str> =
                standard.blocks.iter().map(|it| self.table.name(it.column)).collect();
            notes.push(columns::note_on_fewer("The table is wide", &names));
        }
        let costs = Costs::additive(standard.encoder(model.weights.view(), model.intercept)?);
        Ok(Model::Linear(Arc::new(Encoded::new(costs, self.table, monitor)?)))
    }
}

impl Trial<'_> {
    /// How well `label` labels the test rows of each fold.
    fn fidelity(&self, mut label: impl FnMut(&Fold) -> Result<Vec<u32>>) -> Result<Fidelity> {
        let (mut given, mut assigned) = (Vec::new(), Vec::new());
        for fold in &self.folds {
            assigned.extend(label(fold)?);
            given.extend(fold.test.iter().map(|&row| self.labels[row]));
        }
        Fidelity::of(&Assignment::new(given, self.n_labels, None)?, &assigned)
    }

    /// None if the table is too large for this kind.
    fn of_linear(
        &self,
        kind: StandInKind,
        columns: &[usize],
        monitor: &Monitor,
    ) -> Result<Option<Fidelity>> {
        if !Linear::fits(
            kind,
            Standard::fit(&self.table, columns, &self.labels, MAX_WIDTH).width(),
            self.n_labels,
        ) {
            return Ok(None);
        }
        monitor.begin("trying stand-ins", self.folds.len());
        let label = |fold: &Fold| {
            let train = self.table.take_rows(&fold.train);
            let labels: Vec<u32> = fold.train.iter().map(|&row| self.labels[row]).collect();
            // The columns of a wide table are chosen without the held-out rows too.
            let standard = Standard::fit(&train, columns, &labels, MAX_WIDTH);
            let model =
                Linear::fit(kind, standard.points(&train).view(), &labels, self.n_labels, monitor)?;
            monitor.advance(1)?;
            Ok(model.labels(standard.points(&self.table.take_rows(&fold.test)).view()))
        };
        self.fidelity(label).map(Some)
    }

    fn of_nearest(&self, space: &Space, monitor: &Monitor) -> Result<Fidelity> {
        let points = space.points(&self.table, monitor)?;
        self.fidelity(|fold| {
            let searched = &fold.train[..fold.train.len().min(MAX_REFERENCES)];
            References::new(&points, &self.labels, searched, None, monitor)?
                .relabel(&points, &fold.test, monitor)
        })
    }
}
