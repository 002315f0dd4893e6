//! A fitted rule model as a Python object.

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use tabsight_base::parse_choice;
use tabsight_forest::{Condition, Model, Rule, RuleEvaluation, Test};

use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::{PyLevel, TableArg};

/// A fitted model. It is built from, and pickled as, its saved form.
#[pyclass(frozen, module = "tabsight._core")]
pub struct RuleModel(pub Model);

#[derive(IntoPyObject)]
struct ConditionItems {
    feature: String,
    kind: &'static str,
    op: &'static str,
    threshold: Option<f64>,
    levels: Option<Vec<PyLevel>>,
    missing: bool,
    text: String,
}

#[derive(IntoPyObject)]
struct RuleItems {
    conditions: Vec<ConditionItems>,
    frequency: f64,
    then: Vec<f64>,
    otherwise: Vec<f64>,
    support: (usize, usize),
    weight: f64,
    text: String,
    _clauses: Vec<String>,
}

/// A rule, an output and the rows inside and outside; then three estimates with their intervals.
type EvaluationRow = ([usize; 4], [[f64; 3]; 3]);

#[pymethods]
impl RuleModel {
    #[new]
    fn new(text: &str) -> PyResult<Self> {
        Model::from_json(text).map(Self).or_raise()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (String,)) {
        (py.get_type::<Self>(), (self.0.to_json(),))
    }

    /// The saved form, with these `notes` and the JSON object `metadata`.
    fn to_json(&self, notes: Vec<PyNote>, metadata: &str) -> PyResult<String> {
        let mut model = self.0.clone();
        model.notes = notes.into_iter().map(|note| note.0).collect();
        model.metadata =
            metadata.parse().map_err(|error| PyValueError::new_err(format!("{error}")))?;
        Ok(model.to_json())
    }

    #[getter]
    fn target(&self) -> &str {
        self.0.target()
    }

    #[getter]
    fn classes(&self) -> Vec<PyLevel> {
        self.0.classes().iter().cloned().map(PyLevel).collect()
    }

    #[getter]
    fn aggregation(&self) -> &'static str {
        self.0.aggregation().into()
    }

    #[getter]
    fn scores_are_log_odds(&self) -> bool {
        self.0.scores_are_log_odds()
    }

    /// Each feature's name, kind and cuts.
    #[getter]
    fn features(&self) -> Vec<(&str, &'static str, &[f64])> {
        self.0.features().iter().map(|it| (&it.name[..], it.kind.into(), &it.cuts[..])).collect()
    }

    #[getter]
    fn rules(&self) -> Vec<RuleItems> {
        self.0.rules().iter().map(rule_items).collect()
    }

    #[getter]
    fn intercept(&self) -> &[f64] {
        self.0.intercept()
    }

    #[getter]
    fn mean(&self) -> &[f64] {
        self.0.mean()
    }

    #[getter]
    fn penalty(&self) -> Option<f64> {
        self.0.penalty()
    }

    #[getter]
    fn n_trees(&self) -> usize {
        self.0.n_trees()
    }

    #[getter]
    fn notes(&self) -> Vec<PyNote> {
        notes_out(&self.0.notes)
    }

    fn feature_importances(&self) -> Vec<f64> {
        self.0.feature_importances()
    }

    fn heading(&self, digits: usize) -> String {
        self.0.heading(digits)
    }

    fn output_digits(&self, digits: usize) -> usize {
        self.0.output_digits(digits)
    }

    /// The two classes to print for each rule, if there are too many to print all.
    fn printed_classes(&self) -> Option<Vec<[usize; 2]>> {
        self.0.is_abridged().then(|| self.0.rules().iter().map(Rule::extremes).collect())
    }

    fn to_sql(&self, dialect: &str, names: Option<Vec<String>>) -> PyResult<Vec<String>> {
        self.0.to_sql(parse_choice("dialect", dialect).or_raise()?, names.as_deref()).or_raise()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let table = table.view()?;
        Ok(runtime.run(|monitor| self.0.predict(&table.build(monitor)?, monitor))?.into_pyarray(py))
    }

    fn classify<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        let table = table.view()?;
        Ok(runtime
            .run(|monitor| self.0.classify(&table.build(monitor)?, monitor))?
            .into_pyarray(py))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let table = table.view()?;
        Ok(runtime.run(|monitor| self.0.explain(&table.build(monitor)?, monitor))?.into_pyarray(py))
    }

    fn evaluate(
        &self,
        table: TableArg<'_>,
        target: TableArg<'_>,
        weights: Option<numpy::PyReadonlyArray1<'_, f64>>,
        runtime: Runtime<'_>,
    ) -> PyResult<Vec<EvaluationRow>> {
        let (table, target, weights) =
            (table.view()?, target.view()?, weights.map(|it| it.as_array().to_vec()));
        let evaluations = runtime.run(|monitor| {
            self.0.evaluate(
                &table.build(monitor)?,
                &target.build(monitor)?,
                weights.as_deref(),
                monitor,
            )
        })?;
        let row = |RuleEvaluation { rule, output, support, inside, outside, ratio }| {
            let estimates = [inside, outside, ratio].map(|it| [it.value, it.low, it.high]);
            ([rule, output, support.0, support.1], estimates)
        };
        Ok(evaluations.into_iter().map(row).collect())
    }
}

fn rule_items(rule: &Rule) -> RuleItems {
    let Rule { conditions, frequency, then, otherwise, support, weight } = rule.clone();
    let (text, _clauses) = (Condition::join(&conditions), Condition::clauses(&conditions));
    let conditions = conditions.into_iter().map(|condition| {
        let (text, op) = (condition.to_string(), condition.test.op());
        let Condition { feature, kind, test, missing } = condition;
        let (threshold, levels) = match test {
            Test::Below(threshold) | Test::AtLeast(threshold) => (Some(threshold), None),
            Test::In(levels) => (None, Some(levels.into_iter().map(PyLevel).collect())),
            Test::IsMissing | Test::IsNotMissing => (None, None),
        };
        ConditionItems { feature, kind: kind.into(), op, threshold, levels, missing, text }
    });
    RuleItems {
        conditions: conditions.collect(),
        frequency,
        then,
        otherwise,
        support,
        weight,
        text,
        _clauses,
    }
}
