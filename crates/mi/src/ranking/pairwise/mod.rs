//! The eight criteria that set a candidate against one pick at a time, from count tables.

mod backward;
mod candidate;
mod criterion;
mod forward;
mod significance;
mod stopping;

use tabsight_base::{Monitor, Note, NoteKind, Result, text};

use super::steps::Steps;
use super::{Direction, LEAK_SHARE, RankOptions, RankedFeature, Ranking, Size, WIDE_COLUMNS};
use crate::information::PlugIn;
use crate::plan::Role;
use crate::{CountSource, Plan};
use candidate::{Candidate, Tier};
use criterion::Criterion;

/// The picks of a search for all columns of a wide table.
const WIDE_PICKS: usize = 200;
/// A categorical column with more levels than `auto` ever makes has "many".
const MANY_LEVELS: usize = 18;

pub(super) fn rank(
    plan: &Plan,
    source: CountSource<'_>,
    kept: &[usize],
    options: &RankOptions,
    monitor: &Monitor,
) -> Result<Ranking> {
    let (columns, is_tested) = (plan.candidates()?, matches!(options.k, Size::Auto { .. }));
    let plug_in = PlugIn::new(&plan.roles, plan.weights, source, options.correction || is_tested);
    let criterion = Criterion::new(plan, source, &plug_in, options, monitor)?;

    let is_erratic = |column: usize| {
        matches!(
            plan.roles[column],
            Role::Varying { n_levels: MANY_LEVELS.., is_categorical: true }
        )
    };
    let is_demotable =
        |column| options.correction && (is_erratic(column) || options.method.weighs_redundancy());
    let share = |column: usize| {
        criterion.relevance[column] / criterion.target_entropy.max(f64::MIN_POSITIVE)
    };
    let needs_test = |column| is_tested || is_demotable(column) || share(column) > LEAK_SHARE;
    let is_significant = significance::alone(&criterion, needs_test, monitor)?;
    let candidate = |&column: &usize| {
        let is_demoted = is_demotable(column) && !is_significant[column];
        let tier = match kept.iter().position(|&other| other == column) {
            Some(place) => Tier::Kept(place as u32),
            None if !criterion.varies(column) => Tier::Constant,
            None if is_demoted && is_erratic(column) => Tier::Erratic,
            None if is_demoted => Tier::Doubtful,
            None => Tier::Ordinary,
        };
        let relevance = criterion.alone[column].excess(options.correction);
        Candidate::new(column, tier, criterion.relevance[column], relevance, options.method)
    };
    let mut candidates: Vec<Candidate> = columns.iter().map(candidate).collect();
    let is_leak = |&column: &usize| share(column) > LEAK_SHARE && is_significant[column];
    let leaks: Vec<usize> = columns.iter().copied().filter(is_leak).collect();
    let mut notes = remarks(plan, &leaks, &candidates);

    let n_wanted = if let Size::Count(k) = options.k { k } else { usize::MAX }.min(columns.len());
    let mut steps = Steps::new(plan.names.len(), n_wanted.min(WIDE_PICKS));
    let mut order;
    if options.direction == Direction::Backward {
        order = backward::search(&criterion, candidates, &mut steps, monitor)?;
        order.truncate(n_wanted);
        if let Size::Auto { min_features } = options.k {
            stopping::reject(&mut order, |column| !is_significant[column]);
            stopping::prune(&criterion, &mut order, min_features, monitor)?;
        }
    } else if options.k == Size::All && plan.varying().len() > WIDE_COLUMNS {
        let n_picks = WIDE_PICKS.max(kept.len());
        order = forward::search(&criterion, &mut candidates, n_picks, &mut steps, monitor)?;
        Candidate::sort_by_relevance(&mut candidates);
        order.extend(candidates);
        let sentence = format!(
            "With over {} columns, only the first {n_picks} were searched; the rest follow by \
             relevance, with their scores at the last step. Set `k` to search further.",
            text::grouped(WIDE_COLUMNS)
        );
        notes.push(Note::new(NoteKind::Incomplete, sentence));
    } else {
        if is_tested {
            stopping::reject(&mut candidates, |column| !is_significant[column]);
        }
        order = forward::search(&criterion, &mut candidates, n_wanted, &mut steps, monitor)?;
    }
    let n_selected = is_tested.then(|| order.iter().filter(|it| it.tier < Tier::Rejected).count());
    let claim = "each of the others is within chance, alone or given one of the picks";
    notes.extend(n_selected.map(|n| super::stopping_note(n, order.len(), columns.len(), claim)));

    let feature = |&Candidate { column, score, .. }: &Candidate| RankedFeature {
        score,
        relevance: criterion.relevance[column] * criterion.unit(0),
        explained_alone: share(column),
        ..RankedFeature::new(plan, column)
    };
    Ok(Ranking {
        n_selected,
        possible_leaks: leaks,
        score_matrix: steps.into_matrix(),
        target_entropy: criterion.target_entropy * criterion.unit(0),
        ..Ranking::new(plan, options.method, order.iter().map(feature).collect(), notes)?
    })
}

/// The notes on columns that are suspiciously good, or are ranked low whatever they score.
fn remarks(plan: &Plan, leaks: &[usize], candidates: &[Candidate]) -> Vec<Note> {
    let in_tiers = |tiers: &[Tier]| {
        Vec::from_iter(candidates.iter().filter(|it| tiers.contains(&it.tier)).map(|it| it.column))
    };
    let leak = format!(
        "Possible leak, holding over {:.0}% of the target's entropy alone",
        100.0 * LEAK_SHARE
    );
    let demoted = "Ranked after the others, as no more relevant than chance allows";
    let notes = [
        plan.note_on(leaks, NoteKind::PossibleLeak, &leak),
        plan.note_on(&in_tiers(&[Tier::Doubtful, Tier::Erratic]), NoteKind::Chance, demoted),
        plan.note_on(&in_tiers(&[Tier::Constant]), NoteKind::Constant, "Ranked last, as constant"),
    ];
    notes.into_iter().flatten().collect()
}
