"""The predictor as a SavedModel or a LiteRT model, with its warm-up requests and its model card."""

from shapednet_tf.runtime import import_keras_quietly

import_keras_quietly()
