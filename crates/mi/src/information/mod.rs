//! From count tables to information, wherever the counts come from.

mod chance;
mod terms;

use std::sync::OnceLock;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::{Error, Monitor, Result, tails};

use crate::counting::{
    Cell, Count, Counts, DenseTable, MIN_COLUMNS_PER_TASK, Packed, Query, Reader,
};
use crate::weights::WeightSummary;
use crate::{Codes, Outline};
use chance::Chance;
pub(crate) use terms::{Terms, nats_per_unit};

/// Where count tables come from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The whole binned table, in this process.
    Local(&'a Packed),
    /// A function that has [`Packed::count`] called on every piece, wherever it is held, and merges
    /// the answers. It is called from the calling thread only.
    Remote(&'a (dyn Fn(&Query) -> Result<Counts> + Sync)),
}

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

    /// The p-value of the G-test. The degrees of freedom are the statistic's mean under shuffling,
    /// which stays right in sparse tables.
    pub fn p_value(&self, effective_rows: f64) -> f64 {
        if self.information <= self.chance || self.chance <= 0.0 {
            return 1.0;
        }
        let freedom = (2.0 * effective_rows * self.chance).max(1.0);
        tails::chi_square_above(2.0 * effective_rows * self.information, freedom, 2.0 * freedom)
    }
}

/// Answers queries with information rather than counts.
pub(crate) struct Informant<'a> {
    pub outline: &'a Outline,
    source: Source<'a>,
    with_chance: bool,
    terms: OnceLock<Terms>,
}

/// Every wanted column's dependence, and H(against | given).
pub(crate) struct Answer {
    pub columns: Vec<Dependence>,
    pub against_entropy: f64,
}

impl<'a> Informant<'a> {
    pub fn new(outline: &'a Outline, source: Source<'a>, with_chance: bool) -> Self {
        Self { outline, source, with_chance, terms: OnceLock::new() }
    }

    /// `work(index)` for each index below `count`, in parallel unless the counts are remote.
    pub fn map<T: Send>(
        &self,
        count: usize,
        work: impl Fn(usize) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        match self.source {
            Source::Local(_) => (0..count).into_par_iter().map(work).collect(),
            Source::Remote(_) => (0..count).map(work).collect(),
        }
    }

    /// A few nanoseconds of `work` on each of `columns`, in parallel unless the counts are remote.
    pub fn update<T: Send>(&self, columns: &mut [T], work: impl Fn(&mut T) + Send + Sync) {
        match self.source {
            Source::Local(_) => {
                columns.par_iter_mut().with_min_len(MIN_COLUMNS_PER_TASK).for_each(work);
            }
            Source::Remote(_) => columns.iter_mut().for_each(work),
        }
    }

    /// The result of `asking`. A pass over the columns is made `meanwhile`, or first if they are few
    /// or the counts are remote.
    pub fn overlap<T: Send>(
        &self,
        asking: impl FnOnce() -> T + Send,
        meanwhile: impl FnOnce() + Send,
    ) -> T {
        match self.source {
            Source::Local(_) if self.outline.roles.len() >= MIN_COLUMNS_PER_TASK => {
                rayon::join(asking, meanwhile).0
            }
            _ => {
                meanwhile();
                asking()
            }
        }
    }

    pub fn ask(&self, query: &Query, monitor: &Monitor) -> Result<Answer> {
        let (reader, columns) = match self.source {
            Source::Local(packed) => {
                packed.read(query, |margins| self.reader(&margins), monitor)?
            }
            Source::Remote(count) => {
                let Counts { margins, columns } = count(query)?;
                let reader = self.reader(&margins)?;
                let tables = columns.into_iter().zip(&self.outline.roles);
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

    fn reader(&self, margins: &[Cell]) -> Result<Meter<'_>> {
        let sum = |cells: &[Cell]| cells.iter().map(|cell| cell.count).sum::<u64>();
        let (weights, total) = (&self.outline.weights, sum(margins));
        if !weights.is_weighted() && total != weights.n_rows as u64 {
            return Err(Error::data(format!(
                "the table had {} usable rows when first read and {total} when read again; make \
                 its source repeatable",
                weights.n_rows
            )));
        }
        let terms = self.terms.get_or_init(|| Terms::new(total));
        let n_columns = self.outline.roles.len();
        let strata = margins.chunk_by(|a, b| a.given == b.given);
        Ok(Meter {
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
    let outline = Outline { names: Vec::new(), roles: Vec::new(), weights, notes: Vec::new() };
    let packed = Packed::new(&[Some(x)], &y, units, monitor)?;
    let query = Query { given: None, against: None, wanted: vec![true] };
    let informant = Informant::new(&outline, Source::Local(&packed), with_chance);
    Ok(informant.ask(&query, monitor)?.columns[0])
}

/// Reads the count tables of one query. Entropies are in the fixed point of [`Terms`].
struct Meter<'a> {
    terms: &'a Terms,
    chance: Option<Chance>,
    /// H(given).
    given_entropy: i64,
    /// H(given, against).
    margin_entropy: i64,
}

impl Meter<'_> {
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

impl Reader for Meter<'_> {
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
