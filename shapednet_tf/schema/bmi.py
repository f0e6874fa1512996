"""Body mass index, and the six classes of the World Health Organization."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

BMI_CLASSES = ("underweight", "normal", "pre-obese", "obese I", "obese II", "obese III")
CLASS_EDGES = (-np.inf, 18.5, 25, 30, 35, 40, np.inf)


def body_mass_index(height_cm: pd.Series, weight_kg: pd.Series) -> pd.Series:
    return weight_kg / (height_cm.where(height_cm > 0) / 100) ** 2


def with_bmi(table: pd.DataFrame) -> pd.DataFrame:
    """The table with `bmi` worked out where it is empty, if the table has heights and weights."""
    if "height_cm" not in table or "weight_kg" not in table:
        return table
    bmi = body_mass_index(table["height_cm"], table["weight_kg"])
    return table.assign(bmi=table["bmi"].fillna(bmi) if "bmi" in table else bmi)


def bmi_class(bmi: pd.Series | ArrayLike) -> pd.Series:
    """An ordered categorical, on the index of `bmi` if it has one. A class includes its lower edge."""
    # 64 kg at 160 cm is exactly 25, but 24.999999999999996 in floats.
    return pd.cut(pd.Series(bmi, dtype=float).round(9), CLASS_EDGES, right=False, labels=BMI_CLASSES)
