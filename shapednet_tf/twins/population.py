"""Draw people, or the measures that a table lacks, from a chain of small regressions.

Each link predicts one measure from those before it and adds the scatter that real people show.
DXA's results are the last links, so nothing that shapes a body depends on them.
`tools/fit_population.py` fits the chain.
"""

import json
from functools import cache
from importlib.resources import files
from typing import TypedDict

import numpy as np
import pandas as pd

from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.twins.generators import Stream, generator

SEXES = ("female", "male")
MEASURES = (
    "age",
    "height_cm",
    "weight_kg",
    "waist_cm",
    "arm_cm",
    "upper_leg_length_cm",
    "upper_arm_length_cm",
    "hip_cm",
)
PROPORTIONS = ("chest_cm", "thigh_cm", "calf_cm", "forearm_cm", "wrist_cm", "ankle_cm", "shoulder_breadth_cm")
COMPOSITION = ("android_fat_pct", "gynoid_fat_pct", "visceral_fat_cm3", "limb_lean_kg")
UNCHANGED_BY_DIET = ("age", "height_cm", "weight_kg", "upper_leg_length_cm", "upper_arm_length_cm")
# Wide enough for any adult, narrow enough to catch most metres, inches and fractions.
RANGES = {
    "age": (16, 110),
    "height_cm": (120, 230),
    "weight_kg": (25, 250),
    "waist_cm": (45, 200),
    "hip_cm": (60, 200),
    "arm_cm": (15, 70),
    "upper_leg_length_cm": (22, 60),
    "upper_arm_length_cm": (22, 55),
    "chest_cm": (55, 200),
    "thigh_cm": (28, 120),
    "calf_cm": (20, 75),
    "forearm_cm": (15, 50),
    "wrist_cm": (10, 30),
    "ankle_cm": (14, 42),
    "shoulder_breadth_cm": (24, 55),
    BODY_FAT: (1, 75),
    "android_fat_pct": (1, 80),
    "gynoid_fat_pct": (1, 80),
    "visceral_fat_cm3": (1, 5000),
    "limb_lean_kg": (5, 70),
}

# A polynomial is not to be trusted further from the data than this many standard deviations.
REACH_SD = 4.0
PAPER_COUNT = 1273


class Link(TypedDict):
    """A regression of one log measure on others."""

    inputs: list[str]
    mean: list[float]
    sd: list[float]
    quadratic: bool
    coefficients: list[float]
    log_scatter: list[float]
    residual_quantiles: list[float]


def split_nhanes(adults: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Of those with a hip measure: as many as the paper had, and the rest, whom this model never saw."""
    shuffled = adults.dropna(subset="hip_cm").sample(frac=1, random_state=0)
    return shuffled[:PAPER_COUNT], shuffled[PAPER_COUNT:]


def terms(z: np.ndarray, quadratic: bool) -> np.ndarray:
    """A constant, the columns of `z` and, if `quadratic`, their products in pairs."""
    first, second = np.triu_indices(z.shape[1] if quadratic else 0)
    return np.column_stack([np.ones(len(z)), z, z[:, first] * z[:, second]])


@cache
def _chains() -> dict[str, dict[str, Link]]:
    return json.loads(files(__package__).joinpath("data/population.json").read_text())["chains"]


def _draw(link: Link, people: pd.DataFrame, ranks: np.ndarray) -> np.ndarray:
    z = (np.log(people[link["inputs"]].to_numpy(float)) - link["mean"]) / link["sd"]
    centre = terms(z.clip(-REACH_SD, REACH_SD), link["quadratic"]) @ link["coefficients"]
    scatter = np.exp(terms(z.clip(-REACH_SD, REACH_SD), False) @ link["log_scatter"])
    quantiles = link["residual_quantiles"]
    return np.exp(centre + scatter * np.interp(ranks, np.linspace(0, 1, len(quantiles)), quantiles))


def complete(people: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Return `people` (with `subject_id` and `sex`) with every absent or blank measure drawn.

    A person's draws depend on their id and the seed, and not on the other rows.
    """
    people = people.copy()
    columns = list(_chains()[SEXES[0]])
    ranks = np.array(
        [generator(seed, name, Stream.MEASURES).random(len(columns)) for name in people.subject_id]
    )
    for step, column in enumerate(columns):
        values = people.reindex(columns=[column])[column].to_numpy(float, na_value=np.nan, copy=True)
        for sex in SEXES:
            blank = (people["sex"] == sex).to_numpy(bool) & np.isnan(values)
            drawn = _draw(_chains()[sex][column], people[blank], ranks[blank, step])
            values[blank] = drawn.clip(*RANGES[column]).round(0 if column == "age" else 1)
        people[column] = values
    return people


def draw_people(count: int, seed: int = 0) -> pd.DataFrame:
    """`count` made-up adults, one a row, with ids that no other seed gives."""
    ids = [f"twin-{seed}-{number:05d}" for number in range(1, count + 1)]
    sexes = [SEXES[generator(seed, name, Stream.SEX).integers(2)] for name in ids]
    return complete(pd.DataFrame({"subject_id": ids, "sex": sexes}), seed)


def typical(link: Link, people: pd.DataFrame) -> pd.Series:
    """The link's median among people with each row's measures: the value without its scatter."""
    return pd.Series(_draw(link, people, np.full(len(people), 0.5)), people.index)


def typical_fat(people: pd.DataFrame) -> pd.Series:
    parts = [typical(_chains()[str(sex)][BODY_FAT], rows) for sex, rows in people.groupby("sex")]
    return pd.concat(parts).reindex(people.index)


def after_weight_loss(
    people: pd.DataFrame, most_pct: float, seed: int = 0, least_pct: float = 0
) -> pd.DataFrame:
    """The same people, each lighter by an even draw from `least_pct` to `most_pct` percent.

    Every circumference and DXA result keeps its ratio to the median of those with the person's other
    measures. So people change as the population differs, and no scan adds noise of its own. Age and bones
    stay.
    """
    shares = [
        generator(seed, name, Stream.FOLLOW_UP).uniform(least_pct / 100, most_pct / 100)
        for name in people["subject_id"]
    ]
    later = people.assign(weight_kg=(people["weight_kg"] * (1 - np.array(shares))).round(1))
    for sex, chain in _chains().items():
        its = people["sex"] == sex
        for column in (name for name in chain if name not in UNCHANGED_BY_DIET):
            ratio = typical(chain[column], later[its]) / typical(chain[column], people[its])
            later.loc[its, column] = (people.loc[its, column] * ratio).clip(*RANGES[column]).round(1)
    return later
