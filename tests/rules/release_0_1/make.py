"""Wrote the pickles and predictions beside it. It must be run with release 0.1.0."""

import datetime as dt
import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl

import tabsight as ts


def table(n_rows, *, is_new=False):
    """Numbers, text, dates and gaps. New rows also have unseen levels, and gaps in every column."""
    row = np.arange(n_rows) + 1000 * is_new
    days = [dt.date(2024, 1, 1) + dt.timedelta(int(it)) for it in row * 11 % 90]
    towns = ["Ayr", " Ayr", "Bath ", "café", "cafe\u0301", *["AYR", "Bath", "Deal"] * is_new]
    data = pl.DataFrame(
        {
            "age": 20 + row * 7 % 53,
            "income": np.where(row % 9 == 0, np.nan, row * 37 % 101 / 4),
            "town": [towns[it] for it in row % len(towns)],
            "member": row % 3 == 0,
            "joined": days,
            "batch": [dt.date(2023, 5, 1 + int(it)) for it in row % 4],
            "month": [f"2022-0{1 + it}" for it in row % 7],
        }
    )
    gaps = (it.scatter(range(at, n_rows, 13), None) for at, it in enumerate(data))
    return pl.DataFrame(list(gaps)) if is_new else data


def main():
    assert ts.__version__ == "0.1.0"
    data, new = table(420), table(40, is_new=True)
    y = (
        (data["age"] > 45).to_numpy()
        + 1.2 * data["income"].is_nan().to_numpy()
        + 1.1 * data["town"].is_in([" Ayr", "Bath ", "café"]).to_numpy()
        + 0.9 * data["member"].to_numpy()
        + (data["joined"] > dt.date(2024, 2, 10)).to_numpy()
        + 1.3 * (data["batch"].dt.day() == 3).to_numpy()
        + 1.2 * data["month"].is_in(["2022-02", "2022-06"]).to_numpy()
    )
    options = {"n_rules": 14, "n_trees": 1000, "mtry": 1, "categorical": ["batch"]}
    numbers = ["age", "income"]
    models = {
        "regressor": ts.SirusRegressor(cuts={"age": [30, 46]}, **options).fit(data, y),
        "two_classes": ts.SirusClassifier(class_weight={"bad": 2}, **options).fit(
            data.with_columns(loan=np.where(y > 3, "bad", "good")), "loan"
        ),
        "three_classes": ts.SirusClassifier(aggregation="average", **options).fit(
            data, np.digitize(y, [2, 3.5]).astype(np.int8)
        ),
        "array": ts.SirusRegressor(n_rules=4, n_trees=500).fit(data[numbers].to_numpy(), y),
    }
    recorded = {}
    for name, model in models.items():
        (Path(__file__).parent / f"{name}.pickle").write_bytes(pickle.dumps(model, protocol=4))
        rows = new[numbers].to_numpy() if name == "array" else new
        recorded[name] = {
            "predictions": getattr(model, "predict_proba", model.predict)(rows).tolist(),
            "weights": [rule.weight for rule in model.rules_],
            "importances": model.feature_importances_.tolist(),
        }
    (Path(__file__).parent / "recorded.json").write_text(json.dumps(recorded) + "\n")


if __name__ == "__main__":
    main()
