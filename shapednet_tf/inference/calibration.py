"""What a model learned about its own reach. Summary statistics only: no photo's features are kept."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf

from shapednet_tf.files import replacing
from shapednet_tf.network.boxes import Tensor


@dataclass(frozen=True, eq=False)
class Calibration:
    feature_mean: np.ndarray  # [features], of the training photos
    whitening: np.ndarray  # [features, features]
    lowest: float  # estimates outside these are guesses beyond anybody the model has seen
    highest: float
    max_distance: float = np.inf
    half_width: float = np.inf  # of one photo's interval; infinite with too few people
    combined_half_width: float = np.inf  # of the mean of one photo from each view
    people: int = 0

    def distance(self, features: Tensor) -> Tensor:
        """Mahalanobis distance from the training photos, scaled so that theirs is about 1. [batch]"""
        return tf.sqrt(tf.reduce_mean(tf.square(tf.matmul(features - self.feature_mean, self.whitening)), 1))

    def save(self, path: Path) -> None:
        with replacing(path) as scratch:
            np.savez(scratch, **asdict(self))

    @classmethod
    def load(cls, path: Path) -> "Calibration":
        with np.load(path, allow_pickle=False) as saved:
            return cls(**{name: array if array.ndim else array.item() for name, array in saved.items()})
