"""ShapedNet: a trunk, the fat output on its last map, and three detection heads."""

import keras
from keras import layers

from shapednet_tf.config import Network, preset_settings
from shapednet_tf.network.heads import STRIDES, detection_heads
from shapednet_tf.network.trunks import TRUNKS
from shapednet_tf.network.units import Norm, Units

HEAD_SLOPE = 0.1
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)


def build_model(preset: str | Network = "paper", *, norm: Norm = layers.BatchNormalization) -> keras.Model:
    """A plain Keras functional model with random weights.

    Input: pictures [batch, height, width, 3], RGB from 0 to 1. Outputs: `fat` [batch, 1]; `stride32`,
    `stride16` and `stride8`, the raw detections [batch, rows, columns, 18]; and `features`
    [batch, channels], the trunk's mean activations, by which an unfamiliar photo is known.
    """
    network = preset if isinstance(preset, Network) else preset_settings(preset).network
    pictures = keras.Input((network.height_px, network.width_px, 3), name="pictures")
    maps = _trunk(network, norm)(pictures)

    head_inputs = [keras.Input(features.shape[1:], dtype=features.dtype) for features in maps[1:]]
    raw = detection_heads(head_inputs, Units(HEAD_SLOPE, network.norm_momentum, norm), network)
    detections = keras.Model(head_inputs, raw, name="heads")(maps[1:])

    start = "glorot_uniform" if network.fat_start == "glorot" else "zeros"
    fat = layers.Dense(1, kernel_initializer=start, dtype="float32", name="fat")(layers.Flatten()(maps[-1]))
    means = [layers.GlobalAveragePooling2D(dtype="float32")(features) for features in maps]
    outputs = {
        "fat": layers.Rescaling(network.output_scale, dtype="float32")(fat),
        "features": layers.Concatenate(dtype="float32")(means),
        **{f"stride{stride}": output for stride, output in zip(STRIDES, detections, strict=True)},
    }
    return keras.Model(pictures, outputs, name="shapednet")


def _trunk(network: Network, norm: Norm) -> keras.Model:
    x = pictures = keras.Input((network.height_px, network.width_px, 3))
    if network.imagenet_input:
        x = layers.Normalization(mean=IMAGENET_MEAN, variance=[d * d for d in IMAGENET_DEVIATION])(x)
    maps = TRUNKS[network.trunk](x, Units(network.trunk_slope, network.norm_momentum, norm), network)
    return keras.Model(pictures, maps, name="trunk")
