//! Tables in pieces: the survey, the plan, binned pieces and their counts.

use pyo3::prelude::*;
use tabsight_base::parse_choice;
use tabsight_mi::{CountSource, Error, Monitor, Piece, Result};

use super::measures::{Discretized, MatrixOut, matrix_out};
use super::pairs::{PairOptionsArg, PairRankingOut};
use super::ranking::{OptionsArg, RankingOut};
use super::{BinsArg, Weights, as_slice, picklable};
use crate::error::OrRaise;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::TableArg;

/// Python's `Dataset`, with its groups as they are: their numbers would differ between pieces.
#[derive(FromPyObject)]
struct PieceArg<'py> {
    features: TableArg<'py>,
    targets: TableArg<'py>,
    weights: Weights<'py>,
    groups: Option<TableArg<'py>>,
}

impl PieceArg<'_> {
    fn run<T: Send>(
        &self,
        runtime: &Runtime<'_>,
        work: impl FnOnce(Piece<'_, '_>, &Monitor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (features, targets, weights) =
            (self.features.view()?, self.targets.view()?, as_slice(&self.weights)?);
        let groups = self.groups.as_ref().map(TableArg::view).transpose()?;
        runtime.run(|monitor| {
            let (features, targets) = (&features.build(monitor)?, &targets.build(monitor)?);
            let groups = groups.map(|groups| groups.build(monitor)).transpose()?;
            work(Piece { features, targets, weights, groups: groups.as_ref() }, monitor)
        })
    }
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
        work: impl FnOnce(CountSource<'_>, &Monitor) -> Result<T> + Send,
    ) -> PyResult<T> {
        let function = match self {
            Self::Local(packed) => {
                let source = CountSource::Local(&packed.0);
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
        py.detach(|| work(CountSource::Remote(&count), &monitor)).or_raise()
    }
}

picklable!(Survey {
    #[staticmethod]
    fn empty(bins: BinsArg, seed: u64) -> PyResult<Self> {
        bins.parse().and_then(|bins| tabsight_mi::Survey::new(bins, seed)).map(Self).or_raise()
    }

    #[staticmethod]
    fn for_ranking(options: OptionsArg, task: &str, wild_values: &str) -> PyResult<Self> {
        let survey = || {
            let survey = tabsight_mi::Survey::for_ranking(&options.parse()?)?;
            let survey = survey.task(parse_choice("task", task)?);
            Ok(Self(survey.wild_values(parse_choice("wild_values", wild_values)?)))
        };
        survey().or_raise()
    }

    fn add(&mut self, piece: PieceArg<'_>, first_row: u64, runtime: Runtime<'_>) -> PyResult<()> {
        piece.run(&runtime, |piece, monitor| self.0.add(piece, first_row, monitor))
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
        notes_out(self.0.notes())
    }

    fn n_without_target(&self) -> usize {
        self.0.n_without_target()
    }

    fn pack(&self, piece: PieceArg<'_>, runtime: Runtime<'_>) -> PyResult<Packed> {
        piece.run(&runtime, |piece, monitor| self.0.pack(piece, monitor).map(Packed))
    }

    fn pack_onto(&self, packed: &mut Packed, piece: PieceArg<'_>, runtime: Runtime<'_>) -> PyResult<()> {
        piece.run(&runtime, |piece, monitor| packed.0.append(self.0.pack(piece, monitor)?))
    }

    fn discretize(&self, piece: PieceArg<'_>, runtime: Runtime<'_>) -> PyResult<Discretized> {
        piece.run(&runtime, |piece, monitor| self.0.discretize(piece, monitor).map(Discretized))
    }

    fn rank<'py>(
        &self,
        py: Python<'py>,
        source: SourceArg<'_>,
        options: OptionsArg,
        runtime: Runtime<'_>,
    ) -> PyResult<RankingOut<'py>> {
        let options = options.parse().or_raise()?;
        let ranking = source.run(py, &runtime, |source, monitor| self.0.rank(source, &options, monitor))?;
        Ok(RankingOut::new(py, ranking))
    }

    fn rank_pairs(
        &self,
        py: Python<'_>,
        source: SourceArg<'_>,
        options: PairOptionsArg,
        runtime: Runtime<'_>,
    ) -> PyResult<PairRankingOut> {
        let options = options.into();
        source.run(py, &runtime, |source, monitor| self.0.rank_pairs(source, &options, monitor).map(Into::into))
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
            self.0.information_matrix(source, correction, base, monitor)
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
