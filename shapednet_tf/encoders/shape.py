"""The `shape` encoder: a few dozen numbers from the person's outline. A shape table stores them."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import tensorflow as tf

from shapednet_tf.cohort.shapes import stored_shapes
from shapednet_tf.encoders.cutout import OutlineEncoder
from shapednet_tf.encoders.encoder import Reading
from shapednet_tf.graph.finder import Sighting
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.schema.checks import FLAWS, LIMITS, PHOTO_SIGNS
from shapednet_tf.schema.columns import VIEWS


class Shape(OutlineEncoder):
    def _beside_outline(self, sighting: Sighting) -> Tensor:
        return tf.reduce_sum(one_view(sighting.view)[:, 2:], axis=1, keepdims=True)

    def _outline_features(self, outputs: dict[str, Tensor]) -> Tensor:
        return outputs["outline"]

    def _read(self, canvases: tf.Tensor, aspect: tf.Tensor, sighting: Sighting | None) -> Reading:
        reading = super()._read(canvases, aspect, sighting)
        return reading._replace(view=one_view(reading.view))

    @property
    def groups(self) -> dict[str, slice]:
        return {"shape": slice(0, self.network.shape_numbers)}

    def describe(self) -> Iterator[str]:
        yield from super().describe()
        yield (
            f"A fixed linear projection reduced those to {self.network.shape_numbers} numbers a photo, and "
            "the regressions read nothing else of it."
        )


def one_view(probabilities: Tensor) -> tf.Tensor:
    """One-hot, since a table names one view. An outline is taken for a back only beyond doubt."""
    front, back, left, right = tf.unstack(probabilities, len(VIEWS), axis=1)
    side = tf.where(right > left, VIEWS.index("right"), VIEWS.index("left"))
    place = tf.where(back > LIMITS["turned"], VIEWS.index("back"), tf.where(left + right > front, side, 0))
    return tf.one_hot(place, len(VIEWS))


def stored_reading(rows: pd.DataFrame) -> Reading:
    """What the encoder read in these rows' photos. No regression reads the network's own output."""
    signs, view, box, numbers = stored_shapes(rows)
    by_name = dict(zip(PHOTO_SIGNS, signs.T, strict=True))
    return Reading(
        box=box,
        confidence=1 - by_name["nobody"],
        second=by_name["second"],
        whole=1 - by_name["cut"],
        flaws=np.column_stack([by_name[name] for name in FLAWS]),
        view=view,
        summary=numbers,
        features=np.pad(numbers, [(0, 0), (0, 1)]),
    )
