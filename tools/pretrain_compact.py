"""Rebuild the weights that `compact` starts from: python tools/pretrain_compact.py WORK_FOLDER

It runs on any Keras backend. The pictures, 0.5 MB a twin, are held in the work folder and then in the
device's memory, so the defaults need 30 GB of each. Pictures that are already rendered are used again.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cyclopts
import keras
import numpy as np
from keras import layers, ops
from pretraining_pictures import SETTINGS, render

from shapednet_tf.network.assignment import Truth
from shapednet_tf.network.loss import TERMS, fat_term, measure
from shapednet_tf.network.model import build_model
from shapednet_tf.network.schedule import learning_rate_schedule
from shapednet_tf.network.weights.twins_file import TWINS_WEIGHTS, Readout, save_twins
from shapednet_tf.schema.measures import BODY_FAT

# What the network learns to read, each with the error that counts as much as any other's. Learning more
# than fat gives a backbone that serves other targets too.
MEASURES = {
    BODY_FAT: 0.7,
    "bmi": 0.8,
    "weight_kg": 8,
    "height_cm": 8,
    "waist_cm": 4,
    "hip_cm": 4,
    "chest_cm": 6,
    "thigh_cm": 4,
    "arm_cm": 2.5,
    "age": 15,
    "female": 0.5,
}
ERRORS = np.array(list(MEASURES.values()), "float32")
MEASURE_WEIGHT = 8.0
SHARD_PICTURES = 16_000
OUTPUT_GAIN = 0.3  # keeps one update of 9,000 weights from moving an output by many times its error
RECIPE: dict[str, Any] = {
    "batch_size": 256,
    "learning_rate": 3e-3,
    "weight_decay": 0.05,
    "loss.fat_weight": 0,
    "network.norm_momentum": 0.98,
}


class Pupil(keras.Model):
    def compute_loss(self, x: Any = None, y: Any = None, y_pred: Any = None, *_: Any, **__: Any) -> Any:
        truth = Truth(*(y[name] for name in Truth._fields))
        terms = measure(y_pred, truth, SETTINGS.network, SETTINGS.changed(RECIPE).loss)
        missed = ops.sum(fat_term(y_pred["measures"], y["measures"], "huber", 1.0), axis=1)
        return ops.mean(sum(terms[name] for name in TERMS) + MEASURE_WEIGHT * truth.has_fat * missed)


def batches(pictures: np.ndarray, truth: dict[str, np.ndarray], size: int) -> Iterator[tuple[Any, Any]]:
    """The pictures go to the device once, in random shards. Each batch comes from one of them."""
    random = np.random.default_rng(SETTINGS.seed)
    shards = np.array_split(random.permutation(len(pictures)), 1 + len(pictures) // SHARD_PICTURES)
    held = [(rows, ops.convert_to_tensor(pictures[rows])) for rows in shards]
    while True:
        for rows, shard in held:
            for places in random.permutation(len(rows))[len(rows) % size :].reshape(-1, size):
                yield ops.take(shard, places, axis=0), {name: truth[name][rows[places]] for name in truth}


def main(work: Path, twins: int = 56_000, epochs: int = 22, out: Path = TWINS_WEIGHTS) -> None:
    if not (work / "truth.npz").exists():
        render(work, twins)
    saved, settings = np.load(work / "truth.npz"), SETTINGS.changed(RECIPE | {"epochs": epochs})
    values = np.column_stack([saved[name] for name in MEASURES])
    means = values.mean(axis=0, dtype=float).astype("float32")
    truth = {name: saved[name] for name in Truth._fields} | {"measures": (values - means) / ERRORS}
    steps = len(values) // settings.batch_size

    keras.utils.set_random_seed(settings.seed)
    # In float32: in bfloat16, JAX 0.11 on an H100 gave NaN within 30 steps, unless its autotuner was off.
    model = build_model(settings.network)
    reader = layers.Dense(len(MEASURES), kernel_initializer="zeros")
    measures = layers.Rescaling(OUTPUT_GAIN)(reader(model.get_layer("fat").input))
    pixels = keras.Input(model.input_shape[1:], dtype="uint8")
    with_measures = keras.Model(model.input, model.output | {"measures": measures})
    pupil = Pupil(pixels, with_measures(layers.Rescaling(1 / 255)(pixels)))
    optimizer = keras.optimizers.Adam(
        learning_rate_schedule(settings, steps), beta_2=0.99, weight_decay=settings.weight_decay
    )
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    pupil.compile(optimizer)
    stream = batches(np.load(work / "pictures.npy", mmap_mode="r"), truth, settings.batch_size)
    stop = keras.callbacks.TerminateOnNaN(raise_error=True)
    pupil.fit(stream, epochs=epochs, steps_per_epoch=steps, shuffle=False, verbose=2, callbacks=[stop])

    kernel, bias = (OUTPUT_GAIN * ERRORS * weights for weights in reader.get_weights())
    save_twins(model, Readout(list(MEASURES), kernel, bias + means), out)


if __name__ == "__main__":
    cyclopts.run(main)
