"""The one way in (any dataframe or array to typed buffers) and out (results to dataframes)."""

from tabsight._table.buffers import MISSING, Backend, Block, Factor, Kind, Table
from tabsight._table.dataset import Dataset, read_dataset, read_weights
from tabsight._table.frames import frame_of_columns, make_frame, restore_values
from tabsight._table.lazy import is_lazy
from tabsight._table.levels import Level, level_order
from tabsight._table.read import check_paired, open_table, read_table, read_vector
from tabsight._table.sample import SAMPLE_ROWS, Sample, collect_sample
from tabsight._table.source import CodesSource, Source
from tabsight._table.targets import Rate, Survival

__all__ = [
    "MISSING",
    "SAMPLE_ROWS",
    "Backend",
    "Block",
    "CodesSource",
    "Dataset",
    "Factor",
    "Kind",
    "Level",
    "Rate",
    "Sample",
    "Source",
    "Survival",
    "Table",
    "check_paired",
    "collect_sample",
    "frame_of_columns",
    "is_lazy",
    "level_order",
    "make_frame",
    "open_table",
    "read_dataset",
    "read_table",
    "read_vector",
    "read_weights",
    "restore_values",
]
