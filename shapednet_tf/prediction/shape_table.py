"""`encode`: a cohort as a shape table, which can leave the lab without its photos, ids or dates."""

import hashlib
import hmac
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from platformdirs import user_data_path

from shapednet_tf.cohort.check import check_cohort
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.exams import occasions, with_exams
from shapednet_tf.cohort.exclusions import AFTER_REVIEW, EXCLUDE, after_review
from shapednet_tf.cohort.shapes import ENCODED_BY, has_shape, stored_shapes
from shapednet_tf.errors import InputError
from shapednet_tf.evaluation.training_subjects import identify, seen_by_ready
from shapednet_tf.files import replacing
from shapednet_tf.prediction.encoding import with_shapes
from shapednet_tf.progress import say
from shapednet_tf.schema.checks import OK
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.ids import id_key
from shapednet_tf.schema.measures import MEASURES
from shapednet_tf.schema.shapes import DECIMALS, ENCODER, SEEN_BY_READY, SHAPE_COLUMNS, STATUS
from shapednet_tf.schema.verdicts import verdict_on
from shapednet_tf.schema.views import facing_of
from shapednet_tf.tables.visits import followed, visit_order
from shapednet_tf.tables.writing import write_table
from shapednet_tf.wording import counted

PSEUDONYM_DIGITS = 16
PERSONAL = (
    "It has no photo, id or date. It is still personal data, as tape measures are: share it only as your "
    "consent and your ethics approval allow."
)


@dataclass(frozen=True, repr=False)
class Encoded:
    path: Path
    key_path: Path  # which links its ids to the lab's own, and stays in the lab
    table: pd.DataFrame

    def __repr__(self) -> str:
        refused = self.table[STATUS][self.table[STATUS] != OK].value_counts()
        causes = ", ".join(f"{count:,} {status}" for status, count in refused.items())
        people = counted(self.table["subject_id"].nunique(), "person", "people")
        return "\n".join(
            [
                f"{self.path}: {counted(len(self.table), 'photo')} of {people}. {PERSONAL}",
                *[f"No model will learn from or answer these: {causes}. `shapednet check` says why."]
                * bool(causes),
                f"{self.key_path} links its ids to yours. Keep that file in the lab.",
            ]
        )


def encode(cohort: Cohort | str | Path, out: str | Path, *, visits: Sequence[str] = ()) -> Encoded:
    """Write the shape table `out`, and beside it the key to its ids. `visits` gives their order."""
    out = Path(out)
    if out.suffix.lower() != ".csv":
        raise InputError(f"{out} will be a CSV table; give --out a name that ends in .csv.")
    key_path = out.with_stem(f"{out.stem}_key")
    if taken := next((path for path in (out, key_path) if path.exists()), None):
        raise InputError(f"{taken} exists already, and is never overwritten; give --out another name.")
    cohort = (cohort if isinstance(cohort, Cohort) else Cohort.read(cohort)).without_excluded()
    if has_shape(cohort.table).any():
        raise InputError(f"{cohort.path} is a shape table already.")
    (findings := check_cohort(cohort)).raise_errors()
    for problem in findings.warnings:
        say(f"warning: {problem}")
    measures = [
        name for name in dict.fromkeys(["sex", *MEASURES, *cohort.targets]) if name in cohort.given_columns
    ]
    cohort = cohort.with_table(with_exams(cohort.table, measures))
    visit = _visit_numbers(cohort.table, visits)  # Before the photos are read, as it may have to be asked.

    rows = with_shapes(cohort, findings.photos).table
    shapes = stored_shapes(rows)
    views = pd.Series(np.take(VIEWS, shapes.view.argmax(axis=1)), rows.index)
    if (turned := views.map(facing_of) != rows["view"].map(facing_of)).any():
        say(
            f"warning: {counted(turned.sum(), 'photo')} seem to be from another view than the table says, "
            "and get that one."
        )
    table = pd.concat(
        [
            pd.DataFrame({"subject_id": _pseudonyms(cohort, findings.photos), "visit": visit}).dropna(
                axis=1, how="all"
            ),
            rows.filter(["site"]),
            # An age with decimals, beside a known day, is a date of birth.
            rows[measures].assign(**np.floor(rows[measures].filter(["age"]))),
            _flags(rows, seen_by_ready(findings.photos["sha256"])),
            pd.DataFrame(
                {"view": views, STATUS: [each.status for each in map(verdict_on, shapes.signs, views)]}
            ),
            rows[ENCODED_BY].rename(ENCODER),
            pd.DataFrame(shapes.numbers.astype(float).round(DECIMALS), rows.index, SHAPE_COLUMNS),
        ],
        axis=1,
    )
    # The cohort's own order would tell who is who.
    table = table.sort_values([*table.filter(["subject_id", "visit", "view"]), SHAPE_COLUMNS[0]])
    key = pd.DataFrame({"shared_id": table["subject_id"]}).join(rows[["subject_id", "photo"]])
    for frame, path in ((key, key_path), (table, out)):
        with replacing(path, private=True) as file:
            write_table(frame, file)
    return Encoded(out, key_path, table.reset_index(drop=True))


def _visit_numbers(table: pd.DataFrame, asked: Sequence[str]) -> pd.Series:
    """Each person's visits counted from 1, since a visit's name may be a date. Empty if nobody has two."""
    places = pd.Series(0.0, table.index)
    if followed(table, pd.Series(True, table.index)):
        places = visit_order(table, asked).places.fillna(0)
    order = table.groupby([places, occasions(table)]).ngroup()
    numbers = order.groupby(table["subject_id"]).rank(method="dense").astype("Int64")
    return numbers.where(pd.Series(numbers.max() > 1, table.index))


def _flags(rows: pd.DataFrame, seen: pd.Series) -> pd.DataFrame:
    """Only those that some row has. A reason for an exclusion is the lab's own text, and stays there."""
    flags = pd.DataFrame({"synthetic": rows["synthetic"], SEEN_BY_READY: seen, EXCLUDE: after_review(rows)})
    flags = flags.loc[:, flags.any()]
    return flags.assign(**flags.filter([EXCLUDE]).map({True: AFTER_REVIEW, False: None}.get))


def _pseudonyms(cohort: Cohort, photos: pd.DataFrame) -> pd.Series:
    """The same whenever this user encodes a person, so that a later table does not pass them off as new."""
    own, secret = identify(cohort, photos).fillna(""), _secret()
    ids = (
        own["subject_id"]
        if cohort.has_ids
        else own["sha256"].groupby(cohort.table["subject_id"]).transform("first")
    )
    texts = (
        f"{id_key(site)}\0{id_key(person)}".encode() for site, person in zip(own["site"], ids, strict=True)
    )
    # Letters alone: a spreadsheet would take 12e34 for a number, and digits could spell somebody's real id.
    digests = (hmac.digest(secret, text, hashlib.sha256)[:PSEUDONYM_DIGITS] for text in texts)
    return pd.Series(["".join(chr(ord("a") + byte % 26) for byte in digest) for digest in digests], own.index)


def _secret() -> bytes:
    if not (path := user_data_path("shapednet_tf") / "pseudonyms.key").exists():
        with replacing(path, private=True) as file:
            file.write_bytes(secrets.token_bytes(32))
    return path.read_bytes()
