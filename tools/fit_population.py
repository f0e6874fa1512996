"""Fit the twins' population model: python tools/fit_population.py DATA_FOLDER

NHANES gives age, size, tape measures and DXA fat. BodyM's training people give the circumferences that
NHANES does not take. Only coefficients and quantiles of residuals are kept. The adults whose twins
benchmarks/accuracy.py scores on are left out.
"""

import json
from pathlib import Path

import cyclopts
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV

from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.twins.population import (
    COMPOSITION,
    MEASURES,
    PROPORTIONS,
    SEXES,
    Link,
    split_nhanes,
    terms,
    typical,
)

OUT = Path(__file__).parents[1] / "shapednet_tf/twins/data/population.json"
# The outermost residuals are mostly slips of the tape or the keyboard.
RANKS = np.linspace(0, 1, 101).clip(0.003, 0.997)
# The two studies take the waist at different sites, so it cannot carry over from one to the other.
SHARED_MEASURES = ["height_cm", "weight_kg", "hip_cm"]


def fit_link(people: pd.DataFrame, output: str, inputs: list[str], quadratic: bool) -> Link:
    logs = np.log(people[[*inputs, output]].dropna())
    x, y = logs[inputs].to_numpy(), logs[output].to_numpy()
    z = (x - x.mean(0)) / x.std(0)
    design, linear = terms(z, quadratic), terms(z, False)
    ridge = RidgeCV(np.logspace(-2, 2, 9), scoring="neg_mean_squared_error", store_cv_results=True)
    ridge.fit(design, y)
    coefficients = ridge.coef_.copy()
    coefficients[0] += ridge.intercept_
    # Leave-one-out residuals: those of the fit itself would make the population too easy.
    residuals = y - ridge.cv_results_[:, list(ridge.alphas).index(ridge.alpha_)]
    size = np.abs(residuals)
    log_scatter = np.linalg.lstsq(linear, size / size.mean() - 1)[0]
    return Link(
        inputs=inputs,
        mean=x.mean(0).round(5).tolist(),
        sd=x.std(0).round(5).tolist(),
        quadratic=quadratic,
        coefficients=coefficients.round(6).tolist(),
        log_scatter=log_scatter.round(4).tolist(),
        residual_quantiles=np.quantile(residuals / np.exp(linear @ log_scatter), RANKS).round(4).tolist(),
    )


def fit_chain(nhanes: pd.DataFrame, bodym: pd.DataFrame, earlier: pd.DataFrame) -> dict[str, Link]:
    chain = {name: fit_link(nhanes, name, list(MEASURES[:step]), True) for step, name in enumerate(MEASURES)}
    for step, name in enumerate(PROPORTIONS):
        chain[name] = fit_link(bodym, name, [*SHARED_MEASURES, *PROPORTIONS[:step]], False)
    # Only one survey in four took the hip. The others' people still show what the other measures say of fat.
    hips = nhanes["hip_cm"].fillna(typical(chain["hip_cm"], nhanes))
    chain[BODY_FAT] = fit_link(nhanes.assign(hip_cm=hips), BODY_FAT, list(MEASURES), True)
    # Each region follows the total, so that a twin's results agree with each other.
    known = ["age", "height_cm", "weight_kg", "waist_cm", "arm_cm", BODY_FAT]
    for name in COMPOSITION:
        people = nhanes.assign(hip_cm=hips) if name in nhanes else earlier
        chain[name] = fit_link(people[people[name] > 0], name, known + ["hip_cm"] * (name in nhanes), True)
    return chain


def main(data: Path, out: Path = OUT) -> None:
    """Fit on the tables in `nhanes/`, and `bodym/train.csv`, under `data`."""
    nhanes = pd.read_csv(data / "nhanes/adults_2011_2018.csv")
    nhanes = nhanes.drop(split_nhanes(nhanes)[1].index)
    nhanes = nhanes.merge(pd.read_csv(data / "nhanes/regional_2011_2018.csv"), how="left")
    earlier = pd.read_csv(data / "nhanes/adults_1999_2004.csv").query("age < 60")
    bodym = pd.read_csv(data / "bodym/train.csv")
    chains = {
        sex: fit_chain(*(table[table.sex == sex] for table in (nhanes, bodym, earlier))) for sex in SEXES
    }
    out.write_text(json.dumps({"credits": "See CREDITS.md", "chains": chains}) + "\n")


if __name__ == "__main__":
    cyclopts.run(main)
