"""What every encoder gives, and what the rest of the package may ask of one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from shapednet_tf.config import Settings
from shapednet_tf.graph.finder import MEMORY_SIZE, Finder, Sighting
from shapednet_tf.graph.flaws import as_flaws
from shapednet_tf.graph.frozen import Weights, narrowed, own_weights, taking_weights
from shapednet_tf.graph.quality import pixel_signs, smallness
from shapednet_tf.images.canvas import Canvas, stack
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.network.folding import fold

SHAPEDNET = "ShapedNet (Nascimento and others, arXiv 2310.09709)"
MAX_SUMMARY = 512
GLANCE_PX = 504  # the most that the finder reads with two samples a pixel


class Reading(NamedTuple):
    """What an encoder sees in photos, before anything is fitted or decided."""

    box: Tensor  # [batch, 4], in fractions of the photo
    confidence: Tensor  # [batch]: that there is a person
    second: Tensor  # [batch]: that there is another
    whole: Tensor  # [batch]: that the frame does not cut the person
    flaws: Tensor  # [batch, FLAWS]: signs of a poor photo, or of one that is off the protocol
    view: Tensor  # [batch, 4] from the finder, and [batch, 0] without it
    summary: Tensor  # [batch, at most 512]: mean activations, by which a photo is out of distribution
    features: Tensor  # [batch, features]. The network's own output is the last

    def rows(self, chosen: Any) -> "Reading":
        return Reading(*(part[chosen] for part in self))


def joined(parts: Iterable[Reading]) -> Reading:
    return Reading(*(np.concatenate(column) for column in zip(*parts, strict=True)))


class Encoder(ABC):
    """A Keras model, and the person finder if it stands behind one, as a graph."""

    def __init__(self, model: keras.Model, settings: Settings, finder: Finder | None = None) -> None:
        self.model, self.settings, self.network, self.finder = model, settings, settings.network, finder
        self._folded = folded = fold(model, self.network)
        self._call = taking_weights(folded)
        # LiteRT's fast kernels need weights that are floats from the start.
        self._use(narrowed(folded, True) if self.network.bfloat16_weights else own_weights(folded))

    def _use(self, weights: Weights) -> None:
        self.forward = lambda inputs: self._call(inputs, weights())
        self.read = tf.function(self._read_sized, reduce_retracing=True, autograph=False)

    def sight(self, canvases: tf.Tensor, aspect: tf.Tensor) -> Sighting | None:
        """Apart from `read`, so that a fit looks for each person once however many networks it trains."""
        return self.finder.find(canvases, aspect) if self.finder else None

    def look(self, canvases: tf.Tensor, aspect: tf.Tensor) -> tf.Tensor:
        """The slow part of a `glance`, which holds for a few frames. [batch, memory_size]"""
        return self.finder.look(canvases, aspect) if self.finder else tf.zeros_like(aspect)[:, None]

    def glance(
        self, canvases: tf.Tensor, aspect: tf.Tensor, size_px: tf.Tensor, memory: tf.Tensor
    ) -> Reading | Sighting:
        """As much as guides a person before a camera. The canvases' side is `glance_px`."""
        if not self.finder:
            return self.read(canvases, aspect, size_px, None)
        seen = self.finder.glance(canvases, aspect, memory)
        return seen._replace(flaws=seen.flaws + as_flaws({"small": smallness(seen.box, size_px)}))

    @property
    def glance_px(self) -> int:
        return GLANCE_PX if self.finder else self.network.canvas_px

    @property
    def memory_size(self) -> int:
        """Without the finder there is nothing to keep, but not every runtime takes an empty tensor."""
        return MEMORY_SIZE if self.finder else 1

    def narrowed(self) -> "Encoder":
        """The same encoder as a SavedModel holds it."""
        small = copy(self)
        small.finder = self.finder and self.finder.narrowed()
        if not self.settings.epochs:  # A frozen network was rounded to int8.
            small._use(narrowed(self._folded))
        return small

    def read_canvases(self, canvases: Sequence[Canvas]) -> Reading:
        """In NumPy arrays."""
        given = stack(canvases)
        pixels, aspect, size_px = given["canvas"], given["aspect"], given["size_px"]
        return Reading(*map(np.asarray, self.read(pixels, aspect, size_px, self.sight(pixels, aspect))))

    def _read_sized(
        self, canvases: tf.Tensor, aspect: tf.Tensor, size_px: tf.Tensor, sighting: Sighting | None
    ) -> Reading:
        """`size_px` is each photo's own width and height, which a canvas no longer shows."""
        reading = self._read(canvases, aspect, sighting)
        signs = {} if sighting else pixel_signs(canvases, aspect, reading.box)
        return reading._replace(
            flaws=reading.flaws + as_flaws(signs | {"small": smallness(reading.box, size_px)})
        )

    @abstractmethod
    def _read(self, canvases: tf.Tensor, aspect: tf.Tensor, sighting: Sighting | None) -> Reading: ...

    @abstractmethod
    def model_inputs(self, canvases: Tensor, aspect: Tensor, box: Tensor, sighting: Sighting | None) -> Any:
        """What the Keras model is fed for the person in each `box`."""

    @property
    @abstractmethod
    def groups(self) -> dict[str, slice]:
        """The features that a regression reads, by name. The convolutional network's come first."""

    @abstractmethod
    def describe(self) -> Iterator[str]:
        """Sentences for a paper's methods."""

    @property
    @abstractmethod
    def feature_count(self) -> int: ...

    def _details(self) -> str:
        return (
            f"preset {self.settings.preset}; backbone {self.network.trunk}; "
            f"{self.model.count_params():,} parameters"
        )

    def _size(self) -> str:
        height, width = self.network.size_px
        return f"{height} \N{MULTIPLICATION SIGN} {width} pixels (height by width)"


def of_person(sighting: Sighting) -> dict[str, Tensor]:
    """The fields of a reading that the finder gives."""
    return {name: getattr(sighting, name) for name in Reading._fields if name in Sighting._fields}


def thinned(means: tf.Tensor) -> tf.Tensor:
    return means[:, :: -(-means.shape[1] // MAX_SUMMARY)]
