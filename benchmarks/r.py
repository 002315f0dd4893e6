"""Timing a peer inside R."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.workload import Seconds
from tabsight._runtime import Runtime

SCRIPT = """
given <- commandArgs(TRUE)
n <- as.integer(given[2]); p <- as.integer(given[3]); threads <- as.integer(given[4])
cells <- matrix(readBin(given[1], "double", n * (p + 1)), n)
X <- as.data.frame(cells[, 1:p]); y <- cells[, p + 1]
{setup}
times <- c()
while (length(times) < 5 && sum(times) < 3) times <- c(times, system.time({call})[["elapsed"]])
cat(min(times))
"""


def in_r(X: Any, y: Any, setup: str, call: str) -> Callable[[], Seconds]:
    """Return a timing of the R expression `call`, after the untimed statements `setup`.

    Both see the data frame ``X``, the numeric vector ``y``, ``n``, ``p`` and ``threads``.
    """

    def run() -> Seconds:
        with tempfile.TemporaryDirectory() as folder:
            data, script = Path(folder, "cells.bin"), Path(folder, "peer.R")
            data.write_bytes(np.column_stack([X, y]).astype(np.float64).tobytes(order="F"))
            script.write_text(SCRIPT.format(setup=setup, call=call))
            command = ["Rscript", script, data, *map(str, [*X.shape, Runtime().n_threads])]
            output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return Seconds(output.split()[-1])

    return run
