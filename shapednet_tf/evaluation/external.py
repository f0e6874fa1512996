"""A model on a cohort that it was not fitted on."""

import pandas as pd

from shapednet_tf.cohort.check import check_cohort
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.exams import with_exams
from shapednet_tf.cohort.views import in_views
from shapednet_tf.encoders.encoder import Encoder, Reading, joined
from shapednet_tf.encoders.shape import stored_reading
from shapednet_tf.errors import InputError
from shapednet_tf.evaluation import training_subjects
from shapednet_tf.evaluation.results import evidence_table
from shapednet_tf.images.canvas import Canvas, map_canvases
from shapednet_tf.inference.model import Model
from shapednet_tf.prediction.encoding import with_shapes
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.progress import say
from shapednet_tf.tables.problems import raise_errors
from shapednet_tf.wording import counted


def new_people(
    cohort: Cohort,
    views: tuple[str, ...],
    trained_on: pd.DataFrame,
    builds_on_ready: bool,
    of_shapes: Predictor | None,
) -> tuple[pd.DataFrame, int]:
    """The rows to test on, with the facts from `check`, and how many people the model already knew.

    `of_shapes` is the model itself, if its encoder is `shape`. It reads the photos now, to know them by their
    numbers.
    """
    findings = check_cohort(cohort)
    # An unreadable photo is a result here, as it would be in use. Any other error is the table's.
    unreadable = cohort.table.loc[findings.photos["sha256"].isna(), "photo"]
    about_photo = tuple(f"{photo}: " for photo in unreadable)
    raise_errors(cohort.path, [p for p in findings.errors if not p.message.startswith(about_photo)])
    for problem in findings.errors:
        say(f"warning: {problem}")
    if of_shapes:
        cohort = with_shapes(cohort, findings.photos, of_shapes)
    known = training_subjects.known_people(cohort, findings.photos, trained_on)
    if builds_on_ready:
        known |= set(cohort.table["subject_id"][training_subjects.known_to_ready(cohort, findings.photos)])
    table = in_views(cohort, views, needs_each=False).table
    rows = table.assign(**findings.photos.loc[table.index], split="test", used=False)[
        ~table["subject_id"].isin(known)
    ]
    if rows.empty:
        raise InputError(
            f"The model has learned from everybody in {cohort.path} (the same id or the same photo), so "
            "nobody is left to test on. If these are other people, name the two sites with --site, or give "
            "them ids of their own."
        )
    if rows["sha256"].isna().all():
        findings.raise_errors()
    if known:
        say(f"Left out {counted(len(known), 'person', 'people')} whom the model has learned from.")
    return rows.drop(columns="fold", errors="ignore"), len(known)


def read_cohort(rows: pd.DataFrame, model: Model) -> pd.DataFrame:
    """The `evidence_table` of a cohort's rows, with their exams. It is empty for an unreadable photo."""
    estimator = model.fitted.estimator
    rows = rows.reindex(columns=rows.columns.union([*estimator.targets, *estimator.inputs], sort=False))
    rows = with_exams(rows, [*estimator.targets, *estimator.inputs])
    readable = rows[rows["sha256"].notna()]
    reading = (
        stored_reading(readable) if model.encoder_id else _read(readable["path"].tolist(), model.encoder)
    )
    return pd.concat(
        [evidence_table(readable, reading, model.fitted), rows.drop(readable.index)]
    ).sort_index()


def _read(paths: list[str], encoder: Encoder) -> Reading:
    return joined(
        map_canvases(
            lambda batch: encoder.read_canvases(list(map(_canvas, batch))), paths, encoder.network.canvas_px
        )
    )


def _canvas(item: Canvas | InputError) -> Canvas:
    if isinstance(item, InputError):
        raise InputError(f"A photo changed while the cohort was being read: {item}")
    return item
