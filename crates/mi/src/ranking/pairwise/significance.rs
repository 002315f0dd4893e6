//! Whether a column's count table is beyond chance.

use ndarray::Array2;
use tabsight_base::chance::{self, Design, SIGNIFICANCE};
use tabsight_base::{Error, Monitor, Result, tails};

use super::criterion::Criterion;
use crate::CountSource;
use crate::counting::{Cell, TableQuery};
use crate::information::Dependence;
use crate::packed::{Predictor, Summand, SumsQuery};

/// A larger table of weights has only the G-test.
const MAX_CELLS: usize = 1 << 22;
/// Below this p-value by the G-test, no finer test changes the verdict on equal, independent rows.
const PLAINLY_BEYOND: f64 = 1e-30;

/// The G-test, with the statistic's mean under shuffling as its degrees of freedom.
pub(super) fn g_test(found: &Dependence, n_rows: f64) -> f64 {
    tails::chi_square_tail(2.0 * n_rows * found.information, (2.0 * n_rows * found.chance).max(1.0))
}

/// For each column that `needs_test`, whether it goes with the target, allowing for their number.
pub(super) fn alone(
    criterion: &Criterion<'_>,
    needs_test: impl Fn(usize) -> bool,
    monitor: &Monitor,
) -> Result<Vec<bool>> {
    let (plan, source) = (criterion.plan, criterion.source);
    let (mut columns, mut verdicts) = (plan.varying(), vec![false; plan.roles.len()]);
    let bar = SIGNIFICANCE / columns.len() as f64;
    columns.retain(|&column| needs_test(column));
    let screened = |column: usize| g_test(&criterion.alone[column], plan.weights.effective_rows());
    if !plan.has_groups && !plan.weights.is_weighted() {
        // With rare levels or classes, the G-test's tail is too thin to clear so high a bar alone.
        columns.retain(|&column| screened(column) <= bar);
        let is_plain = |column: &mut usize| screened(*column) < PLAINLY_BEYOND;
        columns.extract_if(.., is_plain).for_each(|column| verdicts[column] = true);
    }
    if columns.is_empty() {
        return Ok(verdicts);
    }
    let p_values = match source {
        CountSource::Local(packed) if plan.has_groups => {
            let ((weights, groups), target) = (packed.design()?, packed.panels()?.codes(None));
            let (design, classes) =
                (Design::new(weights, groups.as_ref()), Vec::from_iter(target.iter()));
            source.map(columns.len(), |at| {
                let codes = monitor.check().and_then(|()| packed.column(columns[at]))?;
                let (levels, n_levels) = (Vec::from_iter(codes.iter()), codes.n_levels);
                Ok(chance::with_classes(&levels, n_levels, &classes, target.n_levels, design)
                    .p_value)
            })?
        }
        CountSource::Remote(_) if plan.has_groups => {
            return Err(Error::unsuitable("on a cluster, only method=\"gain\" takes `groups`"));
        }
        _ => {
            let mut wanted = vec![false; verdicts.len()];
            columns.iter().for_each(|&column| wanted[column] = true);
            let tables =
                source.tables(&TableQuery { given: None, against: None, wanted }, monitor)?;
            let query = SumsQuery::new(Predictor::default(), Summand::ClassWeights, Vec::new());
            let weights = plan.weights.is_weighted().then(|| source.sums(query, monitor));
            let weights = weights.transpose()?.map(|sums| sums.distributions);
            let n_classes =
                tables.margins.iter().map(|it| it.against as usize + 1).max().unwrap_or(0);
            let total: u64 = tables.margins.iter().map(|cell| cell.count).sum();
            let per_unit = plan.weights.n_rows as f64 / total as f64;
            source.map(columns.len(), |at| {
                let (column, n_levels) = (columns[at], plan.roles[columns[at]].n_levels());
                if n_levels * n_classes > MAX_CELLS {
                    return Ok(screened(column));
                }
                let mut counts = Array2::zeros([n_levels, n_classes]);
                for &Cell { level, against, count, .. } in &tables.columns[column] {
                    counts[[level as usize, against as usize]] = count as f64 * per_unit;
                }
                let weights = weights.as_ref().map(|all| &all[..n_classes]);
                monitor.check().map(|()| chance::of_table(counts.view(), weights).p_value)
            })?
        }
    };
    columns.iter().zip(p_values).for_each(|(&column, p_value)| verdicts[column] = p_value <= bar);
    Ok(verdicts)
}
