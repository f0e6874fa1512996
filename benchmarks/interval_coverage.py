"""How often do the report's intervals hold the truth, on simulated cohorts with repeated photos?

python benchmarks/interval_coverage.py [COHORTS]
"""

import sys

import numpy as np
import pandas as pd

from shapednet_tf.stats.conformal import half_width
from shapednet_tf.stats.means import mean

BIAS, BETWEEN_SD, WITHIN_SD = 0.5, 2.5, 1.0
DESIGNS = {"1": [1], "4": [4], "1 to 6": [1, 2, 3, 4, 5, 6], "1, but 10 for a tenth": [1] * 9 + [10]}


def simulated_errors(
    random: np.random.Generator, people: int, photos: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Each photo's error, and whose it is. Most of an error belongs to the person, as with a real model."""
    person = np.repeat(np.arange(people), random.choice(photos, people))
    return BIAS + random.normal(0, BETWEEN_SD, people)[person] + random.normal(
        0, WITHIN_SD, len(person)
    ), person


def coverage(people: int, photos: list[int], cohorts: int) -> dict[str, float]:
    random = np.random.default_rng(0)
    fresh = np.sort(np.abs(simulated_errors(random, 1_000_000, [1])[0]))
    true_mae = float(fresh.mean())
    trials = []
    for _ in range(cohorts):
        errors, person = simulated_errors(random, people, photos)
        msd, mae = mean(errors, person).interval(), mean(np.abs(errors), person).interval()
        by_photo = mean(errors).interval()
        trials.append(
            {
                "MSD": msd.low <= BIAS <= msd.high,
                "MAE": mae.low <= true_mae <= mae.high,
                "MSD, counting photos": by_photo.low <= BIAS <= by_photo.high,
                "conformal 90%": np.searchsorted(fresh, half_width(errors, person)) / len(fresh),
            }
        )
    return (100 * pd.DataFrame(trials).mean()).to_dict()


def main(cohorts: int = 2000) -> None:
    table = pd.DataFrame(
        {"people": people, "photos each": name, **coverage(people, photos, cohorts)}
        for people in (15, 127)
        for name, photos in DESIGNS.items()
    )
    print(f"Coverage in percent, over {cohorts:,} cohorts a row. The intervals of means aim at 95.")
    print(table.to_string(index=False, float_format="{:.1f}".format))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
