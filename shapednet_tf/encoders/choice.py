"""Which encoder a run's settings name."""

import keras

from shapednet_tf.config import Settings
from shapednet_tf.encoders.cutout import Cutout
from shapednet_tf.encoders.encoder import Encoder
from shapednet_tf.encoders.shape import Shape
from shapednet_tf.encoders.shapednet import ShapedNet
from shapednet_tf.graph.finder import Finder


def encoder_for(model: keras.Model, settings: Settings, finder: Finder | None = None) -> Encoder:
    network = settings.network
    return (Shape if network.shape_numbers else Cutout if network.reads_cutout else ShapedNet)(
        model, settings, finder
    )
