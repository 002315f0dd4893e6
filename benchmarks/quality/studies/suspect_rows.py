"""With 5% of the labels flipped, their share among as many of the most suspect rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from cleanlab.rank import get_label_quality_scores
from lightgbm import LGBMClassifier
from sklearn.model_selection import cross_val_predict

import tabsight as ts
from benchmarks.quality import tables
from benchmarks.quality.figure import Figure

FLIPPED_SHARE = 0.05


def by_cleanlab(X: Any, y: Any) -> Any:
    model, X = LGBMClassifier(verbose=-1), tables.with_categories(X)
    probabilities = cross_val_predict(model, X, y, cv=tables.FOLDS, method="predict_proba")
    return -get_label_quality_scores(y.astype(int), probabilities)


def run() -> Iterator[Figure]:
    ours, peers, ratios = [], [], []
    for seed, table in enumerate(tables.CLASSIFICATION):
        X, y = table.load()
        is_flipped = np.random.default_rng(seed).random(len(y)) < FLIPPED_SHARE
        found = ts.suspect_rows(X, y ^ is_flipped)
        own = found.to_frame()["score"].to_numpy()
        for shares, scores in ((ours, own), (peers, by_cleanlab(X, y ^ is_flipped))):
            shares.append(is_flipped[np.argsort(-scores)[: is_flipped.sum()]].mean())
        ratios.append(found.n_suspect / is_flipped.sum())
    peer = {"cleanlab on LightGBM": float(np.mean(peers))}
    yield Figure("Flipped labels among the top rows, 16 tables", np.mean(ours), peer, 0.53, 0.57)
    yield Figure("Estimated over true count of flips, median", float(np.median(ratios)))
