"""Each module here lists its workloads in ``WORKLOADS``."""

import importlib
import pkgutil

from benchmarks.workload import Workload


def all_workloads() -> dict[str, Workload]:
    """Return every workload by its key."""
    modules = (
        importlib.import_module(f"{__name__}.{m.name}") for m in pkgutil.iter_modules(__path__)
    )
    return {workload.key: workload for module in modules for workload in module.WORKLOADS}
