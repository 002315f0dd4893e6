//! From count tables to information, wherever the counts come from.

mod chance;
mod terms;

use std::sync::OnceLock;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use tabsight_base::{Monitor, Result};

use crate::counting::{Cell, Count, CountTables, DenseTable, Panels, Reader, TableQuery};
use crate::plan::Role;
use crate::weights::WeightSummary;
use crate::{Codes, CountSource};
use chance::Chance;
pub(crate) use terms::{Terms, nats_per_unit};

/// How a column f depends on a query's `against`, within the levels of its `given`. In nats.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Dependence {
    /// The plug-in I(f; against | given).
    pub information: f64,
    /// Its mean if f were shuffled within each level of `given`; 0 unless asked for.
    pub chance: f64,
    /// H(f | given).
    pub entropy: f64,
    /// H(f, given, against).
    pub joint_entropy: f64,
}

impl Dependence {
    /// The information less what chance gives, if `correction`; it may be negative.
    pub fn excess(&self, correction: bool) -> f64 {
        if correction { self.information - self.chance } else { self.information }
    }
}

/// Answers queries with plug-in estimates of information, rather than with counts.
pub(crate) struct PlugIn<'a> {
    roles: &'a [Role],
    weights: WeightSummary,
    source: CountSource<'a>,
    with_chance: bool,
    terms: OnceLock<Terms>,
}

/// Every wanted column's dependence, and H(against | given).
pub(crate) struct Answer {
    pub columns: Vec<Dependence>,
    pub against_entropy: f64,
}

impl<'a> PlugIn<'a> {
    pub fn new(
        roles: &'a [Role],
        weights: WeightSummary,
        source: CountSource<'a>,
        with_chance: bool,
    ) -> Self {
        Self { roles, weights, source, with_chance, terms: OnceLock::new() }
    }

    pub fn ask(&self, query: &TableQuery, monitor: &Monitor) -> Result<Answer> {
        let (reader, columns) = match self.source {
            CountSource::Local(packed) => {
                packed.panels()?.read(query, |margins| self.reader(&margins), monitor)?
            }
            CountSource::Remote(_) => {
                let CountTables { margins, columns } = self.source.tables(query, monitor)?;
                let reader = self.reader(&margins)?;
                let tables = columns.into_iter().zip(self.roles);
                let columns = tables.map(|(cells, role)| match cells.is_empty() {
                    true => Dependence::default(),
                    false => reader.sparse(cells, role.n_levels()),
                });
                let columns = columns.collect();
                (reader, columns)
            }
        };
        let against_entropy = Terms::to_nats(reader.margin_entropy - reader.given_entropy);
        Ok(Answer { columns, against_entropy })
    }

    fn reader(&self, margins: &[Cell]) -> Result<EntropyReader<'_>> {
        let sum = |cells: &[Cell]| cells.iter().map(|cell| cell.count).sum::<u64>();
        let (weights, total) = (&self.weights, sum(margins));
        if !weights.is_weighted() {
            weights.check_rows(total as usize)?;
        }
        let terms = self.terms.get_or_init(|| Terms::new(total));
        let n_columns = self.roles.len();
        let strata = margins.chunk_by(|a, b| a.given == b.given);
        Ok(EntropyReader {
            terms,
            chance: self
                .with_chance
                .then(|| Chance::new(margins, weights.effective_rows(), n_columns)),
            given_entropy: strata.map(|cells| terms.of(sum(cells))).sum(),
            margin_entropy: margins.iter().map(|cell| terms.of(cell.count)).sum(),
        })
    }
}

/// How two columns of codes depend on each other.
pub(crate) fn between(
    [x, y]: [Codes; 2],
    units: Option<&[u64]>,
    weights: WeightSummary,
    with_chance: bool,
    monitor: &Monitor,
) -> Result<Dependence> {
    let packed = Panels::new(&[Some(x)], &y, units, monitor)?.into();
    let query = TableQuery { given: None, against: None, wanted: vec![true] };
    let plug_in = PlugIn::new(&[], weights, CountSource::Local(&packed), with_chance);
    Ok(plug_in.ask(&query, monitor)?.columns[0])
}

/// Reads the count tables of one query. Entropies are in the fixed point of [`Terms`].
struct EntropyReader<'a> {
    terms: &'a Terms,
    chance: Option<Chance>,
    /// H(given).
    given_entropy: i64,
    /// H(given, against).
    margin_entropy: i64,
}

impl EntropyReader<'_> {
    /// From H(f, given, against), H(f, given) and the chance level.
    fn dependence(&self, joint: i64, pair: i64, chance: i64) -> Dependence {
        let entropy = pair - self.given_entropy;
        Dependence {
            information: Terms::to_nats(entropy + self.margin_entropy - joint),
            chance: Terms::to_nats(chance),
            entropy: Terms::to_nats(entropy),
            joint_entropy: Terms::to_nats(joint),
        }
    }
}

impl Reader for EntropyReader<'_> {
    type Output = Dependence;

    fn dense<T: Count>(&self, table: &DenseTable<T>) -> Vec<Dependence> {
        let group_size = table.n_levels * table.line_length;
        let [mut joint, mut pair, mut chance] = [(); 3].map(|()| vec![0; table.line_length]);
        let mut pooled = vec![T::default(); group_size];
        for (given, stratum) in table.cells.chunks_exact(table.n_against * group_size).enumerate() {
            dispatch!(tabsight_base::simd::level(), simd => pool(simd, stratum, &mut pooled));
            self.terms.add_lines(stratum, &mut joint);
            self.terms.add_lines(&pooled, &mut pair);
            if let Some(stratum) = self.chance.as_ref().and_then(|all| all.stratum(given as u32)) {
                stratum.add_lines(&pooled, table.n_columns, &mut chance);
            }
        }
        (0..table.n_columns).map(|at| self.dependence(joint[at], pair[at], chance[at])).collect()
    }

    fn sparse(&self, cells: Vec<Cell>, n_levels: usize) -> Dependence {
        let (mut joint, mut pair, mut chance) = (0, 0, 0);
        let mut pooled = vec![0; n_levels];
        for cells in cells.chunk_by(|a, b| a.given == b.given) {
            for cell in cells {
                joint += self.terms.of(cell.count);
                pooled[cell.level as usize] += cell.count;
            }
            let stratum = self.chance.as_ref().and_then(|all| all.stratum(cells[0].given));
            for cell in cells {
                let count = std::mem::take(&mut pooled[cell.level as usize]);
                pair += self.terms.of(count);
                chance += stratum.map_or(0, |stratum| stratum.share(count));
            }
        }
        self.dependence(joint, pair, chance)
    }
}

/// Sums the tables of all the levels of `against`.
#[simd]
fn pool<S: Simd, T: Count>(_: S, groups: &[T], pooled: &mut [T]) {
    pooled.fill(T::default());
    for group in groups.chunks_exact(pooled.len()) {
        pooled.iter_mut().zip(group).for_each(|(sum, &count)| *sum += count);
    }
}
