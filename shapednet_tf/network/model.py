"""ShapedNet: a backbone, the fat output on its last map, and three detection heads."""

import keras
import numpy as np
from keras import layers

from shapednet_tf.config import TYPICAL_OUTPUT, Network
from shapednet_tf.network.backbones import BACKBONES
from shapednet_tf.network.blocks import ConvBlocks, Norm
from shapednet_tf.network.dinov2 import CHANNELS
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.heads import STRIDES, detection_heads
from shapednet_tf.presets import preset_named

HEAD_SLOPE = 0.1
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def build_model(preset: str | Network = "paper", *, norm: Norm = layers.BatchNormalization) -> keras.Model:
    """A plain Keras functional model with random weights.

    Input: pictures [batch, height, width, 3], RGB from 0 to 1. Outputs: `fat` [batch, 1]; `stride32`,
    `stride16` and `stride8`, the raw detections [batch, rows, columns, 18]; `features`
    [batch, channels], the trunk's mean activations, by which an unfamiliar photo is known; and `detail`,
    the input of the fat output.

    `cutout` leaves detection to the person finder. Its inputs are the silhouettes and the finder's
    `appearance` [batch, 1920]. Those of `shape` are the silhouettes and `side_on` [batch, 1], which is 1 or
    0. Its `detail` is a shape table's numbers, and its `outline` the features that they are projected from.
    """
    network = preset if isinstance(preset, Network) else preset_named(preset).settings.network
    pictures = keras.Input((network.height_px, network.width_px, 3), name="pictures")
    maps = _backbone(network, norm)(pictures)
    inputs, outputs = pictures, {}
    details = [layers.Flatten()(maps[-1])]
    means = [layers.GlobalAveragePooling2D(dtype="float32")(features) for features in maps]
    start = "glorot_uniform" if network.fat_start == "glorot" else "zeros"

    if network.shape_numbers:
        side_on = keras.Input((1,), name="side_on")
        both = layers.Dense(2 * network.shape_numbers, dtype="float32", name="shape")(details[0])
        from_front, from_side = keras.ops.split(both, 2, axis=1)
        inputs, outputs = [pictures, side_on], {"outline": details[0]}
        details = means = [from_front + side_on * (from_side - from_front)]
    elif network.reads_cutout:
        appearance = keras.Input((APPEARANCE_FEATURES,), name="appearance")
        inputs, details, means = (
            [pictures, appearance],
            [*details, appearance],
            [means[-2], appearance[:, :CHANNELS]],
        )
    else:
        head_inputs = [keras.Input(features.shape[1:], dtype=features.dtype) for features in maps[1:]]
        raw = detection_heads(head_inputs, ConvBlocks(HEAD_SLOPE, network.norm_momentum, norm), network)
        detections = keras.Model(head_inputs, raw, name="heads")(maps[1:])
        outputs = {f"stride{stride}": output for stride, output in zip(STRIDES, detections, strict=True)}

    detail = layers.Concatenate(dtype="float32")(details) if len(details) > 1 else details[0]
    fat = layers.Dense(1, kernel_initializer=start, dtype="float32", name="fat")(detail)
    if network.log_output:
        fat = TYPICAL_OUTPUT * keras.ops.exp(fat / TYPICAL_OUTPUT)
    outputs |= {
        "fat": layers.Rescaling(network.output_scale, dtype="float32")(fat),
        "features": layers.Concatenate(dtype="float32")(means),
        "detail": detail,
    }
    return keras.Model(inputs, outputs, name="shapednet")


def output_of(model: keras.Model) -> keras.Model:
    """From `detail` to the estimate."""
    return keras.Model(model.get_layer("fat").input, model.output["fat"])


def to_output_units(references: np.ndarray, network: Network) -> np.ndarray:
    """What the output layer must give for the model to give `references`."""
    scaled = references / network.output_scale
    return TYPICAL_OUTPUT * np.log(scaled / TYPICAL_OUTPUT) if network.log_output else scaled


def parts_of(model: keras.Model) -> list[keras.Model]:
    """The backbone, and the heads if it has its own."""
    return [layer for layer in model.layers if isinstance(layer, keras.Model)]


def _backbone(network: Network, norm: Norm) -> keras.Model:
    x = pictures = keras.Input((network.height_px, network.width_px, 3))
    if network.imagenet_input:
        x = layers.Normalization(mean=IMAGENET_MEAN, variance=[d * d for d in IMAGENET_DEVIATION])(x)
    maps = BACKBONES[network.trunk](x, ConvBlocks(network.trunk_slope, network.norm_momentum, norm), network)
    return keras.Model(pictures, maps, name="trunk")
