//! Recognising dates and times as people write them. They are refused, and never parsed: "1/3/24"
//! has two readings.

use crate::text::is_among;

const MONTHS: &str = "jan feb mar apr may jun jul aug sep sept oct nov dec january february march \
    april june july august september october november december";
const WEEKDAYS: &str = "mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday \
    thursday friday saturday sunday";
const FILLERS: &str = "t z am pm st nd rd th of at utc gmt cet cest bst est edt cst cdt mst mdt pst \
    pdt ist jst 年 月 日";

/// Whether `text` is a date, month, quarter, week or time of day: "1/3/24", "01.03.2024 09:30",
/// "20240301", "Fri, 1 Mar 2024", "01MAR2024", "Dec-11", "03/2024", "2024Q1", "9:30 PM".
pub(super) fn looks_like_time(text: &str) -> bool {
    if text.len() > 48 || text.contains(['_', '#', '@']) {
        return false;
    }
    let (mut has_month, mut period) = (false, None);
    for word in text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()) {
        match word.to_lowercase().as_str() {
            "q" => period = Some(4),
            "w" => period = Some(53),
            word if is_among(word, MONTHS) => has_month = true,
            word if is_among(word, WEEKDAYS) || is_among(word, FILLERS) => {}
            _ => return false,
        }
    }
    let numbers = numbers(text);
    let is_month = |part: &str| within(part, 1, 12);
    match (&numbers[..], period) {
        (&[a, b], Some(last)) => {
            is_year(a) && within(b, 1, last) || within(a, 1, last) && is_year(b)
        }
        ([], _) | (_, Some(_)) => false,
        (&[first, ..], _) if has_month => first.len() <= 2 || is_year(first),
        (&[hour, minute, ..], _) if text.starts_with(&format!("{hour}:")) => {
            within(hour, 0, 24) && minute.len() == 2 && within(minute, 0, 59)
        }
        (&[packed, ..], _) if [8, 12, 14].contains(&packed.len()) => {
            is_year(&packed[..4]) && is_month(&packed[4..6]) && within(&packed[6..8], 1, 31)
        }
        (&[a, b], _) => {
            text.contains(['/', '-', '年'])
                && (is_year(a) && is_month(b) || is_month(a) && is_year(b))
        }
        (&[a, b, c, ..], _) => {
            let is_short_year = c.len() == 2 && text.contains(['/', ':']);
            (is_year(c) || is_short_year) && is_day_and_month(a, b)
                || is_year(a) && is_month(b) && within(c, 1, 31)
        }
        _ => false,
    }
}

/// Whether `text` is like "10-11-12" or "01.03.24", which in a few rows may as well be a code.
pub(super) fn may_be_short_date(text: &str) -> bool {
    let is_plain = text.bytes().all(|it| it.is_ascii_digit() || b"-.".contains(&it));
    matches!(numbers(text)[..], [a, b, c] if is_plain && c.len() == 2 && is_day_and_month(a, b))
}

fn numbers(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty()).collect()
}

fn within(part: &str, low: u8, high: u8) -> bool {
    part.len() <= 2 && part.parse().is_ok_and(|number: u8| (low..=high).contains(&number))
}

fn is_year(part: &str) -> bool {
    part.len() == 4 && ("1500"..="2200").contains(&part)
}

fn is_day_and_month(a: &str, b: &str) -> bool {
    within(a, 1, 31) && within(b, 1, 12) || within(a, 1, 12) && within(b, 1, 31)
}
