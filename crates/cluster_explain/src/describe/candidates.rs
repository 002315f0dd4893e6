//! The best single conditions and pairs of conditions, on coarse bins of the sample.

use rayon::prelude::*;
use tabsight_base::{Monitor, Result, cuts};
use tabsight_rules::rows::RowSet;

use super::bins::{Bins, Sampled};
use super::columns::Filter;
use super::evidence::Evidence;
use super::sweep::{Cut, Mass, best_cut};
use super::{DUPLICATE_OVERLAP, MIN_GAIN};

/// Every pair among this many columns is tried, and the leading ones get many more partners.
const PAIRED_COLUMNS: usize = 16;
const LEADING_COLUMNS: usize = 2;
const PARTNER_COLUMNS: usize = 256;
/// The candidates that are kept, beyond those wanted, for selecting the same rows as another.
const MAX_ALTERNATIVES: usize = 24;

struct Searched {
    position: usize,
    bins: Bins,
    /// The best single cut and its F1.
    alone: (Cut, f64),
}

/// One or two cuts, each with its column's place among the binned ones.
struct Candidate {
    cuts: Vec<(usize, Cut)>,
    f1: f64,
}

/// Up to `wanted` rules, best first and without near-duplicates, as filters on table columns.
pub(super) fn find(
    evidence: &Evidence<'_>,
    sampled: &[Vec<f64>],
    wanted: usize,
    monitor: &Monitor,
) -> Result<Vec<Vec<(usize, Filter)>>> {
    let sample = seen_from_cluster(evidence);
    let rows = &sample.masses;
    let size: f64 = rows.iter().map(|mass| mass.inside).sum();
    let binned =
        evidence.columns.usable.par_iter().zip(sampled).filter_map(|(&position, values)| {
            monitor.check().ok()?;
            let bins = Bins::new(evidence.columns, position, values, &sample)?;
            Some(Searched { position, alone: best_cut(&bins.masses, size), bins })
        });
    let mut columns: Vec<Searched> = binned.collect();
    columns.sort_by(|a, b| b.alone.1.total_cmp(&a.alone.1));

    let n_paired = columns.len().min(PAIRED_COLUMNS);
    let partners = |a: usize| {
        a..if a < LEADING_COLUMNS { columns.len().min(PARTNER_COLUMNS) } else { n_paired }
    };
    let mut pairs: Vec<_> = (0..n_paired).flat_map(|a| partners(a).map(move |b| (a, b))).collect();
    // Paired with itself, a numeric column gives an interval.
    pairs.extend((n_paired..columns.len()).map(|a| (a, a)));
    pairs.retain(|&(a, b)| a != b || !columns[a].bins.is_categorical());
    let paired = |&(a, b): &(usize, usize)| {
        monitor.check().ok()?;
        let ([first, second], f1) = best_pair(&columns[a], &columns[b], rows, size);
        let earns_its_length = f1 > columns[a].alone.1 + MIN_GAIN;
        earns_its_length.then(|| Candidate { cuts: vec![(a, first), (b, second)], f1 })
    };
    let single = |(at, column): (usize, &Searched)| Candidate {
        cuts: vec![(at, column.alone.0)],
        f1: column.alone.1,
    };
    let mut candidates: Vec<Candidate> = columns.iter().enumerate().map(single).collect();
    candidates.par_extend(pairs.par_iter().filter_map(paired));
    monitor.check()?;
    candidates.sort_by(|a, b| b.f1.total_cmp(&a.f1));

    let chosen = shortlist(&candidates, &columns, wanted, monitor)?;
    let filter = |&(at, cut): &(usize, Cut)| (columns[at].position, columns[at].bins.filter(cut));
    Ok(chosen.iter().map(|candidate| candidate.cuts.iter().map(filter).collect()).collect())
}

fn seen_from_cluster<'a>(evidence: &Evidence<'a>) -> Sampled<'a> {
    let (sample, design) = (evidence.sample, evidence.sample.design.design());
    let is_member: Vec<u32> =
        sample.labels.iter().map(|&it| (it == evidence.label).into()).collect();
    let members: Vec<usize> = (0..is_member.len()).filter(|&row| is_member[row] == 1).collect();
    let whole =
        |all: &[f64]| cuts::whole_weights(&Vec::from_iter(members.iter().map(|&row| all[row])));
    let mass = |(&is_member, &weight): (&u32, &f64)| Mass::of(is_member == 1, weight);
    let masses = is_member.iter().zip(&sample.weights).map(mass).collect();
    Sampled { masses, is_member, design, member_weights: design.weights.map(whole), members }
}

fn best_pair(a: &Searched, b: &Searched, rows: &[Mass], size: f64) -> ([Cut; 2], f64) {
    let (n_a, n_b) = (a.bins.masses.len(), b.bins.masses.len());
    let mut cells = vec![Mass::default(); n_a * n_b];
    for ((&bin_a, &bin_b), &mass) in a.bins.of_rows.iter().zip(&b.bins.of_rows).zip(rows) {
        cells[usize::from(bin_a) * n_b + usize::from(bin_b)] += mass;
    }
    let (present, gaps) = cells.split_at((n_a - 1) * n_b);
    let with_gaps: &[bool] =
        if a.bins.masses[n_a - 1].inside > 0.0 { &[false, true] } else { &[false] };
    let (mut lower, mut passing) = (vec![Mass::default(); n_b], vec![Mass::default(); n_b]);
    let mut best = ([Cut::default(); 2], 0.0);
    for (at, row) in present.chunks_exact(n_b).enumerate() {
        for (upper, &missing) in
            [false, true].into_iter().flat_map(|u| with_gaps.iter().map(move |m| (u, m)))
        {
            for (bin, mass) in passing.iter_mut().enumerate() {
                let side =
                    if upper { b.bins.masses[bin] - gaps[bin] - lower[bin] } else { lower[bin] };
                *mass = if missing { side + gaps[bin] } else { side };
            }
            // Even without a single outsider, this much of the cluster could not beat the best.
            let inside = passing.iter().map(|mass| mass.inside).sum();
            if (Mass { inside, outside: 0.0 }).f1(size) <= best.1 {
                continue;
            }
            let (second, f1) = best_cut(&passing, size);
            if f1 > best.1 {
                best = ([Cut { at, upper, missing }, second], f1);
            }
        }
        lower.iter_mut().zip(row).for_each(|(lower, &cell)| *lower += cell);
    }
    best
}

/// The first `wanted` candidates. Once half the list is full, near-duplicates are passed over;
/// before that they are kept, since exact thresholds may yet make one of them the best.
fn shortlist<'c>(
    candidates: &'c [Candidate],
    columns: &[Searched],
    wanted: usize,
    monitor: &Monitor,
) -> Result<Vec<&'c Candidate>> {
    let (mut chosen, mut alternatives) = (Vec::<(&Candidate, RowSet)>::new(), Vec::new());
    for candidate in candidates {
        if chosen.len() == wanted {
            break;
        }
        monitor.check()?;
        let passing = |&(at, cut): &(usize, Cut)| {
            let n_bins = columns[at].bins.masses.len();
            RowSet::of(&columns[at].bins.of_rows, |bin| cut.selects(bin.into(), n_bins))
        };
        let Some(selected) = candidate.cuts.iter().map(passing).reduce(|a, b| a.and(&b)) else {
            continue;
        };
        let is_like = |(other, rows): &(&Candidate, RowSet)| {
            other.cuts.iter().any(|(a, _)| candidate.cuts.iter().any(|(b, _)| a == b))
                && rows.overlap(&selected) >= DUPLICATE_OVERLAP
        };
        if chosen.iter().any(|(_, rows)| *rows == selected) {
            alternatives.extend((alternatives.len() < MAX_ALTERNATIVES).then_some(candidate));
        } else if 2 * chosen.len() < wanted || !chosen.iter().any(is_like) {
            chosen.push((candidate, selected));
        }
    }
    Ok(chosen.into_iter().map(|(candidate, _)| candidate).chain(alternatives).collect())
}
