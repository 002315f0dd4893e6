//! The choice of a short threshold that splits rows exactly as a cut does.

use jiff::civil::Date;
use jiff::tz::Offset;
use tabsight_base::Kind;
use tabsight_base::time::{DAY, calendar};

/// A cut with no more significant digits than this is short already.
const SHORT_DIGITS: i32 = 3;
/// Enough significant digits to name any `f64`.
const ALL_DIGITS: i32 = 17;
const CLOCK_STEPS: [f64; 6] = [DAY, 3600.0, 900.0, 60.0, 10.0, 1.0];

/// The roundest threshold `t` with `below < t <= above`; of equally round ones, the nearest to `cut`.
///
/// `below` and `above` are the column's values on either side of the cut, so `x < t` selects the
/// same rows. Whole numbers get a whole threshold and dates a round date. For a `Float32` column,
/// `x < t` has one answer whether it is compared in single or in double precision.
///
/// ```
/// use tabsight_rules::{Kind, short_threshold};
///
/// assert_eq!(short_threshold(799.31, 803.17, 801.24, Kind::Number), 800.0);
/// assert_eq!(short_threshold(65.0, 66.0, 65.4, Kind::Integer), 66.0);
/// ```
pub fn short_threshold(below: f64, above: f64, cut: f64, kind: Kind) -> f64 {
    // Just above 0, the number with the fewest digits would be 1e-290.
    let cut = if below == 0.0 && cut < 1e-9 * above { above } else { cut };
    let fits = |&threshold: &f64| {
        let suits_kind = match kind {
            Kind::Integer => threshold.fract() == 0.0,
            Kind::Float32 => f64::from(threshold as f32) >= threshold,
            _ => true,
        };
        below < threshold && threshold <= above && suits_kind
    };
    let nearest = |candidates: &[f64]| {
        let fitting = candidates.iter().copied().filter(fits);
        fitting.min_by(|a, b| (a - cut).abs().total_cmp(&(b - cut).abs()))
    };
    let on_clock = || {
        let whole = CLOCK_STEPS.iter().map(|step| around(cut / step).map(|steps| steps * step));
        let parts = (1..=9).map(|digits| 10f64.powi(digits));
        let second = cut.floor();
        let parts = parts.map(|parts| around((cut - second) * parts).map(|n| second + n / parts));
        whole.chain(parts).find_map(|candidates| nearest(&candidates))
    };
    let found = match kind {
        Kind::Date | Kind::Datetime | Kind::DatetimeUtc => {
            let starts = year_and_month_starts(cut).unwrap_or_default();
            starts.iter().find_map(|candidates| nearest(candidates)).or_else(on_clock)
        }
        Kind::Time | Kind::Duration => on_clock(),
        _ if fits(&cut) && decimals_around(cut, SHORT_DIGITS).contains(&cut) => Some(cut),
        _ => nearest(&[0.0])
            .or_else(|| (1..=ALL_DIGITS).find_map(|digits| nearest(&decimals_around(cut, digits)))),
    };
    found.unwrap_or(above) + 0.0
}

fn around(value: f64) -> [f64; 3] {
    [-1.0, 0.0, 1.0].map(|step| value.round() + step)
}

/// The numbers of `digits` significant digits next to `value`, each as its text would parse.
fn decimals_around(value: f64, digits: i32) -> [f64; 3] {
    let exponent = (value.abs().log10().floor() as i32).clamp(-290, 308) + 1 - digits;
    around(value / 10f64.powi(exponent)).map(|mantissa| match exponent {
        // Powers of ten up to 1e22 are exact, so one operation rounds correctly.
        0..=22 => mantissa * 10f64.powi(exponent),
        -22..0 => mantissa / 10f64.powi(-exponent),
        _ => format!("{mantissa}e{exponent}").parse().unwrap_or(value),
    })
}

/// The starts of the years, then of the months, on either side of the instant `seconds`.
fn year_and_month_starts(seconds: f64) -> Option<Vec<[f64; 2]>> {
    let date = calendar(seconds)?.date();
    let start = |day: Date| Some(Offset::UTC.to_timestamp(day.into()).ok()?.as_second() as f64);
    Some(vec![
        [start(date.first_of_year())?, start(date.last_of_year())? + DAY],
        [start(date.first_of_month())?, start(date.last_of_month())? + DAY],
    ])
}
