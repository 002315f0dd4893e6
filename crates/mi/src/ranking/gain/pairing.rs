//! Which pairs a search keeps an eye on.

use tabsight_additive::Family;
use tabsight_base::Result;

use super::basis::Basis;
use super::candidate::Candidate;
use super::interactions::PairScreen;
use super::search::{PAIR_PRIOR, Search, read_gradients};
use crate::packed::Key;

pub(super) const N_BANDS: usize = 4;
/// The pairs that one screen hands on.
const SHORTLIST: usize = 12;
/// The most columns among which every pair is screened; of a sparse table, the likeliest few.
pub(super) const MAX_PAIRED_COLUMNS: usize = 2_000;
const MAX_PAIRED_SPARSE: usize = 64;
/// A screen of pairs counts about this many pairs of cells, within the bounds on its rows.
const PAIR_CELLS: usize = 1 << 28;
const PAIR_ROWS: [usize; 2] = [4_000, 12_000];
/// The model takes up to this many pairs that bring no new column.
const MAX_PAIRS_OF_PICKS: usize = 8;
/// A column that the picks mostly repeat could only stand in for one of them in a pair.
const MIN_NOVELTY: f64 = 0.5;
/// The most pairs outside the model that are scored at each step.
const MAX_WAITING_PAIRS: usize = 12;

impl Search<'_> {
    /// Screens pairs: `among_all` columns, or else those with a pick. Keeps the promising ones.
    pub fn find_pairs(&mut self, among_all: bool) -> Result<()> {
        let (n_columns, is_sparse) = (self.columns.len(), self.problem.plan.is_sparse);
        let picks: Vec<usize> = self.picks.iter().map(|pick| pick.at).collect();
        let mut columns: Vec<usize> = (0..n_columns).collect();
        if is_sparse {
            columns = self.offers().iter().take(MAX_PAIRED_SPARSE).map(|offer| offer.at).collect();
            columns.extend(&picks);
            columns.sort_unstable();
        }
        let among_all = among_all && columns.len() <= MAX_PAIRED_COLUMNS;
        let n_pairs = if among_all { columns.len() / 2 } else { picks.len() } * columns.len();
        let screen = PairScreen {
            columns: &columns,
            pivots: (!among_all).then_some(&picks),
            n_bands: N_BANDS,
            n_rows: (PAIR_CELLS / n_pairs.max(1)).clamp(PAIR_ROWS[0], PAIR_ROWS[1]),
            n_wanted: SHORTLIST,
            n_tries: (n_columns * n_columns.saturating_sub(1)) as f64 / 2.0 / PAIR_PRIOR,
        };
        self.pairs.retain(|pair| pair.shape.is_some() || pair.is_promising());
        let is_new = |pair| self.pairs.iter().all(|known| known.columns() != pair);
        let wanted = |pair| self.may_pair(pair) && is_new(pair);
        let mut found = screen.run(self.problem, &self.model.fit, wanted)?;
        for pair in found.iter_mut().filter(|it| it.columns().iter().any(|&c| self.is_picked(c))) {
            pair.n_tries = pair.n_tries.min((picks.len() * n_columns) as f64 / PAIR_PRIOR);
        }
        self.weigh_pairs(&mut found)?;
        self.pairs.extend(found.into_iter().filter(Candidate::is_promising));
        let priority =
            |it: &Candidate| if it.shape.is_some() { f32::MAX } else { it.best.gain as f32 };
        self.pairs.sort_by(|a, b| priority(b).total_cmp(&priority(a)));
        let n_in_model = self.pairs.iter().filter(|pair| pair.shape.is_some()).count();
        self.pairs.truncate(n_in_model + MAX_WAITING_PAIRS);
        Ok(())
    }

    /// A waiting pair's functions must be orthogonal to its columns' under the model's curvature,
    /// or it would claim a part of what a column adds alone.
    pub fn rebuild_pairs(&mut self) -> Result<()> {
        let is_due = |pair: &&mut Candidate| pair.is_stale && pair.shape.is_none();
        let due: Vec<&mut Candidate> = self.pairs.iter_mut().filter(is_due).collect();
        if due.is_empty() || self.problem.family == Family::Gaussian {
            return Ok(());
        }
        let keys = due.iter().map(|pair| pair.basis.key.clone()).collect();
        for (pair, masses) in due.into_iter().zip(self.problem.masses(&self.model.fit, keys)?) {
            let Key::Grid(axes) = &pair.basis.key else { continue };
            let basis = Basis::of_pair(axes.clone(), masses.at(0));
            if !basis.shapes.is_empty() {
                pair.basis = basis.into();
            }
        }
        Ok(())
    }

    pub fn weigh_pairs(&self, pairs: &mut [Candidate]) -> Result<()> {
        if !pairs.is_empty() {
            read_gradients(self.problem, &self.model.fit, &mut Vec::from_iter(&mut *pairs))?;
        }
        let step = self.step();
        pairs.iter_mut().for_each(|pair| pair.weigh(&step));
        Ok(())
    }

    pub fn may_pair(&self, pair: [usize; 2]) -> bool {
        let members = pair.map(|column| &self.columns[self.place(column)]);
        match members.iter().all(|member| member.shape.is_some()) {
            true => self.n_pairs_of_picks < MAX_PAIRS_OF_PICKS,
            false => members.iter().all(|member| {
                member.shape.is_some() || member.overlap.novelty(&member.basis) >= MIN_NOVELTY
            }),
        }
    }
}
