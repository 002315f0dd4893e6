//! A model as text.

use std::fmt;

use tabsight_base::text;

use super::{Model, Rule};
use crate::Condition;

const MOST_DIGITS: usize = 17;
/// With more classes, a share for each would not fit a line.
const MOST_PRINTED_CLASSES: usize = 4;

impl Model {
    /// Two lines: what the rules' outputs are, and how they make a prediction.
    pub fn heading(&self, digits: usize) -> String {
        let target = self.target.escape_debug();
        let n_rules = text::count(self.weighted_rules().count(), "rule");
        let names: Vec<String> = (0..self.classes.len()).map(|it| self.class_name(it)).collect();
        let overall = format!("which is {} overall", rounded(&self.mean, digits));
        let subject = match &names[..] {
            [] => format!("the mean of {target}, {overall}"),
            [_, second] => format!("the share of rows where {target} is {second}, {overall}"),
            _ if self.is_abridged() => format!(
                "the share of each {target}; of {} classes, each shows the most raised and \
                 the most lowered",
                names.len()
            ),
            _ => format!("the share of each {target} ({}), {overall}", names.join(", ")),
        };
        let score = match names.len() {
            _ if !self.scores_are_log_odds() => "prediction",
            2 => "log-odds",
            _ => "softmax score",
        };
        let intercept = match self.is_abridged() {
            true => "intercept".to_owned(),
            false => rounded(&self.intercept, digits),
        };
        format!("{n_rules} for {subject}\n{score} = {intercept} + sum of weight * (then or else)")
    }

    /// The decimals that the rules' outputs need for the scores to have about `digits`. A rule
    /// whose two outputs are close can have a large weight, and a rare class has small shares.
    pub fn output_digits(&self, digits: usize) -> usize {
        let heaviest = self.rules.iter().fold(1.0, |most, rule| rule.weight.max(most));
        let outputs = self.rules.iter().flat_map(|rule| rule.then.iter().chain(&rule.otherwise));
        let share = outputs.copied().reduce(f64::max).filter(|_| !self.classes.is_empty());
        let factor = heaviest.max(share.map_or(1.0, f64::recip));
        digits.saturating_add(factor.log10() as usize).min(MOST_DIGITS)
    }

    /// Whether there are too many classes to print, so that each rule shows only its
    /// [`extremes`](Rule::extremes).
    pub fn is_abridged(&self) -> bool {
        self.classes.len() > MOST_PRINTED_CLASSES
    }

    fn class_name(&self, class: usize) -> String {
        self.classes[class].to_string().escape_debug().to_string()
    }
}

impl Rule {
    /// The outputs that are highest and lowest inside the rule, against outside it.
    pub fn extremes(&self) -> [usize; 2] {
        let jump = |output: usize| self.then[output] - self.otherwise[output];
        let by_jump = |a: &usize, b: &usize| jump(*a).total_cmp(&jump(*b));
        let outputs = || 0..self.then.len();
        [outputs().max_by(by_jump), outputs().min_by(by_jump)].map(Option::unwrap_or_default)
    }

    fn line(&self, digits: usize, show: impl Fn(&[f64]) -> String) -> String {
        let (conditions, weight) =
            (Condition::join(&self.conditions), rounded(&[self.weight], digits));
        format!(
            "if {conditions} then {} else {} (weight {weight})",
            show(&self.then),
            show(&self.otherwise)
        )
    }
}

/// The precision, as in `{:.4}`, is the number of decimals; it is 3 by default.
impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(3);
        formatter.write_str(&self.line(digits, |outputs| rounded(outputs, digits)))
    }
}

impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(3);
        formatter.write_str(&self.heading(digits))?;
        let digits = self.output_digits(digits);
        for rule in self.weighted_rules() {
            let show = |outputs: &[f64]| {
                if !self.is_abridged() {
                    return rounded(outputs, digits);
                }
                let share =
                    |at: usize| format!("{}: {:.digits$}", self.class_name(at), outputs[at]);
                format!("({})", rule.extremes().map(share).join(", "))
            };
            write!(formatter, "\n{}", rule.line(digits, show))?;
        }
        self.notes.iter().try_for_each(|note| write!(formatter, "\nNote: {note}"))
    }
}

/// One value, or several in brackets. Small and very large values get an exponent.
fn rounded(values: &[f64], digits: usize) -> String {
    let digits = digits.min(MOST_DIGITS);
    let largest = values.iter().fold(0.0, |most, value| value.abs().max(most));
    let text = |value: &f64| match largest == 0.0 || (1e-2..1e12).contains(&largest) {
        true => format!("{value:.digits$}"),
        false => format!("{value:.digits$e}"),
    };
    match values {
        [value] => text(value),
        _ => format!("({})", values.iter().map(text).collect::<Vec<_>>().join(", ")),
    }
}
