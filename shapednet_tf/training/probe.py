"""A closed-form start for a new fat output, on a trunk that already knows bodies."""

import keras
import numpy as np
import tensorflow as tf
from sklearn.linear_model import RidgeCV

from shapednet_tf.config import Network
from shapednet_tf.training.batches import Batches

MAX_NUMBERS = 20_000_000  # of features held at once: about 3,000 photos for `compact`
PENALTIES = np.logspace(0, 6, 13)


def fit_fat_output(model: keras.Model, network: Network, batches: Batches) -> None:
    """Ridge regression on one epoch's pictures. From zero, the low rate that suits the trunk is too slow."""
    trunk, fat = model.get_layer("trunk"), model.get_layer("fat")
    flat = tf.function(
        lambda pictures: keras.ops.reshape(trunk(pictures)[-1], (-1, fat.kernel.shape[0])), autograph=False
    )
    features, targets = [], []
    for pictures, truth in batches.epoch(0):
        features += list(flat(pictures).numpy()[truth.has_fat == 1])
        targets += list(truth.fat[truth.has_fat == 1] / network.output_scale)
        if len(features) * fat.kernel.shape[0] > MAX_NUMBERS:
            break
    ridge = RidgeCV(PENALTIES).fit(np.array(features, float), targets)
    fat.set_weights([ridge.coef_[:, None], np.array([ridge.intercept_])])
