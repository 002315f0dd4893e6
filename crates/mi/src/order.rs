//! Sorting rows by several keys, in steps short enough to cancel.

use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

/// Sorts `items` by `key(item, 0)`, ties by `key(item, 1)`, and so on for `n_keys` keys.
pub(crate) fn sort_by_keys<T: Copy + Send>(
    items: &mut [T],
    n_keys: usize,
    key: impl Fn(T, usize) -> i64,
    monitor: &Monitor,
) -> Result<()> {
    let (mut pending, mut keyed) = (vec![(items, 0)], Vec::new());
    while let Some((mut rest, depth)) = pending.pop() {
        monitor.check()?;
        keyed.clear();
        keyed.extend(rest.iter().map(|&item| (key(item, depth), item)));
        keyed.par_sort_unstable_by_key(|&(key, _)| key);
        rest.iter_mut().zip(&keyed).for_each(|(slot, &(_, item))| *slot = item);
        for tied in keyed.chunk_by(|a, b| a.0 == b.0) {
            let run;
            (run, rest) = rest.split_at_mut(tied.len());
            if run.len() > 1 && depth + 1 < n_keys {
                pending.push((run, depth + 1));
            }
        }
    }
    Ok(())
}

/// Turns a float's bits into a whole number that sorts as the float does, only faster; and back.
pub(crate) fn ordered(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}
