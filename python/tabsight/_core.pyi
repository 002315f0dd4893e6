from tabsight._runtime import Runtime
from tabsight._table import Table

__version__: str

def available_cores() -> int: ...
def unknown_column(name: str, known: list[str]) -> str: ...
def screen(table: Table, runtime: Runtime) -> tuple[list[int], list[str]]: ...
def stratum_sizes(counts: list[int], size: int, floor: int) -> list[int]: ...

# tabsight-mi

# tabsight-complexity

# tabsight-forest

# tabsight-cluster-explain
