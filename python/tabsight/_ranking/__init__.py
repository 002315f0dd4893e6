"""Which columns matter: mutual information, and the rankings built on it."""

from tabsight._ranking.discretization import Discretization, discretize
from tabsight._ranking.measures import (
    entropy,
    entropy_from_counts,
    mutual_information,
    mutual_information_matrix,
)
from tabsight._ranking.pairs import PairRanking, rank_pairs
from tabsight._ranking.rank import rank_features
from tabsight._ranking.result import Ranking

__all__ = [
    "Discretization",
    "PairRanking",
    "Ranking",
    "discretize",
    "entropy",
    "entropy_from_counts",
    "mutual_information",
    "mutual_information_matrix",
    "rank_features",
    "rank_pairs",
]
