"""What results call the clusters."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _options, _plotting
from tabsight._clusters.labels import Codebook, label_array
from tabsight._table import Level


@dataclass(frozen=True)
class Naming:
    """The label of noise, and the names that a user gave to some of the other labels."""

    noise: Level | None
    names: dict[Any, str]

    @classmethod
    def checked(cls, names: Any, labels: Iterable[Any], noise: Level | None) -> Naming:
        """Check the option ``names`` against the clusters' `labels`. Noise keeps its label."""
        if names is None:
            return cls(noise, {})
        if not isinstance(names, Mapping) or not all(isinstance(it, str) for it in names.values()):
            raise TypeError(_options.invalid("names", names, "a mapping from labels to text"))
        known = [label for label in labels if label != noise]
        own = {label: name for label, name in names.items() if label != noise}
        if unknown := [label for label in own if label not in known]:
            listed = ", ".join(map(repr, known[:20]))
            raise ValueError(f"names has the label {unknown[0]!r}, but the clusters are {listed}")
        called = Counter(str(own.get(label, label)) for label in [*known, noise])
        if repeated := [name for name, count in called.items() if count > 1]:
            raise ValueError(f"names gives two clusters the name {repeated[0]!r}")
        return cls(noise, own)

    def of(self, label: Any) -> Any:
        """Return a label's name, or the label if it has none."""
        return self.names.get(label, label)

    def of_all(self, labels: NDArray[Any]) -> NDArray[Any]:
        """Return the same for an array of labels."""
        if not self.names:
            return labels
        codebook = Codebook()
        codes = codebook.encode(labels.ravel())
        return label_array([self.of(it) for it in codebook.codes])[codes].reshape(labels.shape)

    def is_noise(self, cluster: Any) -> bool:
        """Tell whether this is the label of noise."""
        return self.noise is not None and bool(cluster == self.noise)

    def short(self, cluster: Any) -> str:
        """Word a named cluster for a legend: "2", "Loyal" or "noise"."""
        return "noise" if self.is_noise(cluster) else str(cluster)

    def title(self, cluster: Any) -> str:
        """Word it for a sentence: "cluster 2", "Loyal" or "noise"."""
        is_bare = self.is_noise(cluster) or cluster in self.names.values()
        return self.short(cluster) if is_bare else f"cluster {cluster}"

    def plotted(self, cluster: Any) -> str:
        """Return the `title` as a plot's plain text."""
        return _plotting.label(self.title(cluster))

    def find(self, clusters: Sequence[Any], cluster: Hashable, option: str = "cluster") -> int:
        """Return the place among the named `clusters` of a name or a label, or list them."""
        cluster = cluster.item() if isinstance(cluster, np.generic) else cluster
        if isinstance(cluster, Hashable) and cluster not in clusters:
            cluster = self.of(cluster)
        return clusters.index(_options.choice(option, cluster, clusters))
