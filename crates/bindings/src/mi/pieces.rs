//! Tables in pieces: the survey, the plan, binned pieces and their counts.

use pyo3::prelude::*;
use tabsight_mi::{Error, Input, Monitor, Piece, Result, Source};

use super::measures::{Discretized, MatrixOut, matrix_out};
use super::ranking::{OptionsArg, RankingOut};
use super::{BinsArg, picklable};
use crate::dataset::DatasetArg;
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;

fn as_piece<'i, 'a>(input: &'i Input<'a>) -> Piece<'i, 'a> {
    Piece { features: &input.features, targets: &input.targets, weights: input.weights }
}

/// A binned table, or a function of a query and the stage reached that returns its `Counts`.
#[derive(FromPyObject)]
enum SourceArg<'py> {
    Local(PyRef<'py, Packed>),
    Remote(Py<PyAny>),
}

impl SourceArg<'_> {
    fn run<T: Send>(
        &self,
        py: Python<'_>,
        runtime: &Runtime<'_>,
        work: impl FnOnce(Source<'_>, &Monitor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let function = match self {
            Self::Local(packed) => {
                let source = Source::Local(&packed.0);
                return runtime.run(|monitor| work(source, monitor));
            }
            Self::Remote(function) => function,
        };
        // The search only waits, so it stays on this thread, where Ctrl-C reaches the function.
        let monitor = Monitor::default();
        let count = |query: &tabsight_mi::Query| {
            let stage = monitor.stage();
            let counts = Python::attach(|py| -> PyResult<_> {
                let arguments = (Query(query.clone()), stage.label, stage.done, stage.total);
                Ok(function.call1(py, arguments)?.extract::<PyRef<'_, Counts>>(py)?.0.clone())
            });
            counts.map_err(|raised| Error::External(Box::new(raised)))
        };
        py.detach(|| work(Source::Remote(&count), &monitor)).or_raise()
    }
}

picklable!(Survey {
    #[staticmethod]
    fn empty(bins: BinsArg, seed: u64) -> PyResult<Self> {
        bins.parse().and_then(|bins| tabsight_mi::Survey::new(bins, seed)).map(Self).or_raise()
    }

    fn add(&mut self, piece: DatasetArg<'_>, first_row: u64, runtime: Runtime<'_>) -> PyResult<()> {
        piece.run(&runtime, |input, monitor| self.0.add(as_piece(&input), first_row, monitor))
    }

    #[staticmethod]
    fn merged(py: Python<'_>, first: &Self, others: Vec<PyRef<'_, Self>>) -> PyResult<Self> {
        let (mut all, others) = (first.0.clone(), Vec::from_iter(others.iter().map(|o| &o.0)));
        py.detach(|| others.iter().try_for_each(|other| all.merge(other))).or_raise()?;
        Ok(Self(all))
    }

    fn plan(&mut self, runtime: Runtime<'_>) -> PyResult<Plan> {
        runtime.run(|monitor| self.0.plan(monitor).map(Plan))
    }
});

picklable!(Plan {
    fn notes(&self) -> Vec<PyNote> {
        notes_out(self.0.outline().notes())
    }

    fn n_without_target(&self) -> usize {
        self.0.n_without_target()
    }

    fn pack(&self, piece: DatasetArg<'_>, runtime: Runtime<'_>) -> PyResult<Packed> {
        piece.run(&runtime, |input, monitor| self.0.pack(as_piece(&input), monitor).map(Packed))
    }

    fn pack_onto(&self, packed: &mut Packed, piece: DatasetArg<'_>, runtime: Runtime<'_>) -> PyResult<()> {
        piece.run(&runtime, |input, monitor| packed.0.append(self.0.pack(as_piece(&input), monitor)?))
    }

    fn discretize(&self, piece: DatasetArg<'_>, runtime: Runtime<'_>) -> PyResult<Discretized> {
        piece.run(&runtime, |input, monitor| self.0.discretize(as_piece(&input), monitor).map(Discretized))
    }

    fn rank<'py>(
        &self,
        py: Python<'py>,
        source: SourceArg<'_>,
        options: OptionsArg,
        runtime: Runtime<'_>,
    ) -> PyResult<RankingOut<'py>> {
        let (outline, options) = (self.0.outline(), options.parse().or_raise()?);
        let ranking = source.run(py, &runtime, |source, monitor| outline.rank(source, &options, monitor))?;
        Ok(RankingOut::new(py, ranking))
    }

    fn information_matrix<'py>(
        &self,
        py: Python<'py>,
        source: SourceArg<'_>,
        correction: bool,
        base: f64,
        runtime: Runtime<'_>,
    ) -> PyResult<MatrixOut<'py>> {
        let matrix = source.run(py, &runtime, |source, monitor| {
            self.0.outline().information_matrix(source, correction, base, monitor)
        })?;
        Ok(matrix_out(py, matrix))
    }
});

picklable!(Packed {
    /// Dask plans its memory by this.
    fn __sizeof__(&self) -> usize {
        self.0.n_bytes()
    }

    fn count(&self, query: &Query, runtime: Runtime<'_>) -> PyResult<Counts> {
        runtime.run(|monitor| self.0.count(&query.0, monitor).map(Counts))
    }
});

picklable!(Query {});

picklable!(Counts {
    #[staticmethod]
    fn merged(py: Python<'_>, first: &Self, others: Vec<PyRef<'_, Self>>) -> Self {
        let (mut all, others) = (first.0.clone(), Vec::from_iter(others.iter().map(|o| &o.0)));
        py.detach(|| others.iter().for_each(|other| all.merge(other)));
        Self(all)
    }
});

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Survey>()?;
    module.add_class::<Plan>()?;
    module.add_class::<Packed>()?;
    module.add_class::<Query>()?;
    module.add_class::<Counts>()
}
