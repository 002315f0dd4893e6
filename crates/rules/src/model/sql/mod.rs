//! A model as SQL expressions.

mod literal;
mod predicate;

use tabsight_base::{Error, Result};

use super::reasons::raisers;
use super::{Model, PrintedRules, Rule};
use crate::Condition;
use crate::limits::MAX_SQL_REASONS;
use literal::double;

/// The database that SQL is written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Dialect {
    /// Standard SQL.
    #[default]
    Ansi,
    /// SQLite 3.35 or later, with dates and times as ISO 8601 text and durations in seconds.
    Sqlite,
    /// DuckDB.
    Duckdb,
    /// PostgreSQL.
    #[strum(to_string = "postgresql", serialize = "postgres")]
    Postgresql,
}

/// What SQL expressions compute.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum SqlOutput {
    /// The quantity, the rate, the relative hazard or the positive class's probability. With more
    /// than two classes, there is an expression for each one's probability.
    #[default]
    Prediction,
    /// A scorecard's total.
    Points,
    /// The texts of the first so many [`reasons`](Model::reasons), each NULL if there is none.
    Reasons(usize),
    /// The share that is still without the event at this time.
    Survival(f64),
}

impl Model {
    /// The SQL for [`SqlOutput::Prediction`]; see [`sql_for`](Self::sql_for).
    ///
    /// # Errors
    ///
    /// As that.
    pub fn to_sql(&self, dialect: Dialect, names: Option<&[String]>) -> Result<Vec<String>> {
        self.sql_for(SqlOutput::Prediction, dialect, names)
    }

    /// Expressions for `output`, with the rules as they are printed.
    ///
    /// `names`, if given, has the database's name for each of [`features`](Self::features).
    ///
    /// # Errors
    ///
    /// If the model has no such output, or SQL cannot write one of its names or thresholds.
    pub fn sql_for(
        &self,
        output: SqlOutput,
        dialect: Dialect,
        names: Option<&[String]>,
    ) -> Result<Vec<String>> {
        let PrintedRules { intercept, rules } = self.printed();
        let holds = self.sql_predicates(&rules, dialect, names)?;
        let sum = |start: String, term: &dyn Fn(&Rule) -> String| {
            let cases = rules.iter().zip(&holds);
            cases.fold(start, |sum, (rule, holds)| {
                format!("{sum}\n  + CASE WHEN {holds} THEN {} ELSE 0 END", term(rule))
            })
        };
        let points = || sum("0".to_owned(), &|rule| rule.points.unwrap_or(0).to_string());
        let score = |output: usize| {
            let start = format!("CAST({} AS DOUBLE PRECISION)", double(intercept[output]));
            match self.unit {
                Some(unit) => format!("{start} + {} * ({})", double(unit), points()),
                None => sum(start, &|rule| double(rule.effect[output])),
            }
        };
        let outputs = 0..self.width();
        Ok(match output {
            SqlOutput::Points => self.check_scorecard().map(|_| vec![format!("({})", points())])?,
            SqlOutput::Reasons(n) => self.sql_reasons(&rules, &holds, n, dialect)?,
            SqlOutput::Survival(time) => {
                // PostgreSQL raises an error where EXP would underflow.
                let hazard = format!("{} * EXP({})", double(self.baseline_at(time)?), score(0));
                vec![format!("EXP(-{})", dialect.least(&hazard, "700"))]
            }
            _ if self.scores_are_log_rates() => vec![format!("EXP({})", score(0))],
            _ if !self.scores_are_log_odds() => {
                outputs.map(|it| format!("({})", score(it))).collect()
            }
            _ if self.width() == 1 => vec![format!("(1 / (1 + EXP(-({}))))", score(0))],
            _ => {
                let powers: Vec<String> = outputs.map(|it| format!("EXP({})", score(it))).collect();
                let total = powers.join("\n + ");
                powers.iter().map(|power| format!("({power}\n/ ({total}))")).collect()
            }
        })
    }

    fn sql_predicates(
        &self,
        rules: &[Rule],
        dialect: Dialect,
        names: Option<&[String]>,
    ) -> Result<Vec<String>> {
        let n_features = self.features.len();
        if let Some(names) = names.filter(|names| names.len() != n_features) {
            let found = format!("<{} names>", names.len());
            return Err(Error::option("feature_names", found, format!("{n_features} names")));
        }
        let known: Vec<&String> = match names {
            Some(names) => names.iter().collect(),
            None => self.features.iter().map(|it| &it.name).collect(),
        };
        let predicate = |condition: &Condition| {
            let name = known[self.position(condition)];
            if let Some(twin) = known.iter().find(|other| dialect.confuses(name, other)) {
                let cause = format!(
                    "differs from {twin:?} only in letter case, which SQLite and DuckDB ignore; \
                     give the database's names in `feature_names`, or use the postgresql dialect"
                );
                return Err(Error::column(name, cause));
            }
            dialect.predicate(condition, self.feature(condition), name)
        };
        let all = |rule: &Rule| {
            let parts = self.resolved(&rule.conditions).into_iter().map(|it| predicate(&it));
            Ok(parts.collect::<Result<Vec<_>>>()?.join(" AND "))
        };
        rules.iter().map(all).collect()
    }

    /// The k-th reason is the first at which the count of those that apply reaches k.
    fn sql_reasons(
        &self,
        rules: &[Rule],
        holds: &[String],
        n: usize,
        dialect: Dialect,
    ) -> Result<Vec<String>> {
        if self.width() > 1 {
            return Err(Error::unsuitable("reasons in SQL need at most two classes"));
        }
        if !(1..=MAX_SQL_REASONS).contains(&n) {
            return Err(Error::option("n", n, format!("1 to {MAX_SQL_REASONS}")));
        }
        let raisers = raisers(rules, 0);
        let what = "the number of rules that raise the score";
        Error::check_limit(what, raisers.len(), MAX_SQL_REASONS, "fit fewer rules")?;
        let (mut counts, mut branches) = (Vec::new(), Vec::new());
        for (at, _) in raisers {
            let [inside, outside] = if rules[at].is_usual() { [0, 1] } else { [1, 0] };
            counts.push(format!("CASE WHEN {} THEN {inside} ELSE {outside} END", holds[at]));
            let text = dialect.text(&self.reason_text(&rules[at]))?;
            branches.push(format!("\n  WHEN {}\n    THEN {text}", counts.join("\n     + ")));
        }
        let reason = |k: usize| match branches.get(k - 1..).filter(|rest| !rest.is_empty()) {
            Some(rest) => format!("CASE {k}{}\nEND", rest.concat()),
            None => "CAST(NULL AS VARCHAR)".to_owned(),
        };
        Ok((1..=n).map(reason).collect())
    }
}

impl Dialect {
    /// Whether a database that runs this dialect takes two different quoted names for the same.
    fn confuses(self, name: &str, other: &str) -> bool {
        self != Self::Postgresql && name != other && name.eq_ignore_ascii_case(other)
    }

    fn least(self, first: &str, second: &str) -> String {
        match self {
            Self::Postgresql => format!("LEAST({first}, {second})"),
            _ => format!("({first})"),
        }
    }
}
