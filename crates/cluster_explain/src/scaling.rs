//! Linear scalers in front of a model.

use tabsight_base::{Column, Error, Level, Monitor, Result, Table};

use crate::rows::Rows;

/// What a chain of linear scalers does to one column. The default does nothing.
///
/// ```
/// use tabsight_cluster_explain::Scaling;
///
/// let standardised = Scaling::default().then_linear(10.0, 1.0 / 4.0, 0.0);
/// assert_eq!(standardised.apply(18.0), 2.0);
/// assert_eq!(standardised.then_clip(-1.0, 1.0).apply(18.0), 1.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scaling {
    /// Subtracted first, so that a large offset costs no precision.
    centre: f64,
    factor: f64,
    shift: f64,
    low: f64,
    high: f64,
}

impl Default for Scaling {
    fn default() -> Self {
        Self { centre: 0.0, factor: 1.0, shift: 0.0, low: f64::NEG_INFINITY, high: f64::INFINITY }
    }
}

impl Scaling {
    /// Followed by x ↦ (x − `centre`)·`factor` + `shift`, with a positive `factor`.
    pub fn then_linear(self, centre: f64, factor: f64, shift: f64) -> Self {
        if self == Self::default() {
            return Self { centre, factor, shift, ..self };
        }
        let [shift, low, high] =
            [self.shift, self.low, self.high].map(|value| (value - centre) * factor + shift);
        Self { centre: self.centre, factor: self.factor * factor, shift, low, high }
    }

    /// Followed by clipping to `low` and `high`.
    pub fn then_clip(self, low: f64, high: f64) -> Self {
        let [low, high] = [self.low, self.high].map(|bound| bound.max(low).min(high));
        Self { low, high, ..self }
    }

    /// The scaled value.
    #[inline]
    pub fn apply(&self, value: f64) -> f64 {
        let scaled = (value - self.centre) * self.factor + self.shift;
        let scaled = if scaled < self.low { self.low } else { scaled };
        if scaled > self.high { self.high } else { scaled }
    }

    /// The rows of a table of finite numbers (or of levels that are numbers), scaled.
    pub(crate) fn read(scalings: &[Self], table: &Table<'_>, monitor: &Monitor) -> Result<Rows> {
        let numbers: Vec<_> = table.columns().iter().map(level_numbers).collect::<Result<_>>()?;
        Rows::read(table, monitor, |index, values| {
            let refuse = |problem| Err(Error::column(table.name(index), problem));
            if !values.iter().fold(true, |all, value| all & value.is_finite()) {
                return refuse(if values.iter().any(|value| value.is_nan()) {
                    "has missing values, which this model cannot assign; fill them in first"
                } else {
                    "holds infinity; replace it with a number"
                });
            }
            if let Some(numbers) = &numbers[index] {
                values.iter_mut().for_each(|code| *code = numbers[*code as usize]);
            }
            let scaling = scalings[index];
            values.iter_mut().for_each(|value| *value = scaling.apply(*value));
            Ok(())
        })
    }
}

fn level_numbers(column: &Column<'_>) -> Result<Option<Vec<f64>>> {
    let Some(categories) = column.categories() else { return Ok(None) };
    let numbers: Option<Vec<f64>> = categories.levels().iter().map(Level::as_number).collect();
    let problem = "holds text, but this model measures distances between numbers; encode it first";
    numbers.map(Some).ok_or_else(|| Error::column(column.name(), problem))
}
