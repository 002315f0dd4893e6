//! A column's many bins or levels as a few bands, for pairs and for display.

use tabsight_base::{text, time};

use crate::binning::Coding;
use crate::moments::middle_ranks;
use crate::packed::Bands;
use crate::plan::FeaturePlan;

/// Among up to this many bands, missing values get their own only if they have this share.
const FEW_BANDS: usize = 4;
const MIN_MISSING_SHARE: f64 = 0.05;
const MISSING: &str = "missing";

/// Up to `most` bands: of about equal mass if the levels have an order, and otherwise the commonest
/// levels and the rest.
pub(crate) fn bands_of(column: usize, feature: &FeaturePlan, masses: &[f64], most: usize) -> Bands {
    let (positions, mut of_level) = (&feature.positions, vec![0; masses.len()]);
    if positions.is_empty() {
        let mut commonest: Vec<usize> = (0..masses.len()).collect();
        if masses.len() > most {
            commonest.sort_by(|&a, &b| masses[b].total_cmp(&masses[a]));
        }
        commonest.iter().enumerate().for_each(|(at, &it)| of_level[it] = at.min(most - 1) as u8);
        return Bands { column, n_bands: masses.len().min(most), of_level };
    }
    let sets_apart = masses.get(positions.len()).is_some_and(|&missing| {
        let is_common = missing >= MIN_MISSING_SHARE * masses.iter().sum::<f64>();
        most > FEW_BANDS || positions.len() < most || is_common
    });
    let (most, mut order) = (most - usize::from(sets_apart), Vec::from_iter(0..positions.len()));
    order.sort_by(|&a, &b| positions[a].total_cmp(&positions[b]));
    let ranks = middle_ranks(&Vec::from_iter(order.iter().map(|&level| masses[level])));
    let (mut n_bands, mut previous) = (0, None);
    for (&level, rank) in order.iter().zip(ranks) {
        let band = Some(if order.len() <= most { level } else { (rank * most as f64) as usize });
        n_bands += u8::from(std::mem::replace(&mut previous, band) != band);
        of_level[level] = n_bands - 1;
    }
    if sets_apart {
        of_level[positions.len()] = n_bands;
    }
    Bands { column, n_bands: usize::from(n_bands) + usize::from(sets_apart), of_level }
}

/// What each band holds, in words.
pub(crate) fn labels(bands: &Bands, feature: &FeaturePlan) -> Vec<String> {
    let n_present = bands.of_level.len() - usize::from(feature.binning.has_missing);
    let label = |band: u8| {
        let mut members: Vec<usize> =
            (0..n_present).filter(|&it| bands.of_level[it] == band).collect();
        let has_missing = bands.of_level.get(n_present) == Some(&band);
        if !feature.positions.is_empty() {
            members.sort_by(|&a, &b| feature.positions[a].total_cmp(&feature.positions[b]));
        }
        let present = match (&feature.binning.coding, &members[..]) {
            (_, []) => return MISSING.to_owned(),
            (Coding::Levels(levels), &[only]) => levels[only].to_string(),
            (Coding::Levels(_), _) if feature.positions.is_empty() => {
                text::count(members.len(), "other")
            }
            (Coding::Levels(levels), &[first, .., last]) => {
                format!("{} to {}", levels[first], levels[last])
            }
            (Coding::Edges(edges), _) => range(feature, edges, &members),
        };
        if has_missing { format!("{present}, or {MISSING}") } else { present }
    };
    (0..bands.n_bands as u8).map(label).collect()
}

/// A value on an edge is in the lower bin.
fn range(feature: &FeaturePlan, edges: &[f64], bins: &[usize]) -> String {
    let (first, last) = (*bins.iter().min().unwrap_or(&0), *bins.iter().max().unwrap_or(&0));
    let (low, high, span) = (edges[first], edges[last + 1], edges[edges.len() - 1] - edges[0]);
    let show = |value: f64| match time::format(value, feature.kind) {
        Some(time) => time,
        None if value.abs() < 1e4 && value.fract() == 0.0 => format!("{}", value + 0.0),
        None => text::number(value),
    };
    let mean = edges[0] + feature.positions[first] * span;
    if first == last && (mean - high).abs() <= 1e-9 * span {
        return show(high);
    }
    match (first == 0, last + 2 == edges.len()) {
        (true, false) => format!("up to {}", show(high)),
        (false, true) => format!("over {}", show(low)),
        (true, true) => format!("{} to {}", show(low), show(high)),
        (false, false) => format!("over {} to {}", show(low), show(high)),
    }
}
