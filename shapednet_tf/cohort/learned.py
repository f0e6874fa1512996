"""Who a model has learned from, so that it is never tested on them."""

from pathlib import Path

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.fingerprints import same_pictures

COLUMNS = ["subject_id", "sha256", "fingerprint"]


def identify(cohort: Cohort, photos: pd.DataFrame) -> pd.DataFrame:
    """What recognises each row. `photos` is from `check_cohort`. A path that stands in for an id is no id."""
    return photos.assign(subject_id=cohort.table["subject_id"] if cohort.has_ids else None)[COLUMNS]


def known_people(cohort: Cohort, photos: pd.DataFrame, learned: pd.DataFrame) -> set[str]:
    """The cohort's people who share an id, or a picture even if saved again, with the `learned` rows."""
    rows = identify(cohort, photos)
    same_id = rows["subject_id"].isin(learned["subject_id"].dropna())
    same_picture = rows["sha256"].isin(learned["sha256"]) | same_pictures(
        rows["fingerprint"], learned["fingerprint"]
    )
    return set(cohort.table.loc[same_id | same_picture, "subject_id"])


def write(rows: pd.DataFrame, path: Path) -> None:
    rows.to_json(path, orient="records", lines=True)


def read(path: Path) -> pd.DataFrame:
    return pd.read_json(path, lines=True, dtype=False).reindex(columns=COLUMNS)
