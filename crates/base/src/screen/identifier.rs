//! Columns that only name their rows. A table is often sorted by its outcome, so they seem to
//! predict it.

use serde::{Deserialize, Serialize};

use super::summary::merge_counts;
use super::{dates, typed_text};
use crate::random::mix;
use crate::{Level, Note, NoteKind, text};

pub(super) const MIN_LEVELS: usize = 51;
pub(super) const ROWS_PER_LEVEL: usize = 5;
/// So few whole numbers may well be distinct by chance.
const MIN_DISTINCT_ROWS: usize = 10;
/// Fewer values than this are more likely sites or arms than people.
const MIN_SUBJECTS: usize = 20;
/// Repeats are counted among this many of a column's values.
const SAMPLED_VALUES: usize = 4096;
/// Few quantities have this many digits in every row.
const SERIAL_DIGITS: usize = 9;

/// Things that are numbered, and whose name alone is never a quantity.
const SUBJECTS: &str = "case client cust customer employee individual member obs observation \
    participant passenger pat patient person record resp respondent row seq seqn serial student \
    subj subject user";
/// Things that are numbered, if the name says so.
const THINGS: &str = "account acct app application booking claim contract emp firm hh household \
    invoice item line loan order policy product reg sample session sl sr study ticket trans \
    transaction";
const ID_WORDS: &str = "id ids uid uuid guid pid sid cid hid rownames rowname";
const NUMBER_WORDS: &str = "no nr num number index idx key ind";
/// A day's number is a date, whatever else the name says.
const TIME_WORDS: &str = "date day hour minute month period quarter season time week year";

/// Whether so many levels over so many rows are too thin to learn from.
pub(super) fn is_sparse(n_levels: usize, n_rows: usize) -> bool {
    n_levels >= MIN_LEVELS && n_rows < ROWS_PER_LEVEL * n_levels
}

/// What a column's name says about its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Naming {
    Plain,
    /// They may count the rows: "index", "case_no".
    Counter,
    /// They are labels: "customer_id", "Unnamed: 0".
    Id,
}

impl Naming {
    pub fn of(name: &str) -> Self {
        // The names that pandas, Arrow and R's readers give to a saved index.
        if ["", "...1", "level_0", "__index_level_0__", "#"].contains(&name.trim()) {
            return Self::Counter;
        }
        // Wide tables have thousands of names such as "x17".
        if name.bytes().filter(u8::is_ascii_alphabetic).count() < 2 {
            return Self::Plain;
        }
        let words = text::words(name);
        let (Some(first), Some(last)) = (words.first(), words.last()) else { return Self::Plain };
        let is_numbered =
            |word: &str| text::is_among(word, SUBJECTS) || text::is_among(word, THINGS);
        // "customer_id" and "customerid" are the same name.
        let joined = words.concat();
        let numbers_a_thing = |ending: &str| joined.strip_suffix(ending).is_some_and(is_numbered);
        if words.iter().any(|word| text::is_among(word, TIME_WORDS)) {
            Self::Plain
        } else if first == "id" || text::is_among(last, ID_WORDS) || numbers_a_thing("id") {
            Self::Id
        } else if name.starts_with("Unnamed: 0")
            || text::is_among(&joined, SUBJECTS)
            || text::is_among(&joined, "no nr index idx sno")
            || NUMBER_WORDS.split(' ').any(numbers_a_thing)
        {
            Self::Counter
        } else {
            Self::Plain
        }
    }
}

/// How often a column's whole numbers repeat, from those with the lowest hashes. Every piece of a
/// table picks the same ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Repeats {
    is_whole: bool,
    /// Each hash, ascending, with its number of rows.
    sample: Vec<(f64, usize)>,
}

impl Repeats {
    pub fn of(values: &[f64]) -> Self {
        let mut repeats = Self { is_whole: true, sample: Vec::new() };
        let mut highest = f64::INFINITY;
        for value in values.iter().filter(|value| !value.is_nan()) {
            if value.fract() != 0.0 {
                return Self { is_whole: false, sample: Vec::new() };
            }
            let hash = mix((value + 0.0).to_bits()) as f64;
            if hash <= highest {
                repeats.sample.push((hash, 1));
            }
            if repeats.sample.len() == 2 * SAMPLED_VALUES {
                repeats = repeats.trimmed();
                highest = repeats.sample.get(SAMPLED_VALUES - 1).map_or(highest, |last| last.0);
            }
        }
        repeats.trimmed()
    }

    pub fn merged(&self, other: &Self) -> Self {
        let sample = [&self.sample[..], &other.sample].concat();
        Self { is_whole: self.is_whole && other.is_whole, sample }.trimmed()
    }

    fn trimmed(self) -> Self {
        let mut sample = merge_counts(self.sample);
        sample.truncate(SAMPLED_VALUES);
        Self { sample, ..self }
    }

    /// The numbers of values and of rows in the sample.
    pub fn counts(&self) -> (usize, usize) {
        (self.sample.len(), self.sample.iter().map(|(_, count)| count).sum())
    }

    pub fn is_identifier(&self, naming: Naming) -> bool {
        let (n_values, n_rows) = self.counts();
        // A few rows that were entered twice do not turn a counter into a quantity.
        let are_distinct = n_values >= MIN_DISTINCT_ROWS && n_rows - n_values <= n_rows / 50;
        self.is_whole && (are_distinct || naming == Naming::Id && is_sparse(n_values, n_rows))
    }
}

/// Whether sparse `levels` that may read as numbers are labels all the same: by the column's name,
/// or because they are digits of one width that are padded, long or consecutive.
pub(super) fn are_serial_numbers(name: &str, levels: &[Level]) -> bool {
    let texts = || typed_text::texts(levels);
    if typed_text::mostly(levels, dates::looks_like_time) {
        return false;
    }
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    match Naming::of(name) {
        Naming::Id => return true,
        Naming::Counter if typed_text::mostly(levels, is_digits) => return true,
        _ => {}
    }
    let numbers: Vec<&str> = texts().filter(|text| is_digits(text)).collect();
    let (Some(first), Some(last)) = (numbers.first(), numbers.last()) else { return false };
    let span = last.parse::<u64>().ok().zip(first.parse::<u64>().ok());
    let is_consecutive =
        span.is_some_and(|(last, first)| last.abs_diff(first) < numbers.len() as u64);
    typed_text::mostly(levels, is_digits)
        && numbers.iter().all(|number| number.len() == first.len())
        && (first.starts_with('0')
            || first.len() >= SERIAL_DIGITS
            || first.len() > 4 && is_consecutive)
}

/// A hint for a column such as "patient_id" whose `n_values` each come back in several rows.
pub(super) fn groups_hint(name: &str, n_values: usize, n_rows: usize) -> Option<Note> {
    if n_values < MIN_SUBJECTS || 2 * n_rows < 3 * n_values || Naming::of(name) == Naming::Plain {
        return None;
    }
    let joined = text::words(name).concat();
    let subject = joined.strip_suffix("id").unwrap_or(&joined);
    let names_subjects = text::is_among(&joined, "id pid uid") || text::is_among(subject, SUBJECTS);
    names_subjects.then(|| {
        let text = format!(
            "The values of {name:?} repeat. If rows with the same value belong together, such as \
             one patient's visits, pass it as `groups`, or chance will be underrated."
        );
        Note::new(NoteKind::Method, text).about(&[name])
    })
}

/// Why a column was taken for an identifier.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Evidence {
    Levels,
    Name,
}

/// The notes on the columns that were left out.
pub(super) fn notes(identifiers: &[(String, Evidence)]) -> Vec<Note> {
    let mut notes = Vec::new();
    for evidence in [Evidence::Levels, Evidence::Name] {
        let alike = identifiers.iter().filter(|(_, own)| *own == evidence);
        let names: Vec<&str> = alike.map(|(name, _)| name.as_str()).collect();
        let (noun, it) = match names.len() {
            0 => continue,
            1 => ("an identifier", "it"),
            _ => ("identifiers", "them"),
        };
        let reason = match evidence {
            Evidence::Levels => format!(
                "under {ROWS_PER_LEVEL} rows per level. To keep {it}, name {it} in `categorical`"
            ),
            Evidence::Name => format!(
                "whole numbers that seldom repeat, under a name that marks a row number or an id. \
                 To keep {it}, rename {it}"
            ),
        };
        let text = format!("Left out {} as {noun}: {reason}.", text::list(&names));
        notes.push(Note::new(NoteKind::Identifier, text).about(&names));
    }
    notes
}
