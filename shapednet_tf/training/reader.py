"""A cohort's cached photos through an encoder that is being fitted."""

from collections.abc import Sequence

import keras
import numpy as np
import pandas as pd

from shapednet_tf.encoders.encoder import Encoder, Reading, joined
from shapednet_tf.encoders.shape import stored_reading
from shapednet_tf.images.canvas import in_batches, stack
from shapednet_tf.network.model import output_of
from shapednet_tf.parallel import in_order
from shapednet_tf.progress import track
from shapednet_tf.training.cache import CanvasCache


class Reader:
    """It reads each photo once, however many folds ask for it."""

    def __init__(self, encoder: Encoder, cache: CanvasCache) -> None:
        self.encoder, self.cache = encoder, cache
        self._read: dict[str, Reading] = {}
        self._output: keras.Model | None = None

    def __call__(self, keys: Sequence[str]) -> Reading:
        unread = [key for key in dict.fromkeys(keys) if key not in self._read]
        batches = in_batches(unread, 2 * max(self.encoder.network.size_px))
        for batch, reading in zip(
            batches, track(in_order(self._batch, batches), "Evaluating", len(batches)), strict=True
        ):
            self._read |= {key: reading.rows([row]) for row, key in enumerate(batch)}
        found = joined(self._read[key] for key in keys)
        if self._output:
            found.features[:, -1:] = self._output(found.features[:, :-1])
        return found

    def follow_output(self) -> None:
        """The model's output layer has changed. All else that was read still holds."""
        self._output = output_of(self.encoder.model)

    def _batch(self, keys: Sequence[str]) -> Reading:
        inputs = stack([self.cache[key] for key in keys])
        sighting = self.cache.sightings(keys) if self.cache.finder else None
        return Reading(*map(np.asarray, self.encoder.read(*inputs.values(), sighting)))


class StoredReader(Reader):
    """For the `shape` encoder, whose readings are in the cohort's `rows` already."""

    def __init__(self, encoder: Encoder, cache: CanvasCache, rows: pd.DataFrame) -> None:
        super().__init__(encoder, cache)
        rows = rows.drop_duplicates("path")
        self._keys, self._all = pd.Index(rows["path"]), stored_reading(rows)

    def __call__(self, keys: Sequence[str]) -> Reading:
        return self._all.rows(self._keys.get_indexer(keys))
