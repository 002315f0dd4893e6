//! New effects for rules that are given.

use tabsight_base::{Column, Error, Input, Level, Monitor, Note, NoteKind, Result, Table, text};

use super::clause::common_sign;
use super::problem::Problem;
use super::terms::{Term, Terms};
use super::{Direction, Options, assemble};
use crate::limits::{MAX_DEPTH, MAX_RULES};
use crate::membership::Membership;
use crate::rows::RowSet;
use crate::{Condition, Model, Test};

/// Fits the effects of `rules` that you chose or wrote, each a list of conditions.
///
/// Of the `options`, `monotone`, `positive` and `class_weight` apply.
/// [`Condition::parse`] reads a rule's text.
///
/// # Errors
///
/// As [`fit`](super::fit), and if a rule holds for no row or for all, or cannot be monotone.
pub fn refit(
    input: Input<'_>,
    rules: &[Vec<Condition>],
    options: &Options,
    monitor: &Monitor,
) -> Result<Model> {
    Error::check_limit("the number of rules", rules.len(), MAX_RULES, "give fewer")?;
    let options = &Options { n_rules: Some(MAX_RULES), require: Vec::new(), ..options.clone() };
    let problem = Problem::new(input.read(monitor)?, options)?;
    let mut terms = Terms::new(problem.response.clone());
    for (conditions, rows) in rules.iter().zip(rows_of(rules, &problem.dataset.features, monitor)?)
    {
        Error::check_limit(
            "the number of a rule's conditions",
            conditions.len(),
            MAX_DEPTH,
            "split it",
        )?;
        let refuse = |cause: &str| {
            Error::data(format!("the rule {:?} {cause}", Condition::join(conditions)))
        };
        match rows.count() {
            0 => return Err(refuse("holds for no row, so its effect cannot be fitted")),
            count if count == rows.n_rows() => {
                return Err(refuse("holds for every row, so its effect cannot be fitted"));
            }
            _ => {}
        }
        let sign = sign_of(conditions, &problem.dataset.features, options)
            .ok_or_else(|| refuse("cannot keep to `monotone`, whatever its effect"))?;
        terms.push(Term {
            clauses: Vec::new(),
            rows,
            output: 0,
            sign,
            gain: 0.0,
            is_doubtful: false,
        });
    }
    terms.refit(problem.ridge(1.0), 0.01, monitor)?;
    let mut model = assemble::model(&mut terms, rules.to_vec(), &problem, &[], monitor)?;
    let idle = rules.iter().zip(terms.effects()).filter(|(_, effect)| *effect == 0.0);
    let idle: Vec<String> = idle.map(|(conditions, _)| Condition::join(conditions)).collect();
    if !idle.is_empty() && !options.monotone.is_empty() {
        let sentence = format!(
            "Given no effect, since it would go against `monotone`: {}.",
            text::list(&idle)
        );
        model.notes.push(Note::new(NoteKind::Method, sentence));
    }
    Ok(model)
}

/// The rows for which each of the `rules` holds.
pub(super) fn rows_of(
    rules: &[Vec<Condition>],
    table: &Table<'_>,
    monitor: &Monitor,
) -> Result<Vec<RowSet>> {
    let listed: Vec<&[Condition]> = rules.iter().map(Vec::as_slice).collect();
    let membership = Membership::new(&listed, table, monitor)?;
    let words = |rule: usize| {
        (0..table.n_rows().div_ceil(64)).map(|block| membership.block(block)[rule]).collect()
    };
    Ok((0..rules.len()).map(|rule| RowSet::from_words(words(rule), table.n_rows())).collect())
}

/// The sign that `monotone` asks of a rule's effect, or 0; none if no sign would do.
fn sign_of(conditions: &[Condition], table: &Table<'_>, options: &Options) -> Option<i8> {
    let mut signs = Vec::new();
    for condition in conditions {
        let Some(direction) = options.direction(&condition.feature) else { continue };
        let is_upper = match &condition.test {
            Test::IsMissing | Test::IsNotMissing => continue,
            Test::AtLeast(_) | Test::LevelAtLeast(_) => true,
            Test::Below(_) | Test::LevelBelow(_) => false,
            list => takes_upper_levels(
                list,
                &table.columns()[table.position(&condition.feature).ok()?],
            )?,
        };
        signs.push(if is_upper == (direction == Direction::Increasing) { 1 } else { -1 });
    }
    common_sign(signs.into_iter())
}

/// Whether a `list` takes the upper end of the levels' order, or else the lower; none if neither.
fn takes_upper_levels(list: &Test, column: &Column<'_>) -> Option<bool> {
    let categories = column.categories()?;
    let order = match categories.order() {
        Some(order) => order.levels(),
        None if categories.levels().iter().any(|it| matches!(it, Level::Text(_))) => return None,
        None => categories.levels(),
    };
    let seen = order.iter().filter(|level| categories.levels().binary_search(level).is_ok());
    let mut sides: Vec<bool> = seen.map(|level| list.passes(level)).collect();
    sides.dedup();
    (sides.len() == 2).then(|| sides[1])
}
