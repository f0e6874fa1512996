"""The one owner of a run's folder. It needs no TensorFlow. docs/training.md describes the files."""

import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from datetime import date
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic import TypeAdapter

from shapednet_tf import __version__, formats
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.pooling import read_cohorts
from shapednet_tf.cohort.split import ALWAYS_TRAINS
from shapednet_tf.cohort.table import read_results, read_table
from shapednet_tf.config import Settings
from shapednet_tf.errors import InputError
from shapednet_tf.evaluation import training_subjects
from shapednet_tf.files import replacing, write_json
from shapednet_tf.schema.ids import at_site
from shapednet_tf.tables.writing import write_table

CONFIG = "config.json"
SPLIT = "split.csv"
TRAINING_SUBJECTS = "learned.jsonl"
HISTORY = "history.csv"
MODEL = "model.keras"
FINDER = "finder.npz"
ESTIMATOR = "estimator.npz"
CHECKS = "checks.npz"
SALIENCY = "saliency.npz"
CHECKPOINT = "checkpoint"
MANIFEST = f"{CHECKPOINT}/cohort.json"
IN_FLOAT32 = f"{CHECKPOINT}/float32"  # is there once half precision has failed
PREDICTIONS = "predictions.csv"
EXAMS = "exams.csv"
METRICS = "metrics.json"
SAVED_MODEL = "saved_model"
FIRST_EXPORT = f"{SAVED_MODEL}/1"
REPORT_FILES = (PREDICTIONS, EXAMS, METRICS, "report.html", "manuscript.docx", "figures", "tables")
FIRST_FILES = (CHECKPOINT, SPLIT, TRAINING_SUBJECTS, FINDER)  # written before CONFIG
RUN_FILES = (
    CONFIG,
    *FIRST_FILES,
    HISTORY,
    MODEL,
    ESTIMATOR,
    CHECKS,
    SAVED_MODEL,
    *REPORT_FILES,
)


@dataclass(frozen=True)
class RunConfig:
    """The contents of config.json."""

    settings: Settings
    target: str
    network_target: str  # the one that the network's own output gives
    synthetic: bool
    cohort: str  # the table's path, to draw examples and to group by its other columns. `ready` has none
    start: str  # the starting weights, in words
    start_sha256: str
    notes: list[str]
    versions: dict[str, str]
    start_terms: str = "The terms of the starting weights were not recorded."
    reference_method: str = ""
    fitted_on: str = ""  # a date
    table_options: dict[str, Any] = field(default_factory=dict)  # how the cohort was read
    other_targets: list[str] = field(default_factory=list)
    in_table: tuple[int, int] | None = None  # people and photos
    excluded: tuple[int, int] = (0, 0)  # of those, with a reason that was given in advance
    further_cohorts: list[str] = field(
        default_factory=list
    )  # the paths of the tables that were pooled with the first
    encoder_id: str = ""  # for a run that reads shape tables
    site_offsets: dict[str, dict[str, float]] = field(default_factory=dict)  # by target, and then by site
    recalibration: str = ""  # in words
    blending: str = (
        "An exam's answer was a weighted sum of those estimates. Each combination of views, with and without "
        "the measures, had its own weights: their posterior mean on held-out subjects, from a Dirichlet "
        "prior."
    )
    digests: dict[str, str] = field(default_factory=dict)  # of each fitted file's numbers, once there are all
    model_id: str = ""
    from_ready: bool = False  # whether the regressions could start from those of `ready`
    notice: str = ""  # for every record with a number
    provenance: list[str] = field(default_factory=list)  # in sentences, for an estimator that no `fit` made
    format_version: int = formats.VERSION

    @property
    def targets(self) -> tuple[str, ...]:
        return self.target, *self.other_targets

    @property
    def cohorts(self) -> list[Path]:
        return [Path(path) for path in (self.cohort, *self.further_cohorts) if path]

    def save(self, folder: Path) -> None:
        values = asdict(self)
        write_json({**values.pop("settings"), **values}, folder / CONFIG)


@dataclass(frozen=True)
class RunFolder:
    """A file that is missing, emptied or damaged is named, and never used."""

    path: Path

    @cached_property
    def config(self) -> RunConfig:
        if not (self.path / CONFIG).is_file():
            raise InputError(f"{self.path} is not a run: it has no {CONFIG}. Name a folder made by `fit`.")
        with self.reading(CONFIG) as file:
            values: dict[str, Any] = json.loads(file.read_text(encoding="utf-8"))
            if values["format_version"] <= formats.VERSION:
                values = formats.current_config(values, self.path)
                own = {
                    name: values.pop(name) for name in list(values) if name in RunConfig.__dataclass_fields__
                }
                return TypeAdapter(RunConfig).validate_python(own | {"settings": Settings().changed(values)})
        raise InputError(f"{self.path} was made by a newer shapednet_tf. Upgrade the package to open it.")

    def cohort(self) -> Cohort:
        """The run's own tables, as they are now."""
        if gone := [path for path in self.config.cohorts if not path.exists()]:
            raise InputError(f"This needs the run's table, which is no longer at {gone[0]}.")
        return read_cohorts(self.config.cohorts, self.config.target, **self.config.table_options)

    @cached_property
    def split(self) -> pd.DataFrame:
        if not self.config.cohort:
            raise InputError(f"{self.path.name} has no cohort of its own. Name your table after it.")
        with self.reading(SPLIT) as file:
            split = read_table(file)
            _require(split[["photo", "subject_id", "split"]].notna().all(axis=None), "a row is incomplete")
            return split

    @property
    def folds(self) -> pd.Series:
        """For each `subject_id`, the fold that tested them, or -1. A single split is one fold."""
        people = self.split.groupby("subject_id").first()
        if self.config.settings.folds:
            return people["fold"].fillna(ALWAYS_TRAINS).astype(int)
        return people["split"].eq("test").map({True: 0, False: ALWAYS_TRAINS})

    @property
    def trained_on(self) -> pd.DataFrame:
        if not self.config.cohort:
            return pd.DataFrame(columns=training_subjects.COLUMNS)
        trained_on = self.split.query("split != 'test'")
        with self.reading(TRAINING_SUBJECTS) as file:
            rows = training_subjects.read(file)
            # Without ids, a photo's path stands for its person.
            named = trained_on.loc[~trained_on["subject_id"].isin(trained_on["photo"]), "subject_id"]
            ids = {*rows["subject_id"], *map(at_site, rows["site"], rows["subject_id"])}
            _require(
                named.isin(ids).all() and rows["sha256"].count() >= trained_on["subject_id"].nunique(),
                "people are missing",
            )
            return rows

    @property
    def history(self) -> pd.DataFrame:
        if not (epochs := self.config.settings.epochs):
            return pd.DataFrame({"epoch": []})
        with self.reading(HISTORY) as file:
            history = pd.read_csv(file)
            _require(
                len(history["epoch"]) == epochs or not (self.path / PREDICTIONS).exists(),
                "epochs are missing",
            )
            return history

    @property
    def predictions(self) -> pd.DataFrame:
        split = self.split
        with self.reading(PREDICTIONS) as file:
            rows = read_results(file)
            tested = (split["fold"] != ALWAYS_TRAINS).sum() if "fold" in split else 0
            _require(len(rows) == len(split) + tested, f"its rows are not those of {SPLIT}")
            _require(rows[["reference", "estimate", "status"]].notna().all(axis=None), "a row is incomplete")
            rows = formats.current_predictions(rows, self.config)
            return rows.assign(used=rows["used"].astype(str).str.lower() == "true")

    @property
    def exams(self) -> pd.DataFrame:
        predictions = self.predictions
        with self.reading(PREDICTIONS):
            if (rebuilt := formats.earlier_exams(predictions, self.config, self.path)) is not None:
                return rebuilt
        with self.reading(EXAMS) as file:
            rows = read_results(file)
            _require(rows["photos"].sum() == len(predictions), f"its rows are not those of {PREDICTIONS}")
            return rows

    def numbers(self, name: str) -> dict[str, np.ndarray]:
        with self.reading(name) as file, np.load(file, allow_pickle=False) as saved:
            return dict(saved)

    def fold_evidence(self, fold: int) -> pd.DataFrame:
        with self.reading(fold_file(fold)) as file:
            rows = pd.read_csv(file)
            _require(len(rows) == (self.split["fold"] == fold).sum(), f"its rows are not those of {SPLIT}")
            return formats.current_fold(rows, self.config.targets)

    @property
    def metrics(self) -> dict[str, Any]:
        with self.reading(METRICS) as file:
            metrics = json.loads(file.read_text(encoding="utf-8"))
            _require("mae" in metrics["test"], "it has no errors")
            return metrics

    @property
    def saliency(self) -> dict[str, np.ndarray]:
        return self.numbers(SALIENCY) if (self.path / SALIENCY).exists() else {}

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        """The path of a file. Whatever the block then finds wrong with it becomes one kind of error."""
        path = self.path / name
        if not path.exists():
            raise InputError(
                f"{self.path} has no {name}. Finish its training with `shapednet fit ... --resume`."
            )
        try:
            yield path
        except (ValueError, LookupError, TypeError, AttributeError, EOFError, BadZipFile) as error:
            cause = str(error).partition("\n")[0].removeprefix(f"{path} ")
            raise InputError(f"{path} is damaged ({cause}). Restore it from a copy of the run.") from None


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def fold_file(fold: int) -> str:
    return f"{CHECKPOINT}/fold{fold}.csv"


def facts_of(cohort: Cohort) -> dict[str, Any]:
    """The fields of a `RunConfig` that say which tables it was fitted on."""
    first, *further = (str(path.resolve()) for path in cohort.paths)
    return {
        "cohort": first,
        "further_cohorts": further,
        "table_options": {"photos": cohort.photo_pattern, **cohort.options},
        "in_table": cohort.size,
        "excluded": cohort.excluded,
        "fitted_on": date.today().isoformat(),
    }


def write_people(folder: Path, rows: pd.DataFrame, trained_on: pd.DataFrame) -> None:
    with replacing(folder / SPLIT, private=True) as file:
        write_table(rows.filter(["photo", "subject_id", "view", "split", "fold"]), file)
    with replacing(folder / TRAINING_SUBJECTS, private=True) as file:
        training_subjects.write(trained_on, file)


def run_folder_of(weights: str | None) -> Path | None:
    """The earlier run that `--weights` names, if it names one."""
    if weights is None or weights.lower() in ("none", "twins"):
        return None
    path = Path(weights)
    return path if path.is_dir() else path.parent if path.name == MODEL and path.exists() else None


def earlier_config(resumed: Path | None, weights: str | None) -> RunConfig | None:
    """Of the run that a fit goes on with, or else starts from."""
    folder = resumed if resumed and (resumed / CONFIG).exists() else run_folder_of(weights)
    return RunFolder(folder).config if folder else None


def require_free(folder: Path, names: tuple[str, ...], advice: str) -> None:
    """Stop before anything would be overwritten."""
    if folder.is_file():
        raise InputError(f"{folder} is a file; name a folder.")
    if taken := [name for name in names if (folder / name).exists()]:
        what = "a run" if CONFIG in taken else taken[0]
        raise InputError(f"{folder} already holds {what}, and nothing is overwritten. {advice}")


def software_versions() -> dict[str, str]:
    """For a new run's config.json."""
    libraries = {name: version(name) for name in ("tensorflow", "keras", "numpy")}
    return {"shapednet_tf": __version__, "python": platform.python_version()} | libraries
