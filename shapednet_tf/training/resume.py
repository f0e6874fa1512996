"""A resumed run must be the same run."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from shapednet_tf.cohort.columns import BOX
from shapednet_tf.config import Settings, flatten
from shapednet_tf.errors import InputError
from shapednet_tf.files import write_json
from shapednet_tf.run_files import CHECKPOINT, RunConfig
from shapednet_tf.training.plan import Plan

MANIFEST = f"{CHECKPOINT}/cohort.json"
# These change no result. The starting weights are compared by their contents, and may move.
FREE_TO_CHANGE = ("tensorboard", "weights")
SHOWN = 5


def resumed_settings(folder: Path, target: str, changes: Mapping[str, Any]) -> Settings:
    """The run's own settings. Those given again must be the same."""
    stored = RunConfig.load(folder)
    asked = stored.settings.changed({**changes, **({"folds": 0} if changes.get("folds") == 1 else {})})
    before = {"target": stored.target, **dict(flatten(asdict(stored.settings)))}
    now = {"target": target, **dict(flatten(asdict(asked)))}
    changed = [name for name in before if before[name] != now[name] and name not in FREE_TO_CHANGE]
    _refuse(folder, [f"{name} was {before[name]} and is now {now[name]}" for name in changed])
    return asked


def remember_cohort(folder: Path, plan: Plan) -> None:
    write_json(_manifest(plan), folder / MANIFEST)


def require_same_inputs(folder: Path, plan: Plan) -> None:
    stored = RunConfig.load(folder)
    if stored.start_sha256 != plan.config.start_sha256:
        _refuse(
            folder, [f"the weights are not those it started from ({stored.settings.weights or stored.start})"]
        )
    before, now = json.loads((folder / MANIFEST).read_text(encoding="utf-8")), _manifest(plan)
    gone = [f"the cohort no longer has {photo}" for photo in before if photo not in now]
    _refuse(folder, gone + [f"{photo} is new to the cohort" for photo in now if photo not in before])
    # A changed value can move other people between splits, so causes are named before their effects.
    for names in (
        ("picture", plan.config.target, "subject_id", "view", "synthetic", *BOX),
        ("split", "fold"),
    ):
        changed = [(photo, n) for photo in now for n in names if before[photo].get(n) != now[photo].get(n)]
        _refuse(folder, [f"the cohort has another {name} for {photo}" for photo, name in changed])


def _manifest(plan: Plan) -> dict[str, dict[str, Any]]:
    rows: pd.DataFrame = plan.rows.assign(picture=plan.rows["sha256"])
    repeat = rows.groupby("photo").cumcount()
    names = rows["photo"].where(repeat == 0, rows["photo"] + " (" + (repeat + 1).astype(str) + ")")
    kept = rows.filter(
        ["picture", plan.config.target, "subject_id", "view", "synthetic", *BOX, "split", "fold"]
    )
    return json.loads(kept.set_axis(names).to_json(orient="index"))


def _refuse(folder: Path, differences: list[str]) -> None:
    if differences:
        more = f", and {len(differences) - SHOWN:,} more" if len(differences) > SHOWN else ""
        raise InputError(
            f"{folder} cannot be resumed: {'; '.join(differences[:SHOWN])}{more}. "
            "Undo the change, or start a new run in another folder."
        )
