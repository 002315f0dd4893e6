"""The report's part on a clustering."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight._clusters import ClusterPredictor, analyse_profile, analyse_rules, idea, smart
from tabsight._clusters.labels import read_labels
from tabsight._runtime import Runtime, UnsuitableError
from tabsight._table import Dataset, Table, read_dataset, read_vector
from tabsight._table.lazy import open_header

if TYPE_CHECKING:
    from tabsight._report.result import Report

_N_CURVES = 2


@dataclass
class Segments:
    """A clustering of `X`, which was read as `data`; `options` are a `ClusterPredictor`'s."""

    X: Any
    data: Dataset
    clusters: Any
    options: dict[str, Any]

    def add_to(self, result: Report, runtime: Runtime) -> None:
        """Profile the clusters, find their rules, and see what the assignment depends on."""
        data, seed, predictor = self.data, self.options["random_state"], self._given_predictor()
        noise: Hashable
        if predictor is None:
            noise, labels = -1, read_labels(data.source, self.clusters)
        else:
            noise, (data, labels) = predictor.noise, self._labelled_by(predictor)
        if (sample := data.sample(self.options["sample_rows"], seed)) is not data:
            assert sample.rows is not None
            data, labels = sample, labels.take(sample.rows)
        try:
            result.profile = analyse_profile(data, labels, runtime, noise=noise, seed=seed)
            result.profile.notes[:0] = data.notes
            result.cluster_rules = analyse_rules(data, labels, runtime, noise=noise, seed=seed)
        except UnsuitableError as refusal:
            result.omit("the segments", refusal)
            return
        try:
            predictor = predictor or ClusterPredictor.from_labels(self.clusters, **self._input())
        except UnsuitableError as refusal:
            result.omit("what the segments depend on", refusal)
            return
        running = {name: self.options[name] for name in ("random_state", "n_jobs", "progress")}
        found = result.smart = smart(predictor, features="related", **running)
        # The page lists each set of related columns, so it needs no note on what they are called.
        found.notes = [note for note in found.notes if not note.columns or note.kind != "method"]
        for name, importance in zip(found.features[:_N_CURVES], found.importance, strict=False):
            # One of several related columns would move the rows where no real row lies.
            if importance > 0 and len(columns := found.groups[name]) == 1:
                result.idea.append(idea(predictor, columns[0], **running))

    def _given_predictor(self) -> ClusterPredictor | None:
        given = self.clusters
        if isinstance(given, ClusterPredictor):
            return given
        is_model = callable(given) or any(
            hasattr(given, it) for it in ("fit", "predict", "labels_")
        )
        return ClusterPredictor(given, **self._input()) if is_model else None

    def _input(self) -> dict[str, Any]:
        """A predictor's arguments. It needs the user's own frame, to hand it to their model."""
        header, features = open_header(self.X), set(self.data.features.labels)
        own = [it for it in (self.clusters, self.options["groups"]) if header.is_name(it)]
        exclude = [name for name in self.data.labels if name not in features and name not in own]
        return self.options | {"X": self.X, "exclude": exclude}

    def _labelled_by(self, predictor: ClusterPredictor) -> tuple[Dataset, Table]:
        """The rows that a predictor has labelled, and their labels."""
        data, labels = self.data, read_vector(predictor.labels, "labels", categorical=True)
        if data.rows is None and np.array_equal(predictor.rows, np.arange(data.features.n_rows)):
            return data, labels
        # It drew a sample of its own, or was made on other rows. Their target is not known here.
        own = read_dataset(predictor.table, None)
        wanted = set(data.features.labels)
        kept = [at for at, name in enumerate(own.features.labels) if name in wanted]
        return replace(own, features=own.features.select(kept)) if kept else own, labels
