//! The policy for feature columns: what is refused, left out or warned about.

use std::collections::HashMap;

use super::typed_text::{looks_like_number, looks_like_time};
use super::{Column, Dense, Level, Table};
use crate::{Error, Monitor, Note, NoteKind, Result, text};

const IDENTIFIER_MIN_LEVELS: usize = 51;
const IDENTIFIER_ROWS_PER_LEVEL: usize = 5;
const TYPED_TEXT_MIN_LEVELS: usize = 11;
/// Text is taken for numbers or dates when at least this share of its levels reads as one.
const TYPED_TEXT_SHARE: f64 = 0.75;

/// What screening made of a feature column.
#[derive(Clone, Debug, PartialEq)]
pub enum Screened<T> {
    /// The column varies; this is what the visitor made of it.
    Usable(T),
    /// All rows are alike, so it carries no information. The caller says what follows.
    Constant,
    /// Nearly every row has a level of its own. It is left out, and the notes say so.
    Identifier,
}

impl<T> Screened<T> {
    /// The visitor's result, if the column is usable.
    pub fn usable(self) -> Option<T> {
        match self {
            Self::Usable(result) => Some(result),
            Self::Constant | Self::Identifier => None,
        }
    }
}

impl Table<'_> {
    /// Applies the column policy, and calls `visit` in parallel on each column that passes.
    ///
    /// Refuses a table without rows or columns, infinity, and numbers or dates held as text. Adds
    /// to `notes` the identifiers that it leaves out and the levels that differ only in case or
    /// spaces.
    pub fn screen<T: Send>(
        &self,
        monitor: &Monitor,
        notes: &mut Vec<Note>,
        visit: impl Fn(Dense<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<Screened<T>>> {
        self.check_not_empty()?;
        let outcomes = self.map_columns(monitor, |dense| {
            let (column, levels) = (dense.column, levels_of(dense.column));
            if dense.is_constant() {
                return Ok((Screened::Constant, None));
            }
            if column.is_identifier(levels, column.len() - dense.n_missing())? {
                return Ok((Screened::Identifier, None));
            }
            Ok((Screened::Usable(visit(dense)?), column.lookalike_warning(levels)))
        })?;

        let (screened, warnings): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        let identifiers: Vec<&str> = (0..screened.len())
            .filter(|&index| matches!(screened[index], Screened::Identifier))
            .map(|index| self.name(index))
            .collect();
        notes.extend(Self::identifier_note(&identifiers));
        for warning in warnings.into_iter().flatten() {
            monitor.warn(&warning);
            notes.push(warning);
        }
        Ok(screened)
    }

    /// Refuses a table without columns or rows.
    pub fn check_not_empty(&self) -> Result<()> {
        match (self.n_columns(), self.n_rows()) {
            (0, _) => Err(Error::data("the table has no feature columns")),
            (_, 0) => Err(Error::data("the table has no rows")),
            _ => Ok(()),
        }
    }

    /// The note on columns left out as identifiers, if there are any.
    pub fn identifier_note(names: &[&str]) -> Option<Note> {
        let (noun, pronoun) =
            if names.len() == 1 { ("an identifier", "it") } else { ("identifiers", "them") };
        (!names.is_empty()).then(|| {
            Note::new(
                NoteKind::Identifier,
                format!(
                    "Left out {} as {noun}: under {IDENTIFIER_ROWS_PER_LEVEL} rows per level. \
                 To keep {pronoun}, name {pronoun} in `categorical`.",
                    text::list(names)
                ),
            )
            .about(names)
        })
    }
}

impl Column<'_> {
    /// Whether this column, with these `levels` over `n_present` rows, is an identifier. Refuses
    /// numbers or dates held as text. The levels are a parameter for tables read in pieces.
    pub fn is_identifier(&self, levels: &[Level], n_present: usize) -> Result<bool> {
        self.refuse_typed_text(levels)?;
        Ok(!self.is_declared_categorical()
            && levels.len() >= IDENTIFIER_MIN_LEVELS
            && n_present < IDENTIFIER_ROWS_PER_LEVEL * levels.len())
    }

    /// The warning about those of `levels` that differ only in letter case or outer spaces.
    pub fn lookalike_warning(&self, levels: &[Level]) -> Option<Note> {
        let mut spellings: HashMap<String, Vec<&str>> = HashMap::new();
        for level in texts(levels) {
            spellings.entry(level.trim().to_lowercase()).or_default().push(level);
        }
        let mut groups: Vec<_> = spellings.into_values().filter(|group| group.len() > 1).collect();
        groups.sort_unstable();
        (!groups.is_empty()).then(|| {
            Note::new(NoteKind::Levels, format!(
                "Column {:?} has levels that differ only in letter case or outer spaces, and they \
                 are kept apart: {}.",
                self.name(),
                text::list(&groups.concat())
            )).about(&[self.name()])
        })
    }

    fn refuse_typed_text(&self, levels: &[Level]) -> Result<()> {
        if self.is_declared_categorical() || levels.len() < TYPED_TEXT_MIN_LEVELS {
            return Ok(());
        }
        let mostly = |looks_so: fn(&str) -> bool| {
            let count = texts(levels).filter(|level| looks_so(level)).count();
            count as f64 >= TYPED_TEXT_SHARE * levels.len() as f64
        };
        // Dates first, since "01.12.2009" also reads as a number.
        if mostly(looks_like_time) {
            let example = texts(levels).find(|level| looks_like_time(level)).unwrap_or_default();
            let problem = format!(
                "holds dates or times as text, with values such as {example:?}; convert it \
                 (pandas.to_datetime, or try_parse_dates=True in Polars), or name it in \
                 `categorical` if their order does not matter, or in `exclude`"
            );
            return Err(Error::column(self.name(), problem));
        }
        if !mostly(looks_like_number) {
            return Ok(());
        }
        // The value that stopped the parser tells the user most.
        let unparsed = texts(levels).find(|level| level.parse::<f64>().is_err());
        let example = unparsed.or(texts(levels).next()).unwrap_or_default();
        let problem = format!(
            "holds numbers as text, with values such as {example:?}; convert it to numbers, or \
             name it in `categorical` if these are codes"
        );
        Err(Error::column(self.name(), problem))
    }
}

/// Applies to a target the checks that concern the spelling of levels.
pub(crate) fn check_labels(
    column: &Column<'_>,
    monitor: &Monitor,
    notes: &mut Vec<Note>,
) -> Result<()> {
    let levels = levels_of(column);
    column.refuse_typed_text(levels)?;
    if let Some(warning) = column.lookalike_warning(levels) {
        monitor.warn(&warning);
        notes.push(warning);
    }
    Ok(())
}

fn levels_of<'c>(column: &'c Column<'_>) -> &'c [Level] {
    column.categories().map_or(&[], |categories| categories.levels())
}

fn texts(levels: &[Level]) -> impl Iterator<Item = &str> {
    levels.iter().filter_map(|level| match level {
        Level::Text(text) => Some(text.as_str()),
        _ => None,
    })
}
