"""From a plan to a calibrated model and its predictions, by one split or by cross-validation."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import keras
import pandas as pd

from shapednet_tf import run_files
from shapednet_tf.cohort.table import write_table
from shapednet_tf.config import Settings
from shapednet_tf.files import replacing
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.canvas import in_batches
from shapednet_tf.inference.examiner import Examiner
from shapednet_tf.inference.scoring import READ, readings_table, with_verdicts
from shapednet_tf.network.folding import round_to_bfloat16
from shapednet_tf.network.keras_file import save_model
from shapednet_tf.progress import say, track
from shapednet_tf.training.batches import Batches
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.calibrate import calibrate, summarise_training
from shapednet_tf.training.checkpoint import Checkpoint
from shapednet_tf.training.devices import Devices
from shapednet_tf.training.loop import Loop
from shapednet_tf.training.plan import Plan
from shapednet_tf.training.probe import fit_fat_output
from shapednet_tf.training.step import Trainer
from shapednet_tf.training.tensorboard import write_events

STATE = "state.npz"


@dataclass
class Fitting:
    plan: Plan
    folder: Path
    devices: Devices
    cache: CanvasCache

    def __post_init__(self) -> None:
        self.settings, self.target = self.plan.config.settings, self.plan.config.target
        # In an order of their own, so that sorting the table changes nothing.
        self.rows = self.plan.rows.sort_values(["photo", "sha256"])
        self._kept_epoch = 0

    def run(self) -> pd.DataFrame | None:
        """Train, and write the model and its calibration. Gives the predictions, on the chief alone."""
        folds = range(self.settings.folds or 0)
        unfinished = [fold for fold in folds if not self._fold_file(fold).exists()]
        self.devices.agree(len(unfinished), "the finished folds")
        for done, fold in enumerate(unfinished):
            self._cross_validate(fold, epochs_after=(len(unfinished) - done) * self.settings.epochs)

        training, validation = (self.rows[self.rows["split"] == split] for split in ("train", "validation"))
        path = self.folder / run_files.CHECKPOINT / STATE
        model = self._train(training, validation, path, "Final model. " if folds else "", keep=self._keep)
        if not self.devices.is_chief:
            return None
        read, summary = self._read(model, self.rows, trained_on=self.rows["split"] == "train")
        if folds:
            held_out = pd.concat([self._fold_readings(fold) for fold in folds])
            calibration = calibrate(summary, held_out, self.settings)
            # Each fold is judged by the other folds' calibration, so that no photo sets its own bar.
            tested = [
                with_verdicts(its, calibrate(summary, held_out[held_out["fold"] != fold], self.settings))
                for fold, its in held_out.groupby("fold")
            ]
        else:
            calibration, tested = calibrate(summary, read[read["split"] == "validation"], self.settings), []
        calibration.save(self.folder / run_files.CALIBRATION)
        return pd.concat([with_verdicts(read, calibration), *tested]).sort_index(kind="stable")

    def _cross_validate(self, fold: int, epochs_after: int) -> None:
        """No epoch is picked on the fold: its model is the last epoch's."""
        scratch, trains = self._fold_file(fold).with_suffix(""), self.rows["fold"] != fold
        label = f"Fold {fold + 1}/{self.settings.folds}. "
        model = self._train(self.rows[trains], self.rows[:0], scratch / STATE, label, epochs_after)
        if self.devices.is_chief:
            read, _ = self._read(model, self.rows, trained_on=trains)
            with replacing(self._fold_file(fold)) as file:
                read.loc[~trains, READ].to_csv(file, index=False)
            shutil.rmtree(scratch)

    def _fold_file(self, fold: int) -> Path:
        return self.folder / run_files.CHECKPOINT / f"fold{fold}.csv"

    def _fold_readings(self, fold: int) -> pd.DataFrame:
        rows = self.rows[self.rows["fold"] == fold]
        read = pd.read_csv(self._fold_file(fold)).set_axis(rows.index)
        return rows.assign(**read, split="test")

    def _train(
        self,
        training: pd.DataFrame,
        validation: pd.DataFrame,
        path: Path,
        label: str,
        epochs_after: int = 0,
        keep: Callable[[keras.Model, Checkpoint], None] = lambda model, state: None,
    ) -> keras.Model:
        """A plain float32 model with the weights of the best epoch."""
        keras.utils.set_random_seed(self.settings.seed)
        model = self.plan.start.model(self.settings.network, training[self.target].mean())
        batches = Batches(training, self.target, self.cache, self.settings, training=True)
        checks = Batches(validation, self.target, self.cache, self.settings, training=False)
        trainer = Trainer(model, self._adapt(model, batches, label), batches.steps, self.devices)
        loop = Loop(
            trainer,
            batches,
            checks if checks.steps else None,
            path,
            lambda state: keep(model, state),
            label,
            epochs_after,
        )
        self._take_best(model, loop.run())
        return model

    def _adapt(self, model: keras.Model, batches: Batches, label: str) -> Settings:
        """Carry a start that knows bodies over to this cohort, and settle how gently to train it."""
        settings = self.settings
        suited = self.plan.start.refits_output(settings.network) and fit_fat_output(
            model, settings.network, batches
        )
        if settings.gentle != "auto":
            return settings
        self.devices.agree(suited, "whether to train gently")
        if suited:
            say(f"{label}The starting weights already read this cohort well, so they are trained gently.")
        return settings.changed({"gentle": suited})

    def _take_best(self, model: keras.Model, state: Checkpoint) -> None:
        model.set_weights(state.best_weights)
        if self.settings.network.bfloat16_weights:
            round_to_bfloat16(model)

    def _keep(self, model: keras.Model, state: Checkpoint) -> None:
        if state.best_epoch != self._kept_epoch:
            self._take_best(model, state)
            save_model(model, self.folder / run_files.MODEL)
            self._kept_epoch = state.best_epoch
        with replacing(self.folder / run_files.HISTORY) as file:
            write_table(pd.DataFrame(state.history), file)
        if self.settings.tensorboard:
            write_events(state.history, self.folder / "tensorboard")

    def _read(
        self, model: keras.Model, rows: pd.DataFrame, trained_on: pd.Series
    ) -> tuple[pd.DataFrame, Calibration]:
        batches = in_batches(rows["path"].tolist(), self.settings.network.canvas_px)
        readings = Examiner(model, self.settings.network).read_all(
            [self.cache[path] for path in batch] for batch in track(batches, "Evaluating", len(batches))
        )
        summary = summarise_training(
            readings.features[trained_on], rows.loc[trained_on, self.target].to_numpy()
        )
        return readings_table(rows, self.target, readings, summary), summary
