"""What a finished run says about its people, read without TensorFlow."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd

from shapednet_tf.cohort.split import ALWAYS_TRAINS
from shapednet_tf.cohort.table import read_table
from shapednet_tf.errors import InputError


@dataclass(frozen=True)
class RunResults:
    target: str
    synthetic: bool
    folds: pd.Series
    """For each `subject_id`, the fold that tested them, or -1. A single split is one fold."""
    tested: pd.DataFrame
    """`subject_id`, `reference` and `estimate`, for each readable test photo."""

    @classmethod
    def read(cls, run: Path) -> Self:
        for name in ("metrics.json", "split.csv", "predictions.csv"):
            if not (run / name).is_file():
                raise InputError(f"{run} has no {name}; give --run a folder that shapednet fit has finished.")
        metrics = json.loads((run / "metrics.json").read_text(encoding="utf-8"))
        people = read_table(run / "split.csv").groupby("subject_id").first()
        if metrics.get("folds"):
            folds = people["fold"].fillna(ALWAYS_TRAINS).astype(int)
        else:
            folds = people["split"].eq("test").map({True: 0, False: ALWAYS_TRAINS})
        predictions = read_table(run / "predictions.csv")
        tested = predictions.loc[predictions["split"] == "test", ["subject_id", "reference", "estimate"]]
        if not tested["subject_id"].isin(folds.index[folds != ALWAYS_TRAINS]).all():
            raise InputError(f"{run}: predictions.csv is not about split.csv; run shapednet evaluate {run}.")
        return cls(metrics["target"], metrics["synthetic"], folds, tested.dropna())
