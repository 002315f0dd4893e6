//! Ranking pairs of columns by what they tell only together.

use serde::{Deserialize, Serialize};
use tabsight_base::chance::SIGNIFICANCE;
use tabsight_base::{Dataset, Error, Input, Monitor, Note, NoteKind, Result, text};

use super::candidate::Candidate;
use super::forward::Forward;
use super::interactions::{MAX_BANDS, PairScreen};
use super::pairing::N_BANDS;
use super::problem::Problem;
use super::search::Search;
use crate::effects::{self, Effects};
use crate::{Bins, CountSource, MAX_CLASSES, Method, Plan, Size};

/// The most columns whose pairs are ranked.
pub const MAX_PAIR_COLUMNS: usize = 20_000;
const MAX_PAIRS: usize = 1_000;
/// The pairs that are scored exactly, beyond three for each that is wanted.
const SPARE_PAIRS: usize = 30;

/// The options of [`rank_pairs`].
#[derive(Clone, Debug, PartialEq)]
pub struct PairOptions {
    /// How many pairs to return; 10 by default.
    pub k: usize,
    /// The bands into which each column is cut, from 2 to [`MAX_BANDS`]; 4 by default.
    pub bins: usize,
}

impl Default for PairOptions {
    fn default() -> Self {
        Self { k: 10, bins: N_BANDS }
    }
}

impl PairOptions {
    /// Refuses values out of range, and a table with too many columns.
    pub fn check(&self, n_columns: usize) -> Result<()> {
        if !(1..=MAX_PAIRS).contains(&self.k) {
            return Err(Error::option("k", self.k, format!("1 to {}", text::grouped(MAX_PAIRS))));
        }
        if !(2..=MAX_BANDS).contains(&self.bins) {
            return Err(Error::option("bins", self.bins, format!("a count from 2 to {MAX_BANDS}")));
        }
        let what = "the number of columns whose pairs are ranked";
        Error::check_limit(what, n_columns, MAX_PAIR_COLUMNS, "pass fewer columns")
    }
}

/// One pair of a [`PairRanking`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RankedPair {
    /// The two columns' names.
    pub names: [String; 2],
    /// Their positions in the table.
    pub columns: [usize; 2],
    /// The log-likelihood per row, in nats, that the pair adds to a model of single columns.
    pub score: f64,
    /// The same as a share of the target.
    pub explained: f64,
    /// Allowing for the number of pairs.
    pub p_value: f64,
}

/// The result of [`rank_pairs`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PairRanking {
    /// Those beyond chance first, then by score.
    pub pairs: Vec<RankedPair>,
    /// The target in each cell of the first pairs.
    pub effects: Option<Effects>,
    /// The rows used.
    pub n_rows: usize,
    /// The pairs that competed.
    pub n_candidates: usize,
    /// What was left out.
    pub notes: Vec<Note>,
}

/// Ranks pairs of columns by what they add to an additive model of the single columns.
///
/// ```
/// use tabsight_mi::{Column, Input, Monitor, PairOptions, Table, rank_pairs};
///
/// let bit = |place: i32| Vec::from_iter((0..400).map(|row| row >> place & 1));
/// let features = ["a", "b", "c"].into_iter().zip(0..).map(|(it, at)| Column::numeric(it, bit(at)));
/// let differ = Vec::from_iter((0..400).map(|row| (row ^ row >> 2) & 1));
/// let target = Table::new(vec![Column::numeric("a is not c", differ)])?;
/// let input = Input::new(&Table::new(features.collect())?, &target);
/// let ranking = rank_pairs(input, &PairOptions::default(), &Monitor::default())?;
/// assert_eq!(ranking.pairs[0].names, ["a", "c"]);
/// # Ok::<(), tabsight_mi::Error>(())
/// ```
///
/// # Errors
///
/// If an option or the input is not valid, or the target has over [`MAX_CLASSES`] classes.
pub fn rank_pairs(
    input: Input<'_>,
    options: &PairOptions,
    monitor: &Monitor,
) -> Result<PairRanking> {
    options.check(input.features.n_columns())?;
    rank_dataset_pairs(&input.read(monitor)?, options, monitor)
}

/// The same for a table that has been read.
///
/// # Errors
///
/// As for [`rank_pairs`].
pub fn rank_dataset_pairs(
    dataset: &Dataset<'_>,
    options: &PairOptions,
    monitor: &Monitor,
) -> Result<PairRanking> {
    options.check(dataset.features.n_columns())?;
    let (plan, packed) = Plan::of_dataset(dataset, Bins::Auto, Some(Method::Gain), monitor)?;
    plan.rank_pairs(CountSource::Local(&packed), options, monitor)
}

impl Plan {
    /// Ranks the pairs of a table that was planned for [`Method::Gain`].
    ///
    /// # Errors
    ///
    /// As for [`rank_pairs`].
    pub fn rank_pairs(
        &self,
        source: CountSource<'_>,
        options: &PairOptions,
        monitor: &Monitor,
    ) -> Result<PairRanking> {
        options.check(self.names.len())?;
        self.candidates()?;
        let Some(outcome) = &self.target.outcome else {
            return Err(Error::unsuitable(format!(
                "pairs are ranked for a target of up to {MAX_CLASSES} classes; merge the rarer ones"
            )));
        };
        let mut problem = Problem::new(self, outcome, source, true, monitor)?;
        problem.compares_all = false;
        let problem = &problem;
        let mut search = Forward::run(problem, &[], Size::Auto { min_features: 0 }, false)?.search;
        let columns: Vec<usize> = (0..problem.bases.len()).collect();
        let n_candidates = columns.len() * columns.len().saturating_sub(1) / 2;
        let screen = PairScreen {
            columns: &columns,
            pivots: None,
            n_bands: options.bins,
            n_rows: usize::MAX,
            n_wanted: 3 * options.k + SPARE_PAIRS,
            n_tries: n_candidates as f64,
        };
        monitor.begin("screening pairs", 0);
        let mut found = screen.run(problem, &search.model.fit, |_| true)?;
        search.narrow(0);
        search.weigh_pairs(&mut found)?;
        let rank = |pair: &Candidate| {
            (!pair.is_promising(), std::cmp::Reverse((pair.best.gain as f32).to_bits()))
        };
        found.sort_by_key(rank);

        let mut ranked: Vec<(RankedPair, &Candidate)> = Vec::new();
        for pair in &found {
            let n_passed = ranked.iter().filter(|(it, _)| it.p_value <= SIGNIFICANCE).count();
            if n_passed >= options.k || (ranked.len() >= options.k && !pair.is_promising()) {
                break;
            }
            ranked.push((measure(&search, pair)?, pair));
        }
        let fails = |pair: &RankedPair| pair.p_value > SIGNIFICANCE;
        ranked.sort_by(|(a, _), (b, _)| fails(a).cmp(&fails(b)).then(b.score.total_cmp(&a.score)));
        ranked.truncate(options.k);

        let mut notes = self.notes.clone();
        notes.extend(self.target.note());
        if ranked.iter().all(|(pair, _)| fails(pair)) {
            let sentence = "No pair tells more than its two columns do apart, beyond chance.";
            notes.push(Note::new(NoteKind::Chance, sentence));
        }
        let keys = ranked.iter().map(|(_, pair)| pair.basis.key.clone());
        Ok(PairRanking {
            effects: effects::measure(self, source, keys, monitor)?,
            pairs: ranked.into_iter().map(|(pair, _)| pair).collect(),
            n_rows: self.weights.n_rows,
            n_candidates,
            notes,
        })
    }
}

fn measure(search: &Search<'_>, pair: &Candidate) -> Result<RankedPair> {
    let (problem, before) = (search.problem, &search.model.fit);
    let p_value = search.step().p_value(pair, &search.span, &search.columns)?;
    let mut gain = pair.best.gain;
    if p_value <= SIGNIFICANCE {
        let mut model = search.model.clone();
        model.set(pair, pair.best.shape, 0.0);
        model.refit(problem, &search.span)?;
        let rise = model.fit.log_likelihood - before.log_likelihood;
        gain = problem.lasting(rise, pair.best.freedom, before, false);
    }
    Ok(RankedPair {
        names: pair.columns().map(|column| problem.plan.names[column].clone()),
        columns: pair.columns(),
        score: problem.nats(before.log_likelihood, gain),
        explained: problem.share(before.log_likelihood, gain),
        p_value,
    })
}
