"""What makes these clusters: profiles, rules, SMART, IDEA, and the reasons of single rows."""

from tabsight._clusters.describe import ClusterRules, analyse_rules, describe_clusters
from tabsight._clusters.idea import Idea, idea
from tabsight._clusters.labels import read_labels
from tabsight._clusters.predictor import ClusterPredictor
from tabsight._clusters.profile import analyse_profile, profile_clusters
from tabsight._clusters.profile_result import ClusterProfile, Separation
from tabsight._clusters.rowwise import Counterfactual
from tabsight._clusters.scores import cluster_confusion, cluster_scores
from tabsight._clusters.smart import Smart, smart

__all__ = [
    "ClusterPredictor",
    "ClusterProfile",
    "ClusterRules",
    "Counterfactual",
    "Idea",
    "Separation",
    "Smart",
    "analyse_profile",
    "analyse_rules",
    "cluster_confusion",
    "cluster_scores",
    "describe_clusters",
    "idea",
    "profile_clusters",
    "read_labels",
    "smart",
]
