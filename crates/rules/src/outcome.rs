//! The target and weights in the one form that every stage sums over.

use tabsight_base::{Categories, Error, Result, quantile, text};

use crate::ClassWeight;

/// A target and a weight per row.
///
/// A row adds to one of `width` outputs: its value for regression, 0 or 1 for two classes, and 1
/// to its own class's output for more.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub labels: Labels,
    /// Weights that differ, with mean 1.
    pub weights: Option<Vec<f64>>,
}

#[derive(Clone, Debug)]
pub enum Labels {
    Classes {
        codes: Vec<u32>,
        n_classes: usize,
    },
    /// The target is `center + scale * value`, so that sums neither overflow nor cancel.
    Values {
        values: Vec<f64>,
        center: f64,
        scale: f64,
    },
}

impl Labels {
    pub fn from_values(mut values: Vec<f64>) -> Self {
        let center = quantile::median(values.clone());
        let largest = values.iter().fold(0.0, |most, value| (value - center).abs().max(most));
        let scale = power_of_two_below(largest);
        values.iter_mut().for_each(|value| *value = (*value - center) / scale);
        Self::Values { values, center, scale }
    }
}

impl Outcome {
    pub fn new(labels: Labels, weights: Option<Vec<f64>>) -> Self {
        let differ = |weights: &Vec<f64>| weights.iter().any(|&weight| weight != weights[0]);
        let weights = weights.filter(differ).map(|mut weights| {
            let largest = weights.iter().copied().fold(0.0, f64::max);
            weights.iter_mut().for_each(|weight| *weight /= largest);
            let mean = weights.iter().sum::<f64>() / weights.len() as f64;
            weights.iter().map(|weight| weight / mean).collect()
        });
        Self { labels, weights }
    }

    pub fn n_rows(&self) -> usize {
        match &self.labels {
            Labels::Classes { codes, .. } => codes.len(),
            Labels::Values { values, .. } => values.len(),
        }
    }

    pub fn is_regression(&self) -> bool {
        matches!(self.labels, Labels::Values { .. })
    }

    pub fn width(&self) -> usize {
        match self.labels {
            Labels::Classes { n_classes, .. } => output_width(n_classes),
            Labels::Values { .. } => 1,
        }
    }

    /// The output that `row` adds to, and what it adds.
    #[inline]
    pub fn entry(&self, row: usize) -> (usize, f64) {
        match &self.labels {
            Labels::Classes { codes, n_classes: 2 } => (0, f64::from(codes[row])),
            Labels::Classes { codes, .. } => (codes[row] as usize, 1.0),
            Labels::Values { values, .. } => (0, values[row]),
        }
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[row])
    }

    /// The `center` and `scale` that turn a mean of entries into the target's own units.
    pub fn units(&self) -> (f64, f64) {
        match self.labels {
            Labels::Classes { .. } => (0.0, 1.0),
            Labels::Values { center, scale, .. } => (center, scale),
        }
    }

    pub fn take(&self, rows: &[usize]) -> Self {
        let labels = match self.labels {
            Labels::Classes { ref codes, n_classes } => {
                Labels::Classes { codes: take(codes, rows), n_classes }
            }
            Labels::Values { ref values, center, scale } => {
                Labels::Values { values: take(values, rows), center, scale }
            }
        };
        Self::new(labels, self.weights.as_ref().map(|weights| take(weights, rows)))
    }
}

impl ClassWeight {
    /// The rows' `weights`, times their classes'.
    pub fn apply(
        &self,
        classes: &Categories,
        weights: Option<Vec<f64>>,
    ) -> Result<Option<Vec<f64>>> {
        let (codes, levels) = (classes.codes(), classes.levels());
        if *self == Self::Uniform {
            return Ok(weights);
        }
        let mut weights = weights.unwrap_or_else(|| vec![1.0; codes.len()]);
        let largest = weights.iter().copied().fold(0.0, f64::max);
        weights.iter_mut().for_each(|weight| *weight /= largest);
        let mut divisors = vec![0.0; levels.len()];
        let mut factors = vec![1.0; levels.len()];
        codes.iter().zip(&weights).for_each(|(&code, weight)| divisors[code as usize] += weight);
        if let Self::Given(given) = self {
            divisors.fill(1.0);
            let n_known = given.iter().filter(|(class, _)| levels.contains(class)).count();
            for (class, factor) in given {
                let entry = format!("{{{:?}: {factor}}}", class.to_string());
                if !(0.0..f64::INFINITY).contains(factor) {
                    return Err(Error::option("class_weight", entry, "weights of at least 0"));
                }
                match levels.binary_search(class) {
                    Ok(code) => factors[code] = *factor,
                    // A class may be absent from a subset; a misspelt one leaves another unnamed.
                    Err(_) if n_known == levels.len() => {}
                    Err(_) => {
                        let names: Vec<String> = levels.iter().map(ToString::to_string).collect();
                        let expected = format!("the classes {}", text::list(&names));
                        return Err(Error::option("class_weight", entry, expected));
                    }
                }
            }
        }
        for (&code, weight) in codes.iter().zip(&mut weights) {
            *weight *= factors[code as usize] / divisors[code as usize].max(f64::MIN_POSITIVE);
        }
        Ok(Some(weights))
    }
}

/// Outputs per rule: one for regression and for two classes, otherwise one per class.
pub fn output_width(n_classes: usize) -> usize {
    if n_classes > 2 { n_classes } else { 1 }
}

pub fn take<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&row| values[row]).collect()
}

/// The largest power of two not above `value`. Scaling by it rounds nothing.
pub fn power_of_two_below(value: f64) -> f64 {
    const EXPONENT_BITS: u64 = 0x7ff << 52;
    f64::from_bits(value.to_bits() & EXPONENT_BITS).max(f64::MIN_POSITIVE)
}
