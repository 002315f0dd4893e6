//! Ranking columns by what they tell about a target beyond what the better ones told.

mod backward;
mod criterion;
mod forward;
mod options;
mod standing;
mod steps;
mod stopping;

use ndarray::Array2;
use tabsight_base::{Error, Monitor, Note, NoteKind, Result, Table, text};

use crate::information::{Informant, Source};
use crate::outline::{Outline, Role};
use criterion::Criterion;
pub use criterion::Method;
pub use options::{Direction, RankOptions, Scheme, Size};
use standing::{Standing, Tier};
pub use steps::MAX_SCORE_CELLS;
use steps::Steps;

/// The most columns of a backward search, which holds a number for every pair.
pub const MAX_BACKWARD_COLUMNS: usize = 5_000;
/// Above this many columns, a forward search for all of them makes only [`WIDE_PICKS`] picks.
const WIDE_COLUMNS: usize = 2_000;
const WIDE_PICKS: usize = 200;
/// A column that holds more than this share of the target's entropy is noted as a possible leak.
pub const LEAK_SHARE: f64 = 0.7;

/// One column of a [`Ranking`].
#[derive(Clone, Debug, PartialEq)]
pub struct RankedFeature {
    /// The column's name.
    pub name: String,
    /// Its position in the table.
    pub column: usize,
    /// The criterion's value when it was picked, or dropped.
    pub score: f64,
    /// Its mutual information with the target.
    pub relevance: f64,
}

/// The result of [`rank_features`].
#[derive(Clone, Debug)]
pub struct Ranking {
    /// The columns, best first.
    pub features: Vec<RankedFeature>,
    /// Scores by step and by position in the table, NaN where a column was no candidate. `None`
    /// above [`MAX_SCORE_CELLS`].
    pub score_matrix: Option<Array2<f64>>,
    /// The entropy of the binned target: the most that any column could tell.
    pub target_entropy: f64,
    /// The rows used.
    pub n_rows: usize,
    /// The columns that competed.
    pub n_candidates: usize,
    /// What was left out, cut short or looks suspicious.
    pub notes: Vec<Note>,
}

/// Ranks the columns of `features` by their information on the joint value of `targets`.
///
/// Rows with a missing target or a weight of 0 are left out, and so are identifiers. Takes time
/// proportional to rows × columns × picks, and about two bytes a cell.
pub fn rank_features(
    features: &Table<'_>,
    targets: &Table<'_>,
    weights: Option<&[f64]>,
    options: &RankOptions,
    monitor: &Monitor,
) -> Result<Ranking> {
    check_request(options, features.n_columns(), targets.n_columns())?;
    let (outline, packed) = Outline::with_codes(features, targets, weights, options.bins, monitor)?;
    outline.rank(Source::Local(&packed), options, monitor)
}

fn check_request(options: &RankOptions, n_features: usize, n_targets: usize) -> Result<()> {
    options.check()?;
    if n_targets == 0 {
        return Err(Error::data("there is no target column"));
    }
    let n_columns = if options.direction == Direction::Backward { n_features } else { 0 };
    let what = "the number of columns in a backward search";
    Error::check_limit(what, n_columns, MAX_BACKWARD_COLUMNS, "search forward")
}

impl Outline {
    /// Ranks the outlined table from its counts. It is already binned, so `options.bins` is unused.
    pub fn rank(
        &self,
        source: Source<'_>,
        options: &RankOptions,
        monitor: &Monitor,
    ) -> Result<Ranking> {
        check_request(options, self.names.len(), 1)?;
        let kept = options.keep.iter().map(|name| self.position_to_keep(name));
        let kept = kept.collect::<Result<Vec<_>>>()?;
        let columns = self.candidates()?;
        let is_tested = matches!(options.k, Size::Auto { .. });
        let informant = Informant::new(self, source, options.correction || is_tested);
        let criterion = Criterion::new(&informant, options, monitor)?;
        let mut candidates: Vec<Standing> =
            columns.iter().map(|&column| Standing::new(&criterion, column, &kept)).collect();

        let mut notes = self.notes.clone();
        notes.extend(self.remarks(&criterion, &candidates));
        let n_wanted =
            if let Size::Count(k) = options.k { k } else { usize::MAX }.min(columns.len());
        let mut steps = Steps::new(self.names.len(), n_wanted.min(WIDE_PICKS));
        let mut order;
        if options.direction == Direction::Backward {
            order = backward::search(&criterion, candidates, &mut steps, monitor)?;
            order.truncate(n_wanted);
            if let Size::Auto { min_features } = options.k {
                stopping::prune(&criterion, &mut order, min_features, monitor)?;
            }
        } else if options.k == Size::All && criterion.n_varying > WIDE_COLUMNS {
            let n_picks = WIDE_PICKS.max(kept.len());
            order = forward::search(&criterion, &mut candidates, n_picks, &mut steps, monitor)?;
            Standing::sort_by_relevance(&mut candidates);
            order.extend(candidates);
            notes.push(Note::new(NoteKind::Incomplete, format!(
                "With over {} columns, only the first {n_picks} were searched; the rest follow by \
                 relevance, with their scores at the last step. Set `k` to search further.",
                text::grouped(WIDE_COLUMNS)
            )));
        } else {
            order = forward::search(&criterion, &mut candidates, n_wanted, &mut steps, monitor)?;
        }
        if is_tested {
            notes.push(stopping_note(&order, columns.len()));
        }

        let feature = |&Standing { column, score, .. }: &Standing| RankedFeature {
            name: self.names[column].clone(),
            column,
            score,
            relevance: criterion.relevance[column] * criterion.unit(0),
        };
        Ok(Ranking {
            features: order.iter().map(feature).collect(),
            score_matrix: steps.into_matrix(),
            target_entropy: criterion.target_entropy * criterion.unit(0),
            n_rows: self.weights.n_rows,
            n_candidates: columns.len(),
            notes,
        })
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

    /// The notes on columns that are suspiciously good, or are ranked low whatever they score.
    fn remarks(&self, criterion: &Criterion<'_>, candidates: &[Standing]) -> Vec<Note> {
        let note = |applies: &dyn Fn(&Standing) -> bool, kind, opening: &str| {
            let names = candidates.iter().filter(|c| applies(c)).map(|c| &self.names[c.column]);
            let names: Vec<&String> = names.collect();
            (!names.is_empty()).then(|| {
                Note::new(kind, format!("{opening}: {}.", text::list(&names))).about(&names)
            })
        };
        let leak = format!(
            "Possible leak, holding over {:.0}% of the target's entropy alone",
            100.0 * LEAK_SHARE
        );
        let most = LEAK_SHARE * criterion.target_entropy;
        let is_demoted = |c: &Standing| matches!(c.tier, Tier::Doubtful | Tier::Erratic);
        let notes = [
            note(&|c| criterion.relevance[c.column] > most, NoteKind::PossibleLeak, &leak),
            note(
                &is_demoted,
                NoteKind::Chance,
                "Ranked after the others, as no more relevant than chance allows",
            ),
            note(&|c| c.tier == Tier::Constant, NoteKind::Constant, "Ranked last, as constant"),
        ];
        notes.into_iter().flatten().collect()
    }
}

fn stopping_note(order: &[Standing], n_candidates: usize) -> Note {
    let n_passed = order.iter().filter(|standing| standing.tier < Tier::Rejected).count();
    let filled = match order.len() - n_passed {
        0 => String::new(),
        extra => format!(" Added {} to reach `min_features`.", text::count(extra, "column")),
    };
    Note::new(
        NoteKind::Chance,
        format!(
            "k=\"auto\" chose {} of {}; the others add nothing beyond chance.{filled}",
            text::grouped(n_passed),
            text::count(n_candidates, "column")
        ),
    )
}

/// The position of the candidate that `wins` against all others.
fn extreme(candidates: &[Standing], wins: impl Fn(&Standing, &Standing) -> bool) -> Option<usize> {
    let mut best = (0, *candidates.first()?);
    for (position, candidate) in candidates.iter().enumerate() {
        if wins(candidate, &best.1) {
            best = (position, *candidate);
        }
    }
    Some(best.0)
}
