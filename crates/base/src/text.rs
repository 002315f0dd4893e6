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
    if known.iter().any(|header| header.starts_with(&format!("{name}\r"))) {
        return ", but it is part of a longer name: read the file with the line end '\\r'"
            .to_owned();
    }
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

/// A number for a sentence: whole ones in full, others to four significant digits.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if size >= 1e15 || (size < 1e-4 && size > 0.0) {
        return format!("{value:.3e}");
    }
    if size >= 1000.0 || size.fract() == 0.0 {
        let sign = if value < 0.0 { "-" } else { "" };
        let whole = size.round() as usize;
        // Four digits may be a year.
        return format!(
            "{sign}{}",
            if whole < 10_000 { whole.to_string() } else { grouped(whole) }
        );
    }
    let decimals = (3.0 - size.log10().floor()) as usize;
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The words of a column's name, in lower case: "PassengerId" and "passenger_id2" have the same.
pub(crate) fn words(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (Vec::<String>::new(), ' ');
    for letter in name.chars() {
        if letter.is_alphabetic() {
            match words.last_mut() {
                Some(word)
                    if previous.is_uppercase()
                        || previous.is_alphabetic() && !letter.is_uppercase() =>
                {
                    word.extend(letter.to_lowercase());
                }
                _ => words.push(letter.to_lowercase().collect()),
            }
        }
        previous = letter;
    }
    words
}

/// Whether `word` is one of those in `list`, which are set apart by spaces.
pub(crate) fn is_among(word: &str, list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|known| known == word.as_bytes())
}
