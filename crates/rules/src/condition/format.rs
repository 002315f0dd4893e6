//! Thresholds and names as text.

use tabsight_base::{Kind, time};

/// A value of a column of `kind`, in full: a number as it parses back, and a date as a date.
pub(crate) fn of_kind(value: f64, kind: Kind) -> String {
    match kind.is_temporal() {
        true => time::format(value, kind).unwrap_or_else(|| format!("{} s", number(value))),
        false => number(value),
    }
}

pub(crate) fn number(value: f64) -> String {
    match value == 0.0 || (1e-5..1e16).contains(&value.abs()) {
        true => (value + 0.0).to_string(),
        false => format!("{value:e}"),
    }
}

/// `text` itself, or in quotes if a reader could not tell where it begins and ends.
pub(crate) fn unambiguous(text: &str, separators: &[char]) -> String {
    let is_plain = !text.is_empty()
        && text.trim() == text
        && !text.starts_with('"')
        && !text.contains(|c: char| c.is_control() || separators.contains(&c));
    if is_plain { text.to_owned() } else { format!("{text:?}") }
}
