"""A resumed run must be the same run."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pandas as pd

from shapednet_tf.config import Settings, flatten
from shapednet_tf.errors import InputError
from shapednet_tf.files import write_json
from shapednet_tf.presets import PRESETS
from shapednet_tf.run.folder import MANIFEST, RunFolder
from shapednet_tf.schema.columns import BOX
from shapednet_tf.training.plan import Plan

# These change no result. The starting weights are compared by their contents, and may move.
FREE_TO_CHANGE = ("tensorboard", "weights")
# Kept rather than made again, since a later release may split people or find boxes a little differently.
DECIDED = ["split", "fold", *BOX]
SHOWN = 5


def resumed_settings(folder: Path, targets: tuple[str, ...], changes: Mapping[str, Any]) -> Settings:
    """The run's own settings. Those given again must be the same."""
    stored = RunFolder(folder).config
    settled: dict[str, Any] = {"folds": 0} if changes.get("folds") == 1 else {}
    settled |= (
        {"folds": stored.settings.folds, "folds_by_site": True} if changes.get("folds") == "site" else {}
    )
    settled |= {"finder": stored.settings.finder} if changes.get("finder") == "auto" else {}
    settled |= {"inputs": stored.settings.inputs} if changes.get("inputs") == "auto" else {}
    settled |= {} if PRESETS[stored.settings.preset].settings.epochs else {"epochs": stored.settings.epochs}
    asked = stored.settings.changed({**changes, **settled})
    before = {"target": ",".join(stored.targets), **dict(flatten(asdict(stored.settings)))}
    now = {"target": ",".join(targets), **dict(flatten(asdict(asked)))}
    changed = [name for name in before if before[name] != now[name] and name not in FREE_TO_CHANGE]
    _refuse(folder, [f"{name} was {before[name]} and is now {now[name]}" for name in changed])
    return asked


def remember_cohort(folder: Path, plan: Plan) -> None:
    tables = {"given": _given(plan), "decided": _by_photo(plan.rows.filter(DECIDED), plan)}
    write_json(tables, folder / MANIFEST, private=True)


def resumed_plan(folder: Path, plan: Plan) -> Plan:
    """The plan as the run began with it, once its cohort and starting weights prove to be the same."""
    stored = RunFolder(folder).config
    if stored.start_sha256 != plan.config.start_sha256:
        _refuse(folder, [f"it started from other weights ({stored.settings.weights or stored.start})"])
    with RunFolder(folder).reading(MANIFEST) as file:
        manifest = json.loads(file.read_text(encoding="utf-8"))
        before, now = manifest["given"], _given(plan)
    differences = [f"the cohort no longer has {photo}" for photo in before if photo not in now]
    for photo, values in now.items():
        if photo not in before:
            differences.append(f"{photo} is new to the cohort")
        else:
            changed = [name for name, value in values.items() if before[photo].get(name) != value]
            differences += [f"the cohort has another {name} for {photo}" for name in changed]
    _refuse(folder, differences)
    decided = pd.DataFrame([manifest["decided"][photo] for photo in now], plan.rows.index)
    rows = plan.rows.assign(**decided.astype(dict.fromkeys(BOX, float)))
    settings = stored.settings.changed({name: getattr(plan.config.settings, name) for name in FREE_TO_CHANGE})
    start = plan.start if stored.from_ready else replace(plan.start, ready=None)
    return replace(plan, start=start, rows=rows, config=replace(stored, settings=settings))


def _given(plan: Plan) -> dict[str, dict[str, Any]]:
    columns = [
        *plan.config.targets,
        *plan.config.settings.inputs,
        "subject_id",
        "view",
        "synthetic",
        "split",
        *BOX,
    ]
    return _by_photo(plan.given.reindex(columns=columns).assign(picture=plan.rows["sha256"]), plan)


def _by_photo(table: pd.DataFrame, plan: Plan) -> dict[str, dict[str, Any]]:
    photos, repeat = plan.rows["photo"], plan.rows.groupby("photo").cumcount()
    names = photos.where(repeat == 0, photos + " (" + (repeat + 1).astype(str) + ")")
    return table.astype(object).where(table.notna(), None).set_axis(names).to_dict("index")


def _refuse(folder: Path, differences: list[str]) -> None:
    if differences:
        more = f", and {len(differences) - SHOWN:,} more" if len(differences) > SHOWN else ""
        raise InputError(
            f"{folder} cannot be resumed: {'; '.join(differences[:SHOWN])}{more}. "
            "Undo the change, or start a new run in another folder."
        )
