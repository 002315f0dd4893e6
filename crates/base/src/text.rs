//! Wording shared by notes and error messages.

const NAMES_SHOWN: usize = 5;
const MIN_SIMILARITY: f64 = 0.4;

/// The first few `names`, quoted, and a count of the rest.
pub fn list<T: AsRef<str>>(names: &[T]) -> String {
    let shown = names.iter().take(NAMES_SHOWN).map(|name| format!("{:?}", name.as_ref()));
    let shown = shown.collect::<Vec<_>>().join(", ");
    match names.len().saturating_sub(NAMES_SHOWN) {
        0 => shown,
        rest => format!("{shown} and {} more", grouped(rest)),
    }
}

/// A count with its noun: "1 row", "26,217 rows".
pub fn count(n: usize, noun: &str) -> String {
    let ending = match n {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", grouped(n))
}

/// A whole number with commas between thousands.
pub fn grouped(n: usize) -> String {
    if n < 1000 { n.to_string() } else { format!("{},{:03}", grouped(n / 1000), n % 1000) }
}

/// Why `name` may be absent from `known`: a wrong separator, a header read as data, or a typo.
pub(crate) fn column_hint(name: &str, known: &[&str]) -> String {
    for separator in [';', '\t', '|', ','] {
        let holds_name = |header: &&str| {
            header.contains(separator)
                && header.split(separator).any(|part| part.trim_matches([' ', '"']) == name)
        };
        if known.iter().any(holds_name) {
            return format!(
                ", but it is part of a longer name: read the file with the separator {separator:?}"
            );
        }
    }
    let wanted = name.to_lowercase();
    let similarity = |other: &str| {
        strsim::normalized_damerau_levenshtein(&wanted, other.trim().to_lowercase().as_str())
    };
    let scored = known.iter().rev().map(|other| (similarity(other), other));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        None => String::new(),
        Some((score, nearest)) if score >= MIN_SIMILARITY => format!("; did you mean {nearest:?}?"),
        Some(_) => format!(
            "; the columns are {}. If these are not names, the file's header is on another line",
            list(known)
        ),
    }
}
