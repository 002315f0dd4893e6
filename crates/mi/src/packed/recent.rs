//! Codes that had to be made, kept for the next queries: a fit asks for the same ones many times.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use tabsight_base::Result;

use super::Key;
use crate::Codes;

/// The most keys, and the most rows of all of them together, that are kept.
const MAX_KEYS: usize = 64;
const MAX_ROWS: usize = 1 << 27;

pub(super) enum SharedCodes<'a> {
    Stored(&'a Codes),
    Made(Arc<Codes>),
}

impl Deref for SharedCodes<'_> {
    type Target = Codes;

    fn deref(&self) -> &Codes {
        match self {
            Self::Stored(codes) => codes,
            Self::Made(codes) => codes,
        }
    }
}

type Entry = (Key, Arc<Codes>);

/// The last used comes last.
#[derive(Clone, Debug, Default)]
pub(super) struct Recent(Arc<Mutex<Vec<Entry>>>);

impl Recent {
    pub fn get_or_make(
        &self,
        key: &Key,
        make: impl FnOnce() -> Result<Codes>,
    ) -> Result<Arc<Codes>> {
        let lock = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        {
            let mut entries = lock();
            if let Some(at) = entries.iter().position(|(known, _)| known == key) {
                entries[at..].rotate_left(1);
                return Ok(entries[entries.len() - 1].1.clone());
            }
        }
        let (codes, mut entries) = (Arc::new(make()?), lock());
        entries.push((key.clone(), codes.clone()));
        if entries.len() > MAX_KEYS.min(MAX_ROWS / codes.n_rows().max(1)) {
            entries.remove(0);
        }
        Ok(codes)
    }
}
