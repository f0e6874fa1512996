"""A closed-form start for the fat output, on a backbone that already knows bodies."""

import keras
import numpy as np
import tensorflow as tf
from sklearn.linear_model import Ridge, RidgeCV

from shapednet_tf.config import Network
from shapednet_tf.training.batches import Batches

MAX_NUMBERS = 20_000_000  # of features held at once: about 2,000 photos for `compact`
PENALTIES = np.logspace(0, 6, 13)
# An output suits a cohort if its squared error is under this share of the references' variance, and the
# regression leaves more than this share of it.
SUITED_ERROR, SUITED_REMAINDER = 0.5, 0.9


def fit_fat_output(model: keras.Model, network: Network, batches: Batches) -> bool:
    """Ridge regression of what the output misses, on one epoch's pictures. True if it missed little.

    The low rate that suits the backbone is too slow to carry an output to another target or setting.
    """
    backbone, fat = model.get_layer("trunk"), model.get_layer("fat")
    kernel, bias = fat.get_weights()
    flat = tf.function(
        lambda pictures: tf.reshape(backbone(pictures)[-1], (-1, len(kernel))),
        input_signature=[tf.TensorSpec(model.input_shape)],
        autograph=False,
    )
    features, targets = [], []
    for pictures, truth in batches.epoch(0):
        features += list(flat(pictures[truth.has_fat == 1]).numpy()) if truth.has_fat.any() else []
        targets += list(truth.fat[truth.has_fat == 1] / network.output_scale)
        if len(features) * len(kernel) > MAX_NUMBERS:
            break
    found = np.array(features, float)
    missed = targets - found @ kernel[:, 0] - bias
    # Leaving out a photo would leave its person's others in, so the penalty is chosen on one photo of each.
    each = np.sort(np.unique(batches.people(0)[: len(found)], return_index=True)[1])
    tuned = RidgeCV(PENALTIES).fit(found[each], missed[each])
    ridge = (
        tuned if len(each) == len(found) else Ridge(tuned.alpha_ * len(found) / len(each)).fit(found, missed)
    )
    before, after = np.mean(missed[each] ** 2), -tuned.best_score_
    suited = bool(before < SUITED_ERROR * np.var(targets) and after > SUITED_REMAINDER * before)
    # Where the output suits, the regression would learn only what the references' noise happens to follow.
    change, shift = (0, missed.mean()) if suited else (ridge.coef_[:, None], ridge.intercept_)
    fat.set_weights([kernel + change, bias + shift])
    return suited
