"""Who a model has learned from, so that it is never tested on them."""

from pathlib import Path

import numpy as np
import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.shapes import KNOWN_TO_READY, marked_alike, marks
from shapednet_tf.images.fingerprints import same_pictures
from shapednet_tf.schema.ids import at_site, id_key
from shapednet_tf.schema.shapes import WEIGHTS

COLUMNS = ["subject_id", "site", "sha256", "fingerprint", "mark"]
READY_WEIGHTS = WEIGHTS / "ready.npz"
DIGEST_DIGITS = 12


def identify(cohort: Cohort, photos: pd.DataFrame) -> pd.DataFrame:
    """What recognises each row. `photos` is from `check_cohort`. A path that stands in for an id is no id."""
    table = cohort.table.reindex(columns=["subject_id", "site"]).astype(object)
    own = [
        person.removeprefix(at_site(site, "")) for person, site in table.fillna("").itertuples(index=False)
    ]
    return photos.assign(
        subject_id=own if cohort.has_ids else None, site=table["site"], mark=marks(cohort.table)
    )[COLUMNS]


def known_people(cohort: Cohort, photos: pd.DataFrame, learned: pd.DataFrame) -> set[str]:
    """The cohort's people who share an id, or a picture even if saved again, with the `learned` rows."""
    rows = identify(cohort, photos)
    ours, theirs = (
        table[["subject_id", "site"]]
        .dropna(subset="subject_id")
        .map(lambda text: id_key(str(text)), na_action="ignore")
        .astype(object)
        for table in (rows, learned)
    )
    pairs = ours.reset_index(names="index").merge(theirs.drop_duplicates(), on="subject_id")
    # Where either site is not known, the two may be one person.
    alike = pairs["site_x"].isna() | pairs["site_y"].isna() | (pairs["site_x"] == pairs["site_y"])
    same_id = rows.index.isin(pairs.loc[alike, "index"])
    same_picture = rows["sha256"].isin(learned["sha256"]) | same_pictures(
        rows["fingerprint"], learned["fingerprint"]
    )
    same_shape = marked_alike(rows["mark"], learned["mark"])
    return set(cohort.table.loc[same_id | same_picture | same_shape, "subject_id"])


def seen_by_ready(sha256: pd.Series) -> pd.Series:
    """Whether `ready` was fitted on each photo. Its error on those would flatter whatever builds on it."""
    with np.load(READY_WEIGHTS, allow_pickle=False) as saved:
        return sha256.str[:DIGEST_DIGITS].isin(saved["seen"])


def known_to_ready(cohort: Cohort, photos: pd.DataFrame) -> pd.Series:
    """The same for each row of a cohort. A shape table says so itself."""
    said = cohort.table.reindex(columns=[KNOWN_TO_READY])[KNOWN_TO_READY].eq(True)
    return seen_by_ready(photos["sha256"]) | said


def write(rows: pd.DataFrame, path: Path) -> None:
    rows.to_json(path, orient="records", lines=True)


def read(path: Path) -> pd.DataFrame:
    return pd.read_json(path, lines=True, dtype=False).reindex(columns=COLUMNS)
