"""Training photos' features, in groups that each get their own penalty.

So twins lean on the pretrained outputs, silhouettes on the outline, and clothed people on their appearance.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from shapednet_tf.config import Network
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.weights.twins_file import Readout
from shapednet_tf.stats.ridge import Group, People, fit_ridge

# Some columns of the features, with a projection [columns, outputs] of them or None.
Source = tuple[slice, np.ndarray | None]


@dataclass
class Photos:
    """Some training photos' features, in groups that every target shares."""

    features: np.ndarray  # as `features_of` gives them
    people: People
    network: Network
    readout: Readout | None
    given: np.ndarray | None = None  # [rows, terms]: each group is taken less what these imply of it

    @cached_property
    def sources(self) -> list[Source]:
        count = self.features.shape[1] - 1
        if self.network.reads_cutout:  # whose own estimate is only a fit on these
            sources: list[Source] = [
                (slice(0, cut := count - APPEARANCE_FEATURES), None),
                (slice(cut, count), None),
            ]
        else:
            sources = [(slice(0, count), None), (slice(count, count + 1), None)]
        return sources + ([(sources[0][0], self.readout.kernel)] if self.readout else [])

    @cached_property
    def groups(self) -> list[Group]:
        return [self.group(source, standardise=place > 0) for place, source in enumerate(self.sources)]

    def own(self, *names: str) -> list[Source]:
        """The first of these pretrained outputs that there is."""
        known = self.readout.names if self.readout else []
        places = [known.index(name) for name in names if name in known][:1]
        return [(self.sources[0][0], self.readout.kernel[:, places])] if self.readout and places else []

    def values(self, source: Source) -> np.ndarray:
        columns, projection = source
        return self.features[:, columns] if projection is None else self.features[:, columns] @ projection

    def group(self, source: Source, standardise: bool = True) -> Group:
        values = self.values(source)
        return Group(
            values if self.given is None else values - self.given @ self.implied(values),
            self.people,
            standardise,
        )

    def implied(self, values: np.ndarray) -> np.ndarray:
        """The coefficients of `values` [rows, ...] on the `given` terms."""
        return self._solver @ values

    @cached_property
    def _solver(self) -> np.ndarray:
        assert self.given is not None
        return np.linalg.pinv(self.given, rcond=1e-4)

    def kernel(self, sources: Sequence[Source], kernels: Sequence[np.ndarray]) -> np.ndarray:
        """[features], from a kernel for each source."""
        total = np.zeros(self.features.shape[1], "float32")
        for (columns, projection), kernel in zip(sources, kernels, strict=True):
            total[columns] += kernel if projection is None else projection @ kernel
        return total

    def where(self, rows: np.ndarray, ids: np.ndarray) -> "Photos":
        if rows.all():
            return self
        given = None if self.given is None else self.given[rows]
        return replace(self, features=self.features[rows], people=People(ids[rows]), given=given)

    def output(self, targets: np.ndarray, own: Sequence[Source]) -> np.ndarray:
        """[features + 1], with the bias last."""
        fit = fit_ridge([*self.groups, *map(self.group, own)], targets, self.people)
        return np.r_[self.kernel([*self.sources, *own], fit.kernels), fit.bias]
