//! One choice of bins for all the pieces of a table, by the policy for a table in memory.

use rayon::prelude::*;
use tabsight_base::screen::{self, Verdict};
use tabsight_base::{Dataset, Error, Monitor, Note, NoteKind, Result, text};

use super::survey::ColumnSurvey;
use super::{MAX_LEVELS, Survey};
use crate::binning::{Binning, Bins, Coding, Purpose, Sample};
use crate::plan::{FeaturePlan, Plan, Role};

impl Survey {
    /// Screens the columns as for a table in memory, and chooses their bins.
    ///
    /// # Errors
    ///
    /// If no row is usable, or the policy refuses a column or the target.
    pub fn plan(&mut self, monitor: &Monitor) -> Result<Plan> {
        self.sample.trim();
        let (features, targets) = self.columns.split_at(self.n_features);
        let mut notes =
            Dataset::left_out_notes(targets.iter().map(ColumnSurvey::name), &self.left_out);
        if self.weights.n_rows == 0 {
            return Err(Error::data(format!("the table has no rows. {}", notes.join(" ")).trim()));
        }
        let weights = self.sample.columns.get(self.columns.len());
        let units = weights.map(|weights| self.weights.to_units(weights));
        let (target, n_wild) = self.plan_target(units.as_deref(), &mut notes, monitor)?;

        let summaries: Vec<_> = features.iter().map(|column| column.summary.clone()).collect();
        let mut verdicts = screen::screen_summaries(&summaries, monitor, &mut notes)?;
        if self.columns.len() == 1 && verdicts[0] == Verdict::Identifier {
            verdicts[0] = Verdict::Usable;
            notes.pop();
        }
        if self.method.is_none() {
            // A plain measure takes every level as it is.
            let pools = |note: &Note| {
                verdicts
                    .iter()
                    .any(|it| matches!(it, Verdict::LongTail(tail) if tail.note() == *note))
            };
            notes.retain(|note| !pools(note));
            verdicts
                .iter_mut()
                .filter(|it| matches!(it, Verdict::LongTail(_)))
                .for_each(|it| *it = Verdict::Usable);
        }
        let purpose = target.feature_purpose();
        let plan = |(index, verdict): (usize, &Verdict)| {
            let plan = || self.plan_feature(index, verdict, purpose, units.as_deref(), monitor);
            (*verdict != Verdict::Identifier).then(plan).transpose()
        };
        let plans: Vec<Result<_>> = verdicts.par_iter().enumerate().map(plan).collect();
        let plans: Vec<Option<FeaturePlan>> = plans.into_iter().collect::<Result<_>>()?;
        notes.extend(self.sample_note(purpose));

        let role = |(plan, verdict): (&Option<FeaturePlan>, &Verdict)| match plan {
            None => Role::Identifier,
            Some(_) if *verdict == Verdict::Constant => Role::Constant,
            Some(plan) => Role::of(&plan.binning),
        };
        let plan = Plan {
            names: features.iter().map(|column| column.name().to_owned()).collect(),
            roles: plans.iter().zip(&verdicts).map(role).collect(),
            features: plans,
            target,
            weights: self.weights.without(n_wild),
            has_groups: self.has_groups,
            copies: 1.0,
            is_sparse: false,
            n_without_target: self.left_out.iter().take(targets.len()).sum(),
            notes,
        };
        plan.candidates().map(|_| plan)
    }

    fn plan_feature(
        &self,
        index: usize,
        verdict: &Verdict,
        purpose: Purpose,
        units: Option<&[u64]>,
        monitor: &Monitor,
    ) -> Result<FeaturePlan> {
        let (column, kind) = (&self.columns[index], self.columns[index].summary.kind());
        if let Verdict::LongTail(tail) = verdict {
            let has_missing = column.summary.n_missing() > 0;
            let binning = Binning { coding: Coding::Levels(tail.levels()), has_missing };
            return Ok(FeaturePlan {
                binning,
                positions: Vec::new(),
                kind,
                tail: Some(tail.clone()),
            });
        }
        let binning = self.binning(index, purpose, units, monitor)?;
        let positions = match &binning.coding {
            _ if purpose != Purpose::Curve => Vec::new(),
            Coding::Levels(levels) => column.ranks(levels).unwrap_or_default(),
            Coding::Edges(_) => {
                let values = &self.sample.columns[index];
                binning.positions(values, &binning.codes_of(values), self.bins)
            }
        };
        Ok(FeaturePlan { binning, positions, kind, tail: None })
    }

    /// The bins of the feature or target at `index`.
    pub(super) fn binning(
        &self,
        index: usize,
        purpose: Purpose,
        units: Option<&[u64]>,
        monitor: &Monitor,
    ) -> Result<Binning> {
        monitor.check()?;
        let summary = &self.columns[index].summary;
        let (range, levels) = (summary.range(), summary.levels());
        if range.max - range.min == f64::INFINITY || (range.min <= range.max && !levels.is_empty())
        {
            let problem = "mixes numbers with text, or spans more than a float can hold";
            return Err(Error::column(summary.name(), problem));
        }
        if levels.is_empty() {
            return Binning::of_numbers(self.numbers(index, units), self.bins, purpose, monitor);
        }
        let what = format!("the number of levels seen in column {:?}", summary.name());
        let n_levels = levels.len() + usize::from(!summary.has_all_levels());
        Error::check_limit(&what, n_levels, MAX_LEVELS, "group its levels, or leave it out")?;
        Ok(Binning { coding: Coding::Levels(levels.to_vec()), has_missing: range.n_missing > 0 })
    }

    pub(super) fn numbers<'a>(&'a self, index: usize, units: Option<&'a [u64]>) -> Sample<'a> {
        let (column, range) = (&self.columns[index], self.columns[index].summary.range());
        Sample {
            values: &self.sample.columns[index],
            weights: units,
            distinct: column.distinct.as_deref(),
            range,
            n_present: self.weights.n_rows - range.n_missing,
        }
    }

    fn sample_note(&self, purpose: Purpose) -> Option<Note> {
        let (n_rows, n_drawn) = (self.weights.n_rows, self.sample.n_rows());
        let most = if self.bins == Bins::Auto { purpose.n_bins(n_rows) } else { 1 };
        let has_many = |it: &ColumnSurvey| it.distinct.as_ref().is_none_or(|all| all.len() > most);
        let is_sampled = self.bins.reads_values() && (1..n_rows).contains(&n_drawn);
        (is_sampled && self.columns.iter().any(has_many)).then(|| {
            let (drawn, all) = (text::grouped(n_drawn), text::count(n_rows, "row"));
            let sentence = format!("The bins were chosen from a random sample of {drawn} of the {all}; all were counted.");
            Note::new(NoteKind::Sampled, sentence)
        })
    }
}
