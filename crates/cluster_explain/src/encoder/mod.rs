//! Preprocessing in which each column moves a row along directions of its own.
//!
//! Scalers, imputers and encoders treat each column by itself, and PCA is linear. So behind any of
//! them a row lies at a fixed point plus one term for each input column, and changing a column
//! changes only its term.

mod costs;
mod probe;

pub(crate) use costs::{Costs, least};
use ndarray::{Array2, ArrayView2};
pub use probe::{Probed, probe_rows};
use tabsight_base::{Column, Error, Level, Monitor, Result, Table};

use crate::Scaling;
use crate::grid::position;
use crate::rows::Rows;

/// The most numbers in an encoder's terms.
pub(crate) const MAX_ENCODER_CELLS: usize = 1 << 26;

/// Turns a table's row into a vector: an intercept, plus a [`Term`] for each column.
///
/// ```
/// use tabsight_cluster_explain::{ndarray::array, *};
///
/// // Spending in hundreds, with 300 for a blank, and one output for each plan.
/// let spend = Term::line(Scaling::default(), &[0.01, 0.0, 0.0]).or_missing(&[3.0, 0.0, 0.0])?;
/// let plans = ["basic", "plus"].map(|plan| Level::Text(plan.into()));
/// let plan = Term::lookup(&plans, array![[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].view())?;
/// let encoder = Encoder::new(vec![0.0; 3], vec![spend, plan])?;
///
/// let table = Table::new(vec![
///     Column::numeric("spend", vec![100.0, f64::NAN, 900.0]),
///     Column::text("plan", ["basic", "plus", "plus"]),
/// ])?;
/// let model = Quadratic::k_means(array![[2.0, 0.5, 0.5], [8.0, 0.0, 1.0]].view())?;
/// let predictor = Predictor::from_encoded(&model, &encoder, &table, None, &Monitor::default())?;
/// assert_eq!(predictor.assignment().labels(), [0, 0, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Encoder {
    pub(crate) intercept: Vec<f64>,
    pub(crate) terms: Vec<Term>,
}

/// What one column adds to an [`Encoder`]'s output.
#[derive(Clone, Debug)]
pub struct Term {
    pub(crate) reading: Reading,
    /// A vector in each row: a line's direction or those of the levels, and then the next two.
    vectors: Array2<f64>,
    /// The rows of `vectors` for a missing value and for any other level, if these are allowed.
    missing: Option<usize>,
    other: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) enum Reading {
    Ignored,
    Line(Scaling),
    /// Ascending.
    Levels(Vec<Level>),
}

impl Term {
    /// The column adds nothing to any of the `width` outputs.
    pub fn ignored(width: usize) -> Self {
        Self::of(Reading::Ignored, Array2::zeros((1, width)))
    }

    /// A number is scaled, and adds that multiple of `direction`.
    pub fn line(scaling: Scaling, direction: &[f64]) -> Self {
        Self::of(
            Reading::Line(scaling),
            ndarray::aview1(direction).insert_axis(ndarray::Axis(0)).to_owned(),
        )
    }

    /// Each of `levels`, which may be numbers, adds its row of `vectors`.
    ///
    /// # Errors
    ///
    /// Unless there is one row for each level.
    pub fn lookup(levels: &[Level], vectors: ArrayView2<'_, f64>) -> Result<Self> {
        if levels.len() != vectors.nrows() {
            return Err(Error::data("a lookup needs one vector for each level"));
        }
        let mut order: Vec<usize> = (0..levels.len()).collect();
        order.sort_by_key(|&at| &levels[at]);
        let sorted = order.iter().map(|&at| levels[at].clone()).collect();
        let shape = vectors.raw_dim();
        let vectors = Array2::from_shape_fn(shape, |(at, output)| vectors[[order[at], output]]);
        Ok(Self::of(Reading::Levels(sorted), vectors))
    }

    /// The same, and a missing value adds `vector` instead of being refused.
    ///
    /// # Errors
    ///
    /// If its length is not that of the others.
    pub fn or_missing(mut self, vector: &[f64]) -> Result<Self> {
        self.missing = Some(self.push(vector)?);
        Ok(self)
    }

    /// The same, and a level that is not listed adds `vector` instead of being refused.
    ///
    /// # Errors
    ///
    /// If its length is not that of the others.
    pub fn or_other(mut self, vector: &[f64]) -> Result<Self> {
        self.other = Some(self.push(vector)?);
        Ok(self)
    }

    fn of(reading: Reading, vectors: Array2<f64>) -> Self {
        Self { reading, vectors, missing: None, other: None }
    }

    fn push(&mut self, vector: &[f64]) -> Result<usize> {
        let pushed = self.vectors.push_row(vector.into());
        pushed.map_err(|_| Error::data("the vectors of a term must have one length"))?;
        Ok(self.vectors.nrows() - 1)
    }

    /// What a `cell` from [`read`](Self::read) adds: a factor times a vector.
    #[inline]
    pub(crate) fn at(&self, cell: f64) -> (f64, &[f64]) {
        let (factor, row) = self.locate(cell);
        let width = self.vectors.ncols();
        (factor, &self.flat()[row * width..][..width])
    }

    #[inline(always)]
    pub(crate) fn locate(&self, cell: f64) -> (f64, usize) {
        match self.reading {
            Reading::Line(_) if cell.is_nan() => (1.0, self.missing.unwrap_or(0)),
            Reading::Line(_) => (cell, 0),
            _ => (1.0, cell as usize),
        }
    }

    #[inline(always)]
    pub(crate) fn flat(&self) -> &[f64] {
        self.vectors.as_slice().expect("the vectors are in standard layout")
    }

    /// Adds `sign` times what `cell` adds to `outputs`.
    #[inline]
    pub(crate) fn add(&self, cell: f64, sign: f64, outputs: &mut [f64]) {
        let (factor, vector) = self.at(cell);
        for (output, value) in outputs.iter_mut().zip(vector) {
            *output += sign * factor * value;
        }
    }

    /// The cell of a value: its scaled number, or the row of its vector. `None` is missing.
    fn cell(&self, value: Option<&Level>) -> Option<f64> {
        let row = match (&self.reading, value) {
            (Reading::Ignored, _) => Some(0),
            (Reading::Line(_), None) => return self.missing.map(|_| f64::NAN),
            (Reading::Line(scaling), Some(value)) => {
                return value.as_number().filter(|it| it.is_finite()).map(|it| scaling.apply(it));
            }
            (Reading::Levels(_), None) => self.missing,
            (Reading::Levels(levels), Some(value)) => {
                levels.binary_search(value).ok().or(self.other)
            }
        };
        row.map(|row| row as f64)
    }

    /// Prepares to turn the values of `column` into cells.
    fn reader<'r>(&'r self, column: &'r Column<'_>) -> impl Fn(&mut [f64]) -> Result<()> + 'r {
        let levels = column.categories().map(|categories| categories.levels());
        let by_code: Option<Vec<Option<f64>>> =
            levels.map(|levels| levels.iter().map(|level| self.cell(Some(level))).collect());
        // Comparing two levels is slow, so a lookup of plain floats is searched as those.
        let as_float = |level: &Level| if let Level::Float(it) = level { Some(*it) } else { None };
        let numbers: Option<Vec<f64>> = match &self.reading {
            Reading::Levels(levels) => levels.iter().map(as_float).collect(),
            _ => None,
        };
        move |values| {
            for value in values {
                let cell = match (&by_code, &numbers) {
                    _ if value.is_nan() => self.cell(None),
                    (Some(cells), _) => cells[*value as usize],
                    (None, Some(numbers)) => {
                        position(numbers, *value).or(self.other).map(|row| row as f64)
                    }
                    (None, None) => self.cell(Some(&Level::Float(*value))),
                };
                *value = cell.ok_or_else(|| refusal(column, *value))?;
            }
            Ok(())
        }
    }

    /// The cells of all of `column`.
    pub(crate) fn read(&self, column: &Column<'_>) -> Result<Vec<f64>> {
        let mut values = column.to_vec();
        self.reader(column)(&mut values).map(|()| values)
    }
}

fn refusal(column: &Column<'_>, value: f64) -> Error {
    let value = match column.categories() {
        _ if value.is_nan() => "a missing value".to_owned(),
        Some(categories) => format!("{:?}", categories.levels()[value as usize].to_string()),
        None => value.to_string(),
    };
    Error::column(column.name(), format!("holds {value}, which this model cannot assign"))
}

impl Encoder {
    /// From a term for each column of the table, in order.
    ///
    /// # Errors
    ///
    /// Unless all vectors are finite and as long as `intercept`.
    pub fn new(intercept: Vec<f64>, terms: Vec<Term>) -> Result<Self> {
        let vectors = || terms.iter().map(|term| &term.vectors);
        if intercept.is_empty()
            || vectors().any(|vectors| vectors.ncols() != intercept.len())
            || !vectors().flatten().chain(&intercept).all(|value| value.is_finite())
        {
            return Err(Error::data("an encoder's vectors must be finite and of one length"));
        }
        Ok(Self { intercept, terms })
    }

    /// The number of outputs.
    pub fn width(&self) -> usize {
        self.intercept.len()
    }

    /// Followed by y ↦ (y − `origin`)·`matrix` + `shift`.
    fn then(&self, origin: &[f64], matrix: &Array2<f64>, shift: &[f64]) -> Result<Self> {
        let n_vectors: usize = self.terms.iter().map(|term| term.vectors.nrows()).sum();
        let (cells, remedy) = (n_vectors.saturating_mul(matrix.ncols()), "use fewer levels");
        Error::check_limit("levels × clusters", cells, MAX_ENCODER_CELLS, remedy)?;
        let start = &ndarray::aview1(&self.intercept) - &ndarray::aview1(origin);
        let intercept = (start.dot(matrix) + ndarray::aview1(shift)).to_vec();
        let mapped = |term: &Term| Term {
            reading: term.reading.clone(),
            vectors: term.vectors.dot(matrix).as_standard_layout().into_owned(),
            ..*term
        };
        Ok(Self { intercept, terms: self.terms.iter().map(mapped).collect() })
    }

    /// The cells of every row of `table`.
    pub(crate) fn read(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Rows> {
        if table.n_columns() != self.terms.len() {
            let (expected, found) = (self.terms.len(), table.n_columns());
            return Err(Error::data(format!("expected {expected} columns, found {found}")));
        }
        let pairs = self.terms.iter().zip(table.columns());
        let readers: Vec<_> = pairs.map(|(term, column)| term.reader(column)).collect();
        Rows::read(table, monitor, |index, values| readers[index](values))
    }

    /// Sets `outputs` to those of a row whose column `j` holds the cell `cell(j)`.
    #[inline]
    pub(crate) fn apply(&self, cell: impl Fn(usize) -> f64, outputs: &mut [f64]) {
        outputs.copy_from_slice(&self.intercept);
        for (column, term) in self.terms.iter().enumerate() {
            term.add(cell(column), 1.0, outputs);
        }
    }
}
