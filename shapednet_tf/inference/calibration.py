"""What a model learned about its own reach. Summary statistics only: no photo's features are kept."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import tensorflow as tf

from shapednet_tf.files import replacing
from shapednet_tf.network.boxes import Tensor


@dataclass(frozen=True, eq=False)
class Stored:
    """A dataclass of arrays, numbers and tuples of names, in an .npz file."""

    def save(self, path: Path) -> None:
        values = {name: np.array(v, str) if isinstance(v, tuple) else v for name, v in asdict(self).items()}
        with replacing(path) as scratch:
            np.savez(scratch, allow_pickle=False, **values)

    @classmethod
    def load(cls, path: Path) -> Self:
        def plain(array: np.ndarray) -> Any:
            return tuple(array.tolist()) if array.dtype.kind == "U" else array if array.ndim else array.item()

        with np.load(path, allow_pickle=False) as saved:
            return cls(**{name: plain(array) for name, array in saved.items()})


def empty() -> np.ndarray:
    return np.zeros(0, "float32")


@dataclass(frozen=True, eq=False)
class Calibration(Stored):
    feature_mean: np.ndarray  # [features], of the training photos
    whitening: np.ndarray  # [features, features]
    lowest: float  # estimates outside these are guesses beyond anybody the model has seen
    highest: float
    max_distance: float = np.inf
    half_width: float = np.inf  # the main target's median, from one photo alone; infinite with too few people
    combined_half_width: float = np.inf  # the same for one photo from each view
    people: int = 0
    max_spread: float = np.inf  # of one person's estimates, where the cohort has repeats to show it
    # Linear probes on `detail`, [features + 1, outputs] with the bias last. Empty where not fitted.
    alteration_probe: np.ndarray = field(default_factory=empty)
    alteration_limits: np.ndarray = field(default_factory=empty)
    view_probe: np.ndarray = field(default_factory=empty)

    @property
    def spread_limit(self) -> float:
        """How far apart one person's estimates may be. At twice the half-width, their intervals part."""
        return min(self.max_spread, 2 * self.half_width, (self.highest - self.lowest) / 3)

    def distance(self, features: Tensor) -> Tensor:
        """Mahalanobis distance from the training photos, scaled so that theirs is about 1. [batch]"""
        return tf.sqrt(tf.reduce_mean(tf.square(tf.matmul(features - self.feature_mean, self.whitening)), 1))

    def alterations(self, detail: Tensor) -> Tensor:
        """Near 0 for a photo like the training photos, and near 1 for each kind of altered one."""
        return _probed(self.alteration_probe, detail)

    def view(self, by_finder: Tensor, detail: Tensor) -> Tensor:
        """The probability of each of `VIEWS`, [batch, 4], or [batch, 0] for a model that cannot tell."""
        return tf.nn.softmax(_probed(self.view_probe, detail)) if self.view_probe.size else by_finder


def _probed(probe: np.ndarray, detail: Tensor) -> Tensor:
    return tf.matmul(detail, probe[:-1]) + probe[-1] if probe.size else detail[:, :0]
