"""The learning rate: a linear warm-up, then a cosine decay."""

import keras

from shapednet_tf.config import Settings


def learning_rate_schedule(
    settings: Settings, steps_per_epoch: int
) -> keras.optimizers.schedules.CosineDecay:
    steps = settings.epochs * steps_per_epoch
    warmup_steps = min(settings.warmup_epochs * steps_per_epoch, steps // 2)
    # Keras's `decay_steps` does not count the warm-up.
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup_steps, warmup_target=settings.peak_rate, warmup_steps=warmup_steps
    )
