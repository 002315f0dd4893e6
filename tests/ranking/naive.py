"""Slow, obvious versions of the methods, straight from their definitions."""

import math
from collections import Counter

import numpy as np


def entropy(*columns, weights=None):
    cells = Counter()
    for cell, weight in zip(zip(*columns, strict=True), _or_ones(weights, columns), strict=True):
        cells[cell] += weight
    shares = [count / cells.total() for count in cells.values() if count]
    return -math.fsum(share * math.log2(share) for share in shares)


def _or_ones(weights, columns):
    return [1] * len(columns[0]) if weights is None else weights


def score(f, picks, y, method, scheme="mid", beta=1.0, weights=None):
    """The criterion's value for the column `f` given the columns `picks`, in bits."""

    def h(*columns):
        return entropy(*columns, weights=weights)

    def i(first, second):
        return h(*first) + h(*second) - h(*first, *second)

    relevance = i([f], [y])
    if not picks:
        return relevance
    if method in ("jmi", "jmim", "cmim", "disr"):
        joint = [i([f, s], [y]) for s in picks]
        return {
            "jmi": sum(joint),
            "jmim": min(joint),
            "cmim": min(relevance, *(j - i([s], [y]) for j, s in zip(joint, picks, strict=True))),
            "disr": sum(j / h(f, s, y) for j, s in zip(joint, picks, strict=True)),
        }[method]
    factor = {
        "battiti": lambda s: beta,
        "kwak": lambda s: beta * i([s], [y]) / h(s),
        "peng": lambda s: 1 / len(picks),
        "estevez": lambda s: 1 / len(picks) / min(h(f), h(s)),
    }[method]
    redundancy = sum(i([f], [s]) * factor(s) for s in picks)
    return relevance - redundancy if scheme == "mid" else relevance / (redundancy + 1e-6)


def kraskov(x, y, k):
    """Kraskov's first estimator from all pairs of rows."""

    def distances(columns):
        columns = columns.reshape(len(columns), -1)
        columns = (columns - columns.mean(axis=0)) / columns.std(axis=0)
        return np.abs(columns[:, None] - columns[None]).max(axis=2)

    dx, dy = distances(x), distances(y)
    radius = np.sort(np.maximum(dx, dy), axis=1)[:, [k]]
    harmonic = np.concatenate([[0, 0], np.cumsum(1 / np.arange(1, len(x) + 1))])
    nearer = harmonic[(dx < radius).sum(axis=1)] + harmonic[(dy < radius).sum(axis=1)]
    return harmonic[k] + harmonic[len(x)] - nearer.mean()


def kmeans_sums_of_squares(values, most):
    """The least within-cluster sum of squares for 1 to `most` clusters."""
    x = np.sort(values)
    cost = [
        [np.var(x[a:b]) * (b - a) if a < b else np.inf for b in range(len(x) + 1)]
        for a in range(len(x) + 1)
    ]
    best = [np.array(cost[0])]
    for _ in range(most - 1):
        best.append((best[-1][:, None] + np.array(cost)).min(axis=0))
    return [row[-1] for row in best]


def log_likelihood(design, y, family, offset=0.0):
    """The most that a generalised linear model reaches, per row, up to a constant."""
    if family == "gaussian":
        return -np.log(np.mean((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)) / 2
    beta = np.zeros(design.shape[1])
    for _ in range(25):
        score = design @ beta + offset
        mean = np.exp(score) if family == "poisson" else 1 / (1 + np.exp(-score))
        curvature = mean if family == "poisson" else mean * (1 - mean)
        beta += np.linalg.solve(design.T * curvature @ design, design.T @ (y - mean))
    return np.mean(y * score - (mean if family == "poisson" else np.logaddexp(0, score)))


def forward_by_gain(columns, y, family, k, offset=0.0):
    """Refit with each column's levels in turn, and take the one that gains most."""
    design, picks = np.ones((len(y), 1)), {}
    for _ in range(k):
        before = log_likelihood(design, y, family, offset)
        trials = {
            name: np.column_stack([design, codes[:, None] == np.unique(codes)[1:]])
            for name, codes in columns.items()
            if name not in picks
        }
        gains = {
            name: log_likelihood(it, y, family, offset) - before for name, it in trials.items()
        }
        best = max(gains, key=gains.get)
        design, picks[best] = trials[best], gains[best]
    return picks
