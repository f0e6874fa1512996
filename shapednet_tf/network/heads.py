"""YOLOv3's three detection heads."""

import numpy as np
from keras import KerasTensor, layers

from shapednet_tf.config import Network
from shapednet_tf.network.blocks import ConvBlocks

ANCHORS_PER_CELL = 3
FIELDS = 6  # x, y, width, height, confidence, class
CONFIDENCE = 4
STRIDES = (32, 16, 8)
# From zero, the no-object term of 10,647 anchors would drown every other term.
CONFIDENCE_BIAS = -5.0


def detection_heads(maps: list[KerasTensor], conv: ConvBlocks, network: Network) -> list[KerasTensor]:
    """From maps at strides 8, 16 and 32 to raw outputs [batch, rows, columns, 18], coarsest first."""
    outputs: list[KerasTensor] = []
    channels, x = network.head_channels, maps[-1]
    for features in reversed(maps):
        if outputs:
            channels //= 2
            x = layers.Concatenate()([layers.UpSampling2D()(conv(x, channels, 1)), features])
        x = conv(x, channels, 1)
        for _ in range(network.head_pairs):
            x = conv(conv(x, 2 * channels, 3), channels, 1)
        # In Darknet's numbering, x is now layer 79, 91 or 103.
        outputs.append(_output(conv(x, 2 * channels, 3), conv.next_name()))
    return outputs


def _output(x: KerasTensor, name: str) -> KerasTensor:
    # Zero kernels start every box at its anchor. Half precision would round a box by whole pixels.
    layer = layers.Conv2D(
        ANCHORS_PER_CELL * FIELDS, 1, kernel_initializer="zeros", dtype="float32", name=name
    )
    raw = layer(x)
    layer.bias.assign(np.tile(np.eye(FIELDS)[CONFIDENCE] * CONFIDENCE_BIAS, ANCHORS_PER_CELL))
    return raw
