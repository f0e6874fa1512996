"""Published equations for body fat from tape measures. Each returns percent of body mass.

`female` is 1 for women and 0 for men. An argument's name is the cohort column that fills it.
"""

import inspect
from collections.abc import Callable

import numpy as np
import pandas as pd

from shapednet_tf.schema.bmi import with_bmi

Values = float | np.ndarray


def rfm(female: Values, height_cm: Values, waist_cm: Values) -> Values:
    """Relative fat mass (Woolcott and Bergman, 2018)."""
    return 64 - 20 * height_cm / waist_cm + 12 * female


def cun_bae(female: Values, age: Values, bmi: Values) -> Values:
    """The Clínica Universidad de Navarra body adiposity estimator (Gómez-Ambrosi and others, 2012)."""
    constant = -44.988 + 0.503 * age + 10.689 * female
    linear = 3.172 + 0.181 * female - 0.02 * age
    quadratic = -0.026 - 0.005 * female + 0.00021 * age
    return constant + linear * bmi + quadratic * bmi**2


def deurenberg(female: Values, age: Values, bmi: Values) -> Values:
    """Deurenberg and others (1991). It holds over the age of 15, and is NaN up to there."""
    return np.where(age > 15, 1.2 * bmi + 0.23 * age - 10.8 * (1 - female) - 5.4, np.nan)


def navy(
    female: Values, height_cm: Values, waist_cm: Values, neck_cm: Values, hip_cm: Values = np.nan
) -> Values:
    """The US Navy's equations in their metric form (Hodgdon and Beckett, 1984). Only women need the hip."""
    man = 1.0324 - 0.19077 * np.log10(waist_cm - neck_cm) + 0.15456 * np.log10(height_cm)
    woman = 1.29579 - 0.35004 * np.log10(waist_cm + hip_cm - neck_cm) + 0.221 * np.log10(height_cm)
    return siri(np.select([np.equal(female, 1), np.equal(female, 0)], [woman, man], np.nan))


def bai(height_cm: Values, hip_cm: Values) -> Values:
    """Body adiposity index (Bergman and others, 2011)."""
    return hip_cm / (height_cm / 100) ** 1.5 - 18


def siri(density_g_cm3: Values) -> Values:
    """Body fat from the body's density (Siri, 1956)."""
    return 495 / density_g_cm3 - 450


EQUATIONS: dict[str, Callable[..., Values]] = {
    "RFM": rfm,
    "CUN-BAE": cun_bae,
    "Deurenberg": deurenberg,
    "US Navy": navy,
    "BAI": bai,
}
CITATIONS = {
    "RFM": "relative fat mass (RFM; Woolcott and Bergman, 2018), 64 - 20 height / waist + 12 for women",
    "CUN-BAE": "the Clínica Universidad de Navarra body adiposity estimator (CUN-BAE; Gómez-Ambrosi and "
    "others, 2012), a polynomial in BMI, age and sex",
    "Deurenberg": "the equation of Deurenberg and others (1991), 1.2 BMI + 0.23 age - 5.4 - 10.8 for men",
    "US Navy": "the US Navy's circumference equations for density (Hodgdon and Beckett, 1984), with Siri's "
    "equation",
    "BAI": "the body adiposity index (BAI; Bergman and others, 2011), hip in cm / (height in m)^1.5 - 18",
}


def tape_estimates(rows: pd.DataFrame) -> pd.DataFrame:
    """A column for each equation that the rows allow, NaN where a row lacks one of its measures."""
    names = ["age", "bmi", "height_cm", "weight_kg", "waist_cm", "hip_cm", "neck_cm"]
    measures = rows.reindex(columns=names).apply(pd.to_numeric, errors="coerce").astype(float)
    measures = with_bmi(measures.where(measures > 0))
    measures["female"] = rows["sex"].map({"female": 1.0, "male": 0.0}) if "sex" in rows else np.nan
    estimates = pd.DataFrame(index=rows.index)
    # A neck as wide as the waist has no logarithm, and so no estimate.
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, equation in EQUATIONS.items():
            needed = inspect.signature(equation).parameters
            estimates[name] = equation(*(measures[column].to_numpy(float) for column in needed))
    return estimates.where(np.isfinite(estimates)).dropna(axis="columns", how="all")


def equation_offsets(rows: pd.DataFrame) -> dict[str, float]:
    """What each equation lacks, on average over these people, of their `reference`."""
    missed = tape_estimates(rows).rsub(rows["reference"], axis="index")
    return missed.groupby(rows["subject_id"]).mean().mean().to_dict()
