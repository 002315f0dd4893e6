"""Rank a Parquet file larger than a laptop's memory, with Polars and with Dask.

The file has 10 million rows of 100 float columns, and takes 8 GB. It is written if it is absent.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl

import tabsight as ts

N_ROWS, N_COLUMNS, GROUP_ROWS, N_PICKS = 10_000_000, 100, 100_000, 20


def write(path: Path) -> None:
    import pyarrow.parquet as pq

    def group(seed: int) -> pl.DataFrame:
        generator = np.random.default_rng(seed)
        X = generator.standard_normal((N_COLUMNS, GROUP_ROWS))
        y = np.linspace(1, 0.2, 30) @ X[:30] + generator.standard_normal(GROUP_ROWS) > 0
        return pl.DataFrame({**{f"x{j}": column for j, column in enumerate(X)}, "y": y})

    with pq.ParquetWriter(path, group(0).to_arrow().schema, use_dictionary=False) as writer:
        for seed in range(N_ROWS // GROUP_ROWS):
            writer.write_table(group(seed).to_arrow())


def peak_gigabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9


def timed(call: Callable[[], object]) -> str:
    start = time.perf_counter()
    call()
    return f"{time.perf_counter() - start:6.2f} s, peak {peak_gigabytes():.2f} GB"


def scan(path: Path) -> str:
    """Polars alone, summing every column."""
    return timed(lambda: pl.scan_parquet(path).sum().collect(engine="streaming"))


def lazy(path: Path) -> str:
    return timed(lambda: ts.rank_features(pl.scan_parquet(path), "y", k=N_PICKS))


def cluster(path: Path) -> str:
    import dask.dataframe as dd
    from dask.distributed import Client, LocalCluster

    workers = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with workers, Client(workers) as client:
        table = dd.read_parquet(path, split_row_groups=2)
        line = timed(lambda: ts.rank_features(table, "y", k=N_PICKS))
        peaks = client.run(peak_gigabytes).values()
    return f"{line}; workers {', '.join(f'{peak:.2f}' for peak in peaks)} GB"


def main() -> None:
    jobs = {"scan": scan, "lazy": lazy, "dask": cluster}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.large_table", description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--jobs", nargs="*", choices=jobs, default=list(jobs))
    arguments = parser.parse_args()
    if not arguments.file.exists():
        write(arguments.file)
    for name in arguments.jobs:
        # A process to each job, so that its peak memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(f"{name:6}{pool.submit(jobs[name], arguments.file).result()}", flush=True)


if __name__ == "__main__":
    main()
