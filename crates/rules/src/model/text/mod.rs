//! A model as text.

mod figures;
mod wording;

use std::fmt;

use serde::Serialize;
use tabsight_base::time::DAY;
use tabsight_base::{Kind, Level, text};
use unicode_width::UnicodeWidthStr;

use super::{Feature, Model, Rule, Spelling};
use crate::condition::format::{of_kind, unambiguous};
use crate::{Condition, wrap};
use figures::significant;
use wording::Wording;

const DEFAULT_DIGITS: usize = 3;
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
            footer.extend(wording.survival());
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
        let mut long_tailed = Vec::new();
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
            // A model of format 1 has no typical values at all.
            if feature.kind == Kind::Categorical
                && feature.unseen.is_none()
                && feature.spelling != Spelling::Verbatim
            {
                long_tailed.push(name.clone());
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
        if let Some(names) = any_of(&long_tailed) {
            sentences.push(format!("An unseen level of {names} counts as the rare ones do."));
        }
        if let Some(names) = any_of(&with_blanks) {
            sentences.push(format!(
                "A blank in {names} meets only the conditions that say \"missing\"."
            ));
        }
        sentences
    }
}

/// "a, b or c", unless there are no `names`.
fn any_of(names: &[String]) -> Option<String> {
    let (last, others) = names.split_last()?;
    let or = if others.is_empty() { "" } else { " or " };
    Some(format!("{}{or}{last}", others.join(", ")))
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
