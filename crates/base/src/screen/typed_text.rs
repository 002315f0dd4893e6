//! Refusing quantities and dates that a reader left as text: as levels they would lose their order.

use std::collections::{BTreeMap, BTreeSet};

use unicode_normalization::UnicodeNormalization;

use super::{dates, identifier};
use crate::{Error, Level, Note, NoteKind, Result, text, time};

const MIN_LEVELS: usize = 11;
/// Text is taken for numbers or dates when at least this share of its levels reads as one.
const MIN_SHARE: f64 = 0.75;
/// Up to this many levels such as "3 years" and "10+ years" are bands, and not measurements.
const MAX_BANDS: usize = 20;
/// One quantity comes in at most this many units, such as "kB", "MB" and "GB".
const MAX_UNITS: usize = 6;
/// The most levels that are read, evenly spaced.
const LEVELS_READ: usize = 1000;

/// What people and programs write where there is no number, without spaces or signs.
const GAP_WORDS: &str = "blank empty err error inf invalid missing na nan nat nd nil nodata \
    notapplicable notavailable notknown null tbd total undefined unk unknown value";
const CURRENCIES: &str =
    "aud brl cad chf cny dkk eur gbp inr jpy kr nok pln r$ rs rs. sek us$ usd zł";
/// Units that need no space or decimal point to tell them from the letters of a code.
const UNITS: &str = "' \" ′ ″ °c °f ° bn bpm cc cl cm d day days ft g gb gbps ghz h ha hp hr hrs hz \
    in k kb kcal kg km km/h kmh kw kwh l lb lbs m m2 m² mb mbps mg mhz mi min mins ml mm mmhg mo mph \
    ms oz px s sec secs sqft sqm t tb v w x y yr yrs";

/// Refuses the column `name` if its `levels` are quantities or dates.
pub(super) fn refuse(name: &str, levels: &[Level]) -> Result<()> {
    if levels.len() < MIN_LEVELS {
        return Ok(());
    }
    let first =
        |looks_so: fn(&str) -> bool| texts(levels).find(|it| looks_so(it)).unwrap_or_default();
    // Dates first, since "01.12.2009" also reads as a number.
    let problem = if mostly(levels, |text| time::parse_iso(text).is_some()) {
        let odd = texts(levels).find(|text| !text.is_empty() && time::parse_iso(text).is_none());
        match odd {
            Some(odd) => format!(
                "holds dates or times as text, but {odd:?} is not one; mark such values as missing"
            ),
            None => {
                "holds dates or times as text, some with a time zone and some without; convert \
                     them to one kind (pandas.to_datetime with utc=True)"
                    .to_owned()
            }
        }
    } else if mostly(levels, dates::looks_like_time)
        || levels.len() >= identifier::MIN_LEVELS && mostly(levels, dates::may_be_short_date)
    {
        format!(
            "holds dates or times as text, with values such as {:?}; convert it, giving its format \
             (pandas.to_datetime, or str.to_datetime in Polars), or name it in `categorical` if \
             their order does not matter, or in `exclude`",
            first(|text| dates::looks_like_time(text) || dates::may_be_short_date(text))
        )
    } else if mostly(levels, looks_like_number) {
        // The value that stopped the parser tells the user most.
        let example = match texts(levels).find(|level| level.parse::<f64>().is_err()) {
            Some("") => "some of them blank or only spaces".to_owned(),
            Some(odd) => format!("with values such as {odd:?}"),
            // Rows without a target are gone by now.
            None => format!(
                "such as {:?}, perhaps because its file has a row of units or of spaces",
                first(looks_like_number)
            ),
        };
        format!(
            "holds numbers as text, {example}; convert it to numbers, or name it in `categorical` \
             if these are codes, or in `exclude`"
        )
    } else if are_measurements(levels) {
        format!(
            "holds quantities as text, with values such as {:?}; remove the unit and convert it to \
             numbers, or name it in `exclude`, or in `categorical` if these are codes",
            first(|text| units(text).is_some())
        )
    } else {
        return Ok(());
    };
    Err(Error::column(name, problem))
}

/// A level such as "none", "some" or "10+" among a few numbers. Those are the answers on a form:
/// they have no reading as numbers, and are few enough to be levels.
pub(super) fn answer_in_words<'l>(name: &str, levels: &'l [Level]) -> Option<&'l str> {
    if !(MIN_LEVELS..=MAX_BANDS).contains(&levels.len()) || !mostly(levels, looks_like_number) {
        return None;
    }
    texts(levels).find(|&level| {
        let letters = text::words(level).concat();
        // "None" is how Python prints a gap, and the column's name is a header that came twice.
        let is_gap = text::is_among(&letters, GAP_WORDS) || level == "None" || level == name;
        let is_open_ended = level.ends_with('+') || level.starts_with(['<', '>']);
        is_open_ended || letters.chars().count() > 2 && !is_gap
    })
}

pub(super) fn answers_note(name: &str, word: &str) -> Note {
    let text = format!(
        "Column {name:?} mixes numbers with answers such as {word:?}, so it is read as levels \
         without an order. To use the order, give each answer a number."
    );
    Note::new(NoteKind::Levels, text).about(&[name])
}

/// The warning about those of `levels` that differ only in letter case, in the width or other
/// form of their characters, or in a final period.
pub(super) fn lookalikes(name: &str, levels: &[Level]) -> Option<Note> {
    let mut spellings: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for level in texts(levels) {
        let bare = level.trim_end_matches(['.', ',', ';']);
        let plain = if bare.is_ascii() { bare.to_owned() } else { bare.nfkc().collect() };
        spellings.entry(plain.to_lowercase()).or_default().push(level);
    }
    let alike: Vec<&str> = spellings.into_values().filter(|it| it.len() > 1).flatten().collect();
    (!alike.is_empty()).then(|| {
        let text = format!(
            "Column {name:?} has levels that differ only in letter case, width or a final period, \
             and they are kept apart: {}.",
            text::list(&alike)
        );
        Note::new(NoteKind::Levels, text).about(&[name])
    })
}

pub(super) fn texts(levels: &[Level]) -> impl Iterator<Item = &str> {
    levels.iter().filter_map(text_of)
}

fn text_of(level: &Level) -> Option<&str> {
    match level {
        Level::Text(text) => Some(text),
        _ => None,
    }
}

fn some_levels(levels: &[Level]) -> impl ExactSizeIterator<Item = &Level> {
    levels.iter().step_by(levels.len().div_ceil(LEVELS_READ).max(1))
}

/// Whether most `levels` are text that `looks_so`.
pub(super) fn mostly(levels: &[Level], looks_so: impl Fn(&str) -> bool) -> bool {
    let allowed = ((1.0 - MIN_SHARE) * some_levels(levels).len() as f64) as usize;
    some_levels(levels)
        .filter(|level| !text_of(level).is_some_and(&looks_so))
        .nth(allowed)
        .is_none()
}

/// Whether `text` is a number as people write them: "1,5", "1 200", "12%", "$3", "(4.0)", "1e-3".
fn looks_like_number(text: &str) -> bool {
    let is_separator = |c: char| c.is_whitespace() || ".,'’".contains(c);
    let core = text.trim_matches(is_decoration);
    let (mantissa, exponent) = core.split_once(['e', 'E']).unwrap_or((core, "0"));
    let groups: Vec<&str> = mantissa.split(is_separator).collect();
    // Only thousands are set apart: "10.0.0.1" is an address and "555 0142" a telephone number.
    let is_grouped =
        |at: usize| groups[at].len() == 3 || groups[at].len() == 2 && text.contains(',');
    let has_fraction =
        mantissa.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with(['.', ',']);
    exponent.parse::<i16>().is_ok()
        && groups.iter().any(|group| !group.is_empty())
        && groups.iter().all(|group| group.bytes().all(|it| it.is_ascii_digit()))
        && (1..groups.len() - usize::from(has_fraction)).all(is_grouped)
}

fn is_decoration(c: char) -> bool {
    c.is_whitespace() || "+-−%‰$€£¥₹()<>~".contains(c)
}

fn are_measurements(levels: &[Level]) -> bool {
    if !mostly(levels, |text| units(text).is_some()) {
        return false;
    }
    let is_open_ended = |text: &str| text.contains(['+', '<', '>']);
    let read = some_levels(levels).filter_map(|level| units(text_of(level)?));
    let all_units: BTreeSet<String> = read.flatten().collect();
    // "12A" to "12F" are seats, though some of those letters are units.
    let is_stray_letter = |text: &str| {
        let start = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        start.len() + 1 == text.len() && looks_like_number(start) && units(text).is_none()
    };
    all_units.len() <= MAX_UNITS
        && !texts(levels).any(is_stray_letter)
        && !(levels.len() <= MAX_BANDS && texts(levels).any(is_open_ended))
}

/// The units of a quantity such as "70.5 kg", "USD 12", "$1.2M" or "2h 30m", in lower case.
fn units(text: &str) -> Option<Vec<String>> {
    let start = text.find(|c: char| c.is_ascii_digit())?;
    let prefix = text[..start].trim_matches(|c| is_decoration(c) && c != '$').to_lowercase();
    let is_money =
        text::is_among(&prefix, CURRENCIES) || text.starts_with(['$', '€', '£', '¥', '₹']);
    if !prefix.is_empty() && !is_money {
        return None;
    }
    let (mut rest, mut found) = (&text[start..], Vec::new());
    while !rest.is_empty() {
        let is_numeric = |c: char| c.is_ascii_digit() || c.is_whitespace() || ".,".contains(c);
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c)).unwrap_or(rest.len()));
        let end = after.find(|c: char| c.is_ascii_digit()).unwrap_or(after.len());
        // The digit of "m2" belongs to the unit.
        let is_power = after[..end].ends_with('m') && ["2", "3"].contains(&&after[end..]);
        let (unit, next) = after.split_at(if is_power { after.len() } else { end });
        let unit = unit.trim().to_lowercase();
        let is_word = unit.chars().any(char::is_alphabetic) && !unit.contains([' ', '-', '_', '@']);
        let is_plain = is_money || number.ends_with(' ') || number.contains(['.', ',']);
        let is_alone = found.is_empty() && next.is_empty();
        let fits = text::is_among(&unit, UNITS)
            || text::is_among(unit.trim_end_matches('s'), "year month week hour minute second")
            || is_alone && is_plain && is_word
            || unit.is_empty() && (is_money || !found.is_empty() && number.len() <= 2);
        if !fits || !looks_like_number(number) {
            return None;
        }
        found.push(unit);
        rest = next;
    }
    Some(found)
}
