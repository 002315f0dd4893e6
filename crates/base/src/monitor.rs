//! Progress, warnings and cancellation of a running call.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// The link between a running call and another thread that watches or cancels it.
///
/// Pass `&Monitor::default()` if you need neither.
#[derive(Debug, Default)]
pub struct Monitor {
    cancelled: AtomicBool,
    done: AtomicU64,
    stage: Mutex<(&'static str, u64)>,
    warnings: Mutex<Vec<String>>,
}

/// How far the current stage of a call has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stage {
    /// What the call is doing.
    pub label: &'static str,
    /// Steps finished.
    pub done: u64,
    /// Steps in all, or 0 if unknown.
    pub total: u64,
}

impl Monitor {
    /// Makes the call return [`Error::Cancelled`] at its next check.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    /// Fails once the call is cancelled. Cheap enough for every few microseconds of work.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.cancelled.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Starts a stage of `total` steps (0 if unknown).
    pub fn begin(&self, label: &'static str, total: usize) {
        *lock(&self.stage) = (label, total as u64);
        self.done.store(0, Relaxed);
    }

    /// Records finished steps, then acts as [`check`](Self::check).
    #[inline]
    pub fn advance(&self, steps: usize) -> Result<()> {
        self.done.fetch_add(steps as u64, Relaxed);
        self.check()
    }

    /// The current stage.
    pub fn stage(&self) -> Stage {
        let (label, total) = *lock(&self.stage);
        Stage { label, done: self.done.load(Relaxed), total }
    }

    /// Records something that the user should look at, once. Python raises it as a warning.
    pub fn warn(&self, message: &str) {
        let mut warnings = lock(&self.warnings);
        if !warnings.iter().any(|known| known == message) {
            warnings.push(message.to_owned());
        }
    }

    /// Removes and returns the warnings so far.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
