//! Recognising numbers and dates that a reader left as text.

/// Whether `text` is a number as people write them: "1,5", "1 200", "12%", "$3", "(4.0)", "1e-3".
pub(super) fn looks_like_number(text: &str) -> bool {
    let is_decoration = |c: char| c.is_whitespace() || "+-−%‰$€£¥₹()<>~".contains(c);
    let is_separator = |c: char| c.is_whitespace() || ".,'’".contains(c);
    let core = text.trim_matches(is_decoration);
    let (mantissa, exponent) = core.split_once(['e', 'E']).unwrap_or((core, "0"));
    exponent.parse::<i16>().is_ok()
        && mantissa.chars().any(|c| c.is_ascii_digit())
        && mantissa.chars().all(|c| c.is_ascii_digit() || is_separator(c))
}

/// Whether `text` starts with a date or is a time of day, as people write them: "2024-03-01T09:30",
/// "1/3/24", "01.03.2024", "1 Mar 2024", "March 1, 2024", "9:30 PM".
pub(super) fn looks_like_time(text: &str) -> bool {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let within = |part: &str, digits: &[usize], low: u16, high: u16| {
        digits.contains(&part.len()) && part.parse().is_ok_and(|n: u16| (low..=high).contains(&n))
    };
    let text = text.trim();
    let mut clock = text.trim_end_matches([' ', 'a', 'p', 'm', 'A', 'P', 'M']).split(':');
    if clock.next().is_some_and(|hour| within(hour, &[1, 2], 0, 24)) && text.contains(':') {
        return clock.all(|part| within(part, &[2], 0, 59));
    }

    let mut parts = text.split(['-', '/', '.', ',', ' ']).filter(|part| !part.is_empty());
    let (Some(first), Some(second), Some(third)) = (parts.next(), parts.next(), parts.next())
    else {
        return false;
    };
    let third = third.split_once('T').map_or(third, |(date, _)| date);
    let is_name = |part: &str| {
        part.get(..3).is_some_and(|start| MONTHS.iter().any(|it| it.eq_ignore_ascii_case(start)))
    };
    let is_month = |part: &str| within(part, &[1, 2], 1, 12) || is_name(part);
    let is_day = |part: &str| within(part, &[1, 2], 1, 31);
    let is_year = |part: &str| within(part, &[4], 1500, 2200);
    // "10-11-12" may as well be a code.
    let is_short_year = within(third, &[2], 0, 99) && (text.contains('/') || is_name(second));
    let ends_in_year = (is_year(third) || is_short_year)
        && (is_day(first) && is_month(second) || is_month(first) && is_day(second));
    ends_in_year || is_year(first) && is_month(second) && is_day(third)
}
