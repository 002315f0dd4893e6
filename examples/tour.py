"""All four questions, on 26,217 people in car crashes. Usage: python tour.py [output folder]"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sklearn.cluster import KMeans
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import tabsight as ts

output = Path(sys.argv[1] if len(sys.argv) > 1 else "output")
output.mkdir(parents=True, exist_ok=True)


@contextmanager
def step(title: str) -> Iterator[None]:
    print(f"\n=== {title} ===\n")
    start = time.perf_counter()
    yield
    print(f"({time.perf_counter() - start:.2f} s)")


crashes = ts.datasets.load_nass_cds()

with step("Which columns matter? The table as it comes"):
    print(ts.rank_features(crashes, "dead", k=3))

# The injury score nearly gives the outcome away, and the sampling weight is no risk factor.
crashes = crashes.drop("injSeverity", "weight")

with step("Which columns matter? Without the leak"):
    ranking = ts.rank_features(crashes, "dead")
    print(ranking)

with step("How hard is it?"):
    difficulty = ts.complexity(crashes, "dead")
    print(difficulty)

with step("Which rules predict it?"):
    model = ts.SirusClassifier().fit(crashes, "dead")
    print(model.rules_)

numbers = crashes.select("frontal", "ageOFocc", "yearacc", "yearVeh", "deploy")
k_means = make_pipeline(SimpleImputer(), StandardScaler(), KMeans(4, random_state=0)).fit(numbers)

with step("What makes these clusters?"):
    importance = ts.smart(k_means, numbers)
    print(importance)

with step("The plots, and all of it as one page"):
    ranking.plot().figure.savefig(output / "ranking.png", dpi=150)
    difficulty.plot().figure.savefig(output / "complexity.png", dpi=150)
    model.rules_.plot().figure.savefig(output / "rules.png", dpi=150)
    importance.plot().figure.savefig(output / "clusters.png", dpi=150)
    report = ts.report(crashes, "dead", clusters=k_means)
    report.save(output / "report.html")
    print(*report.findings, f"Open {output / 'report.html'}", sep="\n")
