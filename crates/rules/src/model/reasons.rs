//! What raised a row's score, against a typical row.

use serde::Serialize;
use tabsight_base::{Error, Monitor, Result, Table};

use super::predict::check_cells;
use super::{Model, Rule};

/// The reasons of some rows, from [`Model::reasons`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reasons {
    /// For each printed rule, what is true of a row that differs in it from the typical row.
    pub texts: Vec<String>,
    /// By row, and within a row the largest first.
    pub found: Vec<Reason>,
}

/// One way in which a row differs from the typical row, and which raises its score.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reason {
    /// The row's position in the table.
    pub row: usize,
    /// The position in [`Reasons::texts`].
    pub rule: usize,
    /// With more than two classes, the row's predicted class; otherwise 0.
    pub output: usize,
    /// How much higher the score is for it; always positive.
    pub effect: f64,
}

impl Model {
    /// Up to `n` reasons for each row of `table`: what raised its score most.
    ///
    /// The typical row is on the larger side of every rule. Since rules name the smaller group, a
    /// reason is nearly always a printed rule that the row meets, with its printed effect. With
    /// more than two classes it is about the predicted class's score, against the median of all.
    ///
    /// # Errors
    ///
    /// If `n` is 0, or as [`predict`](Self::predict).
    pub fn reasons(&self, table: &Table<'_>, n: usize, monitor: &Monitor) -> Result<Reasons> {
        if n == 0 {
            return Err(Error::option("n", n, "at least 1"));
        }
        let rules = self.printed().rules;
        check_cells(table.n_rows(), n.min(rules.len()))?;
        let membership = self.membership(&rules, table, monitor)?;
        let classes = if self.width() > 1 { self.classify(table, monitor)? } else { Vec::new() };
        let raisers: Vec<_> = (0..self.width()).map(|output| raisers(&rules, output)).collect();

        let mut found = Vec::new();
        for row in 0..table.n_rows() {
            if row % (1 << 16) == 0 {
                monitor.check()?;
            }
            let output = classes.get(row).map_or(0, |&class| class as usize);
            let differs =
                |&&(at, _): &&(usize, f64)| membership.holds(row, at) != rules[at].is_usual();
            let reasons = raisers[output].iter().filter(differs).take(n);
            found.extend(reasons.map(|&(rule, effect)| Reason { row, rule, output, effect }));
        }
        Ok(Reasons { texts: rules.iter().map(|rule| self.reason_text(rule)).collect(), found })
    }

    pub(super) fn reason_text(&self, rule: &Rule) -> String {
        let text = self.describe(&rule.conditions);
        if rule.is_usual() { format!("not ({text})") } else { text }
    }
}

/// The rules whose smaller side raises the score of `output`, and by how much; the largest first.
pub(super) fn raisers(rules: &[Rule], output: usize) -> Vec<(usize, f64)> {
    let rise = |rule: &Rule| {
        let effect = rule.centred_effect(output);
        if rule.is_usual() { -effect } else { effect }
    };
    let mut raisers: Vec<(usize, f64)> =
        rules.iter().map(rise).enumerate().filter(|(_, rise)| *rise > 0.0).collect();
    raisers.sort_by(|a, b| b.1.total_cmp(&a.1));
    raisers
}
