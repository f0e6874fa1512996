"""Keras's batch normalisation and Adam on TensorFlow's fused kernels.

Keras builds each from a dozen small operations, and on a CPU those take longer than the convolutions.
The weights and the results are the same, so a run's model.keras has only Keras's own layers.
"""

from typing import Any

import keras
import tensorflow as tf


class FrozenNorm(keras.layers.BatchNormalization):
    """Normalises by the stored statistics, and still learns its scale and shift."""

    def call(self, inputs: tf.Tensor, training: bool | None = None, mask: None = None) -> tf.Tensor:
        weights = map(tf.convert_to_tensor, self.weights)  # scale, shift, mean and variance
        return tf.compat.v1.nn.fused_batch_norm(inputs, *weights, self.epsilon, is_training=False)[0]


class FusedNorm(FrozenNorm):
    def call(self, inputs: tf.Tensor, training: bool | None = None, mask: None = None) -> tf.Tensor:
        if not (training and self.trainable):
            return super().call(inputs)
        gamma, beta = tf.convert_to_tensor(self.gamma), tf.convert_to_tensor(self.beta)
        outputs, mean, variance = tf.compat.v1.nn.fused_batch_norm(inputs, gamma, beta, epsilon=self.epsilon)
        for moving, now in ((self.moving_mean, mean), (self.moving_variance, variance)):
            moving.assign(moving * self.momentum + now * (1 - self.momentum))
        return outputs


class FusedAdam(keras.optimizers.Optimizer):
    """Keras's Adam, with its variables in the same order."""

    def __init__(self, learning_rate: Any, beta_2: float = 0.999, weight_decay: float | None = None) -> None:
        super().__init__(learning_rate=learning_rate, weight_decay=weight_decay, name="adam")
        self.beta_1, self.beta_2, self.epsilon = 0.9, beta_2, 1e-7

    def build(self, variables: list[keras.Variable]) -> None:
        super().build(variables)
        self.momenta, self.velocities = self.add_optimizer_variables(variables, ["momentum", "velocity"])
        # On several devices, an update is given each device's copy of a variable.
        copies = tf.distribute.get_strategy().experimental_local_results
        self.places = {id(copy): n for n, variable in enumerate(variables) for copy in copies(variable.value)}

    def update_step(self, gradient: tf.Tensor, variable: Any, learning_rate: tf.Tensor) -> None:
        place, step = self.places[id(variable)], tf.cast(self.iterations + 1, tf.float32)
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self.momenta[place].value.handle,
            v=self.velocities[place].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )
