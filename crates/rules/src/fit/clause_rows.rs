//! The rows of the clauses that the search has met, since it meets most of them at every step.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::binned::Binned;
use super::clause::{Clause, Key};
use crate::rows::RowSet;

const MOST_BYTES: usize = 1 << 27;

pub(super) struct ClauseRows<'c> {
    columns: &'c [Binned],
    n_rows: usize,
    /// The rows on the side that each key names.
    known: Mutex<FxHashMap<Key, Arc<RowSet>>>,
}

impl<'c> ClauseRows<'c> {
    pub fn new(columns: &'c [Binned], n_rows: usize) -> Self {
        Self { columns, n_rows, known: Mutex::default() }
    }

    /// The rows for which all `clauses` hold.
    pub fn of(&self, clauses: &[Clause]) -> RowSet {
        let mut rows = RowSet::all(self.n_rows);
        for &clause in clauses {
            let key = clause.key(self.columns);
            let known = self.known().get(&key).cloned();
            let side = known.unwrap_or_else(|| {
                self.remember(clause, clause.rows(&self.columns[clause.column]))
            });
            rows = if clause.bins == key.1 { rows.and(&side) } else { rows.without(&side) };
        }
        rows
    }

    /// Keeps the `rows` of a clause, and returns those of the side that its key names.
    pub fn remember(&self, clause: Clause, rows: RowSet) -> Arc<RowSet> {
        let key = clause.key(self.columns);
        let rows = Arc::new(if clause.bins == key.1 { rows } else { rows.complement() });
        let mut known = self.known();
        if known.len() * size_of_val(rows.words()) > MOST_BYTES {
            // A moved cut's rows cannot be found again from the bins.
            known.retain(|(_, _, moved), _| moved.is_some());
        }
        known.insert(key, rows.clone());
        rows
    }

    fn known(&self) -> MutexGuard<'_, FxHashMap<Key, Arc<RowSet>>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
