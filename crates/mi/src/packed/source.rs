//! Asking a binned table, wherever its pieces are.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tabsight_base::{Monitor, Result};

use super::{Packed, PairCells, PairQuery, Residuals, ResidualsQuery, Sums, SumsQuery, other_plan};
use crate::counting::{CountTables, MIN_COLUMNS_PER_TASK, TableQuery};

/// About the most numbers in one answer on pairs.
const PAIR_CELLS_PER_QUERY: usize = 1 << 22;

/// What a search asks of every piece of a table.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query(Question);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Question {
    Tables(TableQuery),
    Sums(SumsQuery),
    Pairs(PairQuery),
    Residuals(ResidualsQuery),
}

/// The answer to a [`Query`] from any number of pieces; by default, from none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts(Option<Answer>);

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Answer {
    Tables(CountTables),
    Sums(Sums),
    Pairs(Vec<PairCells>),
    Residuals(Residuals),
}

impl Counts {
    /// Adds another piece's answer to the same query.
    pub fn merge(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (None, _) => self.clone_from(other),
            (Some(Answer::Tables(own)), Some(Answer::Tables(more))) => own.merge(more),
            (Some(Answer::Sums(own)), Some(Answer::Sums(more))) => own.merge(more),
            (Some(Answer::Pairs(own)), Some(Answer::Pairs(more))) => {
                own.iter_mut().zip(more).for_each(|(own, more)| own.merge(more));
            }
            (Some(Answer::Residuals(own)), Some(Answer::Residuals(more))) => own.append(more),
            _ => {}
        }
    }
}

impl Packed {
    /// This piece's share of the answer to `query`.
    ///
    /// # Errors
    ///
    /// If the query is for a table that was binned by another plan.
    pub fn count(&self, query: &Query, monitor: &Monitor) -> Result<Counts> {
        Ok(Counts(Some(match &query.0 {
            Question::Tables(query) => Answer::Tables(self.panels()?.count(query, monitor)?),
            Question::Sums(query) => Answer::Sums(self.sums(query, monitor)?),
            Question::Pairs(query) => Answer::Pairs(self.pairs(query, Clone::clone, monitor)?),
            Question::Residuals(query) => Answer::Residuals(self.residuals(query, monitor)?),
        })))
    }
}

/// Where a search gets its counts and sums.
#[derive(Clone, Copy)]
pub enum CountSource<'a> {
    /// The whole binned table, in this process.
    Local(&'a Packed),
    /// A function that has [`Packed::count`] called on every piece, wherever it is held, and merges
    /// the answers. It is called from the calling thread only.
    Remote(&'a (dyn Fn(&Query) -> Result<Counts> + Sync)),
}

impl CountSource<'_> {
    pub(crate) fn tables(self, query: &TableQuery, monitor: &Monitor) -> Result<CountTables> {
        match self {
            Self::Local(packed) => packed.panels()?.count(query, monitor),
            Self::Remote(count) => match count(&Query(Question::Tables(query.clone())))?.0 {
                Some(Answer::Tables(tables)) => Ok(tables),
                _ => Err(other_plan()),
            },
        }
    }

    pub(crate) fn sums(self, query: SumsQuery, monitor: &Monitor) -> Result<Sums> {
        match self {
            Self::Local(packed) => packed.sums(&query, monitor),
            Self::Remote(count) => match count(&Query(Question::Sums(query)))?.0 {
                Some(Answer::Sums(sums)) => Ok(sums),
                _ => Err(other_plan()),
            },
        }
    }

    pub(crate) fn residuals(self, query: ResidualsQuery, monitor: &Monitor) -> Result<Residuals> {
        match self {
            Self::Local(packed) => packed.residuals(&query, monitor),
            Self::Remote(count) => match count(&Query(Question::Residuals(query)))?.0 {
                Some(Answer::Residuals(rows)) => Ok(rows),
                _ => Err(other_plan()),
            },
        }
    }

    /// What `read` makes of the cells of each of the query's pivots.
    pub(crate) fn pairs<T: Send>(
        self,
        query: &PairQuery,
        read: impl Fn(&PairCells) -> T + Sync,
        monitor: &Monitor,
    ) -> Result<Vec<T>> {
        let count = match self {
            Self::Local(packed) => return packed.pairs(query, read, monitor),
            Self::Remote(count) => count,
        };
        let mut found = Vec::new();
        for pivots in query.pivots.chunks(PAIR_CELLS_PER_QUERY / query.cells_per_pivot() + 1) {
            let part = PairQuery { pivots: pivots.to_vec(), ..query.clone() };
            let Some(Answer::Pairs(cells)) = count(&Query(Question::Pairs(part)))?.0 else {
                return Err(other_plan());
            };
            found.extend(cells.iter().map(&read));
        }
        Ok(found)
    }

    /// `work(index)` for each index below `count`, in parallel unless the pieces are remote.
    pub(crate) fn map<T: Send>(
        self,
        count: usize,
        work: impl Fn(usize) -> Result<T> + Send + Sync,
    ) -> Result<Vec<T>> {
        match self {
            Self::Local(_) => (0..count).into_par_iter().map(work).collect(),
            Self::Remote(_) => (0..count).map(work).collect(),
        }
    }

    /// `work` on each of `items` and its position, in parallel in tasks of at least `together`,
    /// unless the pieces are remote.
    pub(crate) fn update<T: Send>(
        self,
        items: &mut [T],
        together: usize,
        work: impl Fn((usize, &mut T)) + Send + Sync,
    ) {
        match self {
            Self::Local(_) => {
                items.par_iter_mut().enumerate().with_min_len(together).for_each(work)
            }
            Self::Remote(_) => items.iter_mut().enumerate().for_each(work),
        }
    }

    /// The result of `asking`. A pass over `n_columns` is made `meanwhile`, or first if they are
    /// few or the pieces remote.
    pub(crate) fn overlap<T: Send>(
        self,
        n_columns: usize,
        asking: impl FnOnce() -> T + Send,
        meanwhile: impl FnOnce() + Send,
    ) -> T {
        match self {
            Self::Local(_) if n_columns >= MIN_COLUMNS_PER_TASK => rayon::join(asking, meanwhile).0,
            _ => {
                meanwhile();
                asking()
            }
        }
    }
}
