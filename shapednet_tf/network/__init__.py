"""The network and its loss, in Keras alone, so that any Keras backend runs them."""

from shapednet_tf.runtime import import_keras_quietly

import_keras_quietly()
