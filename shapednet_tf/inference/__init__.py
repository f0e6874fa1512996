"""The one predictor, from a photo to a record."""

from shapednet_tf.runtime import import_keras_quietly

import_keras_quietly()
