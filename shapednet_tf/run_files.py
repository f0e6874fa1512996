"""The files of a run folder. docs/training.md describes them."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from shapednet_tf.config import Settings
from shapednet_tf.errors import InputError
from shapednet_tf.files import write_json

FORMAT_VERSION = 2

CONFIG = "config.json"
SPLIT = "split.csv"
LEARNED = "learned.jsonl"
HISTORY = "history.csv"
MODEL = "model.keras"
FINDER = "finder.keras"
CALIBRATION = "calibration.npz"
CHECKPOINT = "checkpoint"
PREDICTIONS = "predictions.csv"
METRICS = "metrics.json"
SAVED_MODEL = "saved_model"
REPORT_FILES = (PREDICTIONS, METRICS, "report.html", "figures", "tables")
FIRST_FILES = (CHECKPOINT, SPLIT, LEARNED, FINDER)  # written before CONFIG
RUN_FILES = (CONFIG, *FIRST_FILES, HISTORY, MODEL, CALIBRATION, SAVED_MODEL, *REPORT_FILES)


@dataclass(frozen=True)
class RunConfig:
    """The contents of config.json."""

    settings: Settings
    target: str
    synthetic: bool
    cohort: str  # the table's path, needed only to draw examples
    start: str  # the starting weights, in words
    start_sha256: str
    notes: list[str]
    versions: dict[str, str]

    def save(self, folder: Path) -> None:
        values = asdict(self)
        write_json({"format_version": FORMAT_VERSION, **values.pop("settings"), **values}, folder / CONFIG)

    @classmethod
    def load(cls, folder: Path) -> "RunConfig":
        try:
            values: dict[str, Any] = json.loads((folder / CONFIG).read_text(encoding="utf-8"))
            if values.pop("format_version") > FORMAT_VERSION:
                raise InputError(
                    f"{folder} was made by a newer shapednet_tf. Upgrade the package to open it."
                )
            own = {name: values.pop(name) for name in cls.__dataclass_fields__ if name != "settings"}
            return cls(Settings().changed(values), **own)
        except (FileNotFoundError, NotADirectoryError):
            raise InputError(
                f"{folder} is not a run: it has no {CONFIG}. Name a folder made by `fit`."
            ) from None
        except (json.JSONDecodeError, KeyError) as error:
            raise InputError(f"{folder / CONFIG} is damaged, or is not a run's ({error}).") from None


def require_free(folder: Path, names: tuple[str, ...], advice: str) -> None:
    """Stop before anything would be overwritten."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a folder.")
    if taken := [name for name in names if (folder / name).exists()]:
        what = "a run" if CONFIG in taken else taken[0]
        raise InputError(f"{folder} already holds {what}, and nothing is overwritten. {advice}")
