//! Choosing the rules one at a time, each for what it adds to the others.

use tabsight_base::{Monitor, Result};

use super::binned::{Axis, Binned};
use super::candidates::{Candidates, Finalist};
use super::clause::Clause;
use super::problem::Problem;
use super::residuals::Residuals;
use super::terms::{Term, Terms};
use super::{effects, slide, stopping, thinning};

/// The rise in the log-likelihood below which a refit between steps is done.
const TOLERANCE: f64 = 0.01;
/// A rule is needless once it is worth less than this χ², and this share of the newest rule's gain.
const NEEDLESS: (f64, f64) = (6.0, 0.01);

/// A rule with this gain on a thinned table would be chosen on the whole, or one about as good.
const DECISIVE: f64 = 100.0;

struct Search<'p> {
    problem: &'p Problem<'p>,
    columns: &'p [Binned],
    candidates: Candidates<'p>,
    monitor: &'p Monitor,
}

/// The rules in the order in which they were chosen, with rough effects.
pub(super) fn run(problem: &Problem<'_>, columns: &[Binned], monitor: &Monitor) -> Result<Terms> {
    let search = Search::new(problem, columns, monitor);
    let mut model = Terms::new(problem.response.clone());
    if let Some(rows) = thinning::rows(problem, columns) {
        let thinned: Vec<Binned> = columns.iter().map(|column| column.take(&rows)).collect();
        let found = run(&problem.take(&rows)?, &thinned, monitor)?.terms.into_iter();
        for term in found.take_while(|term| term.gain >= DECISIVE && !term.is_doubtful) {
            search.adopt(&mut model, term, problem.response.n_rows() as f64 / rows.len() as f64)?;
        }
        search.refit(&mut model)?;
    }
    let most = problem.most_rules();
    // The last score found for each output. It seldom rises, so only the best is found afresh.
    let mut promises = vec![f64::INFINITY; model.response.width()];
    monitor.begin("choosing rules", most);
    // A step may drop a rule too.
    for _ in 0..3 * most {
        if model.terms.len() - model.repeats().len() + search.unmet(&model).len() >= most {
            break;
        }
        let Some(term) = search.next(&model, &mut promises)? else { break };
        let gain = term.gain;
        search.add(&mut model, term)?;
        search.prune(&mut model, gain)?;
        monitor.advance(1)?;
    }
    if problem.options.n_rules.is_none() && promises.len() == 1 {
        search.drop_idle(&mut model)?;
    }
    for column in search.unmet(&model) {
        let of_output = |output| search.best(&search.residuals(&model, output), Some(column));
        let found = (0..promises.len()).map(of_output).collect::<Result<Vec<_>>>()?;
        let best = found.into_iter().flatten().reduce(|a, b| if b.score > a.score { b } else { a });
        let term = best.map_or_else(|| search.idle_term(column), |best| best.term);
        search.add(&mut model, term)?;
    }
    // In the last fit, a rule that was chosen for two classes acts on both anyway.
    for term in model.repeats().into_iter().rev() {
        model.remove(term);
    }
    Ok(model)
}

impl<'p> Search<'p> {
    fn new(problem: &'p Problem<'p>, columns: &'p [Binned], monitor: &'p Monitor) -> Self {
        Self { problem, columns, candidates: Candidates::new(problem, columns, monitor), monitor }
    }

    /// Adds a `term` that was found on a table with `times` fewer rows. A moved cut is placed anew.
    fn adopt(&self, model: &mut Terms, mut term: Term, times: f64) -> Result<()> {
        let moves = term.clauses.iter_mut().filter_map(|clause| clause.moved.take());
        let was_moved = moves.count() > 0;
        (term.rows, term.gain) = (self.candidates.rows.of(&term.clauses), term.gain * times);
        if was_moved {
            self.refit(model)?;
            let residuals = self.residuals(model, term.output);
            term.gain = residuals.gain(&residuals.overlap(&term.rows));
            self.slide(&mut term, &residuals);
        }
        model.push(term);
        self.monitor.check()
    }

    fn residuals<'m>(&self, model: &'m Terms, output: usize) -> Residuals<'m> {
        Residuals::new(model, output, self.problem.ridge(model.dispersion()))
    }

    fn add(&self, model: &mut Terms, term: Term) -> Result<()> {
        model.push(term);
        self.refit(model)
    }

    fn refit(&self, model: &mut Terms) -> Result<()> {
        effects::refit(model, TOLERANCE, self.problem, self.monitor)
    }

    /// The required columns that are in no rule yet.
    fn unmet(&self, model: &Terms) -> Vec<usize> {
        let is_used = |column| {
            model.terms.iter().flat_map(|term| &term.clauses).any(|it| it.column == column)
        };
        let is_required = |column: &Binned| self.problem.required.contains(&column.index);
        (0..self.columns.len())
            .filter(|&at| is_required(&self.columns[at]) && !is_used(at))
            .collect()
    }

    /// A rule for a required `column` that adds nothing, or only against `monotone`.
    fn idle_term(&self, at: usize) -> Term {
        let column = &self.columns[at];
        let splits = column.splits.iter().max_by(|a, b| a.1.factor.total_cmp(&b.1.factor));
        let &(bins, preference) = splits.expect("a required column has a split");
        let clauses = vec![column.clause(at, bins, preference)];
        let (rows, sign) = (self.candidates.rows.of(&clauses), clauses[0].sign(self.columns));
        Term { clauses, rows, output: 0, sign, gain: 0.0, is_doubtful: true }
    }

    /// The best rule for one output that earns a place; or the best on the `required` column.
    fn best(&self, residuals: &Residuals<'_>, required: Option<usize>) -> Result<Option<Finalist>> {
        let finalists = self.candidates.best(residuals, required)?;
        let is_forced = required.is_some() || self.problem.options.n_rules.is_some();
        let mut best =
            stopping::choose(finalists, is_forced, residuals, self.problem, self.columns.len());
        best.iter_mut().for_each(|best| self.slide(&mut best.term, residuals));
        Ok(best)
    }

    /// The next rule, unless all are within chance.
    fn next(&self, model: &Terms, promises: &mut [f64]) -> Result<Option<Term>> {
        let mut found: Vec<Option<Term>> = vec![None; promises.len()];
        loop {
            let output = (0..promises.len())
                .rev()
                .max_by(|&a, &b| promises[a].total_cmp(&promises[b]))
                .unwrap_or(0);
            if found[output].is_some() || promises[output] == f64::NEG_INFINITY {
                return Ok(found.swap_remove(output));
            }
            let best = self.best(&self.residuals(model, output), None)?;
            promises[output] = best.as_ref().map_or(f64::NEG_INFINITY, |best| best.score);
            found[output] = best.map(|best| best.term);
        }
    }

    /// Moves each cut of `term` to where it gains clearly more.
    fn slide(&self, term: &mut Term, residuals: &Residuals<'_>) {
        for at in 0..term.clauses.len() {
            let (clause, binned) = (term.clauses[at], &self.columns[term.clauses[at].column]);
            if !matches!(binned.axis, Axis::Numeric { is_movable: true, .. }) {
                continue;
            }
            let others =
                self.candidates.rows.of(&[&term.clauses[..at], &term.clauses[at + 1..]].concat());
            let column = &self.problem.dataset.features.columns()[binned.index];
            let limits = (term.sign, self.problem.min_rows);
            if let Some((cut, rows)) =
                slide::best_cut(clause, (binned, column), &others, limits, residuals, term.gain)
            {
                (term.clauses[at].moved, term.rows) = (Some(cut), rows.and(&others));
                self.candidates.rows.remember(term.clauses[at], rows);
                term.gain = residuals.gain(&residuals.overlap(&term.rows));
            }
        }
    }

    /// Drops the rules that the newest one, which brought `gain`, has made needless.
    fn prune(&self, model: &mut Terms, gain: f64) -> Result<()> {
        let needless = NEEDLESS.0.min(NEEDLESS.1 * gain);
        let mut may_turn = true;
        while let Some(newest) = model.terms.len().checked_sub(1).filter(|&newest| newest > 0) {
            let output = model.terms[newest].output;
            let residuals = self.residuals(model, output);
            let others = (0..newest).filter(|&term| model.terms[term].output == output);
            if let Some((_, term)) = residuals.weakest(others).filter(|it| it.0 < needless) {
                model.remove(term);
            } else if let Some(turned) =
                self.other_quadrant(&residuals, needless).filter(|_| may_turn)
            {
                model.remove(newest);
                model.push(turned);
                may_turn = false;
            } else {
                break;
            }
            self.refit(model)?;
        }
        Ok(())
    }

    /// Drops the rules whose effects later ones have left smaller than their standard errors.
    fn drop_idle(&self, model: &mut Terms) -> Result<()> {
        while model.terms.len() > 1 {
            match self.residuals(model, 0).weakest(0..model.terms.len()) {
                Some((loss, term)) if loss < 1.0 => model.remove(term),
                _ => break,
            };
            self.refit(model)?;
        }
        Ok(())
    }

    /// Beside the rule a, the rules a ∧ c and a ∧ ¬c fit alike. If the newest rule is one of them,
    /// this is the other, provided that it would make a needless.
    fn other_quadrant(&self, residuals: &Residuals<'_>, needless: f64) -> Option<Term> {
        let (newest, earlier) = residuals.model.terms.split_last()?;
        let [first, second] = newest.clauses[..] else { return None };
        let cancels = |clause: Clause| {
            earlier.iter().enumerate().any(|(at, term)| {
                let [own] = term.clauses[..] else { return false };
                let side = if own.bins == clause.bins { 1.0 } else { -1.0 };
                term.output == newest.output
                    && own.key(self.columns) == clause.key(self.columns)
                    && residuals.loss(&[(at, side), (earlier.len(), 1.0)]) < needless
            })
        };
        let (turn_first, turn_second) = (cancels(second), cancels(first));
        if first.column == second.column || !(turn_first || turn_second) {
            return None;
        }
        let clauses =
            vec![first.turned(turn_first, self.columns), second.turned(turn_second, self.columns)];
        let (rows, sign) = (self.candidates.rows.of(&clauses), self.candidates.sign_of(&clauses)?);
        self.candidates.has_support(&rows).then_some(Term { clauses, rows, sign, ..*newest })
    }
}
