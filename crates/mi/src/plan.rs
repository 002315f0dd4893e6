//! How each column of a table is binned, and all else that a search must know besides the counts.

use serde::{Deserialize, Serialize};
use tabsight_base::screen::LongTail;
use tabsight_base::{
    Dataset, Dense, DenseValues, Error, Kind, Monitor, Note, NoteKind, Result, Screened, text,
};

use crate::binning::{Binning, Bins, Coding, Purpose};
use crate::counting::Panels;
use crate::packed::{Packed, StoredCodes};
use crate::target::TargetPlan;
use crate::weights::{self, WeightSummary};
use crate::{Codes, Method};

/// The bins of every column of a table, its size, and the notes on it. See [`Survey`](crate::Survey).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(crate) names: Vec<String>,
    pub(crate) roles: Vec<Role>,
    /// `None` for a column that is left out.
    pub(crate) features: Vec<Option<FeaturePlan>>,
    pub(crate) target: TargetPlan,
    pub(crate) weights: WeightSummary,
    pub(crate) has_groups: bool,
    /// See [`Dataset::mean_copies`].
    pub(crate) copies: f64,
    pub(crate) is_sparse: bool,
    pub(crate) n_without_target: usize,
    pub(crate) notes: Vec<Note>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FeaturePlan {
    pub binning: Binning,
    /// For a model, where each bin or ordered level lies. Empty for levels without an order.
    pub positions: Vec<f64>,
    pub kind: Kind,
    /// For a table in pieces, the rare levels that each piece pools.
    pub tail: Option<LongTail>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Role {
    Varying { n_levels: usize, is_categorical: bool },
    Constant,
    Identifier,
}

impl Role {
    pub fn of(binning: &Binning) -> Self {
        let is_categorical = matches!(binning.coding, Coding::Levels(_));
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

impl FeaturePlan {
    fn apply(
        column: Dense<'_>,
        bins: Bins,
        purpose: Purpose,
        units: Option<&[u64]>,
        monitor: &Monitor,
    ) -> Result<(Self, Codes)> {
        let (binning, codes) = Binning::apply(column, bins, purpose, units, monitor)?;
        let positions = match column.values {
            _ if purpose != Purpose::Curve => Vec::new(),
            DenseValues::Numeric(values, _) => binning.positions(values, &codes, bins),
            DenseValues::Categorical(categories) => {
                let is_meant = categories.order().is_some_and(|order| !order.may_be_arbitrary());
                let ranks = categories.ranks().filter(|_| is_meant).unwrap_or_default();
                ranks.into_iter().map(|rank| rank as f64).collect()
            }
        };
        Ok((Self { binning, positions, kind: column.column.kind(), tail: None }, codes))
    }
}

impl Plan {
    /// Screens, bins and packs a table that is in memory, for a ranking by `method` or for measures.
    pub(crate) fn of_dataset(
        dataset: &Dataset<'_>,
        bins: Bins,
        method: Option<Method>,
        monitor: &Monitor,
    ) -> Result<(Self, Packed)> {
        let mut notes = dataset.notes.clone();
        if method != Some(Method::Gain) {
            // Counts of bins take classes and quantities alike.
            notes.retain(|note| note.kind() != NoteKind::Task);
        }
        let pooled = method.map(|_| dataset.features.pool_long_tails(&mut notes));
        let features = pooled.as_ref().unwrap_or(&dataset.features);
        let (summary, units) = weights::in_units(dataset.weights.as_deref(), features.n_rows());
        let units = units.as_deref();
        let (target, counted, outcome) =
            TargetPlan::of_dataset(dataset, bins, method, &summary, units, monitor)?;
        let apply = |column: Dense<'_>| {
            FeaturePlan::apply(column, bins, target.feature_purpose(), units, monitor)
        };
        let (mut roles, mut plans, mut columns) = (Vec::new(), Vec::new(), Vec::new());
        for screened in features.screen(monitor, &mut notes, apply)? {
            roles.push(match &screened {
                Screened::Usable((plan, _)) => Role::of(&plan.binning),
                Screened::Constant => Role::Constant,
                _ => Role::Identifier,
            });
            let (plan, codes) = screened.usable().unzip();
            plans.push(plan);
            columns.push(codes);
        }
        let packed = if target.outcome.is_some() {
            Packed::of_columns(columns.into_iter().map(|it| it.map(StoredCodes::Dense)), outcome)
        } else {
            let panels = Panels::new(&columns, &counted, units, monitor)?;
            Packed::of_panels(panels.keeping(columns), outcome)
        };
        let plan = Self {
            names: features.columns().iter().map(|column| column.name().to_owned()).collect(),
            roles,
            features: plans,
            target,
            weights: summary,
            has_groups: dataset.groups.is_some(),
            copies: dataset.mean_copies(),
            is_sparse: false,
            n_without_target: 0,
            notes,
        };
        Ok((plan, packed))
    }

    /// What was left out or sampled.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// How many rows of a table in pieces are left out because a target is missing.
    pub fn n_without_target(&self) -> usize {
        self.n_without_target
    }

    /// The positions of the columns that were not left out.
    pub(crate) fn candidates(&self) -> Result<Vec<usize>> {
        let kept = (0..self.roles.len()).filter(|&column| self.roles[column] != Role::Identifier);
        let kept: Vec<usize> = kept.collect();
        if kept.is_empty() { Err(no_columns_left(&self.notes)) } else { Ok(kept) }
    }

    /// The positions of the columns that vary.
    pub(crate) fn varying(&self) -> Vec<usize> {
        (0..self.roles.len()).filter(|&column| self.roles[column].varies()).collect()
    }

    /// The plan of a column that varies.
    pub(crate) fn feature(&self, column: usize) -> &FeaturePlan {
        self.features[column].as_ref().expect("a column that varies has bins")
    }

    /// A note that opens with `opening` and lists the `columns`, if there are any.
    pub(crate) fn note_on(&self, columns: &[usize], kind: NoteKind, opening: &str) -> Option<Note> {
        let names: Vec<&String> = columns.iter().map(|&column| &self.names[column]).collect();
        let note = || Note::new(kind, format!("{opening}: {}.", text::list(&names))).about(&names);
        (!names.is_empty()).then(note)
    }
}

pub(crate) fn no_columns_left(notes: &[Note]) -> Error {
    Error::data(format!("no feature columns are left. {}", notes.join(" ")))
}
