"""How far the estimate moves between photos of a person who has not changed."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from shapednet_tf.stats.means import Interval, by_person, root_mean

# 1.96 * sqrt(2): a change is the difference of two readings, each with its own noise.
CHANGE_PER_SD = 2.77


@dataclass(frozen=True)
class Repeatability:
    people: int
    photos: int
    within_sd: Interval
    icc: Interval = field(default_factory=Interval)

    @property
    def least_significant_change(self) -> Interval:
        """The difference that two readings of an unchanged person stay under 95% of the time."""
        return self.within_sd.scaled(CHANGE_PER_SD)


def repeatability(
    estimate: ArrayLike, people: ArrayLike, occasions: ArrayLike | None = None
) -> Repeatability | None:
    """The pooled SD of readings that share a person and an occasion. None if no reading was repeated.

    `occasions` are numbers that tell one person's visits apart, so that a real change is not taken for noise.
    """
    occasions = np.zeros(np.shape(estimate)) if occasions is None else occasions
    rows = by_person(people, estimate=estimate, occasion=occasions)
    sets = rows.groupby(["person", "occasion"])["estimate"].agg(["var", "size"]).reset_index()
    sets = sets[sets["size"] > 1]
    if sets.empty:
        return None
    pooled = sets.loc[sets.index.repeat(sets["size"] - 1)]
    within_sd = root_mean(pooled["var"], pooled["person"])
    first = rows.merge(sets.drop_duplicates("person"), on=["person", "occasion"])
    icc = intraclass_correlation(first["estimate"], first["person"])
    return Repeatability(sets["person"].nunique(), int(sets["size"].sum()), within_sd, icc)


def intraclass_correlation(values: ArrayLike, people: ArrayLike) -> Interval:
    """ICC(1,1) of Shrout and Fleiss (1979), with its 95% interval. The numbers of repeats may differ.

    >>> round(intraclass_correlation([1, 2, 5, 6, 9, 9], list("aabbcc")).value, 2)
    0.98
    """
    rows = by_person(people, value=values)
    each, total = rows.groupby("person")["value"], len(rows)
    count, means = each.ngroups, each.transform("mean")
    within = ((rows["value"] - means) ** 2).sum() / max(total - count, 1)
    if count < 2 or not within:
        return Interval()
    ratio = ((means - rows["value"].mean()) ** 2).sum() / (count - 1) / within
    repeats = (total - (each.size() ** 2).sum() / total) / (count - 1)
    ratios = ratio / np.r_[1, stats.f.ppf([0.975, 0.025], count - 1, total - count)]
    return Interval(*((ratios - 1) / (ratios + repeats - 1)).tolist())
