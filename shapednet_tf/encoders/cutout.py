"""The `cutout` encoder: two frozen networks, one on the person's outline and one on their appearance."""

from abc import abstractmethod
from collections.abc import Iterator

import tensorflow as tf

from shapednet_tf.encoders.encoder import SHAPEDNET, Encoder, Reading, of_person, thinned
from shapednet_tf.graph.finder import Sighting, outline
from shapednet_tf.graph.flaws import as_flaws
from shapednet_tf.network.boxes import Tensor
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.weights.protocol_file import PROBED, protocol_kernels


def outline_signs(features: Tensor, view: Tensor) -> dict[str, tf.Tensor]:
    """The probability of each of `PROBED`. A network of another size than the shipped one reads none."""
    if features.shape[1] + 1 != len((kernels := protocol_kernels())[0]):
        return dict.fromkeys(PROBED, tf.zeros_like(view[:, 0]))
    front, side = (tf.matmul(features, kernel[:-1]) + kernel[-1] for kernel in kernels)
    frontal = view[:, 0] + view[:, 1] > 0.5
    signs = dict(
        zip(PROBED, tf.unstack(tf.sigmoid(tf.where(frontal[:, None], front, side)), axis=1), strict=True)
    )
    # From the side, too many real people look as if the camera were high.
    return signs | {"camera_high": tf.where(frontal, signs["camera_high"], 0.0)}


class OutlineEncoder(Encoder):
    """One that reads the finder's mask."""

    @abstractmethod
    def _beside_outline(self, sighting: Sighting) -> Tensor:
        """The model's second input."""

    @abstractmethod
    def _outline_features(self, outputs: dict[str, Tensor]) -> Tensor: ...

    def model_inputs(
        self, canvases: Tensor, aspect: Tensor, box: Tensor, sighting: Sighting | None
    ) -> list[Tensor]:
        assert sighting
        mask = tf.convert_to_tensor(sighting.mask)
        return [
            outline(sighting.box, sighting.window, mask, aspect, self.network.size_px),
            self._beside_outline(sighting),
        ]

    def _read(self, canvases: tf.Tensor, aspect: tf.Tensor, sighting: Sighting | None) -> Reading:
        assert sighting
        pictures, beside = self.model_inputs(canvases, aspect, sighting.box, sighting)
        sides = [pictures, tf.reverse(pictures, [2])] if self.network.mirror_average else [pictures]

        def mean(values: tf.Tensor) -> tf.Tensor:
            return tf.add_n(tf.split(values, len(sides))) / len(sides)

        both = self.forward([tf.concat(sides, axis=0), tf.concat([beside] * len(sides), axis=0)])
        # The mean is taken on the scale that the output layer was fitted on.
        output = tf.exp(mean(tf.math.log(both["fat"]))) if self.network.log_output else mean(both["fat"])
        probed = outline_signs(mean(self._outline_features(both)), sighting.view)
        return Reading(
            **of_person(sighting._replace(flaws=sighting.flaws + as_flaws(probed))),
            summary=thinned(mean(both["features"])),
            features=tf.concat([mean(both["detail"]), output], axis=1),
        )

    @property
    def feature_count(self) -> int:
        return self.model.output["detail"].shape[1] + 1

    def describe(self) -> Iterator[str]:
        yield (
            f"The model was a variant of {SHAPEDNET}: a person finder, then a convolutional network "
            f"({self._details()}) that read the person's silhouette from the neck down, at {self._size()}."
        )
        if self.network.mirror_average:
            yield "The features of the silhouette and of its mirror image were averaged."


class Cutout(OutlineEncoder):
    def _beside_outline(self, sighting: Sighting) -> Tensor:
        return sighting.appearance

    def _outline_features(self, outputs: dict[str, Tensor]) -> Tensor:
        return outputs["detail"][:, :-APPEARANCE_FEATURES]

    @property
    def groups(self) -> dict[str, slice]:
        """The output is left out, as it is only a regression on these."""
        end = self.feature_count - 1
        return {
            "outline": slice(0, end - APPEARANCE_FEATURES),
            "appearance": slice(end - APPEARANCE_FEATURES, end),
        }

    def describe(self) -> Iterator[str]:
        yield from super().describe()
        yield "Beside those stood DINOv2's features of the person, with the background and the face removed."
