"""A few training steps in a process of their own, since devices are fixed when TensorFlow starts.

Arguments: TABLE CONFIG LOGICAL_DEVICES OUT
"""

import sys

import keras
import numpy as np
import tensorflow as tf

from shapednet_tf import Cohort, build_model
from shapednet_tf.config import read_config
from shapednet_tf.presets import PRESETS
from shapednet_tf.training.batches import Batches
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.devices import find_devices
from shapednet_tf.training.step import Trainer

table, config, logical, out = sys.argv[1:]
(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * int(logical))
devices = find_devices()
settings, rows = PRESETS["compact"].settings.changed(read_config(config)), Cohort.read(table).table
with CanvasCache(rows["path"].tolist(), settings.network.canvas_px) as cache:
    batches = list(
        Batches(rows, "body_fat_pct", cache, settings, training=True).epoch(1, devices.local_share(8))
    )


def flat(model):
    return np.concatenate([weight.ravel() for weight in model.get_weights()])


keras.utils.set_random_seed(0)
start = build_model(settings.network)
trainer = Trainer(start, settings, 1, devices)
# Each device normalises by its own part of a batch, so batch normalisation is set aside.
for part in ("trunk", "heads"):
    for layer in trainer.model.get_layer(part).layers:
        layer.trainable = not isinstance(layer, keras.layers.BatchNormalization)
losses = [trainer.train(batch)["loss"] for batch in batches[:4]]

# In float16, an overflow on the last device alone must make all of them skip the update.
half = Trainer(start, settings.changed({"precision": "mixed_float16", "warmup_epochs": 0}), 1, devices)
if devices.local[-1] == devices.count - 1:
    batches[0].truth.boxes[-1], batches[0].truth.present[-1] = np.nan, 1
if devices.count > 1:
    half.train(batches[0])
finite = np.isfinite(flat(half.model)).all()
np.savez(
    out,
    devices=devices.count,
    losses=losses,
    update=flat(trainer.model) - flat(start),
    finite_after_overflow=finite,
)
