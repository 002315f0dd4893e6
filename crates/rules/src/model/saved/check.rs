//! What must hold of a loaded model, whatever its version, for every method to be safe.

use std::collections::HashSet;

use serde_json::Value;
use tabsight_base::{Kind, Level};

use super::each_rule;
use crate::limits::{MAX_BASELINE_STEPS, MAX_CLASSES, MAX_DEPTH, MAX_POINTS, MAX_RULES};
use crate::{Aggregation, Condition, Feature, Model, Predicted, Rule, Sirus, Test};

pub(super) fn ensure(holds: bool, cause: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(cause()) }
}

/// A saved condition, of which each version reads the `test` in its own way.
pub(super) struct SavedCondition<'s> {
    pub feature: &'s str,
    pub op: &'s str,
    pub value: &'s Value,
    pub missing: bool,
}

impl SavedCondition<'_> {
    /// The condition, if it suits its feature. `on_levels` is the test that `value` stands for on a
    /// categorical one.
    pub fn check(self, features: &[Feature], on_levels: Option<Test>) -> Result<Condition, String> {
        let Self { feature, op, value, missing } = self;
        let found = features.iter().find(|it| it.name == feature);
        let kind = found.ok_or_else(|| format!("{feature:?} is not a feature"))?.kind;
        let is_sound = |test: &Test| match test {
            Test::In(levels) | Test::NotIn(levels) => !levels.is_empty() && ascends(levels),
            _ => true,
        };
        let test = match op {
            "is missing" => (value.is_null() && missing).then_some(Test::IsMissing),
            "is not missing" => (value.is_null() && !missing).then_some(Test::IsNotMissing),
            _ if kind == Kind::Categorical => on_levels.filter(is_sound),
            "<" => value.as_f64().map(Test::Below),
            ">=" => value.as_f64().map(Test::AtLeast),
            _ => None,
        };
        let test = test.ok_or_else(|| {
            let kind: &str = kind.into();
            format!(
                "op {op:?} with value {value} and missing {missing} is no condition on the {kind} \
                 feature {feature:?}"
            )
        })?;
        Ok(Condition { feature: feature.to_owned(), kind, test, missing })
    }
}

fn ascends<T: PartialOrd>(values: &[T]) -> bool {
    values.is_sorted_by(|a, b| a < b)
}

impl Model {
    pub(super) fn check(&self) -> Result<(), String> {
        self.check_predicted()?;
        ensure(self.rules.len() <= MAX_RULES, || format!("it has more than {MAX_RULES} rules"))?;
        ensure(!self.features.is_empty(), || "it has no features".into())?;
        let mut names = HashSet::new();
        for feature in &self.features {
            let name = &feature.name;
            ensure(names.insert(name), || format!("feature {name:?} appears twice"))?;
            check_feature(feature)?;
        }
        self.check_outcome("mean", &self.mean)?;
        self.check_length("intercept", &self.intercept)?;
        each_rule(&self.rules, |rule| self.check_rule(rule))?;
        let is_scorecard = |unit: f64| unit > 0.0 && self.width() == 1 && self.sirus.is_none();
        ensure(self.unit.is_none_or(is_scorecard), || {
            "its unit is not that of a scorecard".into()
        })?;
        ensure(self.has_finite_scores(), || "its weights are too large to add up".into())?;
        self.sirus().map_or(Ok(()), |sirus| self.check_sirus(sirus))
    }

    fn check_predicted(&self) -> Result<(), String> {
        match &self.predicted {
            Predicted::Classes { classes, positive } => {
                let n_classes = classes.len();
                ensure((2..=MAX_CLASSES).contains(&n_classes) && *positive < n_classes, || {
                    format!("its task does not fit its {n_classes} classes")
                })?;
                ensure(ascends(classes), || "its classes are not ascending".into())
            }
            Predicted::Survival { baseline, .. } => {
                let (times, values) = (baseline.times(), baseline.values());
                let fits = times.len() == values.len() && times.len() <= MAX_BASELINE_STEPS;
                let rises = values.is_sorted() && values.first().is_none_or(|&it| it >= 0.0);
                ensure(fits && rises && ascends(times), || "its baseline is no rising curve".into())
            }
            _ => Ok(()),
        }
    }

    fn check_sirus(&self, sirus: &Sirus) -> Result<(), String> {
        let is_weighted = sirus.aggregation == Aggregation::Weighted;
        ensure(
            !self.scores_are_log_rates() && (is_weighted || !self.classes().is_empty()),
            || "its task does not fit its aggregation".into(),
        )?;
        ensure(sirus.penalty.is_none_or(|it| it >= 0.0), || "its penalty is negative".into())?;
        ensure(sirus.baseline(&self.rules) == self.intercept, || {
            "its intercept is not the one that its weights give".into()
        })?;
        let total: f64 = self.rules.iter().map(|rule| rule.weight).sum();
        let is_average = match self.rules.is_empty() {
            true => sirus.intercept == self.mean,
            false => (total - 1.0).abs() < 1e-6 && sirus.intercept.iter().all(|&it| it == 0.0),
        };
        ensure(is_weighted || is_average, || {
            "its weights and intercept are not those of an average".into()
        })
    }

    fn check_rule(&self, rule: &Rule) -> Result<(), String> {
        let Rule { effect, then, otherwise, support, points, frequency, weight, .. } = rule;
        let count = rule.conditions.len();
        ensure((1..=MAX_DEPTH).contains(&count), || format!("there are {count} conditions"))?;
        self.check_outcome("then", then)?;
        self.check_outcome("otherwise", otherwise)?;
        self.check_length("effect", effect)?;
        ensure(*weight >= 0.0, || format!("the weight {weight} is negative"))?;
        ensure((0.0..=1.0).contains(frequency), || {
            format!("the frequency {frequency} is no share")
        })?;
        let is_countable = support.0.max(support.1) <= i32::MAX as usize;
        ensure(is_countable, || "the support is more rows than a table can have".into())?;
        let follows = match (self.unit, points) {
            (Some(unit), &Some(points)) => {
                (-MAX_POINTS..=MAX_POINTS).contains(&points)
                    && effect[0] == unit * f64::from(points)
            }
            (None, None) if self.sirus.is_some() => *effect == rule.weighted_difference(),
            (unit, points) => unit.is_none() && points.is_none(),
        };
        ensure(follows, || "the effect is not the one that the points or the weight give".into())?;
        for condition in &rule.conditions {
            let Feature { name, levels, unseen, .. } = self.feature(condition);
            let is_known = |level: &Level| levels.binary_search(level).is_ok();
            let is_ordered = matches!(condition.test, Test::LevelBelow(_) | Test::LevelAtLeast(_));
            ensure(condition.test.levels().iter().all(is_known), || {
                format!("a level is not among those of {name:?}")
            })?;
            ensure(!is_ordered || unseen.is_some(), || format!("{name:?} has no \"unseen\""))?;
        }
        Ok(())
    }

    fn check_length(&self, field: &str, values: &[f64]) -> Result<(), String> {
        let (found, expected) = (values.len(), self.width());
        ensure(found == expected, || format!("{field:?} has {found} values instead of {expected}"))
    }

    fn check_outcome(&self, field: &str, values: &[f64]) -> Result<(), String> {
        self.check_length(field, values)?;
        let n_classes = self.classes().len();
        let are_shares = values.iter().all(|share| (0.0..=1.0).contains(share))
            && (n_classes == 2 || (values.iter().sum::<f64>() - 1.0).abs() < 1e-6);
        ensure(n_classes == 0 || are_shares, || format!("{field:?} does not hold class shares"))
    }
}

fn check_feature(feature: &Feature) -> Result<(), String> {
    let Feature { name, kind, cuts, ranks, levels, blank, unseen, .. } = feature;
    ensure(ascends(cuts), || format!("the cuts of {name:?} are not ascending"))?;
    ensure(ascends(levels), || format!("the levels of {name:?} are not ascending"))?;
    let are_typical = match kind {
        Kind::Categorical => blank.iter().chain(unseen).all(|it| levels.binary_search(it).is_ok()),
        _ => {
            levels.is_empty() && unseen.is_none() && blank.iter().all(|it| it.as_number().is_some())
        }
    };
    let fits = (ranks.is_empty() || ranks.len() == cuts.len())
        && (kind.is_temporal() || !feature.is_dated_text);
    ensure(are_typical && fits, || format!("the fields of feature {name:?} do not fit each other"))
}
