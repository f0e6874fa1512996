"""`network/` on a GPU, on Keras's JAX backend: KERAS_BACKEND=jax python benchmarks/gpu.py WORK_FOLDER

It needs JAX and PyTorch for CUDA, and no TensorFlow. So it shows what `paper`'s network, loss and schedule
do under XLA in bfloat16, and does not run the package's own training step.
"""

import time
from collections import Counter
from pathlib import Path
from typing import Any

import cyclopts
import jax
import keras
import numpy as np
import speed_baselines as baselines
from common import alone, median_ms, row, show, twins

from shapednet_tf.config import Settings
from shapednet_tf.network.folding import fold
from shapednet_tf.network.loss import TERMS, measure
from shapednet_tf.network.model import build_model
from shapednet_tf.network.schedule import learning_rate_schedule
from shapednet_tf.presets import PRESETS
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.training.batches import Batch, Batches
from shapednet_tf.training.cache import CanvasCache

INFERENCE_BATCHES = (1, 16)


class Learner:
    def __init__(self, settings: Settings, steps_per_epoch: int) -> None:
        self.settings, self.model = settings, build_model(settings.network)
        self.optimizer = keras.optimizers.Adam(learning_rate_schedule(settings, steps_per_epoch))
        self.optimizer.build(self.model.trainable_variables)
        parts = (self.model.trainable_variables, self.model.non_trainable_variables, self.optimizer.variables)
        self.state = tuple([variable.value for variable in part] for part in parts)
        self._train = jax.jit(self._updated, donate_argnums=0)
        self._validate = jax.jit(lambda state, batch: self._loss(state[0], state[1], batch, False)[1][0])

    def train(self, batch: Batch) -> dict[str, float]:
        self.state, sums = self._train(self.state, batch)
        return jax.device_get(sums)

    def validate(self, batch: Batch) -> dict[str, float]:
        return jax.device_get(self._validate(self.state, batch))

    def _loss(self, weights: Any, statistics: Any, batch: Batch, training: bool) -> Any:
        outputs, updated = self.model.stateless_call(weights, statistics, batch.pictures, training=training)
        by_picture = measure(outputs, batch.truth, self.settings.network, self.settings.loss)
        sums = {name: values.sum() for name, values in by_picture.items()}
        return sum(sums[term] for term in TERMS) / len(batch.pictures), (sums, updated)

    def _updated(self, state: Any, batch: Batch) -> Any:
        gradients, (sums, statistics) = jax.grad(self._loss, has_aux=True)(*state[:2], batch, True)
        weights, moments = self.optimizer.stateless_apply(state[2], gradients, state[0])
        return (weights, statistics, moments), sums


def inference_ms(settings: Settings) -> list[float]:
    folded = fold(build_model(settings.network), settings.network)
    weights = [v.value.astype("bfloat16") if v.ndim > 2 else v.value for v in folded.trainable_variables]
    forward = jax.jit(lambda weights, pictures: folded.stateless_call(weights, [], pictures)[0])
    ready = (keras.random.uniform((size, *folded.input_shape[1:])) for size in INFERENCE_BATCHES)
    return [
        median_ms(lambda x: np.asarray(forward(weights, x)["fat"]), [pictures] * 50) for pictures in ready
    ]


def errors(step: Any, batches: Batches, epoch: int) -> dict[str, float]:
    totals = Counter[str]()
    for batch in batches.epoch(epoch):
        totals.update(step(batch))
    return {
        "MAE": totals["absolute_error"] / totals["estimates"],
        "IoU": totals["overlap"] / totals["people"],
    }


def main(work: Path, epochs: int = 40) -> None:
    """Time inference and a step beside PyTorch. Then train on 1,019 twins from random weights."""
    settings, rows = (
        PRESETS["paper"].settings.changed({"epochs": epochs}),
        twins(work / "gpu-twins", seed=3).table,
    )
    their_step = alone(baselines.torch_step_ms, settings.batch_size, "cuda", 40)
    theirs = [alone(baselines.torch_gpu_inference_ms, size)[0] for size in INFERENCE_BATCHES]

    keras.config.set_dtype_policy("mixed_bfloat16")
    for size, mine, (usual, replayed) in zip(INFERENCE_BATCHES, inference_ms(settings), theirs, strict=True):
        row(f"Inference, batch {size}", (mine, ""), "PyTorch bfloat16", (usual, ""), "ms")
        row("", (mine, ""), "The same as a CUDA graph", (replayed, ""), "ms")

    with CanvasCache(rows["path"].tolist(), settings.network.canvas_px) as cache:
        training = Batches(rows[:1019], BODY_FAT, cache, settings, training=True)
        held_out = Batches(rows[1019:], BODY_FAT, cache, settings, training=False)
        keras.utils.set_random_seed(settings.seed)
        learner = Learner(settings, training.steps)
        untrained = jax.tree.map(lambda x: x.copy(), learner.state)
        mine = median_ms(learner.train, jax.device_put(list(training.epoch(0))))
        row("Training step, batch 16", (mine, ""), "PyTorch bfloat16", (their_step[0], ""), "ms")
        learner.state = untrained
        for epoch in range(1, epochs + 1):
            started = time.perf_counter()
            trained = errors(learner.train, training, epoch)
            rate = training.steps * settings.batch_size / (time.perf_counter() - started)
            if epoch % 5 == 0 or epoch == 1:
                figures = errors(learner.validate, held_out, 0)
                show(f"Epoch {epoch}", figures | {"training MAE": trained["MAE"], "pictures/s": rate})


if __name__ == "__main__":
    cyclopts.run(main)
