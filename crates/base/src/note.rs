//! What a call did or noticed on its way, as a typed fact with its sentence.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

/// What a [`Note`] is about. Programs should look at this, since the wording may change.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum NoteKind {
    /// Only a sample of the rows was used.
    Sampled,
    /// Some rows could not be used.
    RowsLeftOut,
    /// Rows that repeat each other were counted as one group.
    Copies,
    /// Columns that name their rows were left out.
    Identifier,
    /// Columns do not vary.
    Constant,
    /// Missing values were filled in or given a level.
    Missing,
    /// Levels look alike, or rare ones were pooled.
    Levels,
    /// A value lies so far from the rest of its column that it is probably a code or a total.
    WildValue,
    /// How the target was read, where that was a close choice.
    Task,
    /// A class has very few rows.
    RareClass,
    /// Columns predict the target suspiciously well.
    PossibleLeak,
    /// What did, or did not, pass a test against chance.
    Chance,
    /// A part of the answer was left out, cut short or approximated.
    Incomplete,
    /// Anything else about how the answer was reached.
    Method,
}

/// One thing that a call did or noticed. It prints, compares and dereferences as its sentence.
///
/// ```
/// use tabsight_base::{Note, NoteKind};
///
/// let note = Note::new(NoteKind::Constant, "Left out \"year\" as constant.").about(&["year"]);
/// assert!(note.starts_with("Left out") && note.columns() == ["year"]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    kind: NoteKind,
    columns: Vec<String>,
    text: String,
}

impl Note {
    /// A note about no column in particular.
    pub fn new(kind: NoteKind, text: impl Into<String>) -> Self {
        Self { kind, columns: Vec::new(), text: text.into() }
    }

    /// The same note, about these columns.
    pub fn about<T: AsRef<str>>(mut self, columns: &[T]) -> Self {
        self.columns = columns.iter().map(|name| name.as_ref().to_owned()).collect();
        self
    }

    /// What the note is about.
    pub fn kind(&self) -> NoteKind {
        self.kind
    }

    /// All the columns concerned, of which the sentence may name only the first few.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The sentence.
    pub fn as_str(&self) -> &str {
        &self.text
    }
}

impl Deref for Note {
    type Target = str;

    fn deref(&self) -> &str {
        &self.text
    }
}

impl AsRef<str> for Note {
    fn as_ref(&self) -> &str {
        &self.text
    }
}

impl Borrow<str> for Note {
    fn borrow(&self) -> &str {
        &self.text
    }
}

impl PartialEq<&str> for Note {
    fn eq(&self, text: &&str) -> bool {
        self.text == *text
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(formatter)
    }
}
