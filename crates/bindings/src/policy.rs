//! The input policy's notes; and tests against chance, intervals and held-out scores on plain arrays.

use numpy::{PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tabsight_base::chance::{self, Design, Estimate};
use tabsight_base::{Groups, metrics};

use crate::dataset::DatasetArg;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;

type Floats<'py> = PyReadonlyArray1<'py, f64>;
type Flags<'py> = PyReadonlyArray1<'py, bool>;
type Codes<'py> = PyReadonlyArray1<'py, u32>;

/// A value and the ends of its 95% interval.
#[pyclass(name = "Estimate", module = "tabsight._core", frozen, get_all)]
pub struct PyEstimate {
    value: f64,
    low: f64,
    high: f64,
}

impl From<Estimate> for PyEstimate {
    fn from(estimate: Estimate) -> Self {
        Self { value: estimate.value, low: estimate.low, high: estimate.high }
    }
}

/// A model's score on held-out rows.
#[pyclass(name = "Score", module = "tabsight._core", frozen)]
pub struct PyScore(pub metrics::Score);

#[pymethods]
impl PyScore {
    #[getter]
    fn estimate(&self) -> PyEstimate {
        self.0.estimate().into()
    }

    fn minus(&self, other: &Self) -> PyEstimate {
        self.0.minus(&other.0).into()
    }
}

/// The weights and groups of some rows, with all that can be said about values on those rows.
#[pyclass(name = "Design", module = "tabsight._core", frozen)]
struct PyDesign {
    weights: Option<Vec<f64>>,
    groups: Option<Groups>,
}

impl PyDesign {
    /// Runs `work` without the GIL, once the arrays' `lengths` are known to agree.
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        lengths: &[usize],
        work: impl FnOnce(Design<'_>) -> T + Send,
    ) -> PyResult<T> {
        let own =
            [self.weights.as_ref().map(Vec::len), self.groups.as_ref().map(|it| it.codes().len())];
        if own.iter().flatten().chain(lengths).any(|&length| length != lengths[0]) {
            return Err(PyValueError::new_err("the values, weights and groups differ in length"));
        }
        Ok(py.detach(|| work(Design::new(self.weights.as_deref(), self.groups.as_ref()))))
    }
}

fn owned<T: numpy::Element + Clone>(array: &PyReadonlyArray1<'_, T>) -> Vec<T> {
    array.as_array().to_vec()
}

/// Codes numbered densely, and how many there are.
fn renumbered(codes: &Codes<'_>) -> Groups {
    Groups::new(codes.as_array())
}

#[pymethods]
impl PyDesign {
    #[new]
    #[pyo3(signature = (weights=None, groups=None))]
    fn new(weights: Option<Floats<'_>>, groups: Option<Codes<'_>>) -> Self {
        Self { weights: weights.as_ref().map(owned), groups: groups.as_ref().map(renumbered) }
    }

    fn mean(&self, values: Floats<'_>) -> PyResult<Option<PyEstimate>> {
        let (py, values) = (values.py(), owned(&values));
        self.run(py, &[values.len()], |design| chance::mean(&values, design).map(Into::into))
    }

    fn share(&self, is_true: Flags<'_>) -> PyResult<Option<PyEstimate>> {
        let (py, is_true) = (is_true.py(), owned(&is_true));
        self.run(py, &[is_true.len()], |design| chance::share(&is_true, design).map(Into::into))
    }

    fn rate(&self, events: Floats<'_>, exposure: Floats<'_>) -> PyResult<Option<PyEstimate>> {
        let (py, events, exposure) = (events.py(), owned(&events), owned(&exposure));
        self.run(py, &[events.len(), exposure.len()], |design| {
            chance::rate(&events, &exposure, design).map(Into::into)
        })
    }

    fn auc(&self, scores: Floats<'_>, is_positive: Flags<'_>) -> PyResult<Option<PyScore>> {
        let (py, scores, is_positive) = (scores.py(), owned(&scores), owned(&is_positive));
        self.run(py, &[scores.len(), is_positive.len()], |design| {
            metrics::auc(&scores, &is_positive, design).map(PyScore)
        })
    }

    fn mean_auc(
        &self,
        probabilities: PyReadonlyArray2<'_, f64>,
        classes: Codes<'_>,
    ) -> PyResult<Option<PyScore>> {
        let (py, probabilities, classes) =
            (classes.py(), probabilities.as_array(), owned(&classes));
        self.run(py, &[probabilities.nrows(), classes.len()], |design| {
            metrics::mean_auc(probabilities, &classes, design).map(PyScore)
        })
    }

    fn r2(&self, predicted: Floats<'_>, values: Floats<'_>) -> PyResult<Option<PyScore>> {
        let (py, predicted, values) = (values.py(), owned(&predicted), owned(&values));
        self.run(py, &[predicted.len(), values.len()], |design| {
            metrics::r2(&predicted, &values, design).map(PyScore)
        })
    }

    fn deviance_explained(
        &self,
        expected: Floats<'_>,
        events: Floats<'_>,
        exposure: Floats<'_>,
    ) -> PyResult<Option<PyScore>> {
        let py = events.py();
        let [expected, events, exposure] = [&expected, &events, &exposure].map(owned);
        self.run(py, &[expected.len(), events.len(), exposure.len()], |design| {
            metrics::deviance_explained(&expected, &events, &exposure, design).map(PyScore)
        })
    }

    fn concordance(
        &self,
        risks: Floats<'_>,
        time: Floats<'_>,
        event: Flags<'_>,
    ) -> PyResult<Option<PyScore>> {
        let (py, risks, time, event) = (risks.py(), owned(&risks), owned(&time), owned(&event));
        self.run(py, &[risks.len(), time.len(), event.len()], |design| {
            metrics::concordance(&risks, &time, &event, design).map(PyScore)
        })
    }

    fn test_classes(&self, codes: Codes<'_>, classes: Codes<'_>) -> PyResult<f64> {
        let (py, levels, classes) = (codes.py(), renumbered(&codes), renumbered(&classes));
        let (n_levels, n_classes) = (levels.n_groups(), classes.n_groups());
        self.run(py, &[levels.codes().len(), classes.codes().len()], |design| {
            chance::with_classes(levels.codes(), n_levels, classes.codes(), n_classes, design)
                .p_value
        })
    }

    fn test_values(&self, codes: Codes<'_>, values: Floats<'_>) -> PyResult<f64> {
        let (py, levels, values) = (codes.py(), renumbered(&codes), owned(&values));
        self.run(py, &[levels.codes().len(), values.len()], |design| {
            chance::with_values(levels.codes(), levels.n_groups(), &values, design).p_value
        })
    }

    fn test_trend(&self, contrast: Floats<'_>, values: Floats<'_>) -> PyResult<f64> {
        let (py, contrast, values) = (values.py(), owned(&contrast), owned(&values));
        self.run(py, &[contrast.len(), values.len()], |design| {
            chance::ScoreTest::new(&values, None, design).p_value(&[&contrast])
        })
    }
}

/// The task of a dataset, and what reading and screening it would note.
#[pyfunction]
fn read_notes(
    dataset: DatasetArg<'_>,
    runtime: Runtime<'_>,
) -> PyResult<(&'static str, Vec<PyNote>)> {
    dataset.run(&runtime, |input, monitor| {
        let mut dataset = input.read(monitor)?;
        dataset.set_aside_stray_labels();
        dataset.features.screen(monitor, &mut dataset.notes, |_| Ok(()))?;
        dataset.pool_long_tails();
        dataset.mask_wild_values(monitor)?;
        Ok((dataset.task.into(), notes_out(&dataset.notes)))
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(read_notes, module)?)?;
    module.add("SIGNIFICANCE", chance::SIGNIFICANCE)?;
    module.add_class::<PyEstimate>()?;
    module.add_class::<PyScore>()?;
    module.add_class::<PyDesign>()
}
