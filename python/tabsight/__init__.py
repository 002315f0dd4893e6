"""Four questions about a table.

Which columns matter, how hard the problem is, which few rules predict it, and what makes its
clusters.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tabsight import datasets
from tabsight._clusters import (
    ClusterPredictor,
    ClusterProfile,
    ClusterRules,
    Counterfactual,
    Idea,
    Separation,
    Smart,
    cluster_confusion,
    cluster_scores,
    describe_clusters,
    idea,
    profile_clusters,
    smart,
)
from tabsight._complexity import (
    Complexity,
    InstanceHardness,
    complexity,
    instance_hardness,
    summarize,
)
from tabsight._core import __version__
from tabsight._difficulty import Difficulty, SuspectRows, difficulty, suspect_rows
from tabsight._note import Note
from tabsight._ranking import (
    Discretization,
    PairRanking,
    Ranking,
    discretize,
    entropy,
    entropy_from_counts,
    mutual_information,
    mutual_information_matrix,
    rank_features,
    rank_pairs,
)
from tabsight._runtime import TableWarning, UnsuitableError
from tabsight._table import Rate, Survival

if TYPE_CHECKING:
    from tabsight._ranking.selector import MutualInfoSelector
    from tabsight._report import RelatedColumns, Report, report
    from tabsight._rules.additive import RuleClassifier, RuleRegressor
    from tabsight._rules.cross_validation import SirusCV, sirus_cv
    from tabsight._rules.estimators import SirusClassifier, SirusRegressor
    from tabsight._rules.rules import Condition, Rule, Rules
    from tabsight._rules.saved import load_rules
    from tabsight._rules.validation import Validation
else:
    # These modules need libraries that are slow to import, so they load on first use.
    _ON_FIRST_USE = {
        "_rules.additive": ["RuleClassifier", "RuleRegressor"],
        "_rules.validation": ["Validation"],
        "_ranking.selector": ["MutualInfoSelector"],
        "_report": ["RelatedColumns", "Report", "report"],
        "_rules.cross_validation": ["SirusCV", "sirus_cv"],
        "_rules.estimators": ["SirusClassifier", "SirusRegressor"],
        "_rules.rules": ["Condition", "Rule", "Rules"],
        "_rules.saved": ["load_rules"],
    }

    def __getattr__(name: str) -> object:
        for module, names in _ON_FIRST_USE.items():
            if name in names:
                return getattr(import_module(f"tabsight.{module}"), name)
        raise AttributeError(f"module 'tabsight' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return list(__all__)


__all__ = [
    "ClusterPredictor",
    "ClusterProfile",
    "ClusterRules",
    "Complexity",
    "Condition",
    "Counterfactual",
    "Difficulty",
    "Discretization",
    "Idea",
    "InstanceHardness",
    "MutualInfoSelector",
    "Note",
    "PairRanking",
    "Ranking",
    "Rate",
    "RelatedColumns",
    "Report",
    "Rule",
    "RuleClassifier",
    "RuleRegressor",
    "Rules",
    "Separation",
    "SirusCV",
    "SirusClassifier",
    "SirusRegressor",
    "Smart",
    "Survival",
    "SuspectRows",
    "TableWarning",
    "UnsuitableError",
    "Validation",
    "__version__",
    "cluster_confusion",
    "cluster_scores",
    "complexity",
    "datasets",
    "describe_clusters",
    "difficulty",
    "discretize",
    "entropy",
    "entropy_from_counts",
    "idea",
    "instance_hardness",
    "load_rules",
    "mutual_information",
    "mutual_information_matrix",
    "profile_clusters",
    "rank_features",
    "rank_pairs",
    "report",
    "sirus_cv",
    "smart",
    "summarize",
    "suspect_rows",
]
