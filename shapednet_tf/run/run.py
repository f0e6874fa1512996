"""A run: a folder with a trained model and its evidence."""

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
from shapednet_tf.cohort.pooling import Tables, read_cohorts
from shapednet_tf.cohort.shapes import SHAPE_ROW, has_shape
from shapednet_tf.encoders.choice import encoder_for
from shapednet_tf.errors import InputError
from shapednet_tf.evaluation import external
from shapednet_tf.evaluation.results import Results, results_of
from shapednet_tf.export.litert import write_litert
from shapednet_tf.export.model_card import model_card
from shapednet_tf.export.publishing import publish
from shapednet_tf.export.saved_model import write_saved_model
from shapednet_tf.export.web import write_web
from shapednet_tf.graph.finder import Finder
from shapednet_tf.images.photos import Source
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.prediction.encoding import require_encoder
from shapednet_tf.prediction.predictor import Given, Predictor
from shapednet_tf.progress import say
from shapednet_tf.ready.location import model_folder
from shapednet_tf.report.asked import Asked, checked
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.result import Report
from shapednet_tf.report.validation import write_report
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.columns import asked_columns, with_asked_columns
from shapednet_tf.run.facts import example_cards, run_facts
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.schema.columns import RESULTS
from shapednet_tf.schema.inputs import exam_columns, result_columns
from shapednet_tf.schema.records import Record
from shapednet_tf.stats.equations import equation_offsets
from shapednet_tf.tables.results import kept_columns
from shapednet_tf.tables.visits import DATE, check_visits
from shapednet_tf.training.stored import digests, load_fitted, model_id, stored_finder, stored_model

EXPORTERS = {"saved_model": write_saved_model, "litert": write_litert, "web": write_web}
EXPORT_FOLDERS = {
    "saved_model": "export/shapednet",
    "litert": "export/shapednet_litert",
    "web": "export/shapednet_web",
}


class Run:
    def __init__(self, folder: str | Path, finder: Finder | None = None) -> None:
        """`folder` may be "ready". `finder` is the run's own, where the caller has it loaded already."""
        self.folder, self._finder = model_folder(folder), finder
        self._files = RunFolder(self.folder)
        self.config = self._files.config
        self.settings, self.target = self.config.settings, self.config.target

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        return cls(folder)

    @cached_property
    def model(self) -> Any:
        """The Keras model of the best epoch."""
        return stored_model(self._files)

    @cached_property
    def signatures(self) -> Signatures:
        """The whole model, as a graph."""
        network, finder = self.settings.network, self._finder
        if self.settings.finder and not finder:
            finder = Finder(stored_finder(self._files), network.canvas_px, network.looks)
        encoder = encoder_for(self.model, self.settings, finder)
        fitted = load_fitted(self._files, encoder.feature_count)
        its_id = self.config.model_id or model_id(
            digests(self.model, finder.model if finder else None, fitted)
        )
        return Signatures(
            encoder, fitted, its_id, self.config.synthetic, self.config.notice, self.config.encoder_id
        )

    @property
    def fitted(self) -> Fitted:
        return self.signatures.fitted

    @property
    def model_id(self) -> str:
        return self.signatures.model_id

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
    def exams(self) -> pd.DataFrame:
        return self._files.exams

    @property
    def metrics(self) -> dict[str, Any]:
        return self._files.metrics

    def predict(self, photos: Source | Iterable[Source], inputs: Given = None) -> list[Record]:
        """One record for each photo, in order. A photo is a path, a folder of photos, or a file's bytes."""
        return self.predictor.predict(photos, inputs)

    def predict_person(self, photos: Source | Iterable[Source], inputs: Given = None) -> Record:
        return self.predictor.predict_person(photos, inputs)

    def evaluate(
        self,
        cohort: Tables | None = None,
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
            results, table = Results(self.predictions, self.exams), Path(self.config.cohort)
            asked = cast(Asked, self._asked() | {name: value for name, value in asked.items() if value})
        else:
            cohort = self.with_targets(cohort)
            asked_columns(cohort, asked)  # A wrong name is refused before the photos are read.
            (rows, known), table = self.new_people(cohort), cohort.path
            check_visits(rows, asked["visits"], cohort.target)
            results = self._reported(
                results_of(external.read_cohort(rows, self.signatures), self.fitted, cohort.target)
            )
            facts = replace(
                facts,
                inputs_of={name: facts.inputs_of[name] for name in cohort.targets},
                external=True,
                left_out_people=known,
                notes=(),
                in_table=cohort.size,
                excluded=cohort.excluded,
                site_offsets={},
                equation_offsets=equation_offsets(self.predictions.query("split == 'train'"))
                if self.config.cohort
                else {},
            )
        results, asked = with_asked_columns(
            results, asked, lambda: cohort or self._own_cohort(), cohort is None
        )
        if out is None and (cohort is not None or examples):
            # The run's own report stays free of photos and of other cohorts.
            home = self.folder if self.config.cohort else Path()  # Nobody would look in the cache.
            names = (home / "evaluations" / f"{table.stem}-{number}" for number in count(1))
            out = next(folder for folder in names if not folder.exists())
        seen_in = self.folder if cohort is None else None
        cards = (
            example_cards(self.config, facts.target, _located(results.predictions, table.parent))
            if examples
            else []
        )
        return self._report(results, out or self.folder, facts, examples=cards, seen_in=seen_in, **asked)

    def test_rows(self, cohort: Cohort | None = None) -> pd.DataFrame:
        """The readable photos to test on, with `path` and `reference`: the run's own, or another cohort's."""
        if cohort is not None:
            rows = self.new_people(cohort)[0].dropna(subset="sha256")
            return rows.assign(reference=rows.get(self.target))
        return _located(self.predictions, Path(self.config.cohort).parent)

    def export(
        self,
        folder: str | Path | None = None,
        format: Literal["saved_model", "litert", "web"] = "saved_model",
    ) -> Path:
        """Check the model and publish it as the next numbered version under `folder`."""
        if format not in EXPORTERS:
            raise InputError(f"There is no format '{format}'. Choose from {', '.join(EXPORTERS)}.")
        card = model_card(self._files, self.signatures)
        return publish(
            Path(folder or EXPORT_FOLDERS[format]),
            lambda scratch: EXPORTERS[format](self.signatures, scratch, card),
        )

    def finish(self, results: Results, cohort: Cohort, asked: Asked) -> None:
        """Write the report and the first SavedModel of a model that has just been fitted."""
        if not (facts := self._facts()).half_width:
            say(f"{facts.calibration_people} held-out people are too few to give predictions an interval.")
        say("Writing the report and the SavedModel.")
        results, asked = with_asked_columns(self._reported(results), asked, lambda: cohort, False)
        self.evaluation = self._report(results, self.folder, facts, **asked)
        self.export(self.folder / run_files.SAVED_MODEL)

    @cached_property
    def evaluation(self) -> Report:
        """The report on the run's own cohort, as it was last written. Nothing is written again."""
        results = Results(self.predictions, self.exams)
        return self._report(results, self.folder, self._facts(), write=False, **self._asked())

    def __repr__(self) -> str:
        twins = ", synthetic" if self.config.synthetic else ""
        return f"Run({str(self.folder)!r}: {self.settings.preset}, {self.target}{twins})"

    def _asked(self) -> Asked:
        """What was last asked of the run's report."""
        metrics = self.metrics if (self.folder / run_files.METRICS).exists() else {}
        return checked(metrics.get("asked", {}))

    def _report(self, results: Results, folder: str | Path, facts: RunFacts, **options: Any) -> Report:
        predictions, exams = (table.reset_index(drop=True) for table in results)
        return write_report(predictions, folder, exams=exams, facts=facts, history=self.history, **options)

    def _reported(self, results: Results) -> Results:
        """Without the lab's own columns, and without what only the model needs."""
        targets, inputs, quantities = self.config.targets, self.settings.inputs, self.fitted.quantities
        ours = ([*RESULTS, "exam", "used", *result_columns(targets, inputs)], exam_columns(quantities))
        return Results(
            *(
                pd.concat(
                    [
                        kept_columns(rows, list(rows.filter([*quantities, *inputs, DATE])))[0],
                        rows.filter(names),
                    ],
                    axis=1,
                )
                for rows, names in zip(results, ours, strict=True)
            )
        )

    def _own_cohort(self) -> Cohort:
        return self._files.cohort().without_excluded()

    def with_targets(self, cohort: Tables) -> Cohort:
        """The cohort with those of the run's targets that it has. It keeps its own first, if that is one."""
        cohort = read_cohorts(cohort, "").without_excluded()
        require_encoder(cohort, self.config.encoder_id, self.folder.name)
        names = [cohort.target] * (cohort.target in self.config.targets) + list(self.config.targets)
        known = [name for name in names if name in cohort.table and cohort.table[name].notna().any()]
        return cohort.with_target(known or self.target)

    def new_people(self, cohort: Cohort) -> tuple[pd.DataFrame, int]:
        """A cohort's rows less those of people whom the model learned from, and how many people those are."""
        cohort = with_inputs(self.with_targets(cohort), self.settings.inputs)
        builds_on_ready = self.config.from_ready or bool(self.config.provenance)
        of_shapes = self.predictor if self.config.encoder_id and not has_shape(cohort.table).all() else None
        return external.new_people(
            cohort, self.settings.views, self._files.trained_on, builds_on_ready, of_shapes
        )

    def _facts(self) -> RunFacts:
        return run_facts(self._files, self.signatures)


def _located(predictions: pd.DataFrame, photos_at: Path) -> pd.DataFrame:
    """The readable test rows, with the `path` of each photo."""
    tested = predictions[predictions["split"] == "test"].dropna(subset="estimate")
    if (tested := tested[~tested["photo"].str.fullmatch(SHAPE_ROW)]).empty:
        raise InputError("This needs photos, and a shape table has none.")
    paths = locate(tested["photo"], photos_at)
    if gone := next((path for path in paths if not Path(path).exists()), None):
        raise InputError(f"{gone} is no longer there. Name the cohort's table where it is now.")
    return tested.assign(path=paths)
