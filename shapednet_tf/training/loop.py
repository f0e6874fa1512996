"""The epochs: train, validate, keep the best, checkpoint."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from shapednet_tf.errors import LossNotFinite, TrainingError
from shapednet_tf.network.loss import TERMS
from shapednet_tf.progress import say, time_left, track
from shapednet_tf.training.batches import Batches
from shapednet_tf.training.checkpoint import Checkpoint
from shapednet_tf.training.step import Trainer

# A large network's checkpoint can take as long as a GPU's epoch, so it waits this many times its own cost.
CHECKPOINT_PATIENCE = 10
QUICK_CHECKPOINT_S = 1.0


@dataclass
class Loop:
    trainer: Trainer
    training: Batches
    validation: Batches | None  # without it, the last epoch is kept
    path: Path  # of the checkpoint
    on_save: Callable[[Checkpoint], None]
    label: str = ""
    epochs_after: int = 0  # of the later folds, for the time left

    def run(self) -> Checkpoint:
        """Train from where the checkpoint stopped to the last epoch."""
        state, settings = self._restore(), self.trainer.settings
        first, started, save_after = len(state.history) + 1, time.monotonic(), 0.0
        for epoch in range(first, settings.epochs + 1):
            try:
                row = self._epoch(epoch)
            except TrainingError:
                if state.history:
                    self._publish(state)
                raise
            state.history.append(row)
            if (
                epoch == 1
                or not self.validation
                or row["val_loss"] < state.history[state.best_epoch - 1]["val_loss"]
            ):
                state.best_epoch, state.best_weights = epoch, self.trainer.model.get_weights()
            if (now := time.monotonic()) >= save_after or epoch == settings.epochs:
                self._save(state)
                save_after = now + CHECKPOINT_PATIENCE * (time.monotonic() - now - QUICK_CHECKPOINT_S)
            left = time_left(now - started, epoch - first + 1, settings.epochs - epoch + self.epochs_after)
            say(f"{self.label}Epoch {epoch}/{settings.epochs}: {_describe(row)}, {left}")
        return state

    def _restore(self) -> Checkpoint:
        state = Checkpoint.load(self.path)
        self.trainer.devices.agree(len(state.history), "the checkpoint")
        if state.history:
            say(f"{self.label}Resuming after epoch {len(state.history)}.")
            self.trainer.model.set_weights(state.weights)
            # Loss scaling keeps its own variables first, and a run that went on in float32 has none.
            self.trainer.optimizer.set_weights(state.optimizer[-len(self.trainer.optimizer.variables) :])
            self._publish(state)
        return state

    def _save(self, state: Checkpoint) -> None:
        if self.trainer.devices.is_chief:
            state.weights = self.trainer.model.get_weights()
            state.optimizer = [keras.ops.convert_to_numpy(v) for v in self.trainer.optimizer.variables]
            state.save(self.path)
        self._publish(state)

    def _publish(self, state: Checkpoint) -> None:
        if self.trainer.devices.is_chief:
            self.on_save(state)

    def _epoch(self, epoch: int) -> dict[str, float]:
        started = time.monotonic()
        self.trainer.freeze_backbone(epoch <= self.trainer.settings.freeze_epochs)
        row = {"epoch": epoch, **self._pass(self.training, self.trainer.train, epoch)}
        if self.validation:
            scores = self._pass(self.validation, self.trainer.validate, epoch)
            row |= {f"val_{name}": score for name, score in scores.items()}
        rate = float(np.asarray(self.trainer.optimizer.learning_rate))
        gentle = int(self.trainer.settings.gentle is True)
        return {**row, "learning_rate": rate, "gentle": gentle, "seconds": time.monotonic() - started}

    def _pass(self, batches: Batches, step: Callable[..., dict[str, float]], epoch: int) -> dict[str, float]:
        batch_size, totals = self.trainer.settings.batch_size, Counter[str]()
        stream = batches.epoch(epoch, self.trainer.devices.local_share(batch_size))
        for number, batch in enumerate(track(stream, f"{self.label}Epoch {epoch}", batches.steps)):
            sums = step(batch)
            if not all(map(math.isfinite, sums.values())):
                raise LossNotFinite(
                    f"The loss is not finite in epoch {epoch}, on the batch of these photos: "
                    f"{', '.join(dict.fromkeys(batches.photos(epoch, number)))}. The best model of the "
                    "epochs before is kept. Check those rows, or start a new run with a lower learning_rate."
                )
            totals.update(sums)
        return {
            **{name: totals[name] / (batches.steps * batch_size) for name in ("loss", *TERMS)},
            "mae": totals["absolute_error"] / totals["estimates"],
            "iou": totals["overlap"] / totals["people"] if totals["people"] else math.nan,
        }


def _describe(row: dict[str, float]) -> str:
    parts = {"": "", "val_": "validation "}
    return "; ".join(
        f"{word}loss {row[f'{prefix}loss']:.3f}, MAE {row[f'{prefix}mae']:.2f}"
        + ("" if math.isnan(iou := row[f"{prefix}iou"]) else f", IoU {iou:.2f}")
        for prefix, word in parts.items()
        if f"{prefix}loss" in row
    )
