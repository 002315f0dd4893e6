//! IDEA: how the clusters respond when one or two columns are set to each value of a grid.

use std::sync::{Mutex, PoisonError};

use ndarray::{Array2, Array3};
use rayon::prelude::*;
use tabsight_base::{Column, Error, Monitor, Result, random};

use crate::assignment::check_cluster_count;
use crate::engine::{Changes, MAX_RESULT_CELLS, Sink, Variants, blocks, chunk_rows};
use crate::grid::MAX_GRID_POINTS;
use crate::{Assigned, Assignment, Predictor};

/// Chunks' sums are added as whole multiples of 2⁻⁸⁰, so that the order does not matter.
const UNITS_PER_ROW: f64 = (1u128 << 80) as f64;
/// The most cells in a sample of local curves, and the rows that a rare cluster keeps in it.
const SAMPLE_CELLS: usize = 1 << 22;
const SAMPLE_FLOOR: usize = 1;

/// Whose local curves are kept.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LocalRows {
    /// Nobody's.
    #[default]
    None,
    /// These rows'.
    Rows(Vec<usize>),
    /// Those of a seeded sample of at most `size` rows, stratified by cluster.
    Sample {
        /// The most rows.
        size: usize,
        /// The seed.
        seed: u64,
    },
}

/// The options of [`idea`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct IdeaOptions {
    /// Also average within each row's original cluster.
    pub by_cluster: bool,
    /// Leave out the curve of the noise, and with `by_cluster` the curves of its rows.
    pub drop_noise: bool,
    /// Whose local curves are kept.
    pub local: LocalRows,
}

/// Rows' own curves.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LocalCurves {
    /// Rows × points: the label.
    Labels(#[serde(serialize_with = "crate::nested::rows")] Array2<u32>),
    /// Rows × points × [`Idea::clusters`].
    Memberships(#[serde(serialize_with = "crate::nested::layers")] Array3<f64>),
}

/// The result of [`idea`]. With two axes, the second varies fastest along the points.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Idea {
    /// The labels that have a curve.
    pub clusters: Vec<u32>,
    /// Points × `clusters`: the mean membership, or the share of rows in the cluster.
    #[serde(serialize_with = "crate::nested::rows")]
    pub shares: Array2<f64>,
    /// With `by_cluster`, each original cluster and the shares among its rows.
    #[serde(serialize_with = "crate::nested::labelled")]
    pub by_cluster: Vec<(u32, Array2<f64>)>,
    /// The rows of `local`, ascending.
    pub local_rows: Vec<usize>,
    /// Their curves.
    pub local: LocalCurves,
}

/// Sets one or two columns to each point of a grid in every row, and reassigns the rows
/// (Scholbeck, Funk and Casalicchio, 2023).
///
/// Each of `axes` holds the values for the column of its name; [`Grid`](crate::Grid) makes them.
///
/// ```
/// use tabsight_cluster_explain::{ndarray::array, *};
///
/// let table = Table::new(vec![Column::numeric("spend", vec![1.0, 2.0, 3.0, 7.0, 8.0, 9.0])])?;
/// let (model, monitor) = (Quadratic::k_means(array![[2.0], [8.0]].view())?, Monitor::default());
/// let predictor = Predictor::from_quadratic(model, &table, None, &monitor)?;
/// let axes = [Column::numeric("spend", vec![4.0, 6.0])];
/// let curves = idea(&predictor, &axes, &IdeaOptions::default(), &monitor)?;
/// assert_eq!(curves.shares, array![[1.0, 0.0], [0.0, 1.0]]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// If a name is unknown, the model cannot take a value, or a limit is exceeded.
pub fn idea(
    predictor: &Predictor<'_>,
    axes: &[Column<'_>],
    options: &IdeaOptions,
    monitor: &Monitor,
) -> Result<Idea> {
    let columns = axes.iter().map(|axis| predictor.position(axis.name()));
    let columns: Vec<usize> = columns.collect::<Result<_>>()?;
    if !matches!(columns[..], [_]) && !matches!(columns[..], [a, b] if a != b) {
        return Err(Error::data("IDEA takes one feature, or two different ones"));
    }
    let mut points = vec![Vec::new()];
    for (axis, &column) in axes.iter().zip(&columns) {
        let n_points = points.len().saturating_mul(axis.len());
        Error::check_limit("the size of the grid", n_points, MAX_GRID_POINTS, "give fewer values")?;
        let values = predictor.coding.encode(column, &predictor.tame.mask_column(column, axis))?;
        let extend = |point: Vec<f64>| values.iter().map(move |&v| [&point[..], &[v]].concat());
        points = points.into_iter().flat_map(extend).collect();
    }
    let soft = predictor.is_soft();
    let mut tally = IdeaTally::new(predictor.assignment().clone(), soft, points.len(), options)?;
    let changes = Changes { groups: &[columns], variants: Variants::Points(&points), soft };
    tally.run(predictor, changes, monitor)?;
    Ok(tally.finish())
}

/// IDEA's sums, for a caller who runs the model itself: [`record`](Self::record) its answer for
/// every row at every point.
#[derive(Debug)]
pub struct IdeaTally {
    shape: Shape,
    drop_noise: bool,
    /// Labels × origins × points. It grows when a hard model names a new label.
    sums: Vec<f64>,
    local_rows: Vec<usize>,
    /// Rows × points × (memberships or the label).
    local: Vec<f64>,
}

#[derive(Debug)]
struct Shape {
    before: Assignment,
    soft: bool,
    n_points: usize,
    /// The number of labels with `by_cluster`, otherwise 1.
    n_origins: usize,
}

impl IdeaTally {
    /// An empty tally for a grid of `n_points`, and a model that gives memberships if `soft`.
    pub fn new(
        before: Assignment,
        soft: bool,
        n_points: usize,
        options: &IdeaOptions,
    ) -> Result<Self> {
        if n_points == 0 {
            return Err(Error::data("the grid has no values"));
        }
        if !soft {
            before.check_varies()?;
        }
        let n_origins = if options.by_cluster { before.sizes().len() } else { 1 };
        let shape = Shape { before, soft, n_points, n_origins };
        let mut sums = Vec::new();
        shape.make_room(&mut sums, shape.before.sizes().len())?;
        let local_rows = shape.local_rows(&options.local)?;
        let cells = local_rows.len().saturating_mul(shape.curve_cells());
        let remedy = "ask for fewer rows or a smaller grid";
        Error::check_limit("the size of the local curves", cells, MAX_RESULT_CELLS, remedy)?;
        Ok(Self {
            shape,
            drop_noise: options.drop_noise,
            sums,
            local_rows,
            local: vec![0.0; cells],
        })
    }

    /// Adds the model's answer at `point` for the rows from `start` on.
    pub fn record(&mut self, point: usize, start: usize, answer: Assigned<'_>) -> Result<()> {
        self.shape.before.check_block(start, &answer)?;
        if point >= self.shape.n_points {
            return Err(Error::data(format!("the grid has no point {point}")));
        }
        self.shape.add(&mut self.sums, point, start, answer)?;
        self.shape.keep(&self.local_rows, &mut self.local, point, start, answer);
        Ok(())
    }

    fn run(
        &mut self,
        predictor: &Predictor<'_>,
        changes: Changes<'_>,
        monitor: &Monitor,
    ) -> Result<()> {
        let shape = &self.shape;
        let n_rows = shape.before.labels().len();
        monitor.begin("tracing curves", n_rows * shape.n_points);
        let (mut rows_left, mut curves_left) = (&self.local_rows[..], &mut self.local[..]);
        let chunks: Vec<_> = blocks(0..n_rows, chunk_rows(n_rows, shape.n_points))
            .map(|rows| {
                let n_kept = rows_left.partition_point(|&row| row < rows.end);
                let kept = rows_left.split_off(..n_kept).unwrap_or_default();
                let curves = curves_left.split_off_mut(..n_kept * shape.curve_cells());
                (rows, kept, curves.unwrap_or_default())
            })
            .collect();
        let n_sums = self.sums.len();
        let total = Mutex::new(vec![0i128; n_sums]);
        chunks.into_par_iter().try_for_each(|(rows, kept, curves)| {
            monitor.check()?;
            let mut sums = vec![0.0; n_sums];
            let sink: &mut Sink<'_> = &mut |slot, answer| {
                shape.add(&mut sums, slot.variant, slot.start, answer)?;
                shape.keep(kept, curves, slot.variant, slot.start, answer);
                Ok(())
            };
            predictor.engine.reassign(rows, changes, sink, monitor)?;
            let mut total = total.lock().unwrap_or_else(PoisonError::into_inner);
            let longest = total.len().max(sums.len());
            total.resize(longest, 0);
            for (total, sum) in total.iter_mut().zip(sums).filter(|(_, sum)| *sum != 0.0) {
                *total += (sum * UNITS_PER_ROW) as i128;
            }
            Ok::<_, Error>(())
        })?;
        let total = total.into_inner().unwrap_or_else(PoisonError::into_inner);
        self.sums = total.into_iter().map(|units| units as f64 / UNITS_PER_ROW).collect();
        Ok(())
    }

    /// Turns the sums into curves.
    pub fn finish(self) -> Idea {
        let Shape { before, soft, n_points, n_origins } = &self.shape;
        let (n_points, n_origins) = (*n_points, *n_origins);
        let is_shown = |label: &u32| !(self.drop_noise && before.noise() == Some(*label));
        let has_rows = |label: &u32| before.sizes().get(*label as usize).is_some_and(|&n| n > 0);
        let sums: Vec<&[f64]> = self.sums.chunks(n_origins * n_points).collect();
        let is_reached = |label: &u32| sums[*label as usize].iter().any(|&sum| sum > 0.0);
        let clusters: Vec<u32> = (0..sums.len() as u32)
            .filter(|label| is_shown(label) && (*soft || has_rows(label) || is_reached(label)))
            .collect();
        let mean = |origins: std::ops::Range<usize>, n_rows: usize| {
            Array2::from_shape_fn((n_points, clusters.len()), |(point, at)| {
                let sum = |origin: usize| sums[clusters[at] as usize][origin * n_points + point];
                origins.clone().map(sum).sum::<f64>() / n_rows as f64
            })
        };
        let within = |label: u32| {
            let origin = label as usize;
            (label, mean(origin..origin + 1, before.sizes()[origin]))
        };
        let origins = 0..if n_origins > 1 { n_origins as u32 } else { 0 };
        let by_cluster = origins.filter(is_shown).filter(has_rows).map(within).collect();

        let (n_kept, width) = (self.local_rows.len(), self.shape.curve_cells() / n_points);
        let cell = |row: usize, point: usize| &self.local[(row * n_points + point) * width..];
        let local = if *soft {
            let membership = |(row, point, at)| cell(row, point)[clusters[at] as usize];
            let shape = (n_kept, n_points, clusters.len());
            LocalCurves::Memberships(Array3::from_shape_fn(shape, membership))
        } else {
            let label = |(row, point)| cell(row, point)[0] as u32;
            LocalCurves::Labels(Array2::from_shape_fn((n_kept, n_points), label))
        };
        let shares = mean(0..n_origins, before.labels().len());
        Idea { clusters, shares, by_cluster, local_rows: self.local_rows, local }
    }
}

impl Shape {
    /// The numbers in one row's local curves.
    fn curve_cells(&self) -> usize {
        self.n_points * if self.soft { self.before.sizes().len() } else { 1 }
    }

    fn local_rows(&self, wanted: &LocalRows) -> Result<Vec<usize>> {
        let labels = self.before.labels();
        match wanted {
            LocalRows::None => Ok(Vec::new()),
            LocalRows::Sample { size, seed } => {
                let size = (*size).min(SAMPLE_CELLS / self.curve_cells());
                let mut rng = random::stream(*seed, &[]);
                let mut rows = random::stratified_sample(labels, size, SAMPLE_FLOOR, &mut rng);
                // With more clusters than room, the floor of one row each gives way.
                rows.truncate(2 * size);
                Ok(rows)
            }
            LocalRows::Rows(rows) => {
                let mut rows = rows.clone();
                rows.sort_unstable();
                rows.dedup();
                match rows.last() {
                    Some(last) if *last >= labels.len() => {
                        Err(Error::option("rows", last, format!("rows below {}", labels.len())))
                    }
                    _ => Ok(rows),
                }
            }
        }
    }

    fn make_room(&self, sums: &mut Vec<f64>, n_labels: usize) -> Result<()> {
        let cells = self.n_points.saturating_mul(self.n_origins).saturating_mul(n_labels);
        if cells > sums.len() {
            check_cluster_count(n_labels)?;
            // Each thread holds these sums, and their total is twice as wide.
            let limit = MAX_RESULT_CELLS / 10;
            Error::check_limit(
                "the size of the global curves",
                cells,
                limit,
                "use a smaller grid",
            )?;
            sums.resize(cells, 0.0);
        }
        Ok(())
    }

    fn add(
        &self,
        sums: &mut Vec<f64>,
        point: usize,
        start: usize,
        answer: Assigned<'_>,
    ) -> Result<()> {
        let origins = &self.before.labels()[start..];
        let origin_step = if self.n_origins > 1 { self.n_points } else { 0 };
        let label_step = self.n_origins * self.n_points;
        match answer {
            Assigned::Labels(labels) if !self.soft => {
                let largest = labels.iter().fold(0, |largest, &label| largest.max(label));
                self.make_room(sums, largest as usize + 1)?;
                for (&label, &origin) in labels.iter().zip(origins) {
                    sums[label as usize * label_step + origin as usize * origin_step + point] +=
                        1.0;
                }
            }
            Assigned::Memberships(memberships)
                if self.soft && memberships.ncols() == self.before.sizes().len() =>
            {
                for (column, sums) in
                    memberships.columns().into_iter().zip(sums.chunks_mut(label_step))
                {
                    if origin_step == 0 {
                        sums[point] += column.sum();
                        continue;
                    }
                    for (membership, &origin) in column.iter().zip(origins) {
                        sums[origin as usize * origin_step + point] += membership;
                    }
                }
            }
            _ => return Err(Error::data("the model's answers changed shape between calls")),
        }
        Ok(())
    }

    /// Copies the answers of the `kept` rows into their `curves`.
    fn keep(
        &self,
        kept: &[usize],
        curves: &mut [f64],
        point: usize,
        start: usize,
        answer: Assigned<'_>,
    ) {
        let width = self.curve_cells() / self.n_points;
        let first = kept.partition_point(|&row| row < start);
        let in_block = kept[first..].iter().take_while(|&&row| row < start + answer.n_rows());
        for (at, &row) in (first..).zip(in_block) {
            let out = &mut curves[(at * self.n_points + point) * width..][..width];
            match answer {
                Assigned::Labels(labels) => out[0] = labels[row - start].into(),
                Assigned::Memberships(memberships) => {
                    out.iter_mut().zip(memberships.row(row - start)).for_each(|(out, m)| *out = *m);
                }
            }
        }
    }
}
