//! Ranking by the log-likelihood that each column adds to an additive model of all earlier picks.
//!
//! A column's effect is a trend, a curve or a value for each level ([`basis`]). Sums of the model's
//! gradients by level score every column ([`candidate`]), less what the picks already hold of it
//! ([`overlap`]). The best is tested on the rows ([`significance`]), and the [`model`] refitted.

mod backward;
mod basis;
mod candidate;
mod forward;
mod growth;
mod interactions;
mod model;
mod overlap;
mod pairing;
mod pairs;
mod problem;
mod search;
mod significance;
mod stability;
mod trials;

use tabsight_base::chance::SIGNIFICANCE;
use tabsight_base::{Monitor, Note, NoteKind, Result, text};

use super::steps::Steps;
use super::{Direction, RankOptions, RankedFeature, Ranking, Size};
use crate::outcome_plan::OutcomePlan;
use crate::plan::Role;
use crate::{CountSource, Plan};
use backward::Backward;
use forward::{Forward, MAX_PICKS};
pub use interactions::MAX_BANDS;
use pairing::MAX_PAIRED_COLUMNS;
pub use pairs::{
    MAX_PAIR_COLUMNS, PairOptions, PairRanking, RankedPair, rank_dataset_pairs, rank_pairs,
};
use problem::Problem;
use search::Pick;

/// A column repeats some picks if it adds less than this share of what it tells alone,
const REPEATING_SHARE: f64 = 0.25;
/// and they imitate this share of the variance of its effect.
const IMITATED_SHARE: f64 = 0.6;

pub(super) fn rank(
    plan: &Plan,
    outcome: &OutcomePlan,
    source: CountSource<'_>,
    kept_columns: &[usize],
    options: &RankOptions,
    monitor: &Monitor,
) -> Result<Ranking> {
    let problem = &Problem::new(plan, outcome, source, options.correction, monitor)?;
    let place = |column: &usize| problem.bases.binary_search_by_key(column, |it| it.0).ok();
    let kept: Vec<usize> = kept_columns.iter().filter_map(place).collect();
    let is_backward = options.direction == Direction::Backward;
    let backward = is_backward.then(|| Backward::run(problem, &kept)).transpose()?;
    let forward = match &backward {
        Some(backward) => Forward::run(problem, &backward.order, Size::All, true)?,
        None => Forward::run(problem, &kept, options.k, true)?,
    };

    let order = [&forward.search.picks[..], &forward.others].concat();
    let mut n_selected = forward.n_selected;
    if is_backward {
        let passes = |it: &Pick| kept.contains(&it.at) || it.p_value <= SIGNIFICANCE;
        n_selected = order[..n_selected].iter().rposition(passes).map_or(0, |last| last + 1);
    }
    let steps = score_matrix(problem, &forward, backward.as_ref(), &order, options);
    let (n_wanted, n_resampled) = match options.k {
        Size::All => (usize::MAX, n_selected.max(1)),
        Size::Count(k) => (k, k),
        Size::Auto { min_features } => (0, n_selected.max(min_features).max(1)),
    };
    let stability = (options.n_resamples > 0).then(|| {
        stability::shares(&forward.search, &kept, n_resampled, options.n_resamples, options.seed)
    });
    let stability = stability.transpose()?.map(|shares| {
        let of_column = |column: usize| place(&column).map_or(0.0, |at| shares[at]);
        (0..plan.names.len()).map(of_column).collect()
    });

    let candidates = plan.candidates()?;
    let constants: Vec<usize> = candidates.iter().copied().filter(|c| place(c).is_none()).collect();
    let unit = options.base.ln();
    let mut features: Vec<_> = order
        .iter()
        .take(n_wanted.max(n_resampled))
        .map(|pick| feature(&forward, pick, unit))
        .collect();
    for &column in &constants {
        let constant = RankedFeature {
            p_value: Some(1.0),
            explained: Some(0.0),
            ..RankedFeature::new(plan, column)
        };
        let asked_at = kept_columns.iter().position(|&other| other == column);
        n_selected += usize::from(asked_at.is_some());
        features.insert(if asked_at.is_some() { 0 } else { features.len() }, constant);
    }
    features[..kept_columns.len()]
        .sort_by_key(|it| kept_columns.iter().position(|&c| c == it.column));
    features.truncate(match options.k {
        Size::Auto { min_features } => n_selected.max(min_features),
        _ => n_wanted,
    });

    let is_leak = |at: &usize| forward.columns[*at].is_leak;
    let mut leaks: Vec<usize> = (0..problem.bases.len()).filter(is_leak).collect();
    leaks.sort_by(|&a, &b| forward.columns[b].gain_alone.total_cmp(&forward.columns[a].gain_alone));
    let noted = plan.notes.iter().filter(|note| note.kind() == NoteKind::PossibleLeak);
    let position = |name: &String| plan.names.iter().position(|other| other == name);
    let noted: Vec<usize> = noted.flat_map(Note::columns).filter_map(position).collect();
    let leaks = leaks.into_iter().map(|at| problem.bases[at].0);
    let leaks: Vec<usize> = leaks.filter(|column| !noted.contains(column)).collect();
    let mut notes = Vec::from_iter(plan.target.note());
    let opening = format!(
        "Possible leak, explaining over {:.0}% of the target alone",
        100.0 * problem.leak_share()
    );
    notes.extend(plan.note_on(&leaks, NoteKind::PossibleLeak, &opening));
    let constants: Vec<usize> =
        constants.into_iter().filter(|&column| plan.roles[column] == Role::Constant).collect();
    notes.extend(plan.note_on(&constants, NoteKind::Constant, "Ranked last, as constant"));
    notes.extend(search_note(&forward, options.k, n_selected, features.len(), candidates.len()));
    let entropy = match outcome {
        OutcomePlan::Classes { .. } => problem.null_deviance() / problem.null.n_rows,
        OutcomePlan::Values(scale) => scale.entropy,
        OutcomePlan::Rate | OutcomePlan::Survival { .. } => f64::NAN,
    };
    Ok(Ranking {
        n_selected: Some(n_selected.min(features.len())),
        possible_leaks: [noted, leaks].concat(),
        stability,
        score_matrix: steps.into_matrix(),
        target_entropy: entropy / unit,
        ..Ranking::new(plan, options.method, features, notes)?
    })
}

fn feature(forward: &Forward<'_>, pick: &Pick, unit: f64) -> RankedFeature {
    let (problem, history) = (forward.search.problem, &forward.columns[pick.at]);
    let (column, null) = (|at: usize| problem.bases[at].0, problem.null.log_likelihood);
    let (search, mut repeats) = (&forward.search, Vec::new());
    if pick.gain < REPEATING_SHARE * history.gain_alone {
        let earlier = search.picks.iter().take_while(|it| it.at != pick.at);
        let earlier: Vec<usize> = earlier.map(|it| column(it.at)).collect();
        let overlap = &search.columns[pick.at].overlap;
        repeats = overlap.imitators(&search.span, &earlier, &history.effect, IMITATED_SHARE);
    }
    RankedFeature {
        score: problem.nats(pick.before, pick.gain) / unit,
        relevance: problem.nats(null, history.gain_alone) / unit,
        p_value: Some(pick.p_value).filter(|p_value| !p_value.is_nan()),
        explained: Some(problem.share(pick.before, pick.gain)),
        explained_alone: problem.share(null, history.gain_alone),
        substitutes: history.substitutes.iter().map(|&at| column(at)).collect(),
        repeats,
        partner: pick.partner,
        ..RankedFeature::new(problem.plan, column(pick.at))
    }
}

/// Columns outside the model keep their last scores until it is their turn.
fn score_matrix(
    problem: &Problem<'_>,
    forward: &Forward<'_>,
    backward: Option<&Backward>,
    order: &[Pick],
    options: &RankOptions,
) -> Steps {
    let mut steps = Steps::new(problem.plan.names.len(), 0);
    let unit = options.base.ln();
    let cell = |at: usize, nats: f64| (problem.bases[at].0, nats / unit);
    let last = |it: &Pick| cell(it.at, problem.nats(it.before, it.gain));
    let all = |step: &[f64]| Vec::from_iter(step.iter().enumerate().map(|(at, &it)| cell(at, it)));
    if let Some(backward) = backward {
        let first = backward.steps.first().map(|step| all(step)).unwrap_or_default();
        for end in (backward.order.len()..order.len()).rev() {
            steps.record(
                first.iter().copied().chain(order[backward.order.len()..=end].iter().map(last)),
            );
        }
        backward.steps.iter().for_each(|step| steps.record(all(step)));
        return steps;
    }
    for (step, pick) in forward.steps.iter().zip(order) {
        steps.record(all(step).into_iter().chain([last(pick)]));
    }
    let n_steps = match options.k {
        Size::All if order.len() > super::WIDE_COLUMNS => 0,
        Size::All => order.len(),
        Size::Count(k) | Size::Auto { min_features: k } => k.min(order.len()),
    };
    (forward.steps.len()..n_steps).for_each(|first| steps.record(order[first..].iter().map(last)));
    steps
}

fn search_note(
    forward: &Forward<'_>,
    size: Size,
    n_selected: usize,
    n_ranked: usize,
    n_candidates: usize,
) -> Option<Note> {
    let problem = forward.search.problem;
    if matches!(size, Size::Auto { .. }) {
        let is_wide = problem.bases.len() > MAX_PAIRED_COLUMNS || problem.plan.is_sparse;
        let claim = match (forward.search.has_room(), is_wide) {
            (false, _) => "they leave too little to test the others on",
            (true, true) => "no other adds to them beyond chance, though not every pair was tried",
            (true, false) => "no other adds to them beyond chance, alone or in a pair",
        };
        let claim = if n_selected > 0 {
            claim
        } else {
            &claim.replace("no other adds to them", "none tells anything")
        };
        return Some(super::stopping_note(n_selected, n_ranked, n_candidates, claim));
    }
    let n_picks = forward.search.picks.len();
    (size == Size::All && forward.is_cut_short && n_picks >= MAX_PICKS).then(|| {
        let sentence = format!(
            "Only the first {} were searched; the rest follow by what each adds to those. Set `k` \
             to search further.",
            text::count(n_picks, "column")
        );
        Note::new(NoteKind::Incomplete, sentence)
    })
}
