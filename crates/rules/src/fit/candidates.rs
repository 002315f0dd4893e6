//! The best candidates for the next rule, with their exact gains.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use tabsight_base::{Monitor, Result};

use super::binned::Binned;
use super::clause::{Clause, common_sign};
use super::clause_rows::ClauseRows;
use super::histogram::{LANES, Rounded};
use super::preference::{self, REUSE_FACTOR};
use super::problem::Problem;
use super::residuals::Residuals;
use super::screen::{self, Anchor, Candidate, Projected, Single};
use super::terms::{LEAST_DISPERSION, Term, Terms};
use crate::rows::RowSet;

/// Rules that one more condition may join: as many as one pass over the table serves.
const ANCHORS: usize = LANES;
/// Columns whose conditions may join an anchor: the best by their single conditions.
const PAIRED_COLUMNS: usize = 256;
/// Candidates of one condition, and of each larger number, that get their exact gain.
const FINALISTS: (usize, usize) = (3, 12);
/// A thread is given candidates with at least this many rows in all.
const TASK_ROWS: usize = 1 << 16;

/// A candidate, and what the preferences leave of its exact gain.
pub(super) struct Finalist {
    pub term: Term,
    pub score: f64,
}

pub(super) struct Candidates<'p> {
    problem: &'p Problem<'p>,
    columns: &'p [Binned],
    pub rows: ClauseRows<'p>,
    join_toll: f64,
    monitor: &'p Monitor,
}

impl<'p> Candidates<'p> {
    pub fn new(problem: &'p Problem<'p>, columns: &'p [Binned], monitor: &'p Monitor) -> Self {
        let join_toll = preference::join_toll(columns.iter().map(|it| it.splits.len()).sum());
        let rows = ClauseRows::new(columns, problem.response.n_rows());
        Self { problem, columns, rows, join_toll, monitor }
    }

    /// The best candidates, best first; with `only`, the single conditions on that column.
    pub fn best(&self, residuals: &Residuals<'_>, only: Option<usize>) -> Result<Vec<Finalist>> {
        if residuals.dispersion <= LEAST_DISPERSION {
            return Ok(Vec::new());
        }
        let rounded = Rounded::new(&residuals.rows);
        let chosen = residuals.model.terms.iter().flat_map(|term| &term.clauses);
        let used: FxHashSet<_> = chosen.map(|clause| clause.key(self.columns)).collect();
        let prefer = |clause: &mut Clause| {
            if used.contains(&clause.key(self.columns)) {
                clause.preference.factor *= REUSE_FACTOR;
            }
        };
        let singles = screen::singles(self.columns, residuals, &rounded, prefer, self.monitor)?;
        let mut ranked: Vec<&Single> =
            only.map_or(&singles[..], |at| &singles[at..=at]).iter().flatten().collect();
        ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
        let allowed = ranked
            .iter()
            .filter(|it| f64::from(it.clause.sign(self.columns)) * it.projected.g >= 0.0);
        let alone = allowed.map(|it| Candidate { clauses: vec![it.clause], score: it.score });
        let mut finalists = self.evaluate(alone, FINALISTS.0, residuals);

        let paired = self.paired_columns(&singles, &ranked);
        let mut anchors = self.first_anchors(residuals.model, &ranked);
        for size in 2..=if only.is_some() { 1 } else { self.problem.options.max_conditions } {
            let rows: Vec<RowSet> = anchors.iter().map(|clauses| self.rows.of(clauses)).collect();
            let listed = anchors.into_iter().zip(&rows);
            let listed: Vec<Anchor<'_>> =
                listed.map(|(clauses, rows)| anchor(clauses, rows, &singles, residuals)).collect();
            let join = |anchor: &Anchor<'_>, not_anchor, clause, not_clause, g| {
                self.join(anchor, not_anchor, clause, not_clause, g)
            };
            // Some will turn out to repeat others, or to have too few rows.
            let most = 4 * FINALISTS.1;
            let found = screen::extensions(
                &listed,
                &paired,
                residuals,
                &rounded,
                self.join_toll,
                most,
                join,
                self.monitor,
            )?;
            let found = self.evaluate(found.into_iter(), FINALISTS.1, residuals);
            let chosen = residuals.model.terms.iter().filter(|term| term.clauses.len() == size);
            let terms = chosen.chain(found.iter().map(|it| &it.term));
            anchors = terms.map(|term| term.clauses.clone()).take(ANCHORS).collect();
            finalists.extend(found);
        }
        sort_best_first(&mut finalists);
        Ok(finalists)
    }

    /// The sign that `monotone` asks of a rule's effect, unless its clauses ask for both.
    pub fn sign_of(&self, clauses: &[Clause]) -> Option<i8> {
        common_sign(clauses.iter().map(|clause| clause.sign(self.columns)))
    }

    /// Whether a rule for these `rows` has enough of them on each side.
    pub fn has_support(&self, rows: &RowSet) -> bool {
        let inside = rows.count();
        inside.min(rows.n_rows() - inside) >= self.problem.min_rows
    }

    fn paired_columns<'s>(
        &'s self,
        singles: &'s [Vec<Single>],
        ranked: &[&Single],
    ) -> Vec<(&'s Binned, &'s [Single])> {
        let mut best = FxHashSet::default();
        for single in ranked {
            if best.len() < PAIRED_COLUMNS {
                best.insert(single.clause.column);
            }
        }
        let columns = (0..singles.len()).filter(|column| best.contains(column));
        columns.map(|column| (&self.columns[column], &singles[column][..])).collect()
    }

    /// The chosen conditions, the best condition of each of the best columns, then the best others.
    fn first_anchors(&self, model: &Terms, ranked: &[&Single]) -> Vec<Vec<Clause>> {
        let chosen = model.terms.iter().flat_map(|term| &term.clauses).take(ANCHORS / 2);
        let with_present_preference = |clause: &Clause| {
            let mut own = ranked.iter().map(|it| it.clause).filter(|it| it.column == clause.column);
            own.find(|it| it.key(self.columns) == clause.key(self.columns)).unwrap_or(*clause)
        };
        let mut seen_columns = FxHashSet::default();
        let leading =
            ranked.iter().filter(|it| seen_columns.insert(it.clause.column)).take(ANCHORS / 2);
        let all =
            chosen.map(with_present_preference).chain(leading.chain(ranked).map(|it| it.clause));
        let mut seen = FxHashSet::default();
        all.filter(|clause| seen.insert(clause.key(self.columns)))
            .take(ANCHORS)
            .map(|clause| vec![clause])
            .collect()
    }

    /// The clauses of a quadrant whose sum of gradients is `g`, if they may form a rule.
    fn join(
        &self,
        anchor: &Anchor<'_>,
        not_anchor: bool,
        clause: Clause,
        not_clause: bool,
        g: f64,
    ) -> Option<Vec<Clause>> {
        if not_anchor && anchor.clauses.len() > 1 {
            return None;
        }
        let clause = clause.turned(not_clause, self.columns);
        let mut clauses: Vec<Clause> =
            anchor.clauses.iter().map(|it| it.turned(not_anchor, self.columns)).collect();
        for other in clauses.iter().filter(|other| other.column == clause.column) {
            // Two clauses on one column must be the ends of a band.
            let column = &self.columns[clause.column];
            if other.as_cut(column)?.1 == clause.as_cut(column)?.1 {
                return None;
            }
        }
        clauses.push(clause);
        clauses.sort_by_key(|it| (it.column, it.bins.contains(0)));
        (f64::from(self.sign_of(&clauses)?) * g >= 0.0).then_some(clauses)
    }

    /// The exact gains of the first `most` distinct `candidates` that may be rules.
    fn evaluate(
        &self,
        candidates: impl Iterator<Item = Candidate>,
        most: usize,
        residuals: &Residuals<'_>,
    ) -> Vec<Finalist> {
        let mut seen = FxHashSet::default();
        let identity = |it: &Clause| (it.column, it.bins, it.moved.is_some());
        let mut candidates = candidates
            .filter(|it| seen.insert(it.clauses.iter().map(identity).collect::<Vec<_>>()));
        let mut finalists = Vec::new();
        while finalists.len() < most {
            let batch: Vec<Candidate> = candidates.by_ref().take(most - finalists.len()).collect();
            if batch.is_empty() {
                break;
            }
            let batch =
                batch.into_par_iter().with_min_len(TASK_ROWS.div_ceil(residuals.rows.len()));
            finalists.par_extend(batch.filter_map(|it| self.finalist(it.clauses, residuals)));
        }
        sort_best_first(&mut finalists);
        finalists
    }

    fn finalist(&self, mut clauses: Vec<Clause>, residuals: &Residuals<'_>) -> Option<Finalist> {
        let mut rows = Some(self.rows.of(&clauses)).filter(|rows| self.has_support(rows))?;
        let share = rows.count() as f64 / rows.n_rows() as f64;
        if clauses.len() == 1 && share > 0.5 {
            (clauses[0], rows) = (clauses[0].negated(self.columns), rows.complement());
        }
        let (overlap, sign) = (residuals.overlap(&rows), self.sign_of(&clauses)?);
        let gain = residuals.gain(&overlap);
        if f64::from(sign) * overlap.g < 0.0 || gain < 1e-6 || residuals.is_spanned(&overlap) {
            return None;
        }
        let score =
            preference::score(gain, clauses.iter().map(|it| it.preference), share, self.join_toll);
        let term = Term { clauses, rows, output: residuals.output, sign, gain, is_doubtful: true };
        Some(Finalist { term, score })
    }
}

fn anchor<'r>(
    clauses: Vec<Clause>,
    rows: &'r RowSet,
    singles: &[Vec<Single>],
    residuals: &Residuals<'_>,
) -> Anchor<'r> {
    let single = singles[clauses[0].column].iter().find(|it| it.clause.bins == clauses[0].bins);
    let projected = match single.filter(|_| clauses.len() == 1 && clauses[0].moved.is_none()) {
        Some(single) => single.projected.clone(),
        None => {
            let overlap = residuals.overlap(rows);
            Projected::new(overlap.g, overlap.h, residuals)
        }
    };
    Anchor { clauses, rows, projected }
}

/// Scores that differ only by rounding keep their order, which ignores that of the rows.
fn sort_best_first(finalists: &mut [Finalist]) {
    let columns = |it: &Finalist| it.term.clauses.iter().map(|it| it.column).collect::<Vec<_>>();
    finalists.sort_by(|a, b| {
        (b.score as f32).total_cmp(&(a.score as f32)).then_with(|| columns(a).cmp(&columns(b)))
    });
}
