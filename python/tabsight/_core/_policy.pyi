from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Table

def screen(table: Table, runtime: Runtime) -> tuple[list[int], list[Note]]: ...
