"""Four questions about a table.

Which columns matter, how hard the problem is, which few rules predict it, and what makes its
clusters.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tabsight import datasets
from tabsight._clusters import (
    ClusterPredictor,
    ClusterRules,
    Idea,
    Smart,
    cluster_confusion,
    cluster_scores,
    describe_clusters,
    idea,
    smart,
)
from tabsight._core import __version__
from tabsight._report import RelatedColumns, Report, report
from tabsight._runtime import TableWarning

# Which columns matter
from tabsight._ranking import (
    Discretization,
    Ranking,
    discretize,
    entropy,
    entropy_from_counts,
    mutual_information,
    mutual_information_matrix,
    rank_features,
)

if TYPE_CHECKING:
    from tabsight._ranking.selector import MutualInfoSelector

# How hard is it
from tabsight._complexity import (
    Complexity,
    InstanceHardness,
    complexity,
    instance_hardness,
    summarize,
)

# Which rules predict it
if TYPE_CHECKING:
    from tabsight._rules.cross_validation import SirusCV, sirus_cv
    from tabsight._rules.estimators import SirusClassifier, SirusRegressor
    from tabsight._rules.rules import Condition, Rule, Rules
    from tabsight._rules.saved import load_rules

# What makes these clusters

# Names that need scikit-learn, which is slow to import, and the modules that hold them.
_ON_FIRST_USE: dict[str, str] = {
    # Which columns matter
    "MutualInfoSelector": "tabsight._ranking.selector",
    #
    # Which rules predict it
    "Condition": "tabsight._rules.rules",
    "Rule": "tabsight._rules.rules",
    "Rules": "tabsight._rules.rules",
    "SirusCV": "tabsight._rules.cross_validation",
    "SirusClassifier": "tabsight._rules.estimators",
    "SirusRegressor": "tabsight._rules.estimators",
    "load_rules": "tabsight._rules.saved",
    "sirus_cv": "tabsight._rules.cross_validation",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'tabsight' has no attribute {name!r}")
        return getattr(import_module(_ON_FIRST_USE[name]), name)

    def __dir__() -> list[str]:
        return list(__all__)


__all__ = [
    "RelatedColumns",
    "Report",
    "TableWarning",
    "__version__",
    "datasets",
    "report",
    # Which columns matter
    "Discretization",
    "MutualInfoSelector",
    "Ranking",
    "discretize",
    "entropy",
    "entropy_from_counts",
    "mutual_information",
    "mutual_information_matrix",
    "rank_features",
    #
    # How hard is it
    "Complexity",
    "InstanceHardness",
    "complexity",
    "instance_hardness",
    "summarize",
    #
    # Which rules predict it
    "Condition",
    "Rule",
    "Rules",
    "SirusCV",
    "SirusClassifier",
    "SirusRegressor",
    "load_rules",
    "sirus_cv",
    #
    # What makes these clusters
    "ClusterPredictor",
    "ClusterRules",
    "Idea",
    "Smart",
    "cluster_confusion",
    "cluster_scores",
    "describe_clusters",
    "idea",
    "smart",
]
