//! A model's outcomes and effects in words and figures.

use tabsight_base::time::DAY;

use super::figures::{Rounding, percent, significant};
use crate::condition::format::{number, unambiguous};
use crate::{Model, Predicted, Rule};

/// With more classes, a column for each would not fit a line.
const MOST_PRINTED_CLASSES: usize = 4;
/// Of more totals, evenly spaced ones are printed.
const MOST_PRINTED_TOTALS: usize = 60;
const RESCALE: &str = "by each rule that does, and rescale them to 100%";

/// How a model's outcomes and effects are worded.
pub(super) struct Wording<'m> {
    model: &'m Model,
    digits: usize,
    /// For effects that add, and the outcomes of a quantity.
    rounding: Rounding,
    /// Rates are multiplied by this, and are then "per" what the text says.
    per: (f64, String),
}

impl<'m> Wording<'m> {
    pub fn new(model: &'m Model, rules: &[Rule], digits: usize) -> Self {
        let is_share = !model.classes().is_empty();
        let sizes = rules.iter().map(|rule| rule.effect.iter().fold(0.0, |a, b| b.abs().max(a)));
        let largest = sizes.reduce(f64::max).unwrap_or(model.mean[0].abs());
        let rounding = Rounding::new(if is_share { 100.0 * largest } else { largest }, digits);
        Self { model, digits, rounding, per: model.rate_unit() }
    }

    fn class(&self, class: usize) -> String {
        unambiguous(&self.model.classes()[class].to_string(), &[','])
    }

    fn is_abridged(&self) -> bool {
        self.model.width() > MOST_PRINTED_CLASSES
    }

    /// The word for the positive class's probability, with and without a capital.
    fn risk(&self) -> (&'static str, &'static str) {
        if self.model.mean[0] > 0.5 { ("Chance", "chance") } else { ("Risk", "risk") }
    }

    fn multiplies(&self) -> bool {
        self.model.scores_are_log_odds() || self.model.scores_are_log_rates()
    }

    /// A share, a rate or a mean; or each class's share.
    fn outcome(&self, values: &[f64]) -> String {
        let text = |&value: &f64| match self.model.predicted {
            Predicted::Values => self.rounding.show(value),
            Predicted::Classes { .. } => percent(value, self.digits - 1),
            _ => significant(value * self.per.0, self.digits),
        };
        values.iter().map(text).collect::<Vec<_>>().join(", ")
    }

    pub fn heading(&self, intercept: &[f64], has_rules: bool) -> String {
        let (model, mut baseline) = (self.model, intercept.to_vec());
        let target = unambiguous(&model.target, &[]);
        let subject = match (&model.predicted, model.positive()) {
            (Predicted::Values, _) => format!("Mean of {target}"),
            (_, Some(positive)) => {
                format!("{} that {target} is {}", self.risk().0, self.class(positive))
            }
            (Predicted::Classes { classes, .. }, _) if self.is_abridged() => {
                return format!(
                    "Shares of the {} classes of {target}; each rule shows the class that it \
                     raises most and lowers most",
                    classes.len()
                );
            }
            (Predicted::Classes { classes, .. }, _) => {
                let names: Vec<String> = (0..classes.len()).map(|it| self.class(it)).collect();
                format!("Shares of {target} ({})", names.join(", "))
            }
            (Predicted::Rate { .. }, _) => format!("Rate of {target} {}", self.per.1),
            (Predicted::Survival { .. }, _) => {
                let overall = self.outcome(&model.mean);
                return format!("Hazard of {target}: {overall} events {} overall", self.per.1);
            }
        };
        model.to_predictions(&mut baseline);
        let (overall, baseline) = (self.outcome(&model.mean), self.outcome(&baseline));
        match has_rules {
            true => format!("{subject}: {overall} overall, and {baseline} where no rule holds"),
            false => format!("{subject}: {overall} overall"),
        }
    }

    pub fn effect_titles(&self) -> Vec<String> {
        let sign = if self.multiplies() { "×" } else { "+" };
        let title = match self.model.predicted {
            _ if self.is_abridged() => return vec!["raises".into(), "lowers".into()],
            _ if self.model.width() > 1 => {
                let classes = 0..self.model.width();
                return classes.map(|class| format!("{} {sign}", self.class(class))).collect();
            }
            _ if self.model.unit.is_some() => "points",
            _ if !self.multiplies() => "adds",
            Predicted::Rate { .. } => "rate ×",
            Predicted::Survival { .. } => "hazard ×",
            _ => "odds ×",
        };
        vec![title.to_owned()]
    }

    pub fn effects(&self, rule: &Rule) -> Vec<String> {
        let effect = |output: usize| match (rule.points, &self.model.predicted) {
            (Some(points), _) => format!("{points:+}"),
            _ if self.multiplies() => significant(rule.centred_effect(output).exp(), self.digits),
            (_, Predicted::Values) => self.rounding.signed(rule.effect[output]),
            _ => format!("{}%", self.rounding.signed(100.0 * rule.effect[output])),
        };
        if !self.is_abridged() {
            return (0..rule.effect.len()).map(effect).collect();
        }
        let times = if self.multiplies() { "× " } else { "" };
        extremes(rule).map(|at| format!("{} {times}{}", self.class(at), effect(at))).into()
    }

    pub fn outcome_title(&self) -> String {
        let what = match (&self.model.predicted, self.model.positive()) {
            (Predicted::Values, _) => "mean".to_owned(),
            (_, Some(positive)) => self.class(positive),
            _ if self.is_abridged() => "raised class".to_owned(),
            (Predicted::Classes { .. }, _) => return "shares inside".to_owned(),
            _ => "rate".to_owned(),
        };
        format!("{what} inside / outside")
    }

    pub fn sides(&self, rule: &Rule) -> String {
        if (2..=MOST_PRINTED_CLASSES).contains(&rule.then.len()) {
            return self.outcome(&rule.then);
        }
        let at = extremes(rule)[0];
        format!("{} / {}", self.outcome(&[rule.then[at]]), self.outcome(&[rule.otherwise[at]]))
    }

    /// How to do the sum by hand, where the heading and the titles do not say it.
    pub fn recipe(&self, intercept: &[f64]) -> Option<String> {
        let start = || significant(intercept[0].exp(), self.digits);
        match self.model.predicted {
            _ if self.model.unit.is_some() || !self.multiplies() => None,
            Predicted::Classes { .. } if intercept.len() == 1 => Some(format!(
                "Multiply odds of {} by each rule that holds; the {} is odds / (1 + odds).",
                start(),
                self.risk().1
            )),
            Predicted::Classes { .. } if !self.is_abridged() => {
                Some(format!("Multiply the shares where no rule holds {RESCALE}."))
            }
            Predicted::Survival { .. } if intercept[0] == 0.0 => {
                Some("Multiply the rules that hold to get the relative hazard.".to_owned())
            }
            Predicted::Survival { .. } => {
                Some(format!("Multiply a relative hazard of {} by each rule that holds.", start()))
            }
            _ => None,
        }
    }

    /// How a relative hazard becomes a prognosis, at a round time amid the training events.
    pub fn survival(&self) -> Option<String> {
        let Predicted::Survival { time: clock, baseline } = &self.model.predicted else {
            return None;
        };
        let unit = if clock.is_duration { DAY } else { 1.0 };
        let middle = baseline.times().get(baseline.times().len() / 2)? / unit;
        let round: f64 = format!("{middle:.0e}").parse().ok()?;
        let when = match clock.is_duration {
            true => format!("after {} days", number(round)),
            false => format!("at {} = {}", unambiguous(&clock.name, &[]), number(round)),
        };
        let hazard = baseline.at(round * unit);
        let share =
            Rounding::new((-(-hazard).exp_m1()).min(0.5), self.digits).show((-hazard).exp());
        let event = unambiguous(&self.model.target, &[]);
        Some(format!("The share without {event} {when} is {share} to the power of that hazard."))
    }

    pub fn totals(&self) -> Vec<[String; 2]> {
        let Ok(table) = self.model.points_table() else { return Vec::new() };
        let title = match self.model.predicted {
            Predicted::Values => "mean",
            Predicted::Classes { .. } => self.risk().1,
            Predicted::Rate { .. } => "rate",
            Predicted::Survival { .. } => "hazard ×",
        };
        let pair = |(total, prediction): (i32, f64)| match self.model.predicted {
            Predicted::Survival { .. } => [total.to_string(), significant(prediction, self.digits)],
            _ => [total.to_string(), self.outcome(&[prediction])],
        };
        let titles = ["total".to_owned(), title.to_owned()];
        let n_shown = table.len().min(MOST_PRINTED_TOTALS);
        let shown = (0..n_shown).map(|at| table[at * (table.len() - 1) / (n_shown - 1).max(1)]);
        [titles].into_iter().chain(shown.map(pair)).collect()
    }
}

/// The outputs that the rule raises most and lowers most.
fn extremes(rule: &Rule) -> [usize; 2] {
    let by_effect = |a: &usize, b: &usize| rule.effect[*a].total_cmp(&rule.effect[*b]);
    let outputs = || 0..rule.effect.len();
    [outputs().max_by(by_effect), outputs().min_by(by_effect)].map(Option::unwrap_or_default)
}
