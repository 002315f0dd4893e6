//! Numbers rounded for reading.

/// Enough significant digits to name any `f64`.
const MOST_DIGITS: usize = 17;

/// `value` to `digits` significant digits, but with every digit before the point.
pub(super) fn significant(value: f64, digits: usize) -> String {
    Rounding::new(value, digits).show(value)
}

/// A share in percent, with `digits` significant digits of it or of what it lacks from 100%.
pub(super) fn percent(share: f64, digits: usize) -> String {
    let distance = 100.0 * share.min(1.0 - share);
    match distance {
        ..=0.0 => format!("{:.0}%", 100.0 * share.clamp(0.0, 1.0)),
        ..1e-3 if share > 0.5 => ">99.999%".to_owned(),
        _ if share > 0.5 => format!("{}%", Rounding::new(distance, digits - 1).show(100.0 * share)),
        _ => format!("{}%", significant(distance, digits)),
    }
}

/// One way of rounding, for numbers that are read side by side.
#[derive(Clone, Copy)]
pub(super) enum Rounding {
    Decimals(usize),
    /// With an exponent, and this many decimals before it.
    Scientific(usize),
}

impl Rounding {
    /// The rounding that shows `digits` significant digits of a number of this `size`.
    pub fn new(size: f64, digits: usize) -> Self {
        let digits = digits.clamp(1, MOST_DIGITS);
        // Rounding may carry, as from 9.996 to 10.0.
        let rounded = format!("{size:.*e}", digits - 1);
        let exponent: i32 = rounded.split_once('e').and_then(|it| it.1.parse().ok()).unwrap_or(0);
        match exponent {
            _ if size == 0.0 => Self::Decimals(0),
            -5..15 => Self::Decimals((digits as i32 - 1 - exponent).max(0) as usize),
            _ => Self::Scientific(digits - 1),
        }
    }

    /// `value`, with commas between thousands.
    pub fn show(self, value: f64) -> String {
        let decimals = match self {
            Self::Decimals(decimals) if value.abs() < 1e15 => decimals,
            Self::Decimals(_) => return format!("{value:e}"),
            Self::Scientific(decimals) => return format!("{value:.decimals$e}"),
        };
        let mut text = format!("{:.decimals$}", value.abs());
        let point = text.find('.').unwrap_or(text.len());
        (1..point).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
        let is_zero = !text.contains(|digit| ('1'..='9').contains(&digit));
        if value < 0.0 && !is_zero { format!("-{text}") } else { text }
    }

    /// The same, with a plus if it has no minus.
    pub fn signed(self, value: f64) -> String {
        let text = self.show(value);
        if text.starts_with('-') { text } else { format!("+{text}") }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_their_significant_digits() {
        for (value, text) in [
            (4.567, "4.57"),
            (9.996, "10.0"),
            (-1_234_567.8, "-1,234,568"),
            (123.4, "123"),
            (0.000_123_4, "0.000123"),
            (1.234e-9, "1.23e-9"),
            (0.0, "0"),
        ] {
            assert_eq!(significant(value, 3), text);
        }
        assert_eq!(Rounding::Decimals(1).signed(-0.01), "+0.0");
    }

    #[test]
    fn only_certainty_reads_as_0_or_100_percent() {
        let shares = [0.0, 0.000_35, 0.045, 0.28, 0.56, 0.97, 0.996, 1.0 - 1e-9, 1.0];
        let texts = ["0%", "0.035%", "4.5%", "28%", "56%", "97%", "99.6%", ">99.999%", "100%"];
        assert_eq!(shares.map(|share| percent(share, 2)), texts);
    }
}
