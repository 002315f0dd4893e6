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

with step("What is wrong with the table as it comes?"):
    print(*ts.report(crashes, "dead", sections="table").findings, sep="\n")

# The injury score nearly gives the outcome away, and the sampling weight is no risk factor.
crashes = crashes.drop("injSeverity", "weight")
numbers = crashes.select("frontal", "ageOFocc", "yearacc", "yearVeh", "deploy")
k_means = make_pipeline(SimpleImputer(), StandardScaler(), KMeans(4, random_state=0)).fit(numbers)

with step("Everything else, in one call"):
    report = ts.report(crashes, "dead", clusters=k_means)
    report.save(output / "report.html")
    print(report)

# Each part is what rank_features, RuleClassifier, difficulty or profile_clusters gives by itself.
for name, question, answer in [
    ("ranking", "Which columns matter?", report.ranking),
    ("rules", "Which rules predict it?", report.rules),
    ("difficulty", "How hard is it?", report.difficulty),
    ("clusters", "What makes these clusters?", report.profile),
]:
    with step(question):
        print(answer)
        answer.plot().figure.savefig(output / f"{name}.png", dpi=150)

print(f"\nOpen {output / 'report.html'}")
