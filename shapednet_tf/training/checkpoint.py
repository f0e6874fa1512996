"""All that a stopped training needs to go on, in one file that is replaced whole or not at all."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing

ARRAYS = ("weights", "optimizer", "best_weights")


@dataclass
class Checkpoint:
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    weights: list[np.ndarray] = field(default_factory=list)
    optimizer: list[np.ndarray] = field(default_factory=list)  # with the step, which sets the schedule
    best_weights: list[np.ndarray] = field(default_factory=list)

    def save(self, path: Path) -> None:
        arrays = {f"{group}/{i}": array for group in ARRAYS for i, array in enumerate(getattr(self, group))}
        with replacing(path) as scratch:
            np.savez(scratch, history=json.dumps(self.history), best_epoch=self.best_epoch, **arrays)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """The saved state, or that of a training which has not begun."""
        if not path.exists():
            return cls()
        try:
            with np.load(path, allow_pickle=False) as saved:
                arrays = {g: [saved[name] for name in saved if name.startswith(f"{g}/")] for g in ARRAYS}
                return cls(json.loads(str(saved["history"])), int(saved["best_epoch"]), **arrays)
        except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(
                f"{path} is damaged ({error}). Restore it, or delete it to train again from the first epoch."
            ) from None
