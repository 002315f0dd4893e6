//! Mutual information from nearest neighbours, without bins.
//!
//! With ε the distance from a row to its k-th neighbour in the maximum norm, and nₓ and nᵧ the rows
//! nearer than ε on each side alone (itself included), I = ψ(n) + mean(ψ(k) − ψ(nₓ) − ψ(nᵧ)).
//! Categories lie infinitely far apart, which turns Kraskov's estimator into Ross's.

mod line;
mod tree;

use std::borrow::Cow;

use tabsight_base::random::mix;
use tabsight_base::{Dense, DenseValues, Error, Monitor, Result, Screened, Table, text};

use crate::order::{ordered, sort_by_keys};
use crate::weights::WeightSummary;
use crate::{Binning, Bins, Codes, information};
use line::Line;
use tree::Tree;

/// The largest number of neighbours.
pub const MAX_NEIGHBORS: usize = 1_000;
/// The noise that tells repeated values apart, in standard deviations.
const JITTER: f64 = 1e-9;

/// One column, ready for distances.
pub(crate) enum Variable {
    /// Standardised numbers, and the same in order.
    Numbers(Vec<f64>, Line),
    Labels(Codes),
}

pub(crate) fn check(k: usize, n_rows: usize, weights: Option<&[f64]>) -> Result<()> {
    if weights.is_some() {
        return Err(Error::data("sample_weight applies to bins, not to n_neighbors"));
    }
    if k == 0 || k >= n_rows || k > MAX_NEIGHBORS {
        let rows = text::count(n_rows, "row");
        let expected = format!("1 to {MAX_NEIGHBORS}, and fewer than the {rows}");
        return Err(Error::option("n_neighbors", k, expected));
    }
    Ok(())
}

/// The columns that pass screening, each with its position.
pub(crate) fn read(table: &Table<'_>, monitor: &Monitor) -> Result<Vec<(usize, Variable)>> {
    let mut notes = Vec::new();
    let screened = table.screen(monitor, &mut notes, |dense| Variable::new(dense, monitor))?;
    let variables = screened.into_iter().map(|outcome| match outcome {
        Screened::Usable(variable) => Some(variable),
        Screened::Constant => Some(Variable::Labels(Codes::constant(table.n_rows()))),
        Screened::Identifier => None,
    });
    let kept: Vec<_> = variables.enumerate().filter_map(|(at, v)| Some((at, v?))).collect();
    if kept.is_empty() {
        return Err(crate::plan::no_columns_left(&notes));
    }
    notes.iter().for_each(|note| monitor.warn(note));
    Ok(kept)
}

impl Variable {
    fn new(dense: Dense<'_>, monitor: &Monitor) -> Result<Self> {
        let DenseValues::Numeric(values, range) = dense.values else {
            return Ok(Self::Labels(
                Binning::apply(dense, Bins::Auto, crate::binning::Purpose::Feature, None, monitor)?
                    .1,
            ));
        };
        if range.n_missing > 0 {
            let problem = "has missing values, which have no distance; drop those rows, or leave \
                           out n_neighbors to use bins";
            return Err(Error::column(dense.column.name(), problem));
        }
        let (n, span) = (values.len() as f64, range.max - range.min);
        let mut scaled: Vec<f64> = values.iter().map(|x| (x - range.min) / span).collect();
        let mean = scaled.iter().sum::<f64>() / n;
        let deviation = (scaled.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / n).sqrt();
        if !deviation.is_normal() {
            return Err(Error::column(dense.column.name(), "changed while it was being read"));
        }
        scaled.iter_mut().for_each(|x| *x = (*x - mean) / deviation);
        let line = Line::new(&scaled);
        Ok(Self::Numbers(scaled, line))
    }
}

/// The columns of X or of Y.
struct Side<'a> {
    numbers: Vec<(&'a [f64], &'a Line)>,
    labels: Codes,
}

impl<'a> Side<'a> {
    fn new(variables: &[&'a Variable], n_rows: usize, monitor: &Monitor) -> Result<Self> {
        let (mut numbers, mut labels) = (Vec::new(), Vec::new());
        for variable in variables {
            match variable {
                Variable::Numbers(values, line) => numbers.push((values.as_slice(), line)),
                Variable::Labels(codes) => labels.push(codes),
            }
        }
        Ok(Self { numbers, labels: Codes::joint(labels.into_iter(), n_rows, monitor)? })
    }
}

/// The mutual information in nats between `x` and `y`, neither of them empty.
pub(crate) fn estimate<'a>(
    x: &[&'a Variable],
    y: &[&'a Variable],
    k: usize,
    monitor: &Monitor,
) -> Result<f64> {
    let n_rows = match x[0] {
        Variable::Numbers(values, _) => values.len(),
        Variable::Labels(codes) => codes.n_rows(),
    };
    let sides = [Side::new(x, n_rows, monitor)?, Side::new(y, n_rows, monitor)?];
    if sides.iter().any(|side| side.numbers.is_empty() && side.labels.n_levels == 1) {
        return Ok(0.0);
    }
    let numbers: Vec<_> = sides.iter().flat_map(|side| &side.numbers).collect();
    if numbers.is_empty() {
        let (labels, weights) = (sides.map(|side| side.labels), WeightSummary::of(None, n_rows));
        return Ok(information::between(labels, None, weights, false, monitor)?.information);
    }
    let strata = Codes::joint(sides.iter().map(|side| &side.labels), n_rows, monitor)?;
    let stratum_sizes = level_sizes(strata.iter(), strata.n_levels);
    // A row that is alone in its category has no neighbour.
    let mut rows: Vec<usize> =
        (0..n_rows).filter(|&row| stratum_sizes[strata.get(row) as usize] > 1).collect();
    if rows.is_empty() {
        return Err(Error::data("no category has two rows, so no row has a neighbour"));
    }
    let has_repeats = numbers.iter().any(|(_, line)| line.has_repeats());
    if has_repeats {
        // The jitter goes by this order, and so does not depend on that of the rows.
        let key = |row: usize, at: usize| match numbers.get(at) {
            Some((values, _)) => ordered(values[row].to_bits() as i64),
            None => sides[at - numbers.len()].labels.get(row).into(),
        };
        sort_by_keys(&mut rows, numbers.len() + sides.len(), key, monitor)?;
    }
    let is_changed = has_repeats || rows.len() < n_rows;
    let axis = |(index, &&(values, _)): (usize, &&(&'a [f64], &Line))| {
        if !is_changed {
            return Cow::Borrowed(values);
        }
        let noise =
            |place: usize| mix(((index as u64) << 32) + place as u64) as f64 / u64::MAX as f64;
        let jitter = |place| if has_repeats { JITTER * noise(place) } else { 0.0 };
        rows.iter().enumerate().map(|(place, &row)| values[row] + jitter(place)).collect()
    };
    let axes: Vec<Cow<'_, [f64]>> = numbers.iter().enumerate().map(axis).collect();
    let axes: Vec<&[f64]> = axes.iter().map(AsRef::as_ref).collect();
    let labels_of = |codes: &Codes| rows.iter().map(|&row| codes.get(row)).collect::<Vec<u32>>();
    let strata = labels_of(&strata);
    let ranks: Vec<usize> = strata.iter().map(|&s| k.min(stratum_sizes[s as usize] - 1)).collect();

    let (joint, digamma) =
        rayon::join(|| Tree::new(&axes, &strata, monitor), || digamma_table(rows.len()));
    let joint = joint?;
    let radii = joint.neighbor_distances(&ranks, monitor)?;
    let mean = |counts: &[usize]| {
        counts[..rows.len()].iter().map(|&c| digamma[c]).sum::<f64>() / rows.len() as f64
    };
    let mut information = digamma[rows.len()] + mean(&ranks);
    let (x_axes, y_axes) = axes.split_at(sides[0].numbers.len());
    for (side, (first, axes)) in sides.iter().zip([(0, x_axes), (x_axes.len(), y_axes)]) {
        let labels = labels_of(&side.labels);
        information -= mean(&match axes {
            [] => {
                let sizes = level_sizes(labels.iter().copied(), side.labels.n_levels);
                labels.iter().map(|&label| sizes[label as usize]).collect()
            }
            [axis] if side.labels.n_levels == 1 => {
                let changed = is_changed.then(|| Line::new(axis));
                let line = changed.as_ref().unwrap_or(side.numbers[0].1);
                line.count_within(|leaf| joint.leaf(leaf)[first], &radii, monitor)?
            }
            _ => Tree::new(axes, &labels, monitor)?.count_within(&joint.by_row(&radii), monitor)?,
        });
    }
    Ok(information.max(0.0))
}

fn level_sizes(codes: impl Iterator<Item = u32>, n_levels: usize) -> Vec<usize> {
    let mut sizes = vec![0; n_levels];
    codes.for_each(|code| sizes[code as usize] += 1);
    sizes
}

/// ψ(0) to ψ(`last`), with ψ(1) standing in for ψ(0).
fn digamma_table(last: usize) -> Vec<f64> {
    const EULER: f64 = 0.577_215_664_901_532_9;
    let mut table = vec![-EULER; last + 1];
    (2..=last).for_each(|n| table[n] = table[n - 1] + 1.0 / (n - 1) as f64);
    table
}
