"""Where training runs: the devices, the precision and the compiler, chosen without flags."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from shapednet_tf.config import Settings
from shapednet_tf.errors import InputError, TrainingError
from shapednet_tf.runtime import cpu_has_bfloat16

FLOAT16_CAPABILITY = (7, 0)
BFLOAT16_CAPABILITY = (8, 0)


@dataclass(frozen=True)
class Devices:
    strategy: tf.distribute.Strategy

    @property
    def count(self) -> int:
        return self.strategy.num_replicas_in_sync

    @property
    def is_chief(self) -> bool:
        """Whether this process writes the run."""
        return self.strategy.cluster_resolver is None or self.strategy.extended.should_checkpoint

    @functools.cached_property
    def local(self) -> list[int]:
        """The numbers of this machine's devices, among all."""
        ids = self.strategy.experimental_distribute_values_from_function(
            lambda on: on.replica_id_in_sync_group
        )
        return [int(replica) for replica in self.strategy.experimental_local_results(ids)]

    def local_share(self, batch_size: int) -> slice:
        """The part of each batch that this machine's devices take."""
        each = batch_size // self.count
        return slice(self.local[0] * each, (self.local[-1] + 1) * each)

    def spread(self, local_batch: Any) -> Any:
        """Deal this machine's part of a batch out to its devices."""

        def part(on: tf.distribute.experimental.ValueContext) -> Any:
            place = self.local.index(on.replica_id_in_sync_group)
            return tf.nest.map_structure(
                lambda x: tf.constant(np.split(x, len(self.local))[place]), local_batch
            )

        return self.strategy.experimental_distribute_values_from_function(part)

    def agree(self, number: int, what: str) -> None:
        """Wait for every machine, and stop unless all have the same `number`."""
        if self.strategy.cluster_resolver is None:
            return
        mine = self.strategy.experimental_distribute_values_from_function(
            lambda _: tf.constant([int(number)], tf.int64)
        )
        if len(set(self.strategy.gather(mine, axis=0).numpy())) > 1:
            raise InputError(
                f"The machines in TF_CONFIG disagree on {what}. Give each the same command, the same cohort, "
                "and an --out on a file system that they share."
            )


@functools.cache
def find_devices() -> Devices:
    """All machines in TF_CONFIG, or all local GPUs. For several machines, no TensorFlow op may run first."""
    for gpu in tf.config.list_physical_devices("GPU"):
        with suppress(RuntimeError):  # The caller's program has already started the GPUs its own way.
            tf.config.experimental.set_memory_growth(gpu, True)
    if os.environ.get("TF_CONFIG"):
        return Devices(tf.distribute.MultiWorkerMirroredStrategy())
    local = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return Devices(tf.distribute.MirroredStrategy(local) if len(local) > 1 else tf.distribute.get_strategy())


@contextmanager
def device_errors() -> Iterator[None]:
    """TensorFlow's complaints about devices, with what to do about each."""
    try:
        yield
    except tf.errors.ResourceExhaustedError as error:
        raise TrainingError(
            "The device ran out of memory. Start a new run with a higher --accumulate."
        ) from error
    except (tf.errors.UnavailableError, tf.errors.AbortedError, tf.errors.CancelledError) as error:
        raise TrainingError(
            "A machine in TF_CONFIG stopped answering. Start them all with --resume."
        ) from error


def has_gpu() -> bool:
    return bool(tf.config.list_physical_devices("GPU"))


def precision_of(settings: Settings) -> str:
    if settings.precision != "auto":
        return settings.precision
    if not has_gpu():
        return "mixed_bfloat16" if cpu_has_bfloat16() else "float32"
    details = map(tf.config.experimental.get_device_details, tf.config.list_physical_devices("GPU"))
    weakest = min(gpu.get("compute_capability", (0, 0)) for gpu in details)
    if weakest >= BFLOAT16_CAPABILITY:
        return "mixed_bfloat16"
    return "mixed_float16" if weakest >= FLOAT16_CAPABILITY else "float32"


def uses_xla(settings: Settings) -> bool:
    """XLA is slower than TensorFlow's own kernels on a CPU."""
    return has_gpu() if settings.xla == "auto" else settings.xla
