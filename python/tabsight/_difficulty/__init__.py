"""What can be reached on held-out rows, and which rows look wrong."""

from tabsight._difficulty.entry_points import difficulty, suspect_rows
from tabsight._difficulty.held_out import MAX_ROWS, HeldOutPredictions
from tabsight._difficulty.reading import read_test
from tabsight._difficulty.result import Difficulty, analyse_difficulty
from tabsight._difficulty.suspects import SuspectRows, analyse_suspects

__all__ = [
    "MAX_ROWS",
    "Difficulty",
    "HeldOutPredictions",
    "SuspectRows",
    "analyse_difficulty",
    "analyse_suspects",
    "difficulty",
    "read_test",
    "suspect_rows",
]
