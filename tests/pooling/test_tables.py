"""Reading shape tables, several tables as one, and the `exclude` column."""

import numpy as np
import pandas as pd
import pytest

from shapednet_tf import Cohort, InputError, check_cohort, train
from shapednet_tf.cohort.pooling import read_cohorts
from shapednet_tf.cohort.shapes import stored_shapes
from shapednet_tf.cohort.split import fold_sites
from shapednet_tf.schema.shapes import SHAPE_COLUMNS


def test_a_table_that_a_spreadsheet_saved_again_has_the_same_numbers(site_rows, saved):
    table = site_rows("north", 12)
    for path in (
        saved("plain", table),
        saved("german", table.rename(columns=str.upper), sep=";", decimal=","),
    ):
        cohort = Cohort.read(path)
        assert not check_cohort(cohort).problems
        np.testing.assert_allclose(stored_shapes(cohort.table).numbers, table[SHAPE_COLUMNS], atol=1e-6)


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [
        ("shape_07", None, "missing or damaged"),
        ("shape_07", 1234, "missing or damaged"),
        ("status", "fine", "not one of ok"),
    ],
)
def test_a_damaged_row_is_named_with_its_table(site_rows, saved, column, value, cause):
    (table := site_rows("north", 12)).loc[3, column] = value
    with pytest.raises(InputError, match=f"row 5 of north.csv: .*{cause}"):
        check_cohort(
            read_cohorts([saved("south", site_rows("south", 12)), saved("north", table)])
        ).raise_errors()


def test_what_must_not_be_pooled_is_refused(site_rows, saved, tmp_path):
    north, south = site_rows("north", 12), site_rows("south", 12)
    first = saved("north", north)
    wrong = {
        "different encoders": [first, saved("later", south.assign(encoder="shape9-abc"))],
        "named twice": [first, first],
        "same photo as row 2 of north.csv": [
            first,
            saved("again", north.assign(subject_id=south["subject_id"])),
        ],
        "no site says": [
            first,
            saved("unnamed", south.assign(subject_id=north["subject_id"]).drop(columns="site")),
        ],
        "pounds.csv.*weight_kg": [first, saved("pounds", south.assign(weight_kg=2.2 * south["weight_kg"]))],
        "not a whole shape table": [saved("short", north.drop(columns="shape_60"))],
        "from encoder shape9-abc": [tmp_path / "later.csv"],
    }
    for cause, tables in wrong.items():
        with pytest.raises(InputError, match=cause):
            train(tables, tmp_path / "run")
    with pytest.raises(InputError, match="reads more of a photo than a shape table holds"):
        train(first, tmp_path / "run", "compact")
    assert not (tmp_path / "run").exists()


def test_two_sites_may_use_the_same_ids_and_a_table_without_a_site_is_one(site_rows, saved):
    north, south, east = (site_rows(name, 12) for name in ("north", "south", "east"))
    tables = [
        saved("a", north),
        saved("b", south.assign(subject_id=north["subject_id"])),
        saved("east", east.drop(columns="site")),
    ]
    cohort = read_cohorts(tables)
    assert cohort.table.groupby("site")["subject_id"].nunique().to_dict() == {
        "east": 12,
        "north": 12,
        "south": 12,
    }
    assert cohort.size == (36, 36)
    assert (
        pd.crosstab(cohort.table["site"], fold_sites(cohort, 0)).to_numpy().tolist()
        == (12 * np.eye(3)).tolist()
    )
    with pytest.raises(InputError, match="two sites or more"):
        fold_sites(Cohort.read(tables[0]), 0)


def test_an_excluded_row_is_counted_and_its_faults_stop_nothing(site_rows, saved):
    table = site_rows("north", 14).assign(
        exclude=["moved", "0", "No", "FALSE", "after review: odd", "yes", *[None] * 8]
    )
    table.loc[0, ["weight_kg", "body_fat_pct"]] = 9999, None
    cohort = Cohort.read(saved("north", table))
    assert not check_cohort(cohort).errors
    kept = cohort.without_excluded()
    assert (len(kept.table), kept.excluded, kept.size) == (12, (2, 2), (14, 14))
