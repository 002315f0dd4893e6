//! The vector instructions that kernels use, chosen once at run time.
//!
//! A kernel is a `#[simd]` function generic over [`fearless_simd::Simd`], called through
//! `dispatch!(level, simd => kernel(simd, ...))`.

use std::sync::OnceLock;

pub use fearless_simd::Level;

/// The best instruction set of this processor.
///
/// The environment variable `TABSIGHT_SIMD` (`baseline`, `sse4.2` or `avx2`) selects a lower one,
/// to show how older processors fare.
pub fn level() -> Level {
    static LEVEL: OnceLock<Level> = OnceLock::new();
    *LEVEL.get_or_init(|| {
        let wanted = std::env::var("TABSIGHT_SIMD").unwrap_or_default();
        let found = levels().into_iter().find(|(name, _)| *name == wanted);
        found.map_or_else(Level::new, |(_, level)| level)
    })
}

/// The best instruction set for a kernel that has only `n_bytes` to put in each vector: the lanes
/// that wider ones leave empty still take time.
pub fn level_for(n_bytes: usize) -> Level {
    match n_bytes {
        #[cfg(target_arch = "x86_64")]
        ..=32 => level().as_avx2().map_or(level(), Level::Avx2),
        _ => level(),
    }
}

/// Every instruction set that this processor runs, by name, so that tests can cover each.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    let levels = [
        ("baseline", Some(Level::baseline())),
        #[cfg(target_arch = "x86_64")]
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        #[cfg(target_arch = "x86_64")]
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("best", Some(best)),
    ];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

/// Asks the processor to fetch the cache line at `address`, which need not be valid. On other
/// processors than x86-64 it does nothing.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it neither faults nor changes any value.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(address.cast());
    }
    let _ = address;
}
