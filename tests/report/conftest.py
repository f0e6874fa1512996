import numpy as np
import pandas as pd
import pytest

from shapednet_tf.presets import PRESETS
from shapednet_tf.report.facts import RunFacts


@pytest.fixture(scope="session")
def make_predictions():
    """Made-up results of a model whose errors have the SD `noise`."""

    def make(people=300, photos=1, noise=1.5, seed=0):
        random = np.random.default_rng(seed)
        female = np.arange(people) % 2
        height, waist = random.normal(176 - 13 * female, 6), random.normal(92, 11, people)
        rows = pd.DataFrame(
            {
                "subject_id": [f"patient-{number:04}" for number in range(people)],
                "split": np.resize(["test", "train", "test", "validation", "train"], people),
                "sex": np.where(female, "female", "male"),
                "age": random.integers(18, 66, people),
                "height_cm": height,
                "weight_kg": (waist / 3.4 + random.normal(0, 2, people)) * (height / 100) ** 2,
                "waist_cm": waist,
                "reference": (66 - 20 * height / waist + 12 * female + random.normal(0, 4, people)).clip(6),
            }
        )
        rows["estimate"] = rows["reference"] + random.normal(0, 0.9 * noise, people)
        rows = rows.loc[rows.index.repeat(photos)].reset_index(drop=True)
        rows["estimate"] += random.normal(0, 0.436 * noise, len(rows))
        return rows.assign(
            photo=[f"private/folder/{number}.jpg" for number in rows.index],
            view="front",
            low=rows["estimate"] - 1.645 * noise,
            high=rows["estimate"] + 1.645 * noise,
            status=np.where(random.random(len(rows)) < 0.04, "cut_off", "ok"),
            confidence=random.uniform(0.7, 1, len(rows)),
            iou=random.beta(25, 3, len(rows)),
            synthetic=False,
        )

    return make


@pytest.fixture(scope="session")
def facts():
    settings = PRESETS["compact"].settings.changed(
        {"epochs": 12, "learning_rate": 0.002, "seed": 7, "network.mirror_average": False}
    )
    return RunFacts(
        "body_fat_pct",
        synthetic=False,
        settings=settings,
        start="random weights",
        parameters=812_345,
        best_epoch=11,
        half_width=2.47,
        calibration_people=60,
        versions={"tensorflow": "2.22.1"},
    )


@pytest.fixture(scope="session")
def history():
    epoch = np.arange(1, 13)
    curves = {"loss": 9 / epoch**1.5, "mae": 1 + 4 / epoch, "iou": 0.92 - 0.4 / epoch}
    curves |= {
        f"loss_{term}": size / epoch for term, size in {"xy": 3, "wh": 1, "fat": 0.2, "class": 0}.items()
    }
    return pd.DataFrame({"epoch": epoch, **curves, **{f"val_{name}": 1.05 * v for name, v in curves.items()}})
