import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.twins import draw_people
from shapednet_tf.twins.population import MEASURES, RANGES, complete, split_nhanes, terms


@pytest.fixture(scope="module")
def people():
    return draw_people(6000)


def quadratic_mae(people):
    x = np.column_stack([people[list(MEASURES)], people.sex == "female"])
    design = terms((x - x.mean(0)) / x.std(0), quadratic=True)
    return np.abs(design @ np.linalg.lstsq(design, people[BODY_FAT])[0] - people[BODY_FAT]).mean()


def test_fat_is_no_easier_to_guess_than_in_real_people(people):
    rfm = 64 - 20 * people.height_cm / people.waist_cm + 12 * (people.sex == "female")
    assert 3.0 < (rfm - people[BODY_FAT]).abs().mean() < 3.4
    assert 2.45 < quadratic_mae(people) < 2.7


@pytest.mark.parametrize("sex", ["female", "male"])
def test_measures_are_distributed_as_in_nhanes(people, data, sex):
    columns = [*MEASURES, BODY_FAT]
    real = pd.read_csv(data / "nhanes/adults_2011_2018.csv").query("sex == @sex")[columns]
    drawn = people.query("sex == @sex")[columns]
    assert ((drawn.mean() - real.mean()) / real.std()).abs().max() < 0.1
    assert (drawn.std() / real.std()).between(0.92, 1.08).all()
    assert (drawn.corr() - real.corr()).abs().max(axis=None) < 0.12


@settings(max_examples=8)
@given(st.integers(0, 2**40))
def test_a_seed_gives_its_own_plausible_people_whatever_the_count(seed):
    few, more, others = draw_people(3, seed), draw_people(6, seed), draw_people(6, seed + 1)
    pd.testing.assert_frame_equal(few, more.head(3))
    assert set(more.subject_id).isdisjoint(others.subject_id)
    assert all(more[column].between(*limits).all() for column, limits in RANGES.items())


def test_only_blanks_are_drawn_and_they_follow_the_rest():
    table = pd.DataFrame(
        {
            "subject_id": ["slim", "heavy", "measured"],
            "sex": "female",
            "height_cm": 165.0,
            "weight_kg": [50.0, 120.0, 70.0],
            "hip_cm": [None, None, 101.23],
        }
    )
    slim, heavy, measured = complete(table).hip_cm
    assert slim < 98 < 125 < heavy
    assert measured == 101.23


def test_the_shipped_model_never_saw_the_adults_who_are_scored_on(data, tmp_path):
    adults = pd.read_csv(data / "nhanes/adults_2011_2018.csv")
    fitted, scored = split_nhanes(adults)
    assert (len(fitted), len(scored)) == (1273, 1130)
    adults.loc[scored.index, [BODY_FAT, "waist_cm"]] *= 2
    (tmp_path / "nhanes").mkdir()
    adults.to_csv(tmp_path / "nhanes/adults_2011_2018.csv")
    for name in ("bodym", "nhanes/regional_2011_2018.csv", "nhanes/adults_1999_2004.csv"):
        (tmp_path / name).symlink_to(data / name)
    root = Path(__file__).parents[2]
    runpy.run_path(root / "tools/fit_population.py")["main"](tmp_path, tmp_path / "again.json")
    again, shipped = (
        json.loads(path.read_text())["chains"]["female"][BODY_FAT]["coefficients"]
        for path in (tmp_path / "again.json", root / "shapednet_tf/twins/data/population.json")
    )
    assert again == pytest.approx(shipped, abs=1e-5)
