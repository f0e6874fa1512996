import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from shapednet_tf.cohort.cohort import Cohort


def _picture(seed, size=(90, 160)):
    """Soft blotches: a different picture for each seed, and cheap to make."""
    blotches = np.random.default_rng(seed).integers(0, 256, (12, 8, 3), np.uint8)
    return Image.fromarray(cv2.resize(blotches, size, interpolation=cv2.INTER_CUBIC))


@pytest.fixture
def picture():
    return _picture


@pytest.fixture
def lab(tmp_path):
    """Write a faultless cohort and return its path. A keyword replaces a column, or single cells by row."""

    def write(people=12, **changes):
        (tmp_path / "photos").mkdir(exist_ok=True)
        table = pd.DataFrame(
            {
                "subject_id": [f"{number:03d}" for number in range(people)],
                "photo": [f"photos/{number:03d}_front.jpg" for number in range(people)],
                "sex": np.resize(["F", "M"], people),
                "height_cm": np.linspace(155, 190, people).round(1),
                "weight_kg": np.linspace(55, 95, people).round(1),
                "body_fat_pct": np.linspace(12, 40, people).round(1),
            },
            index=range(2, people + 2),
            dtype=object,
        )
        for seed, photo in enumerate(table["photo"]):
            _picture(seed).save(tmp_path / photo, quality=92)
        for name, change in changes.items():
            if change is None:
                del table[name]
            elif isinstance(change, dict):
                table[name] = pd.Series({**table.get(name, {}), **change}, dtype=object)
            else:
                table[name] = change
        table.to_csv(tmp_path / "cohort.csv", index=False)
        return tmp_path / "cohort.csv"

    return write


@pytest.fixture(scope="session")
def twins(tmp_path_factory):
    """Augmenter twins with their true boxes."""
    from shapednet_tf.twins.write import write_twins

    return Cohort.read(write_twins(tmp_path_factory.mktemp("twins"), count=12, views=("front", "left")))
