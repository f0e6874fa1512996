"""A run: a folder with a trained model and its evidence."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Literal, Unpack, cast

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.inputs import with_inputs
from shapednet_tf.cohort.matching import locate
from shapednet_tf.errors import InputError
from shapednet_tf.evaluation import external
from shapednet_tf.export.litert import write_litert
from shapednet_tf.export.model_card import model_card
from shapednet_tf.export.publishing import publish
from shapednet_tf.export.saved_model import write_saved_model
from shapednet_tf.images.photos import Source
from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.finder import Finder
from shapednet_tf.inference.model import InferenceModel
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.network.weights.keras_file import load_finder, load_model
from shapednet_tf.prediction.predictor import Given, Predictor
from shapednet_tf.progress import say
from shapednet_tf.report.asked import Asked, checked
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.result import Report
from shapednet_tf.report.validation import write_report
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.columns import asked_columns, with_asked_columns
from shapednet_tf.run.facts import example_cards, run_facts
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.schema.columns import RESULTS
from shapednet_tf.schema.inputs import result_columns
from shapednet_tf.schema.records import Record
from shapednet_tf.stats.equations import equation_offsets
from shapednet_tf.tables.results import kept_columns
from shapednet_tf.training.stored import load_fitted

EXPORTERS = {"saved_model": write_saved_model, "litert": write_litert}
EXPORT_FOLDERS = {"saved_model": "export/shapednet", "litert": "export/shapednet_litert"}


class Run:
    def __init__(self, folder: str | Path, finder: Finder | None = None) -> None:
        """`finder` is the run's own, where the caller has it loaded already."""
        self.folder, self._files, self._finder = Path(folder), RunFolder(Path(folder)), finder
        self.config = self._files.config
        self.settings, self.target = self.config.settings, self.config.target

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        return cls(folder)

    @cached_property
    def model(self) -> Any:
        """The Keras model of the best epoch."""
        return load_model(self.folder / run_files.MODEL, self.settings.network)

    @cached_property
    def fitted(self) -> Calibrated:
        return load_fitted(self._files)

    @property
    def calibration(self) -> Calibration:
        return self.fitted.calibration

    @cached_property
    def signatures(self) -> Signatures:
        network, finder = self.settings.network, self._finder
        if self.settings.finder and not finder:
            finder = Finder(load_finder(self.folder / run_files.FINDER), network.canvas_px)
        inference = InferenceModel(self.model, network, finder)
        return Signatures(inference, self.fitted, self.settings.views, self.config.synthetic)

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.folder)

    @property
    def history(self) -> pd.DataFrame:
        return self._files.history

    @property
    def predictions(self) -> pd.DataFrame:
        return self._files.predictions

    @property
    def metrics(self) -> dict[str, Any]:
        return self._files.metrics

    def predict(self, photos: Source | Iterable[Source], inputs: Given = None) -> list[Record]:
        """One record for each photo, in order. A photo is a path, a folder of photos, or a file's bytes."""
        return self.predictor.predict(photos, inputs)

    def predict_person(self, photos: Source | Iterable[Source], inputs: Given = None) -> Record:
        """One record from several photos of one person, such as one from each view."""
        return self.predictor.combine(self.predict(photos, inputs))

    def evaluate(
        self,
        cohort: Cohort | str | Path | None = None,
        out: str | Path | None = None,
        *,
        examples: bool = False,
        reference_method: str | None = None,
        **asked: Unpack[Asked],
    ) -> Report:
        """Report on the run's own cohort, or on another, less the people whom the model learned from.

        What is `asked`, such as `groups` or `margin`, is kept for the next report on the run's own cohort.
        `examples` puts exam cards, and so photos, into the report.
        """
        if out is not None and (cohort is not None or Path(out).resolve() != self.folder.resolve()):
            run_files.require_free(Path(out), run_files.REPORT_FILES, "Choose another --out.")
        facts, asked = self._facts(), checked(asked)
        facts = replace(facts, reference_method=reference_method or facts.reference_method)
        if cohort is None:
            predictions, table = self.predictions, Path(self.config.cohort)
            asked = cast(Asked, self._asked() | {name: value for name, value in asked.items() if value})
        else:
            cohort = cohort if isinstance(cohort, Cohort) else Cohort.read(cohort, target=self.target)
            asked_columns(cohort, asked)  # A wrong name is refused before the photos are read.
            (rows, known), table = self.new_people(cohort), cohort.path
            predictions = self._reported(external.score(rows, self.signatures, self.settings))
            facts = replace(
                facts,
                external=True,
                left_out_people=known,
                notes=(),
                in_table=(cohort.summary.people, len(cohort.table)),
                equation_offsets=equation_offsets(self.predictions.query("split == 'train'")),
            )
        predictions, asked = with_asked_columns(
            predictions, asked, lambda: cohort or self._own_cohort(), cohort is None
        )
        if out is None and (cohort is not None or examples):
            # The run's own report stays free of photos and of other cohorts.
            names = (self.folder / "evaluations" / f"{table.stem}-{number}" for number in count(1))
            out = next(folder for folder in names if not folder.exists())
        cards = example_cards(self.config, _located(predictions, table.parent)) if examples else []
        return write_report(
            predictions, out or self.folder, facts=facts, history=self.history, examples=cards, **asked
        )

    def test_rows(self, cohort: Cohort | None = None) -> pd.DataFrame:
        """The readable photos to test on, with `path` and `reference`: the run's own, or another cohort's."""
        if cohort is not None:
            rows = self.new_people(cohort)[0].dropna(subset="sha256")
            return rows.assign(reference=rows[self.target])
        return _located(self.predictions, Path(self.config.cohort).parent)

    def export(
        self, folder: str | Path | None = None, format: Literal["saved_model", "litert"] = "saved_model"
    ) -> Path:
        """Check the model and publish it as the next numbered version under `folder`."""
        if format not in EXPORTERS:
            raise InputError(f"There is no format '{format}'. Choose from {', '.join(EXPORTERS)}.")
        card = model_card(self.config, self.predictions, self.metrics, self.fitted)
        return publish(
            Path(folder or EXPORT_FOLDERS[format]),
            lambda scratch: EXPORTERS[format](self.signatures, scratch, self.settings.interval_level, card),
        )

    def finish(self, predictions: pd.DataFrame, cohort: Cohort, asked: Asked) -> None:
        """Write the report and the first SavedModel of a model that has just been trained."""
        if math.isinf(self.calibration.half_width):
            say(f"{self.calibration.people} held-out people are too few to give predictions an interval.")
        say("Writing the report and the SavedModel.")
        reported, asked = with_asked_columns(self._reported(predictions), asked, lambda: cohort, False)
        self.evaluation = write_report(
            reported, self.folder, facts=self._facts(), history=self.history, **asked
        )
        self.export(self.folder / run_files.SAVED_MODEL)

    @cached_property
    def evaluation(self) -> Report:
        """The report on the run's own cohort, as it was last written. Nothing is written again."""
        return write_report(
            self.predictions,
            self.folder,
            facts=self._facts(),
            history=self.history,
            write=False,
            **self._asked(),
        )

    def __repr__(self) -> str:
        twins = ", synthetic" if self.config.synthetic else ""
        return f"Run({str(self.folder)!r}: {self.settings.preset}, {self.target}{twins})"

    def _asked(self) -> Asked:
        """What was last asked of the run's report."""
        metrics = self.metrics if (self.folder / run_files.METRICS).exists() else {}
        return checked(metrics.get("asked", {}))

    def _reported(self, rows: pd.DataFrame) -> pd.DataFrame:
        targets, inputs = self.config.targets, self.settings.inputs
        kept = kept_columns(rows, [name for name in (*targets, *inputs) if name in rows])[0]
        return pd.concat([kept, rows.filter([*RESULTS, *result_columns(targets, inputs)])], axis=1)

    def _own_cohort(self) -> Cohort:
        if not Path(self.config.cohort).exists():
            raise InputError(
                f"That column needs the run's table, which is no longer at {self.config.cohort}."
            )
        return Cohort.read(self.config.cohort, target=self.target, **self.config.table_options)

    def new_people(self, cohort: Cohort) -> tuple[pd.DataFrame, int]:
        """A cohort's rows less those of people whom the model learned from, and how many people those are."""
        others = [name for name in self.config.other_targets if name in cohort.table]
        cohort = with_inputs(cohort.with_target([self.target, *others]), self.settings.inputs)
        return external.new_people(cohort, self.settings.views, self._files.trained_on)

    def _facts(self) -> RunFacts:
        return run_facts(self._files, self.fitted, self.model.count_params())


def _located(predictions: pd.DataFrame, photos_at: Path) -> pd.DataFrame:
    """The readable test rows, with the `path` of each photo."""
    tested = predictions[predictions["split"] == "test"].dropna(subset="estimate")
    paths = locate(tested["photo"], photos_at)
    if gone := next((path for path in paths if not Path(path).exists()), None):
        raise InputError(f"{gone} is no longer there. Name the cohort's table where it is now.")
    return tested.assign(path=paths)
