"""A run: a folder with a trained model and its evidence."""

import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from shapednet_tf import run_files
from shapednet_tf.cohort import learned
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.matching import locate
from shapednet_tf.cohort.photos import Source
from shapednet_tf.cohort.table import read_table
from shapednet_tf.errors import InputError
from shapednet_tf.inference import external
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.examiner import Examiner
from shapednet_tf.inference.finder import Finder
from shapednet_tf.inference.litert import write_litert
from shapednet_tf.inference.model_card import model_card
from shapednet_tf.inference.predictor import Predictor
from shapednet_tf.inference.publishing import publish
from shapednet_tf.inference.records import Record
from shapednet_tf.inference.saved_model import write_saved_model
from shapednet_tf.inference.scoring import ALTERATIONS
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.network.keras_file import load_finder, load_model
from shapednet_tf.progress import say
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.validation import Evaluation, write_report
from shapednet_tf.run_files import RunConfig
from shapednet_tf.run_report import example_cards, run_facts

if TYPE_CHECKING:
    import keras

EXPORTERS = {"saved_model": write_saved_model, "litert": write_litert}
EXPORT_FOLDERS = {"saved_model": "export/shapednet", "litert": "export/shapednet_litert"}
NOT_REPORTED = ["path", "row", "sha256", "fingerprint", "width_px", "height_px", "in_view", *ALTERATIONS]


class Run:
    def __init__(self, folder: Path, config: RunConfig) -> None:
        self.folder, self.config = folder, config
        self.settings, self.target = config.settings, config.target

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        return cls(Path(folder), RunConfig.load(Path(folder)))

    @cached_property
    def model(self) -> "keras.Model":
        """The Keras model of the best epoch."""
        return load_model(self.folder / run_files.MODEL, self.settings.network)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.load(self._file(run_files.CALIBRATION))

    @cached_property
    def signatures(self) -> Signatures:
        network = self.settings.network
        finder = (
            Finder(load_finder(self.folder / run_files.FINDER), network.canvas_px)
            if self.settings.finder
            else None
        )
        examiner = Examiner(self.model, network, finder)
        return Signatures(examiner, self.calibration, self.target, self.config.synthetic, self.settings.views)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.folder)

    @property
    def history(self) -> pd.DataFrame:
        return pd.read_csv(self._file(run_files.HISTORY))

    @property
    def predictions(self) -> pd.DataFrame:
        return read_table(self._file(run_files.PREDICTIONS)).reset_index(drop=True)

    @property
    def metrics(self) -> dict[str, Any]:
        return json.loads(self._file(run_files.METRICS).read_text(encoding="utf-8"))

    def predict(self, photos: Source | Iterable[Source]) -> list[Record]:
        """One record for each photo, in order. A photo is a path, a folder of photos, or a file's bytes."""
        return self.predictor.predict(photos)

    def predict_person(self, photos: Source | Iterable[Source]) -> Record:
        """One record from several photos of one person, such as one from each view."""
        return self.predictor.combine(self.predict(photos))

    def evaluate(
        self,
        cohort: Cohort | str | Path | None = None,
        out: str | Path | None = None,
        *,
        groups: Sequence[str] = (),
        margin: float | None = None,
        examples: bool = False,
    ) -> Evaluation:
        """Report on the run's own cohort, or on another, less the people whom the model learned from.

        `groups` are further columns to break the errors down by, and `margin` is the equivalence test's.
        `examples` puts exam cards, and so photos, into the report.
        """
        if out is not None and (cohort is not None or Path(out).resolve() != self.folder.resolve()):
            run_files.require_free(Path(out), run_files.REPORT_FILES, "Choose another --out.")
        if cohort is None:
            predictions, facts, table = self.predictions, self._facts(), Path(self.config.cohort)
        else:
            cohort = cohort if isinstance(cohort, Cohort) else Cohort.read(cohort, target=self.target)
            rows, known = self._new_people(cohort)
            predictions, table = (
                external.score(rows, self.signatures, self.settings).drop(columns=NOT_REPORTED),
                cohort.path,
            )
            facts = replace(self._facts(), external=True, left_out_people=known, notes=())
        if out is None and (cohort is not None or examples):
            # The run's own report stays free of photos and of other cohorts.
            names = (self.folder / "evaluations" / f"{table.stem}-{number}" for number in count(1))
            out = next(folder for folder in names if not folder.exists())
        cards = example_cards(self.config, _located(predictions, table.parent)) if examples else []
        return write_report(
            predictions,
            out or self.folder,
            facts=facts,
            history=self.history,
            groups=groups,
            margin=margin,
            examples=cards,
        )

    def test_rows(self, cohort: Cohort | None = None) -> pd.DataFrame:
        """The readable photos to test on, with `path` and `reference`: the run's own, or another cohort's."""
        if cohort is not None:
            rows = self._new_people(cohort)[0].dropna(subset="sha256")
            return rows.assign(reference=rows[self.target])
        return _located(self.predictions, Path(self.config.cohort).parent)

    def export(
        self, folder: str | Path | None = None, format: Literal["saved_model", "litert"] = "saved_model"
    ) -> Path:
        """Check the model and publish it as the next numbered version under `folder`."""
        if format not in EXPORTERS:
            raise InputError(f"There is no format '{format}'. Choose from {', '.join(EXPORTERS)}.")
        card = model_card(self.config, self.predictions, self.metrics, self.calibration.half_width)
        return publish(
            Path(folder or EXPORT_FOLDERS[format]),
            lambda scratch: EXPORTERS[format](self.signatures, scratch, self.settings.interval_level, card),
        )

    def finish(self, predictions: pd.DataFrame) -> None:
        """Write the report and the first SavedModel of a model that has just been trained."""
        if math.isinf(self.calibration.half_width):
            say(f"{self.calibration.people} held-out people are too few to give predictions an interval.")
        say("Writing the report and the SavedModel.")
        reported = predictions.drop(columns=NOT_REPORTED)
        self.evaluation = write_report(reported, self.folder, facts=self._facts(), history=self.history)
        self.export(self.folder / run_files.SAVED_MODEL)

    @cached_property
    def evaluation(self) -> Evaluation:
        """The report on the run's own cohort."""
        return self.evaluate()

    def __repr__(self) -> str:
        twins = ", synthetic" if self.config.synthetic else ""
        return f"Run({str(self.folder)!r}: {self.settings.preset}, {self.target}{twins})"

    def _file(self, name: str) -> Path:
        if not (self.folder / name).exists():
            raise InputError(
                f"{self.folder} has no {name}. Finish its training with `shapednet fit ... --resume`."
            )
        return self.folder / name

    def _new_people(self, cohort: Cohort) -> tuple[pd.DataFrame, int]:
        cohort = cohort if cohort.target == self.target else cohort.with_target(self.target)
        return external.new_people(cohort, self.settings.views, learned.read(self._file(run_files.LEARNED)))

    def _facts(self) -> RunFacts:
        return run_facts(self.config, self.history, self.calibration, self.model.count_params())


def _located(predictions: pd.DataFrame, photos_at: Path) -> pd.DataFrame:
    """The readable test rows, with the `path` of each photo."""
    tested = predictions[predictions["split"] == "test"].dropna(subset="estimate")
    paths = locate(tested["photo"], photos_at)
    if gone := next((path for path in paths if not Path(path).exists()), None):
        raise InputError(f"{gone} is no longer there. Name the cohort's table where it is now.")
    return tested.assign(path=paths)
