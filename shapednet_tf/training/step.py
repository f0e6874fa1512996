"""The one training step, for one device or many."""

from typing import Any

import keras
import tensorflow as tf

from shapednet_tf.config import Settings
from shapednet_tf.network.loss import TERMS, measure
from shapednet_tf.network.model import build_model
from shapednet_tf.network.schedule import learning_rate_schedule
from shapednet_tf.training.batches import Batch
from shapednet_tf.training.devices import Devices, precision_of, uses_xla
from shapednet_tf.training.kernels import FrozenNorm, FusedAdam, FusedNorm

Sums = dict[str, tf.Tensor]


class Trainer:
    """A copy of a model on the devices, with its optimizer.

    Keras's own `fit` fails on several machines, so `train_step` is called through `strategy.run`.
    """

    def __init__(
        self, start: keras.Model, settings: Settings, steps_per_epoch: int, devices: Devices
    ) -> None:
        self.settings, self.devices = settings, devices
        precision, callers_policy = precision_of(settings), keras.config.dtype_policy()
        self._scales_loss = precision == "mixed_float16"
        with devices.strategy.scope():
            keras.config.set_dtype_policy(precision)
            try:
                self.model = build_model(
                    settings.network, norm=FrozenNorm if settings.gentle is True else FusedNorm
                )
            finally:
                keras.config.set_dtype_policy(callers_policy)
            rate = learning_rate_schedule(settings, steps_per_epoch)
            self.optimizer = FusedAdam(rate, weight_decay=settings.weight_decay or None)
            self.optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
            if self._scales_loss:
                self.optimizer = keras.optimizers.LossScaleOptimizer(self.optimizer)
            # Built before any freezing, so that every checkpoint holds the same variables.
            self.optimizer.build(self.model.trainable_variables)
        self.model.set_weights(start.get_weights())
        self._trace()
        self._validate = tf.function(lambda batch: self._everywhere(self.test_step, batch), autograph=False)

    def freeze_backbone(self, frozen: bool) -> None:
        """A frozen backbone keeps its weights, and normalises by its stored statistics as it does in use."""
        backbone = self.model.get_layer("trunk")
        if backbone.trainable == frozen:
            backbone.trainable = not frozen
            self._trace()

    def train(self, batch: Batch) -> dict[str, float]:
        return _floats(self._train(self.devices.spread(batch)))

    def validate(self, batch: Batch) -> dict[str, float]:
        return _floats(self._validate(self.devices.spread(batch)))

    def train_step(self, batch: Batch) -> Sums:
        """Update the weights by Eq. 5 and Eq. 6 on this device's part of a batch."""
        weights, statistics = self.model.trainable_variables, self.model.non_trainable_variables
        scale = self.optimizer.scale_loss(tf.constant(1 / self.settings.batch_size))
        gradients, updated, sums = self._gradients(batch, _values(weights), _values(statistics), scale)
        replicas = tf.distribute.get_replica_context()
        size = tf.linalg.global_norm(gradients)
        if self._scales_loss:
            # Keras skips an overflowed update by this device's gradients alone. Let all see any overflow.
            gradients[0] += 0 * replicas.all_reduce("sum", size)
        else:
            sums["gradient_norm"] = size
        self.optimizer.apply(gradients, weights)
        moving = [i for i, variable in enumerate(statistics) if variable.name.startswith("moving_")]
        for i, mean in zip(moving, replicas.all_reduce("mean", [updated[i] for i in moving]), strict=True):
            statistics[i].assign(mean)
        return sums

    def test_step(self, batch: Batch) -> Sums:
        return self._sums(self.model(batch.pictures, training=False), batch)

    def _trace(self) -> None:
        self._gradients = tf.function(self._accumulated, jit_compile=uses_xla(self.settings), autograph=False)
        self._train = tf.function(lambda batch: self._everywhere(self.train_step, batch), autograph=False)

    def _everywhere(self, step: Any, batch: Batch) -> Sums:
        def summed(batch: Batch) -> Sums:
            return tf.distribute.get_replica_context().all_reduce("sum", step(batch))

        strategy = self.devices.strategy
        return strategy.experimental_local_results(strategy.run(summed, (batch,)))[0]

    def _sums(self, outputs: dict[str, tf.Tensor], batch: Batch) -> Sums:
        by_picture = measure(outputs, batch.truth, self.settings.network, self.settings.loss)
        sums = {name: tf.reduce_sum(values) for name, values in by_picture.items()}
        return {"loss": tf.add_n([sums[term] for term in TERMS]), **sums}

    def _accumulated(
        self, batch: Batch, weights: list[tf.Tensor], statistics: list[tf.Tensor], scale: tf.Tensor
    ) -> tuple[list[tf.Tensor], list[tf.Tensor], Sums]:
        """Gradients, new batch statistics and sums, over the batch in `accumulate` pieces.

        It touches no variable, which is what lets XLA compile it and a loop hold it under any strategy.
        """
        pieces = self.settings.accumulate
        stacked = tf.nest.map_structure(lambda x: tf.reshape(x, (pieces, -1, *x.shape[1:])), batch)

        def one(index: Any, statistics: list[tf.Tensor]) -> tuple[list[tf.Tensor], list[tf.Tensor], Sums]:
            piece = tf.nest.map_structure(lambda x: x[index], stacked)
            with tf.GradientTape() as tape:
                tape.watch(weights)
                outputs, updated = self.model.stateless_call(
                    weights, statistics, piece.pictures, training=True
                )
                sums = self._sums(outputs, piece)
                loss = sums["loss"] * scale
            return tape.gradient(loss, weights), updated, sums

        def add(index: Any, gradients: list[tf.Tensor], statistics: list[tf.Tensor], sums: Sums) -> Any:
            more, updated, more_sums = one(index, statistics)
            gradients, sums = tf.nest.map_structure(tf.add, (gradients, sums), (more, more_sums))
            return index + 1, gradients, updated, sums

        first = one(0, statistics)
        if pieces == 1:
            return first
        return tf.while_loop(lambda index, *_: index < pieces, add, (1, *first), parallel_iterations=1)[1:]


def _values(variables: list[keras.Variable]) -> list[tf.Tensor]:
    return [tf.convert_to_tensor(variable.value) for variable in variables]


def _floats(sums: Sums) -> dict[str, float]:
    return {name: float(value) for name, value in sums.items()}
