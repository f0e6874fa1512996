import numpy as np
import pandas as pd
import pytest

from shapednet_tf.schema.shapes import SHAPE_COLUMNS, shipped_encoder_id
from shapednet_tf.twins import draw_people


@pytest.fixture(scope="session")
def site_rows():
    """Rows of a shape table with made-up numbers, of which the first tells the person's fat."""

    def rows(site, count=60, offset=0.0):
        rng, people = np.random.default_rng(seed := sum(site.encode())), draw_people(count, seed=seed)
        numbers = pd.DataFrame(rng.normal(0, 0.05, (count, len(SHAPE_COLUMNS))), columns=SHAPE_COLUMNS)
        numbers[SHAPE_COLUMNS[22:30]] *= 10
        numbers["shape_01"] += (people["body_fat_pct"] + rng.normal(0, 3, count) - 33) / 9
        table = people[["subject_id", "sex", "age", "height_cm", "weight_kg", "body_fat_pct"]].assign(
            body_fat_pct=people["body_fat_pct"] + offset,
            site=site,
            view="front",
            status="ok",
            encoder=shipped_encoder_id(),
        )
        return table.join(numbers.round(3))

    return rows


@pytest.fixture
def saved(tmp_path):
    def save(name, table, **options):
        table.to_csv(path := tmp_path / f"{name}.csv", index=False, **options)
        return path

    return save
