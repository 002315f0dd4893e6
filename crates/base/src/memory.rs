//! Large buffers.

/// `len` zeros, on huge pages where Linux grants them. With small pages, a large buffer costs a
/// fault for every 512 numbers written, and a page-table walk for each one read at random.
pub fn zeros(len: usize) -> Vec<f64> {
    let mut values = vec![0.0; len];
    ask_for_huge_pages(&mut values);
    values
}

#[cfg(target_os = "linux")]
fn ask_for_huge_pages(values: &mut [f64]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = values.as_ptr().align_offset(HUGE_PAGE);
    let aligned = values.get_mut(skipped..).unwrap_or_default();
    let bytes = size_of_val(aligned) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: the range lies within `values`, and this advice leaves its contents as they are.
        unsafe { libc::madvise(aligned.as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &mut [f64]) {}
