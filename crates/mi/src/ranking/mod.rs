//! Ranking columns by what they tell about a target beyond what the better ones told.

mod gain;
mod options;
mod pairwise;
mod steps;

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use tabsight_base::screen::WildValues;
use tabsight_base::{Dataset, Error, Input, Monitor, Note, NoteKind, Result, Table, text};

use crate::effects::{self, Effects};
use crate::packed::Key;
use crate::plan::Role;
use crate::{CountSource, MAX_CLASSES, Plan};
pub use gain::{
    MAX_BANDS, MAX_PAIR_COLUMNS, PairOptions, PairRanking, RankedPair, rank_dataset_pairs,
    rank_pairs,
};
pub use options::{Direction, MAX_BACKWARD_COLUMNS, Method, RankOptions, Scheme, Size};
pub use steps::MAX_SCORE_CELLS;

/// Above this many columns, a forward search for all of them stops early.
const WIDE_COLUMNS: usize = 2_000;
/// A column that alone holds more than this share of the entropy of classes is a possible leak.
pub const LEAK_SHARE: f64 = 0.7;

/// One column of a [`Ranking`]. Other columns are named by their positions in the table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RankedFeature {
    /// The column's name.
    pub name: String,
    /// Its position in the table.
    pub column: usize,
    /// What it added, or the criterion's value when it was picked or dropped.
    pub score: f64,
    /// What it tells about the target alone.
    pub relevance: f64,
    /// The relevance as a share of the target.
    pub explained_alone: f64,
    /// The score as a share of the target. This and all below are only for [`Method::Gain`].
    pub explained: Option<f64>,
    /// Of what it adds, allowing for the number of columns.
    pub p_value: Option<f64>,
    /// The columns that could have stood in for it.
    pub substitutes: Vec<usize>,
    /// If it adds little of what it tells alone: the earlier picks that imitate it, closest first.
    pub repeats: Vec<usize>,
    /// The column beside which it matters, if it does not by itself.
    pub partner: Option<usize>,
}

/// The result of [`rank_features`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ranking {
    /// The method used: [`Method::Cmim`] stands in for [`Method::Gain`] above [`MAX_CLASSES`].
    pub method: Method,
    /// The columns, best first.
    pub features: Vec<RankedFeature>,
    /// How many of the first [`Size::Auto`] keeps, if the search tested that.
    pub n_selected: Option<usize>,
    /// The positions of the columns that alone explain nearly all of the target, beyond chance.
    pub possible_leaks: Vec<usize>,
    /// By position in the table, the share of half-samples that pick each column, if asked for.
    pub stability: Option<Vec<f64>>,
    /// The target across the leading columns; only for [`Method::Gain`] and a single target.
    pub effects: Option<Effects>,
    /// Scores by step and by position in the table, NaN where a column was no candidate. `None`
    /// above [`MAX_SCORE_CELLS`].
    pub score_matrix: Option<Array2<f64>>,
    /// The entropy of the classes or of the binned quantity; NaN for rates and survival times.
    pub target_entropy: f64,
    /// The rows used.
    pub n_rows: usize,
    /// The columns that competed.
    pub n_candidates: usize,
    /// What was left out, cut short or looks suspicious.
    pub notes: Vec<Note>,
}

/// Ranks the columns of `features` by what each adds to knowing the joint value of `targets`.
///
/// It is [`rank_input`] for independent rows and a target that is classes or a quantity.
///
/// # Errors
///
/// As for [`rank_input`].
pub fn rank_features(
    features: &Table<'_>,
    targets: &Table<'_>,
    weights: Option<&[f64]>,
    options: &RankOptions,
    monitor: &Monitor,
) -> Result<Ranking> {
    rank_input(Input::new(features, targets).weights(weights), options, monitor)
}

/// Ranks the features of `input`, whose target may also be a rate or a survival time.
///
/// Rows with a missing target or a weight of 0 are left out, and so are identifiers. Takes time
/// proportional to rows × columns × picks, and a byte or two a cell.
///
/// ```
/// use tabsight_mi::{Column, Input, Monitor, RankOptions, Table, Task, rank_input};
///
/// let column = |name, of: fn(i32) -> i32| Column::numeric(name, Vec::from_iter((0..600).map(of)));
/// let features = Table::new(vec![column("years", |it| 1 + it % 7), column("young", |it| it % 2)])?;
/// let claims = column("claims", |it| (1 + it % 7) * (1 + it % 2) + it % 3);
/// let target = Table::new(vec![claims, column("insured", |it| 1 + it % 7)])?;
/// let input = Input::new(&features, &target).task(Task::Rate);
/// let ranking = rank_input(input, &RankOptions::default(), &Monitor::default())?;
/// assert_eq!(ranking.features[0].name, "young");
/// # Ok::<(), tabsight_mi::Error>(())
/// ```
///
/// # Errors
///
/// If an option is out of range, the input or a column is refused, or the method has no meaning
/// for the target.
pub fn rank_input(input: Input<'_>, options: &RankOptions, monitor: &Monitor) -> Result<Ranking> {
    options.check_for(input.features.n_columns())?;
    // Counts of bins take a wild value as one more value.
    let wild_values =
        if options.method == Method::Gain { input.wild_values } else { WildValues::Keep };
    rank_dataset(&input.wild_values(wild_values).read(monitor)?, options, monitor)
}

/// The same for a table that has been read.
///
/// # Errors
///
/// As for [`rank_input`].
pub fn rank_dataset(
    dataset: &Dataset<'_>,
    options: &RankOptions,
    monitor: &Monitor,
) -> Result<Ranking> {
    options.check_for(dataset.features.n_columns())?;
    let (plan, packed) = Plan::of_dataset(dataset, options.bins, Some(options.method), monitor)?;
    plan.rank(CountSource::Local(&packed), options, monitor)
}

impl Plan {
    /// Ranks the planned table from its sums. It is already binned, so `options.bins` is unused.
    ///
    /// # Errors
    ///
    /// As for [`rank_input`], or if the plan was made for another method.
    pub fn rank(
        &self,
        source: CountSource<'_>,
        options: &RankOptions,
        monitor: &Monitor,
    ) -> Result<Ranking> {
        options.check_for(self.names.len())?;
        let kept = options.keep.iter().map(|name| self.position_to_keep(name));
        let kept = kept.collect::<Result<Vec<_>>>()?;
        self.candidates()?;
        if (options.method == Method::Gain) != self.target.is_for_gain {
            return Err(Error::data(
                "the table was planned for another method; see `Survey::for_ranking`",
            ));
        }
        if let Some(outcome) = &self.target.outcome {
            let mut ranking = gain::rank(self, outcome, source, &kept, options, monitor)?;
            let keys = ranking.features.iter().map(|feature| Key::Column(feature.column));
            ranking.effects = effects::measure(self, source, keys, monitor)?;
            return Ok(ranking);
        }
        if options.method != Method::Gain {
            return pairwise::rank(self, source, &kept, options, monitor);
        }
        let options = RankOptions { method: Method::Cmim, n_resamples: 0, ..options.clone() };
        let mut ranking = pairwise::rank(self, source, &kept, &options, monitor)?;
        let sentence = format!(
            "The target has over {MAX_CLASSES} classes or combinations, too many to model, so the \
             columns were ranked by method=\"cmim\", without p-values or resamples."
        );
        ranking.notes.push(Note::new(NoteKind::Method, sentence));
        Ok(ranking)
    }

    fn position_to_keep(&self, name: &str) -> Result<usize> {
        match self.names.iter().position(|other| other == name) {
            None => Err(Error::unknown_column(name, self.names.iter().map(String::as_str))),
            Some(column) if self.roles[column] == Role::Identifier => Err(Error::column(
                name,
                "is in `keep` but looks like an identifier; to rank it, name it in `categorical`",
            )),
            Some(column) => Ok(column),
        }
    }
}

impl RankedFeature {
    /// A column that tells nothing.
    fn new(plan: &Plan, column: usize) -> Self {
        Self {
            name: plan.names[column].clone(),
            column,
            score: 0.0,
            relevance: 0.0,
            explained_alone: 0.0,
            explained: None,
            p_value: None,
            substitutes: Vec::new(),
            repeats: Vec::new(),
            partner: None,
        }
    }
}

impl Ranking {
    /// The plan's notes come before these `notes`.
    fn new(
        plan: &Plan,
        method: Method,
        features: Vec<RankedFeature>,
        notes: Vec<Note>,
    ) -> Result<Self> {
        Ok(Self {
            method,
            features,
            n_selected: None,
            possible_leaks: Vec::new(),
            stability: None,
            effects: None,
            score_matrix: None,
            target_entropy: f64::NAN,
            n_rows: plan.weights.n_rows,
            n_candidates: plan.candidates()?.len(),
            notes: [plan.notes.clone(), notes].concat(),
        })
    }
}

/// `claim` says what the tests showed of the other columns.
fn stopping_note(n_passed: usize, n_ranked: usize, n_candidates: usize, claim: &str) -> Note {
    let filled = match n_ranked.saturating_sub(n_passed) {
        0 => String::new(),
        extra => format!(" Added {} to reach `min_features`.", text::count(extra, "column")),
    };
    let (passed, all) = (text::grouped(n_passed), text::count(n_candidates, "column"));
    let claim = if n_passed < n_candidates { format!("; {claim}") } else { String::new() };
    Note::new(NoteKind::Chance, format!("k=\"auto\" chose {passed} of {all}{claim}.{filled}"))
}
