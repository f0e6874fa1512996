"""From a plan to a calibrated model and its predictions, by one split or by cross-validation."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import keras
import numpy as np
import pandas as pd

from shapednet_tf.config import Settings
from shapednet_tf.errors import LossNotFinite
from shapednet_tf.evaluation.calibrate import calibrate, summarise_training
from shapednet_tf.evaluation.scoring import raw_columns, raw_table, with_verdicts
from shapednet_tf.files import replacing
from shapednet_tf.images.alterations import KINDS
from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.intervals import Intervals
from shapednet_tf.inference.model import RawOutputs
from shapednet_tf.network.folding import round_to_bfloat16
from shapednet_tf.network.model import output_of
from shapednet_tf.network.weights.keras_file import save_model
from shapednet_tf.progress import say
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.schema.columns import BOX, VIEWS
from shapednet_tf.tables.writing import write_table
from shapednet_tf.training import probes
from shapednet_tf.training.batches import Batches
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.checkpoint import Checkpoint
from shapednet_tf.training.devices import Devices, precision_of
from shapednet_tf.training.loop import Loop
from shapednet_tf.training.plan import Plan
from shapednet_tf.training.reader import Reader
from shapednet_tf.training.readout import fit_cutout_output, fit_estimators
from shapednet_tf.training.refit import fit_fat_output
from shapednet_tf.training.saliency import mean_saliency
from shapednet_tf.training.step import Trainer
from shapednet_tf.training.stored import save_fitted
from shapednet_tf.training.tensorboard import write_events

STATE = "state.npz"


@dataclass
class Fitting:
    plan: Plan
    usable: pd.DataFrame  # the plan's rows that may be learned from, with the finder's boxes where need be
    folder: Path
    devices: Devices
    cache: CanvasCache

    def __post_init__(self) -> None:
        self.settings, self.target = self.plan.config.settings, self.plan.config.target
        self.targets = self.plan.config.targets
        # In an order of their own, so that sorting the table changes nothing.
        self.rows = self.plan.rows.sort_values(["photo", "sha256"])
        self.usable = self.usable.sort_values(["photo", "sha256"])
        self._kept_epoch, self._in_float32 = 0, False
        self._frozen: Reader | None = None  # of the starting backbone, whose features every fold shares

    def run(self) -> pd.DataFrame | None:
        """Train, and write the model and its calibration. Gives the predictions, on the chief alone."""
        folds = range(self.settings.folds or 0)
        unfinished = [fold for fold in folds if not self._fold_file(fold).exists()]
        self.devices.agree(len(unfinished), "the finished folds")
        for done, fold in enumerate(unfinished):
            self._cross_validate(fold, epochs_after=(len(unfinished) - done) * self.settings.epochs)

        training, validation = (
            self.usable[self.usable["split"] == split] for split in ("train", "validation")
        )
        path = self.folder / run_files.CHECKPOINT / STATE
        model = self._train(training, validation, path, "Final model. " if folds else "", keep=self._keep)
        if not self.devices.is_chief:
            return None
        read, summary = self._read(model, self.rows, training)
        save_model(model, self.folder / run_files.MODEL)

        def calibrated(held_out: pd.DataFrame, everyone: pd.DataFrame) -> Calibrated:
            return calibrate(
                summary, held_out[held_out.index.isin(self.usable.index)], everyone, self.settings
            )

        if folds:
            held_out = pd.concat([self._fold_outputs(fold) for fold in folds])
            fitted = calibrated(held_out, training)
            # Each fold is judged by the other folds' calibration, so that no photo sets its own bar.
            tested = [
                with_verdicts(
                    its, calibrated(*(t[t["fold"] != fold] for t in (held_out, training))), self.settings
                )
                for fold, its in held_out.groupby("fold")
            ]
        else:
            fitted, tested = (
                calibrated(read[read["split"] == "validation"], pd.concat([training, validation])),
                [],
            )
        if saliency := mean_saliency(model, self.settings, training, self.cache):
            with replacing(self.folder / run_files.SALIENCY) as file:
                np.savez(file, allow_pickle=False, **saliency)
        save_fitted(fitted, self.folder)
        return pd.concat([with_verdicts(read, fitted, self.settings), *tested]).sort_index(kind="stable")

    def _cross_validate(self, fold: int, epochs_after: int) -> None:
        """No epoch is picked on the fold: its model is the last epoch's."""
        scratch, training = self._fold_file(fold).with_suffix(""), self.usable[self.usable["fold"] != fold]
        label = f"Fold {fold + 1}/{self.settings.folds}. "
        model = self._train(training, training[:0], scratch / STATE, label, epochs_after)
        if self.devices.is_chief:
            read, _ = self._read(model, self.rows[self.rows["fold"] == fold], training)
            with replacing(self._fold_file(fold), private=True) as file:
                read[raw_columns(self.targets)].to_csv(file, index=False)
            if self.settings.epochs:
                shutil.rmtree(scratch)

    def _fold_file(self, fold: int) -> Path:
        return self.folder / run_files.CHECKPOINT / f"fold{fold}.csv"

    def _fold_outputs(self, fold: int) -> pd.DataFrame:
        rows = self.rows[self.rows["fold"] == fold]
        with RunFolder(self.folder).reading(str(self._fold_file(fold).relative_to(self.folder))) as file:
            read = pd.read_csv(file).set_axis(rows.index)
        # Format 1 had no probes, so its folds lack their columns.
        return rows.assign(
            **read.reindex(columns=raw_columns(self.targets)).fillna({"in_view": 1}), split="test"
        )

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
        if self.settings.network.reads_cutout:
            self._frozen = self._frozen or Reader(model, self.settings.network, self.cache)
            raw = self._frozen(training["path"].tolist())
            fit_cutout_output(
                model,
                self.settings.network,
                raw,
                training[self.target],
                training["subject_id"],
                self.plan.start.readout,
            )
        if not self.settings.epochs:
            if self.devices.is_chief:
                keep(model, Checkpoint())
            return model
        batches = Batches(training, self.target, self.cache, self.settings, training=True)
        checks = Batches(validation, self.target, self.cache, self.settings, training=False)
        settings, marker = self._adapt(model, batches, label), self.folder / run_files.IN_FLOAT32

        def trained(settings: Settings) -> Checkpoint:
            trainer = Trainer(model, settings, batches.steps, self.devices)
            return Loop(
                trainer,
                batches,
                checks if checks.steps else None,
                path,
                partial(keep, model),
                label,
                epochs_after,
            ).run()

        self._in_float32 |= marker.exists()
        if not self._in_float32 and precision_of(settings) != "float32":
            try:
                self._take_best(model, trained(settings))
                return model
            except LossNotFinite:
                say(
                    f"{label}The loss is not finite in half precision. Going on from the last checkpoint in "
                    "float32."
                )
                self._in_float32 = True
                if self.devices.is_chief:
                    marker.touch()
        self._take_best(model, trained(settings.changed({"precision": "float32"})))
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
            write_table(pd.DataFrame(state.history or {"epoch": []}), file)
        if self.settings.tensorboard:
            write_events(state.history, self.folder / "tensorboard")

    def _read(
        self, model: keras.Model, rows: pd.DataFrame, training: pd.DataFrame
    ) -> tuple[pd.DataFrame, Calibrated]:
        """What a trained model reads in `rows`, and what it knows of its training photos."""
        settings = self.settings
        read = (
            self._frozen
            if self._frozen and not settings.epochs
            else Reader(model, settings.network, self.cache)
        )
        plain = read(training["path"].tolist())
        if settings.network.reads_region and settings.altered_photos:
            summary = self._against_alterations(model, read, plain, training)
        else:
            summary = summarise_training(plain.features, training[self.target].to_numpy())

        def current(raw: RawOutputs) -> RawOutputs:
            """The output layer may be newer than the reader."""
            newer = settings.network.reads_region
            return raw._replace(estimate=np.asarray(output_of(model)(raw.detail))[:, 0]) if newer else raw

        estimators = fit_estimators(
            current(plain),
            training,
            self.targets,
            tuple(settings.inputs),
            settings.network,
            self.plan.start.readout if settings.network.reads_region else None,
        )
        table = raw_table(rows, current(read(rows["path"].tolist())), summary, estimators, settings.views)
        return table, Calibrated(summary, estimators, Intervals.constant(len(self.targets)))

    def _against_alterations(
        self, model: keras.Model, read: Reader, plain: RawOutputs, training: pd.DataFrame
    ) -> Calibration:
        """Steady the output against covered faces, and fit the probes that refuse other alterations."""
        steadies = not self.settings.network.reads_cutout  # whose backbone was pretrained to be steady
        count = self.settings.altered_photos
        # The folds take their share of one choice of photos, so that each copy is made and read once.
        boxed = (
            self.usable[self.usable["split"] == "train"]
            .dropna(subset=BOX)
            .drop_duplicates("path")
            .sort_values("sha256")
        )
        ours = boxed["path"].isin(training["path"])
        some, faces = (
            boxed[ours].head(max(ours.head(most).sum(), 1))
            for most in (count, count * (probes.FACES_EACH if steadies else 1))
        )
        altered = [read(probes.altered_copies(self.cache, some, kind)) for kind in KINDS]
        covered, uncovered = (
            read(probes.altered_copies(self.cache, faces, "face")),
            read(faces["path"].tolist()),
        )
        spread, fat = plain.detail[:: -(-len(training) // probes.MOST_PLAIN_PHOTOS)], model.get_layer("fat")
        if steadies:
            fat.set_weights(probes.steadied(fat.get_weights(), spread, covered.detail - uncovered.detail))

        summary = summarise_training(
            np.r_[plain.features, covered.features[: len(some)]], training[self.target].to_numpy()
        )
        good = np.r_[spread, covered.detail[: len(some)]]
        summary = replace(
            summary, alteration_probe=probes.alteration_probe(good, [copies.detail for copies in altered])
        )
        if self.settings.finder or not training["synthetic"].all():
            return summary
        keys, views = probes.twins_from_every_view(self.cache)
        own, own_views = read(some["path"].tolist()).detail, some["view"].map(VIEWS.index).to_numpy(int)
        seen = np.r_[read(keys).detail, own, covered.detail[: len(some)]]
        return replace(summary, view_probe=probes.view_probe(seen, np.r_[views, own_views, own_views]))
