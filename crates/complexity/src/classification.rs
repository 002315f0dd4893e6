//! Which work each classification measure needs.

use rayon::prelude::*;
use tabsight_base::{Error, Monitor, Result};

use crate::Measure::{self, *};
use crate::encoded::Encoded;
use crate::linear::{Design, EXACT, ROUGH, can_decompose};
use crate::measure::Wanted;
use crate::measures::{balance, dimensionality, fisher, linearity, neighborhood, network, overlap};
use crate::problem::{Classes, Outcome, Problem, Purpose};
use crate::result::{Findings, Labels};
use crate::{MAX_NETWORK_ROWS, MAX_PAIRED_CLASSES, Options, shuffled};

const PER_PAIR: [Measure; 7] = [F1v, F2, F3, F4, L1, L2, L3];
const BY_COLUMNS: [Measure; 8] = [F1, F1v, F2, F3, F4, L1, L2, L3];
const NEIGHBORHOOD: [Measure; 6] = [N1, N2, N3, N4, N5, N6];
const NETWORK: [Measure; 3] = [G1, G2, G3];
/// A chance level is a mean over at most this many pairs of classes.
const MAX_CHANCE_PAIRS: usize = 15;

pub(crate) fn measure(
    problem: &Problem<'_>,
    classes: &Classes,
    wanted: &Wanted,
    options: &Options,
    monitor: &Monitor,
) -> Result<Findings> {
    if wanted.any(&PER_PAIR) {
        let remedy = "merge classes, or ask for the neighborhood, network and balance groups";
        Error::check_limit(
            "the number of classes",
            classes.members.len(),
            MAX_PAIRED_CLASSES,
            remedy,
        )?;
    }
    if wanted.any(&NETWORK) {
        let n_rows = problem.n_rows().min(options.max_rows.for_costly());
        let remedy = "lower max_rows, or leave out the network group";
        Error::check_limit("the number of rows in the network", n_rows, MAX_NETWORK_ROWS, remedy)?;
    }
    let mut findings = Findings::default();
    balance::measure(classes, &mut findings);
    let needs_columns = wanted.any(&BY_COLUMNS) || wanted.any(&[D1, D2, D3]);
    let encoded = needs_columns.then(|| Encoded::new(&problem.features, monitor)).transpose()?;
    monitor.begin("comparing columns", 0);
    // The solvers are serial on small tables, and the distances keep the other threads busy.
    let (columns, (distances, chance)) = rayon::join(
        || encoded.map(|encoded| of_encoded(problem, classes, &encoded, wanted, options, monitor)),
        || {
            rayon::join(
                || by_distances(problem, classes, wanted, options, monitor),
                || scale_free_chance(problem, wanted, options, monitor),
            )
        },
    );
    findings.merge(columns.transpose()?.unwrap_or_default());
    findings.merge(distances?);
    findings.chance.extend(chance?);
    Ok(findings)
}

/// The chance levels of the measures that hardly depend on the number of rows.
fn scale_free_chance(
    problem: &Problem<'_>,
    wanted: &Wanted,
    options: &Options,
    monitor: &Monitor,
) -> Result<Vec<(Measure, f64)>> {
    let wanted = wanted.among(&[N5, G1, G2, G3]);
    if !options.chance || wanted.0.is_empty() {
        return Ok(Vec::new());
    }
    shuffled::on_a_sample(problem, |_, sample| {
        let Outcome::Classes(classes) = &sample.outcome else { unreachable!() };
        let options = Options { max_rows: crate::MaxRows::All, ..options.clone() };
        match by_distances(sample, classes, &wanted, &options, monitor) {
            // A shuffle may leave a class with too few groups; it then has no chance level.
            Err(Error::Unsuitable(_)) => Ok(Findings::default()),
            found => found,
        }
    })
}

/// The measures of the encoded table, and their chance levels.
fn of_encoded(
    problem: &Problem<'_>,
    classes: &Classes,
    encoded: &Encoded,
    wanted: &Wanted,
    options: &Options,
    monitor: &Monitor,
) -> Result<Findings> {
    let k = classes.members.len();
    let mut pairs: Vec<[usize; 2]> = Vec::new();
    if wanted.any(&PER_PAIR) {
        pairs.extend((0..k).flat_map(|a| (a + 1..k).map(move |b| [a, b])));
    }
    let mut findings = by_columns(problem, classes, encoded, wanted, (&pairs, EXACT), monitor)?;
    findings.merge(dimensionality::measure(encoded, wanted, monitor)?);
    if wanted.any(&[L1, L2, L3]) {
        let of_constant = error_of_constant(classes, &pairs);
        findings.notes.extend(linearity::uneven_classes_note(&findings, wanted, of_constant));
    }
    if options.chance {
        let step = pairs.len().div_ceil(MAX_CHANCE_PAIRS).max(1);
        let pairs: Vec<[usize; 2]> = pairs.into_iter().step_by(step).collect();
        findings.chance = shuffled::on_all_rows(problem, |outcome| {
            let Outcome::Classes(classes) = outcome else { unreachable!() };
            by_columns(problem, classes, encoded, wanted, (&pairs, ROUGH), monitor)
        })?;
        let of_constant = error_of_constant(classes, &pairs);
        let shape = (encoded.n_rows, encoded.features.len());
        findings.notes.extend(linearity::training_error_note(
            &findings,
            wanted,
            of_constant,
            shape,
        ));
    }
    Ok(findings)
}

/// The L2 of always naming the larger class of a pair.
fn error_of_constant(classes: &Classes, pairs: &[[usize; 2]]) -> f64 {
    let smaller_share = |pair: &[usize; 2]| {
        let [a, b] = pair.map(|at| classes.members[classes.by_level[at]].len() as f64);
        a.min(b) / (a + b)
    };
    pairs.iter().map(smaller_share).sum::<f64>() / pairs.len() as f64
}

fn by_distances(
    problem: &Problem<'_>,
    classes: &Classes,
    wanted: &Wanted,
    options: &Options,
    monitor: &Monitor,
) -> Result<Findings> {
    let mut findings = Findings::default();
    let mut cloud = None;
    if wanted.any(&NEIGHBORHOOD) {
        let size = options.max_rows.for_distances();
        let rows = problem.sample(size, &wanted.names(&NEIGHBORHOOD), &mut findings.notes);
        let cloud = cloud.insert(problem.cloud(rows, monitor)?.indexed(problem.route)?);
        findings.merge(neighborhood::measure(problem, classes, cloud, wanted)?);
    }
    if wanted.any(&NETWORK) {
        let size = options.max_rows.for_costly();
        let rows = problem.sample(size, &wanted.names(&NETWORK), &mut findings.notes);
        let same = cloud.filter(|cloud| cloud.len() == rows.len());
        let cloud = same.map_or_else(|| problem.cloud(rows, monitor), Ok)?;
        findings.merge(network::measure(&cloud, options.eps, wanted)?);
    }
    monitor.begin("comparing columns", 0);
    Ok(findings)
}

/// F1, and the measures of the `pairs` of classes, whose SVMs are solved to `tolerance`.
fn by_columns(
    problem: &Problem<'_>,
    classes: &Classes,
    encoded: &Encoded,
    wanted: &Wanted,
    (pairs, tolerance): (&[[usize; 2]], f64),
    monitor: &Monitor,
) -> Result<Findings> {
    let (mut findings, k) = (Findings::default(), classes.members.len());
    if wanted.has(F1) {
        let labels = Labels::Features(encoded.features.clone());
        findings.add(F1, encoded.n_rows, fisher::f1(encoded, classes, monitor)?, labels);
    }
    if pairs.is_empty() {
        return Ok(findings);
    }
    let mut sizes: Vec<usize> = classes.members.iter().map(Vec::len).collect();
    sizes.sort_unstable();
    let largest = (sizes[k - 1] + sizes[k - 2], encoded.features.len());
    let solvable = can_decompose(&[F1v, L1, L2, L3], wanted, largest, &mut findings.notes);

    let of_pair = |pair: &[usize; 2]| {
        let [a, b] = pair.map(|at| classes.by_level[at]);
        let [a, b] = [a.min(b), a.max(b)];
        let members = [a, b].map(|class| classes.members[class].as_slice());
        let design = || Design::new(encoded, &members.concat(), monitor);
        let mut values = Vec::new();
        if wanted.any(&[F2, F3, F4]) {
            let overlaps = overlap::f2_f3_f4(encoded, members, wanted.has(F4), monitor)?;
            values.extend([F2, F3, F4].into_iter().zip(overlaps));
        }
        if solvable && wanted.has(F1v) {
            values.push((F1v, fisher::f1v(design()?, members[0].len())?));
        }
        if solvable && wanted.any(&[L1, L2, L3]) {
            let rng = &mut problem.stream(Purpose::LinearPoints, a * k + b);
            let errors = linearity::of_pair(design()?, members[0].len(), tolerance, rng)?;
            values.extend([L1, L2, L3].into_iter().zip(errors));
        }
        Ok(values)
    };
    let values = pairs.par_iter().map(of_pair).collect::<Result<Vec<_>>>()?;
    for (at, &(measure, _)) in values[0].iter().enumerate() {
        let values = values.iter().map(|of_pair| of_pair[at].1).collect();
        findings.add(measure, encoded.n_rows, values, Labels::ClassPairs(pairs.to_vec()));
    }
    Ok(findings)
}
