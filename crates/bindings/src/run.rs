//! The one way to run a long call: without the GIL, on a pool of `n_jobs` threads, with progress
//! reports, and with Ctrl-C turned into cancellation.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tabsight_base::Monitor;

use crate::error::OrRaise;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
const MAX_IDLE_POOLS: usize = 4;

/// Idle pools, each with the process that started it. A call takes a pool for itself, so calls from
/// several threads never wait for each other. Locked only under the GIL, hence never during a fork.
static IDLE_POOLS: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

/// Python's `tabsight._runtime.Runtime`: the thread count, progress bar and warnings of one call.
#[derive(FromPyObject)]
pub struct Runtime<'py>(Bound<'py, PyAny>);

impl Runtime<'_> {
    /// Runs `work` on a thread pool while this thread watches for signals and reports progress.
    pub fn run<T: Send>(
        &self,
        work: impl FnOnce(&Monitor) -> tabsight_base::Result<T> + Send,
    ) -> PyResult<T> {
        let py = self.0.py();
        let pool = take_pool(self.0.getattr("n_threads")?.extract()?)?;
        let monitor = Monitor::default();
        let runtime = self.0.as_unbound();
        let outcome = py.detach(|| {
            pool.in_place_scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                let monitor = &monitor;
                scope.spawn(move |_| {
                    drop(sender.send(catch_unwind(AssertUnwindSafe(|| work(monitor)))))
                });
                loop {
                    match receiver.recv_timeout(POLL_INTERVAL) {
                        Ok(Ok(result)) => return Ok(result),
                        Err(RecvTimeoutError::Timeout) => {}
                        Ok(Err(panic)) => return Err(internal_error(&*panic)),
                        Err(RecvTimeoutError::Disconnected) => return Err(internal_error(&())),
                    }
                    // The scope waits for the cancelled work, which borrows the caller's arrays.
                    Python::attach(|py| poll(runtime.bind(py), monitor))
                        .inspect_err(|_| monitor.cancel())?;
                }
            })
        });
        return_pool(pool);
        self.0.call_method1("finish", (monitor.take_warnings(),))?;
        outcome?.or_raise()
    }
}

fn poll(runtime: &Bound<'_, PyAny>, monitor: &Monitor) -> PyResult<()> {
    runtime.py().check_signals()?;
    let stage = monitor.stage();
    runtime.call_method1("report", (stage.label, stage.done, stage.total)).map(drop)
}

fn internal_error(panic: &(dyn std::any::Any + Send)) -> PyErr {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    let cause = owned.or(panic.downcast_ref::<&str>().copied()).unwrap_or("unknown cause");
    PyRuntimeError::new_err(format!("this is a bug in tabsight, please report it: {cause}"))
}

fn idle_pools() -> MutexGuard<'static, Vec<(u32, ThreadPool)>> {
    IDLE_POOLS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take_pool(n_threads: usize) -> PyResult<ThreadPool> {
    let mut idle = idle_pools();
    // A forked child inherits the pools but not their threads; even dropping one could hang.
    idle.extract_if(.., |(owner, _)| *owner != std::process::id()).for_each(std::mem::forget);
    if let Some(found) = idle.iter().position(|(_, pool)| pool.current_num_threads() == n_threads) {
        return Ok(idle.remove(found).1);
    }
    let builder = ThreadPoolBuilder::new().num_threads(n_threads);
    let pool = builder.thread_name(|index| format!("tabsight-{index}")).build();
    pool.map_err(|error| PyRuntimeError::new_err(format!("cannot start threads: {error}")))
}

fn return_pool(pool: ThreadPool) {
    let mut idle = idle_pools();
    idle.insert(0, (std::process::id(), pool));
    idle.truncate(MAX_IDLE_POOLS);
}

/// The cores that this process may use, within its affinity mask and container quota.
#[pyfunction]
fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(available_cores, module)?)
}
