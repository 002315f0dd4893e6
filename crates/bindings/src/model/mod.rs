//! A fitted rule model as a Python object.

mod items;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyType;
use tabsight_base::{Monitor, Result, Table, parse_choice};
use tabsight_rules::{Model, SqlOutput, ValidationOptions};

use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::{PyLevel, TableArg};
use items::{EvaluationOut, FeatureOut, LayoutOut, ReasonsOut, RuleOut, ValidationOut};

/// A fitted model. It is built from, and pickled as, its saved form.
#[pyclass(frozen, module = "tabsight._core")]
pub struct RuleModel(pub Model);

/// Builds `table` and runs `work` on it, both without the GIL.
fn on_table<T: Send>(
    table: &TableArg<'_>,
    runtime: &Runtime<'_>,
    work: impl FnOnce(&Table<'_>, &Monitor) -> Result<T> + Send,
) -> PyResult<T> {
    let table = table.view()?;
    runtime.run(|monitor| work(&table.build(monitor)?, monitor))
}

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
    fn task(&self) -> &'static str {
        self.0.predicted().task().into()
    }

    #[getter]
    fn classes(&self) -> Vec<PyLevel> {
        items::levels_out(self.0.classes())
    }

    #[getter]
    fn positive(&self) -> Option<usize> {
        self.0.positive()
    }

    /// The name of the exposures or follow-up times, and whether they are durations.
    #[getter]
    fn clock(&self) -> Option<(&str, bool)> {
        self.0.predicted().clock().map(|clock| (&clock.name[..], clock.is_duration))
    }

    #[getter]
    fn last_event(&self) -> Option<f64> {
        self.0.predicted().last_event()
    }

    #[getter]
    fn rate_unit(&self) -> (f64, String) {
        self.0.rate_unit()
    }

    #[getter]
    fn is_sirus(&self) -> bool {
        self.0.sirus().is_some()
    }

    #[getter]
    fn aggregation(&self) -> &'static str {
        self.0.aggregation().into()
    }

    #[getter]
    fn scores_are_log_odds(&self) -> bool {
        self.0.scores_are_log_odds()
    }

    #[getter]
    fn features(&self) -> Vec<FeatureOut<'_>> {
        self.0.features().iter().map(FeatureOut::new).collect()
    }

    #[getter]
    fn rules(&self) -> Vec<RuleOut> {
        self.0.rules().iter().map(|rule| RuleOut::new(&self.0, rule, &rule.conditions)).collect()
    }

    #[getter]
    fn printed_rules(&self) -> Vec<RuleOut> {
        let rules = self.0.printed().rules;
        rules.iter().map(|rule| RuleOut::new(&self.0, rule, &rule.conditions)).collect()
    }

    /// The intercept and the rules as they are printed, with the typical values applied.
    fn exported(&self) -> (Vec<f64>, Vec<RuleOut>) {
        let printed = self.0.printed();
        let rules = printed.rules.iter();
        let rules =
            rules.map(|rule| RuleOut::new(&self.0, rule, &self.0.resolved(&rule.conditions)));
        (printed.intercept.clone(), rules.collect())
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
    fn unit(&self) -> Option<f64> {
        self.0.unit()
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

    fn with_positive(&self, positive: PyLevel) -> PyResult<Self> {
        self.0.clone().with_positive(&positive.0).map(Self).or_raise()
    }

    fn feature_importances(&self) -> Vec<f64> {
        self.0.feature_importances()
    }

    fn layout(&self, digits: usize, max_rules: Option<usize>) -> LayoutOut {
        LayoutOut::new(self.0.layout(digits), max_rules)
    }

    fn points_table(&self) -> PyResult<Vec<(i32, f64)>> {
        self.0.points_table().or_raise()
    }

    fn baseline_at(&self, time: f64) -> PyResult<f64> {
        self.0.baseline_at(time).or_raise()
    }

    fn to_sql(
        &self,
        dialect: &str,
        names: Vec<String>,
        output: &str,
        n: usize,
        time: Option<f64>,
    ) -> PyResult<Vec<String>> {
        let output = match (output, time) {
            (_, Some(time)) => SqlOutput::Survival(time),
            ("points", _) => SqlOutput::Points,
            ("reasons", _) => SqlOutput::Reasons(n),
            _ => SqlOutput::Prediction,
        };
        self.0
            .sql_for(output, parse_choice("dialect", dialect).or_raise()?, Some(&names))
            .or_raise()
    }

    fn predict<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        Ok(on_table(&table, &runtime, |table, monitor| self.0.predict(table, monitor))?
            .into_pyarray(py))
    }

    fn predict_survival<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        times: Vec<f64>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let work =
            |table: &Table<'_>, monitor: &Monitor| self.0.predict_survival(table, &times, monitor);
        Ok(on_table(&table, &runtime, work)?.into_pyarray(py))
    }

    fn classify<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray1<u32>>> {
        Ok(on_table(&table, &runtime, |table, monitor| self.0.classify(table, monitor))?
            .into_pyarray(py))
    }

    fn points<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray1<i32>>> {
        Ok(on_table(&table, &runtime, |table, monitor| self.0.points(table, monitor))?
            .into_pyarray(py))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        Ok(on_table(&table, &runtime, |table, monitor| self.0.explain(table, monitor))?
            .into_pyarray(py))
    }

    fn reasons<'py>(
        &self,
        py: Python<'py>,
        table: TableArg<'_>,
        n: usize,
        runtime: Runtime<'_>,
    ) -> PyResult<ReasonsOut<'py>> {
        let reasons =
            on_table(&table, &runtime, |table, monitor| self.0.reasons(table, n, monitor))?;
        Ok(ReasonsOut::new(py, reasons))
    }

    fn evaluate(
        &self,
        dataset: DatasetArg<'_>,
        runtime: Runtime<'_>,
    ) -> PyResult<Vec<EvaluationOut>> {
        let all = dataset.run(&runtime, |input, monitor| self.0.evaluate_rules(input, monitor))?;
        Ok(all.iter().map(EvaluationOut::new).collect())
    }

    fn validate(
        &self,
        dataset: DatasetArg<'_>,
        n_bands: Option<usize>,
        time: Option<f64>,
        runtime: Runtime<'_>,
    ) -> PyResult<ValidationOut> {
        let options = ValidationOptions { n_bands, time };
        let found =
            dataset.run(&runtime, |input, monitor| self.0.validate(input, &options, monitor))?;
        Ok(ValidationOut::new(found))
    }
}

/// A rule's text in lines of about `width` columns.
#[pyfunction]
fn wrap_rule(text: &str, width: usize) -> Vec<String> {
    tabsight_rules::wrap(text, width)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(wrap_rule, module)?)?;
    module.add_class::<RuleModel>()
}
