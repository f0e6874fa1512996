"""Adam, with a linear warm-up and a cosine decay."""

import keras

from shapednet_tf.config import Settings


def learning_rate_schedule(
    settings: Settings, steps_per_epoch: int
) -> keras.optimizers.schedules.CosineDecay:
    steps = settings.epochs * steps_per_epoch
    warmup_steps = min(settings.warmup_epochs * steps_per_epoch, steps // 2)
    # Keras's `decay_steps` does not count the warm-up.
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup_steps, warmup_target=settings.learning_rate, warmup_steps=warmup_steps
    )


def build_optimizer(settings: Settings, steps_per_epoch: int) -> keras.optimizers.Optimizer:
    schedule = learning_rate_schedule(settings, steps_per_epoch)
    optimizer = keras.optimizers.Adam(schedule, weight_decay=settings.weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "beta", "gamma"])
    return optimizer
