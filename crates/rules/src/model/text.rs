//! A model as text.

use std::fmt;

use serde::Serialize;
use tabsight_base::time::DAY;
use tabsight_base::{Kind, Level, text};
use unicode_width::UnicodeWidthStr;

use super::figures::{Rounding, percent, significant};
use super::{Feature, Model, Predicted, Rule};
use crate::condition::format::{of_kind, unambiguous};
use crate::{Condition, wrap};

const DEFAULT_DIGITS: usize = 3;
/// With more classes, a column for each would not fit a line.
const MOST_PRINTED_CLASSES: usize = 4;
const RULE_WIDTH: usize = 60;
const LINE_WIDTH: usize = 100;

/// A model's rules as they are printed, which give the same scores as its own.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PrintedRules {
    /// The score of a row for which none of these rules holds.
    pub intercept: Vec<f64>,
    /// The rules that have an effect, the most important first. One with a single condition is
    /// turned to name the smaller group.
    pub rules: Vec<Rule>,
}

/// The parts of a printed model, for any medium.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Layout {
    /// What is predicted, overall and where no rule holds.
    pub heading: String,
    /// The columns' titles.
    pub header: Vec<String>,
    /// A row of cells per printed rule. The first cell and the last are text, and the others figures.
    pub rows: Vec<Vec<String>>,
    /// Sentences on how to do the sum, and on blanks and unseen levels.
    pub footer: Vec<String>,
    /// For a scorecard, each total and its prediction; the first pair is the titles.
    pub totals: Vec<[String; 2]>,
}

/// How a model's outcomes and effects are worded.
struct Wording<'m> {
    model: &'m Model,
    digits: usize,
    /// For effects that add, and the outcomes of a quantity.
    rounding: Rounding,
    /// Rates are multiplied by this, and are then "per" what the text says.
    per: (f64, String),
}

impl Model {
    /// The rules as they are printed. They differ from [`rules`](Self::rules) only for SIRUS.
    pub fn printed(&self) -> PrintedRules {
        let mut printed = match self.sirus {
            Some(_) => self.arranged(),
            None => PrintedRules { intercept: self.intercept.clone(), rules: self.rules.clone() },
        };
        printed.rules.retain(Rule::is_active);
        printed
    }

    /// The printed model's parts. Effects have `digits` significant digits, and shares one fewer.
    pub fn layout(&self, digits: usize) -> Layout {
        let PrintedRules { intercept, rules } = self.printed();
        let wording = Wording::new(self, &rules, digits.clamp(2, 17));
        let mut header = vec!["if".to_owned()];
        header.extend(wording.effect_titles());
        header.extend(["rows".to_owned(), wording.outcome_title()]);
        let row = |rule: &Rule| {
            let mut cells = vec![self.describe(&rule.conditions)];
            cells.extend(wording.effects(rule));
            cells.extend([text::grouped(rule.support.0), wording.sides(rule)]);
            cells
        };
        let mut footer = Vec::new();
        if !rules.is_empty() {
            footer.extend(wording.recipe(&intercept));
            footer.extend(self.sentences_on_new_rows(&rules));
        }
        Layout {
            heading: wording.heading(&intercept, !rules.is_empty()),
            header,
            rows: rules.iter().map(row).collect(),
            footer,
            totals: wording.totals(),
        }
    }

    /// What a rate is multiplied by for reading, and the words for its unit: "per 1,000 years".
    pub fn rate_unit(&self) -> (f64, String) {
        let Some(clock) = self.predicted.clock() else { return (1.0, "per row".to_owned()) };
        let (seconds, name) = match clock.is_duration {
            true => (DAY, "days".to_owned()),
            false => (1.0, unambiguous(&clock.name, &[])),
        };
        let power = (-(self.mean[0] * seconds).log10()).ceil().clamp(0.0, 12.0) as i32;
        let text = match power {
            0 if clock.is_duration => "per day".to_owned(),
            0 => format!("per unit of {name}"),
            _ if clock.is_duration => format!("per {} days", significant(10f64.powi(power), 1)),
            _ => format!("per {} units of {name}", significant(10f64.powi(power), 1)),
        };
        (seconds * 10f64.powi(power), text)
    }

    fn sentences_on_new_rows(&self, rules: &[Rule]) -> Vec<String> {
        let mut used: Vec<&Feature> = Vec::new();
        for feature in rules.iter().flat_map(|rule| &rule.conditions).map(|it| self.feature(it)) {
            if !used.iter().any(|known| known.name == feature.name) {
                used.push(feature);
            }
        }
        let (mut typical, mut with_blanks, mut has_levels) = (Vec::new(), Vec::new(), false);
        for feature in used {
            let name = unambiguous(&feature.name, &[',']);
            let unseen = feature.unseen.as_ref().filter(|_| !feature.is_flag);
            has_levels |= unseen.is_some();
            if let Some(value) = feature.blank.as_ref().or(unseen) {
                let value = match (value, feature.kind) {
                    (&Level::Float(value), kind) if kind != Kind::Categorical => {
                        of_kind(value, kind)
                    }
                    _ => unambiguous(&value.to_string(), &[',']),
                };
                let only = if feature.blank.is_none() { " (if unseen)" } else { "" };
                typical.push(format!("{name} = {value}{only}"));
            }
            if feature.blank.is_none() {
                with_blanks.push(name);
            }
        }
        let subject = if has_levels { "A blank or an unseen level" } else { "A blank" };
        let mut sentences = Vec::new();
        if !typical.is_empty() {
            sentences.push(format!("{subject} counts as typical: {}.", typical.join(", ")));
        }
        if let Some((last, others)) = with_blanks.split_last() {
            let or = if others.is_empty() { "" } else { " or " };
            sentences.push(format!(
                "A blank in {}{or}{last} meets only the conditions that say \"missing\".",
                others.join(", ")
            ));
        }
        sentences
    }
}

impl<'m> Wording<'m> {
    fn new(model: &'m Model, rules: &[Rule], digits: usize) -> Self {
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

    fn heading(&self, intercept: &[f64], has_rules: bool) -> String {
        let (model, mut baseline) = (self.model, intercept.to_vec());
        let target = unambiguous(&model.target, &[]);
        let subject = match (&model.predicted, model.positive()) {
            (Predicted::Values, _) => format!("Mean of {target}"),
            (_, Some(positive)) => format!("Risk that {target} is {}", self.class(positive)),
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

    fn effect_titles(&self) -> Vec<String> {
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

    fn effects(&self, rule: &Rule) -> Vec<String> {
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

    fn outcome_title(&self) -> String {
        let what = match (&self.model.predicted, self.model.positive()) {
            (Predicted::Values, _) => "mean".to_owned(),
            (_, Some(positive)) => self.class(positive),
            _ if self.is_abridged() => "raised class".to_owned(),
            (Predicted::Classes { .. }, _) => return "shares inside".to_owned(),
            _ => "rate".to_owned(),
        };
        format!("{what} inside / outside")
    }

    fn sides(&self, rule: &Rule) -> String {
        let at = match rule.then.len() {
            2..=MOST_PRINTED_CLASSES => return self.outcome(&rule.then),
            _ => extremes(rule)[0],
        };
        format!("{} / {}", self.outcome(&[rule.then[at]]), self.outcome(&[rule.otherwise[at]]))
    }

    /// How to do the sum by hand, where the heading and the titles do not say it.
    fn recipe(&self, intercept: &[f64]) -> Option<String> {
        let start = || significant(intercept[0].exp(), self.digits);
        match self.model.predicted {
            _ if self.model.unit.is_some() || !self.multiplies() => None,
            Predicted::Classes { .. } if intercept.len() == 1 => Some(format!(
                "Multiply odds of {} by each rule that holds; the risk is odds / (1 + odds).",
                start()
            )),
            Predicted::Classes { .. } if !self.is_abridged() => Some(
                "Multiply the shares where no rule holds by each rule that does, and rescale them \
                 to 100%."
                    .to_owned(),
            ),
            Predicted::Survival { .. } => {
                Some(format!("Multiply a relative hazard of {} by each rule that holds.", start()))
            }
            _ => None,
        }
    }

    fn totals(&self) -> Vec<[String; 2]> {
        let Ok(table) = self.model.points_table() else { return Vec::new() };
        let title = match self.model.predicted {
            Predicted::Values => "mean",
            Predicted::Classes { .. } => "risk",
            Predicted::Rate { .. } => "rate",
            Predicted::Survival { .. } => "hazard ×",
        };
        let pair = |(total, prediction): (i32, f64)| match self.model.predicted {
            Predicted::Survival { .. } => [total.to_string(), significant(prediction, self.digits)],
            _ => [total.to_string(), self.outcome(&[prediction])],
        };
        let titles = ["total".to_owned(), title.to_owned()];
        [titles].into_iter().chain(table.into_iter().map(pair)).collect()
    }
}

/// The outputs that the rule raises most and lowers most.
fn extremes(rule: &Rule) -> [usize; 2] {
    let by_effect = |a: &usize, b: &usize| rule.effect[*a].total_cmp(&rule.effect[*b]);
    let outputs = || 0..rule.effect.len();
    [outputs().max_by(by_effect), outputs().min_by(by_effect)].map(Option::unwrap_or_default)
}

impl Layout {
    /// The aligned text, with at most `max_rules` rules.
    pub fn text(&self, max_rules: Option<usize>) -> String {
        let shown = &self.rows[..self.rows.len().min(max_rules.unwrap_or(usize::MAX))];
        let mut lines = vec![self.heading.clone()];
        if !self.rows.is_empty() {
            lines.extend(aligned([&self.header].into_iter().chain(shown)));
        }
        if let n_hidden @ 1.. = self.rows.len() - shown.len() {
            lines
                .push(format!("... and {} more; to_frame() has them all", text::grouped(n_hidden)));
        }
        if let Some((titles, pairs)) = self.totals.split_first() {
            let width = pairs.iter().flatten().map(|cell| cell.width()).max().unwrap_or(0) + 2;
            let indent = titles[0].width().max(titles[1].width());
            for pairs in pairs.chunks(((LINE_WIDTH - indent) / width).max(1)) {
                lines.push(String::new());
                for side in 0..2 {
                    let cells = pairs.iter().map(|pair| format!("{:>width$}", pair[side]));
                    lines.push(format!("{:indent$}{}", titles[side], cells.collect::<String>()));
                }
            }
            lines.push(String::new());
        }
        lines
            .extend(self.footer.iter().map(|sentence| wrap(sentence, LINE_WIDTH - 2).join("\n  ")));
        lines.join("\n").trim_end().to_owned()
    }
}

/// Lines with the first and the last cell to the left, and the others to the right. A long first
/// cell goes on below.
fn aligned<'c>(rows: impl Iterator<Item = &'c Vec<String>>) -> Vec<String> {
    let mut lines: Vec<Vec<String>> = Vec::new();
    for row in rows {
        let mut pieces = wrap(&row[0], RULE_WIDTH).into_iter();
        lines.push(pieces.next().into_iter().chain(row[1..].iter().cloned()).collect());
        lines.extend(pieces.map(|piece| vec![format!("  {piece}")]));
    }
    let mut widths = vec![0; lines[0].len()];
    for cells in &lines {
        widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.width().max(*width));
    }
    let line = |cells: &Vec<String>| {
        let mut line = String::new();
        for (at, (cell, width)) in cells.iter().zip(&widths).enumerate() {
            let gap = " ".repeat(width - cell.width());
            line += &match at == 0 || at + 1 == widths.len() {
                true => format!("{cell}{gap}   "),
                false => format!("{gap}{cell}   "),
            };
        }
        line.trim_end().to_owned()
    };
    lines.iter().map(line).collect()
}

/// The precision, as in `{:.4}`, is the number of significant digits; it is 3 by default.
impl fmt::Display for Model {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(DEFAULT_DIGITS);
        formatter.write_str(&self.layout(digits).text(None))?;
        self.notes.iter().try_for_each(|note| write!(formatter, "\nNote: {note}"))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = formatter.precision().unwrap_or(DEFAULT_DIGITS);
        let [then, otherwise, effect] = [&self.then, &self.otherwise, &self.effect].map(|values| {
            let texts: Vec<String> = values.iter().map(|&it| significant(it, digits)).collect();
            if texts.len() > 1 { format!("({})", texts.join(", ")) } else { texts.concat() }
        });
        let conditions = Condition::join(&self.conditions);
        write!(formatter, "if {conditions} then {then} else {otherwise} (effect {effect})")
    }
}
