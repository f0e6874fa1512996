"""Lets a study go on where it stopped, and only with the data and settings that it began with."""

import hashlib
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing, write_json

PLAN_NAME = "study.json"


def digest(table: pd.DataFrame) -> str:
    """A fingerprint of a table's values, which saving the file again in another format leaves alone."""
    return hashlib.sha256(table.to_csv(index=False, lineterminator="\n").encode()).hexdigest()


class Journal:
    """A study's folder. `plan` is all that the results depend on, as JSON values."""

    def __init__(self, folder: Path, plan: Mapping[str, Any]) -> None:
        self.folder = folder
        plan = json.loads(json.dumps(plan))
        if (folder / PLAN_NAME).exists():
            self._require_same(plan)
        elif folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
            raise InputError(f"{folder} already holds something else; give --out a new or empty folder.")
        else:
            write_json(plan, folder / PLAN_NAME)

    def step(self, name: str, compute: Callable[[], np.ndarray]) -> np.ndarray:
        """The result of `compute`, which is called only if no earlier attempt finished this step."""
        path = self.folder / "steps" / f"{name}.npy"
        if not path.exists():
            result = compute()
            with replacing(path) as scratch:
                np.save(scratch, result)
        return np.load(path)

    def _require_same(self, plan: dict[str, Any]) -> None:
        try:
            begun = dict(json.loads((self.folder / PLAN_NAME).read_text(encoding="utf-8")))
        except (ValueError, TypeError) as error:
            raise InputError(f"{self.folder / PLAN_NAME} is damaged; give --out a new folder.") from error
        if changed := [name for name in begun | plan if begun.get(name) != plan.get(name)]:
            raise InputError(
                f"{self.folder} holds a study that began otherwise (changed: {', '.join(changed)}). "
                "Go back to what it began with, or give --out a new folder."
            )
