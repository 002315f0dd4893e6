"""What makes these clusters: SMART, IDEA and rules for each cluster."""

from tabsight._clusters.describe import ClusterRules, describe_clusters
from tabsight._clusters.idea import Idea, idea
from tabsight._clusters.predictor import ClusterPredictor
from tabsight._clusters.scores import cluster_confusion, cluster_scores
from tabsight._clusters.smart import Smart, smart

__all__ = [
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
