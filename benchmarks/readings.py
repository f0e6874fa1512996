"""The default `fit` on photos that were read once, for benchmarks that take many fits.

The screening, the split, the regressions, the blend and the checks are `fit`'s own. Only the probes for
`altered` are left out, since they learn from changed copies of the photos.
"""

import hashlib
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from shapednet_tf import Cohort
from shapednet_tf.checks.fit_limits import person_statuses
from shapednet_tf.cohort.exams import with_exams
from shapednet_tf.cohort.inputs import choose_inputs
from shapednet_tf.cohort.split import fold_people, split_people
from shapednet_tf.encoders.choice import encoder_for
from shapednet_tf.encoders.encoder import Encoder, Reading, joined
from shapednet_tf.evaluation.results import evidence_table, results_of
from shapednet_tf.evaluation.training_subjects import seen_by_ready
from shapednet_tf.graph.finder import Finder, Sighting
from shapednet_tf.images.canvas import read_canvas
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.network.weights.finder_file import pretrained_finder
from shapednet_tf.presets import PRESETS
from shapednet_tf.schema.checks import OK
from shapednet_tf.schema.inputs import USUAL_INPUTS
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.schema.views import labels_of
from shapednet_tf.training.estimation import Estimation
from shapednet_tf.training.plan import DEFAULT_FOLDS, LARGE_COHORT
from shapednet_tf.training.pretrained import find_pretrained

SETTINGS = PRESETS["cutout"].settings
START = find_pretrained(SETTINGS, BODY_FAT)


@cache
def _encoder(with_finder: bool) -> Encoder:
    network = SETTINGS.network
    finder = Finder(pretrained_finder(), network.canvas_px, network.looks) if with_finder else None
    return encoder_for(START.model(network, 0), SETTINGS, finder)


def reading_file(photo: bytes, work: Path) -> Path:
    return work / "readings" / f"{hashlib.sha256(photo).hexdigest()}.pickle"


def read_photos(photos: Iterable[bytes], work: Path) -> Reading:
    def one(photo: bytes) -> Reading:
        if not (path := reading_file(photo, work)).exists():
            reading = _encoder(True).read_canvases([read_canvas(photo, SETTINGS.network.canvas_px)])
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(reading))
        return pickle.loads(path.read_bytes())

    return joined(map(one, photos))


@dataclass(frozen=True)
class Read:
    """A cohort, and what the frozen networks read in each of its photos."""

    cohort: Cohort
    reading: Reading

    @classmethod
    def of(cls, cohort: Cohort, work: Path) -> "Read":
        rows = with_exams(cohort.table, [*cohort.targets, *USUAL_INPUTS])
        return cls(
            cohort.with_table(rows.assign(split="test", width_px=1, height_px=1)),
            read_photos((Path(path).read_bytes() for path in rows["path"]), work),
        )

    @property
    def rows(self) -> pd.DataFrame:
        return self.cohort.table

    @property
    def people(self) -> pd.Series:
        return self.rows["subject_id"].drop_duplicates()

    def where(self, chosen: Any) -> "Read":
        chosen = np.asarray(chosen, bool)
        return Read(self.cohort.with_table(self.rows[chosen]), self.reading.rows(chosen))

    def seen_from(self, *views: str) -> "Read":
        return self.where(self.rows["view"].isin(labels_of(views)))

    def drawn(self, people: int, seed: int) -> tuple["Read", "Read"]:
        """So many people, and the rest."""
        chosen = self.rows["subject_id"].isin(self.people.sample(people, random_state=seed))
        return self.where(chosen), self.where(~chosen)

    def changed(self, **columns: Any) -> "Read":
        return replace(self, cohort=self.cohort.with_table(self.rows.assign(**columns)))

    def with_photos(self, places: np.ndarray) -> "Read":
        """Each row gets the photo of the row at its place."""
        return replace(self, reading=self.reading.rows(places))

    def evidence(self, fitted: Fitted) -> pd.DataFrame:
        return evidence_table(self.rows, self.reading, fitted)

    def exams(self, fitted: Fitted) -> pd.DataFrame:
        """As in `exams.csv`."""
        return results_of(self.evidence(fitted), fitted).exams


def fit_read(read: Read, views: Sequence[str] = ("front", "side"), seed: int = 0) -> Fitted:
    """The model that `fit` would deploy."""
    read = read.seen_from(*views)
    cohort = read.cohort.with_table(read.rows.drop(columns="split"))
    inputs_of, groups = choose_inputs(cohort, "auto"), _encoder(False).groups
    digests = read.rows["path"].map(lambda path: hashlib.sha256(Path(path).read_bytes()).hexdigest())
    ready = None if seen_by_ready(digests).any() else START.ready
    estimation = Estimation(SETTINGS.changed({"views": views}), inputs_of, groups, START.readout, ready=ready)
    if by_folds := len(read.people) < LARGE_COHORT:
        read = read.changed(split="train", fold=fold_people(cohort, DEFAULT_FOLDS, seed))
    else:
        read = read.changed(split=split_people(cohort, seed))
    known = (read.rows["split"] != "test").to_numpy()
    usable = read.where(known & (person_statuses(cast(Sighting, read.reading), views, known) == OK))

    def trained(on: pd.Series) -> Fitted:
        some = usable.where(on)
        return estimation.trained(some.reading, some.rows)

    fitted = trained(usable.rows["split"] == "train")
    everyone = usable.evidence(fitted)
    if not by_folds:
        return estimation.calibrated(fitted, everyone[everyone["split"] == "validation"], everyone)
    folds = usable.rows["fold"]
    held_out = [usable.where(folds == fold).evidence(trained(folds != fold)) for fold in folds.unique()]
    return estimation.calibrated(fitted, pd.concat(held_out), everyone)
