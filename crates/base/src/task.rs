//! The kinds of task, and whether a target of a few whole numbers is classes or a quantity.

use crate::{Kind, Note, NoteKind, text};

/// A target with more distinct values than this is a quantity beyond doubt.
pub(crate) const MAX_COUNTED_VALUES: usize = 100;
pub(crate) const MAX_CLASSES: usize = 20;
const MIN_ROWS_PER_CLASS: usize = 5;
const MIN_VALUES_OF_A_COUNT: usize = 4;

const CLASS_WORDS: &str = "category class classes cluster code digit group kind label labels \
    segment species status type";
const COUNT_WORDS: &str = "cnt count counts";
/// With this many values, their spacing tells a scale from a list of codes.
const MIN_VALUES_OF_A_SCALE: usize = 6;

/// Which kind of problem a target poses.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
    serde::Serialize,
    serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// Classification for a categorical target, and for whole numbers with at most 20 distinct
    /// values and at least 5 rows per value on average, unless they thin out as counts do;
    /// otherwise regression.
    #[default]
    Auto,
    /// Each distinct value is a class.
    Classification,
    /// The target is a quantity.
    Regression,
    /// The target's columns are a count of events and, optionally, the exposure in which they fell.
    Rate,
    /// The target's columns are a follow-up time, and whether it ended in the event.
    Survival,
}

/// How a target is read where the caller did not say.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TaskChoice {
    /// Classification or regression.
    pub task: Task,
    /// Names the choice if it was a close one.
    pub note: Option<Note>,
}

impl TaskChoice {
    /// From each of the target's values, ascending, with its number of rows, unless they are many.
    pub(crate) fn new(name: &str, kind: Kind, tally: Option<&[(f64, usize)]>) -> Self {
        let plainly = |task| Self { task, note: None };
        if kind == Kind::Categorical {
            return plainly(Task::Classification);
        }
        let is_whole = |all: &&[(f64, usize)]| all.iter().all(|(value, _)| value.fract() == 0.0);
        let Some(tally) =
            tally.filter(is_whole).filter(|all| !all.is_empty() && !kind.is_temporal())
        else {
            return plainly(Task::Regression);
        };
        let (n_values, lowest, highest) = (tally.len(), tally[0].0, tally[tally.len() - 1].0);
        let n_rows: usize = tally.iter().map(|(_, count)| count).sum();
        let could_be_classes = n_values <= MAX_CLASSES && n_rows >= MIN_ROWS_PER_CLASS * n_values;
        let words = text::words(name);
        let ends_in = |list| words.last().is_some_and(|it| text::is_among(it, list));
        let is_named_so = ends_in(CLASS_WORDS);
        let is_named_count =
            ends_in(COUNT_WORDS) || words.len() > 1 && text::is_among(&words[0], "n nb num number");
        let is_count =
            is_named_count && n_values > 2 || !is_named_so && (thins_out(tally) || is_scale(tally));
        let is_numbering = (0.0..=1.0).contains(&lowest) && highest - lowest < n_values as f64;

        let (task, is_close) = match could_be_classes {
            true if is_count => (Task::Regression, true),
            true => {
                let falls = n_values == 3 && tally.is_sorted_by(|a, b| a.1 > 2 * b.1);
                (Task::Classification, !is_named_so && (n_values > 3 || falls))
            }
            false => {
                let do_repeat = n_rows >= 2 * n_values;
                (Task::Regression, !is_count && (is_named_so || is_numbering && do_repeat))
            }
        };
        let (reading, other, other_task) = match task {
            Task::Classification => ("classes", "a quantity", "regression"),
            _ => ("a quantity", "classes", "classification"),
        };
        let text = format!(
            "Read {name:?}, with {n_values} whole numbers from {} to {}, as {reading}. For {other}, \
             pass task={other_task:?}.",
            text::number(lowest),
            text::number(highest),
        );
        Self { task, note: is_close.then(|| Note::new(NoteKind::Task, text).about(&[name])) }
    }
}

/// Whether the values lie as those of a quantity do, and as numbered classes would not.
fn is_scale(tally: &[(f64, usize)]) -> bool {
    if tally.len() < MIN_VALUES_OF_A_SCALE {
        return false;
    }
    let n_steps = tally.len() - 1;
    let n_unit_steps = tally.windows(2).filter(|pair| pair[1].0 - pair[0].0 == 1.0).count();
    let commonest = tally.iter().map(|&(_, count)| count).max().unwrap_or(0);
    let (lowest, n_lowest) = tally[0];
    // Ages from 25 to 34. Codes start at 0, 1, −1, 100 or 101.
    let starts_anywhere = lowest < -1.0 || lowest > 1.0 && lowest % 100.0 > 1.0;
    let is_run = starts_anywhere && 4 * n_unit_steps >= 3 * n_steps;
    // Mostly none, and else 1, 2, 3, 7 or 12.
    let is_amount = lowest == 0.0 && n_lowest == commonest && n_unit_steps + 2 <= n_steps && {
        let n_rows: usize = tally.iter().map(|(_, count)| count).sum();
        3 * n_lowest > n_rows
    };
    // Years in a job, with peaks wherever they may be.
    let top_third = &tally[tally.len() - tally.len() / 3..];
    let fades = tally.len() >= 2 * MIN_VALUES_OF_A_SCALE
        && top_third.iter().all(|&(_, count)| 10 * count <= commonest)
        && tally[..tally.len() / 3].iter().all(|&(_, count)| 10 * count > commonest);
    is_run || is_amount || fades
}

/// Whether the values run in steps of one and grow rarer toward the top, as counts do. The sizes
/// of numbered classes follow no order.
fn thins_out(tally: &[(f64, usize)]) -> bool {
    let n_unit_steps = tally.windows(2).filter(|pair| pair[1].0 - pair[0].0 == 1.0).count();
    if tally.len() < MIN_VALUES_OF_A_COUNT || 2 * n_unit_steps < tally.len() {
        return false;
    }
    let counts: Vec<f64> = tally.iter().map(|&(_, count)| count as f64).collect();
    let commonest = counts.iter().copied().fold(0.0, f64::max);
    let (top, second) = (counts[counts.len() - 1], counts[counts.len() - 2]);
    // Zeros often have a cause of their own, so the peak is sought among the other values.
    let others = &counts[usize::from(tally[0].0 == 0.0)..];
    let peak = (0..others.len()).max_by(|&a, &b| others[a].total_cmp(&others[b])).unwrap_or(0);
    // People round their answers, so a count may be a few times its neighbour's.
    let stays_low = |further: &mut dyn Iterator<Item = &f64>| {
        let mut least = f64::INFINITY;
        further.copied().all(|count| {
            least = least.min(count);
            count <= 3.0 * least + 3.0 * count.sqrt() || count <= commonest / 10.0
        })
    };
    let is_thin = top <= commonest / 8.0 && second <= commonest / 2.5 && top < others[peak] / 2.0;
    is_thin && stays_low(&mut others[peak..].iter()) && stays_low(&mut others[..=peak].iter().rev())
}
