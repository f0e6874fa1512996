"""How far twins are from people: python benchmarks/twins_realism.py DATA_FOLDER

Population: is fat as hard to guess from the measures as it is in NHANES?
Bodies: do twins of NHANES adults have those adults' measures?
Silhouettes: does a model that has seen only twins read the BMI of BodyM's training people?
"""

import tempfile
from pathlib import Path

import cv2
import cyclopts
import numpy as np
import pandas as pd
from PIL import Image
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from threadpoolctl import threadpool_limits

from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.twins import draw_people, write_twins
from shapednet_tf.twins.body import fit_body, targets
from shapednet_tf.twins.measure import measure
from shapednet_tf.twins.outline import square_crop, widths
from shapednet_tf.twins.population import MEASURES, complete

# tools/fit_shape.py has seen the outlines of the rows before this one.
FIRST_SCORED_ROW = 800
THUMBNAIL_PX = 32
HELD_MEASURES = ("height", "volume", "waist", "hip", "arm")


def population_errors(people: pd.DataFrame) -> dict[str, float]:
    female = (people["sex"] == "female").astype(float)
    rfm = 64 - 20 * people["height_cm"] / people["waist_cm"] + 12 * female
    quadratic = make_pipeline(StandardScaler(), PolynomialFeatures(2), LinearRegression())
    fitted = cross_val_predict(
        quadratic, people[list(MEASURES)].assign(female=female), people[BODY_FAT], cv=5
    )
    return {
        "RFM MAE": (rfm - people[BODY_FAT]).abs().mean(),
        "quadratic MAE": (fitted - people[BODY_FAT]).abs().mean(),
    }


def body_errors(nhanes: pd.DataFrame) -> pd.DataFrame:
    """How far, in percent, fitted bodies are from their people's measures."""
    rng, misses = np.random.default_rng(0), []
    with threadpool_limits(1):
        for person in complete(nhanes).to_dict("records"):
            body, wanted = fit_body(person, rng), targets(person, rng)
            readings = measure(body.template, body.points)
            misses.append({name: 100 * abs(readings[name][0] / wanted[name] - 1) for name in HELD_MEASURES})
    return pd.DataFrame(misses).quantile([0.5, 0.99])


def features(path: Path) -> dict[str, np.ndarray]:
    crop = square_crop(np.asarray(Image.open(path).convert("L")))
    thumbnail = cv2.resize(crop / 255, (THUMBNAIL_PX, THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    return {"widths": widths(crop).ravel(), "pixels": thumbnail.ravel()}


def read_features(folder: Path, photos: pd.Series) -> pd.DataFrame:
    return pd.DataFrame([features(folder / photo) for photo in photos])


def transfer_errors(data: Path, count: int, view: str) -> pd.DataFrame:
    real = pd.read_csv(data / "bodym/train.csv").iloc[FIRST_SCORED_ROW:]
    real_bmi = real["weight_kg"] / (real["height_cm"] / 100) ** 2
    real_features = read_features(data / "bodym", real["front" if view == "front" else "side"])
    with tempfile.TemporaryDirectory() as folder:
        twins = pd.read_csv(write_twins(folder, count=count, scene="silhouette", views=[view]))
        twin_features = read_features(Path(folder), twins["photo"])

    ridge = RidgeCV(np.logspace(-3, 2, 11))
    errors = {"the mean of the real people": real_bmi.mean() - real_bmi}
    for kind in real_features:
        x_real, x_twins = np.stack(real_features[kind].tolist()), np.stack(twin_features[kind].tolist())
        errors[f"{kind}, fitted on twins"] = (
            np.exp(ridge.fit(x_twins, np.log(twins["bmi"])).predict(x_real)) - real_bmi
        )
        errors[f"{kind}, fitted on people"] = (
            np.exp(cross_val_predict(ridge, x_real, np.log(real_bmi))) - real_bmi
        )
    table = pd.DataFrame(errors)
    return pd.DataFrame({"BMI MAE": table.abs().mean(), "bias": table.mean()})


def main(data: Path, count: int = 1000, view: str = "front") -> None:
    """Compare `count` twins with the people under `data`. BodyM's side masks match the view `right`."""
    nhanes = pd.read_csv(data / "nhanes/adults_2011_2018.csv").dropna()
    populations = {"NHANES": nhanes, "twins": draw_people(10_000)}
    print(pd.DataFrame({name: population_errors(people) for name, people in populations.items()}).T.round(2))
    print(body_errors(nhanes.iloc[::4]).round(2))
    print(transfer_errors(data, count, view).round(2))


if __name__ == "__main__":
    cyclopts.run(main)
