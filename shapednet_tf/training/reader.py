"""A cohort's cached photos through a model that is being fitted."""

from collections.abc import Sequence

import keras
import numpy as np

from shapednet_tf.config import Network
from shapednet_tf.images.canvas import in_batches, stack
from shapednet_tf.inference.model import InferenceModel, RawOutputs, joined
from shapednet_tf.parallel import in_order
from shapednet_tf.progress import track
from shapednet_tf.training.cache import CanvasCache


class Reader:
    """It reads each photo once, so it stays right for as long as nothing but the model's output layer
    changes.
    """

    def __init__(self, model: keras.Model, network: Network, cache: CanvasCache) -> None:
        self._examiner, self._cache = InferenceModel(model, network), cache
        self._read: dict[str, RawOutputs] = {}

    def __call__(self, keys: Sequence[str]) -> RawOutputs:
        batches = in_batches(
            [key for key in dict.fromkeys(keys) if key not in self._read], self._cache.side_px
        )
        for batch, readings in zip(
            batches, track(in_order(self._batch, batches), "Evaluating", len(batches)), strict=True
        ):
            self._read |= {
                key: RawOutputs(*(part[row : row + 1] for part in readings)) for row, key in enumerate(batch)
            }
        return joined(self._read[key] for key in keys)

    def _batch(self, keys: Sequence[str]) -> RawOutputs:
        inputs = stack([self._cache[key] for key in keys])
        sighting = self._cache.sightings(keys) if self._cache.finder else None
        return RawOutputs(
            *map(np.asarray, self._examiner.read_sighted(inputs["canvas"], inputs["aspect"], sighting))
        )
