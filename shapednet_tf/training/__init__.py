"""From a cohort to trained weights: pictures, the training step, checkpoints and devices."""

from shapednet_tf.runtime import import_keras_quietly

import_keras_quietly()
