"""From a plan to a fitted model and its results, by one split or by cross-validation."""

import shutil
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
import pandas as pd

from shapednet_tf.encoders.choice import encoder_for
from shapednet_tf.estimator.fit_regressions import Photos, fit_photo
from shapednet_tf.evaluation.results import READ, Results, cross_validated, evidence_table, results_of
from shapednet_tf.files import replacing
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.network.model import to_output_units
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.schema.shapes import OF_READY
from shapednet_tf.schema.views import labels_of
from shapednet_tf.training import altered
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.devices import Devices
from shapednet_tf.training.estimation import Estimation
from shapednet_tf.training.network_training import NetworkTraining
from shapednet_tf.training.plan import Plan
from shapednet_tf.training.reader import Reader, StoredReader
from shapednet_tf.training.saliency import mean_saliency
from shapednet_tf.training.screening import warn_of_protocol
from shapednet_tf.training.stored import save_run

STATE = "state.npz"


@dataclass
class Fitting:
    plan: Plan
    usable: pd.DataFrame  # the plan's rows that may be learned from, with the finder's boxes where need be
    folder: Path
    devices: Devices
    cache: CanvasCache

    def __post_init__(self) -> None:
        self.settings, self.target = self.plan.config.settings, self.plan.config.network_target
        # In an order of their own, so that sorting the table changes nothing.
        self.usable = self.usable.sort_values(["photo", "sha256"])
        self.rows = self.plan.rows.sort_values(["photo", "sha256"])
        self.rows["used"] = self.rows.index.isin(self.usable.index) & (self.rows["split"] != "test")
        self.networks = NetworkTraining(self.plan, self.folder, self.devices, self.cache)

    def run(self) -> Results | None:
        """Fit, and write the model. Gives the results, on the chief alone."""
        folds = range(self.settings.folds or 0)
        if self.settings.epochs:
            self._train_folds(folds)
        training, validation = (self.usable[self.usable["split"] == s] for s in ("train", "validation"))
        path, label = self.folder / run_files.CHECKPOINT / STATE, "Final model. " if folds else ""
        model = (
            self.networks.train(training, validation, path, label, keeps=True)
            if self.settings.epochs
            else None
        )
        if not self.devices.is_chief:
            return None
        read = self._reader(model) if model else self._frozen
        fitted, table = self._fitted(read, training, self.rows)
        if not self.plan.config.encoder_id:  # which refuses such photos
            warn_of_protocol(table)

        estimation, known = self._estimation(read), table[table["used"]]

        if folds:
            held_out = pd.concat([self._out_of_fold(fold, table) for fold in folds])
            usable = held_out[held_out["used"]]

            def without(fold: int | None) -> Fitted:
                return estimation.calibrated(
                    fitted, *(rows[rows["fold"] != fold] for rows in (usable, known))
                )

            fitted = without(None)
            results = cross_validated(table, fitted, held_out, without)
        else:
            fitted = estimation.calibrated(fitted, known[known["split"] == "validation"], known)
            results = results_of(table, fitted)
        self._save(read, fitted, training[training["view"].isin(labels_of(self.settings.views[:1]))])
        return results

    def _train_folds(self, folds: range) -> None:
        """No epoch is picked on a fold: its network is the last epoch's. Only its evidence is kept."""
        unfinished = [fold for fold in folds if not (self.folder / run_files.fold_file(fold)).exists()]
        self.devices.agree(len(unfinished), "the finished folds")
        for done, fold in enumerate(unfinished):
            path, training = self.folder / run_files.fold_file(fold), self.usable[self.usable["fold"] != fold]
            label, epochs_after = (
                f"Fold {fold + 1}/{len(folds)}. ",
                (len(unfinished) - done) * self.settings.epochs,
            )
            model = self.networks.train(
                training, training[:0], path.with_suffix("") / STATE, label, epochs_after
            )
            if self.devices.is_chief:
                _, table = self._fitted(self._reader(model), training, self.rows[self.rows["fold"] == fold])
                with replacing(path, private=True) as file:
                    table.drop(columns=self.rows.columns.difference(READ)).to_csv(file, index=False)
                shutil.rmtree(path.with_suffix(""))

    def _out_of_fold(self, fold: int, deployed: pd.DataFrame) -> pd.DataFrame:
        """The evidence of one fold's photos, by a model that never saw their people."""
        rows = self.rows[self.rows["fold"] == fold]
        if self.settings.epochs:
            stored = RunFolder(self.folder).fold_evidence(fold).set_axis(rows.index)
            return deployed.loc[rows.index].assign(**stored)
        return self._fitted(self._frozen, self.usable[self.usable["fold"] != fold], rows)[1]

    @cached_property
    def _frozen(self) -> Reader:
        """Of the starting weights, whose features every fold shares."""
        return self._reader(self.plan.start.model(self.settings.network, 0))

    def _reader(self, model: keras.Model) -> Reader:
        encoder = encoder_for(model, self.settings)
        return (
            StoredReader(encoder, self.cache, self.rows)
            if self.plan.config.encoder_id
            else Reader(encoder, self.cache)
        )

    def _estimation(self, read: Reader) -> Estimation:
        start, groups = self.plan.start, read.encoder.groups
        if start.encoder_id and not start.ready:  # Its numbers know these people's references.
            groups = {name: slice(0, columns.stop - OF_READY) for name, columns in groups.items()}
        return Estimation(
            self.settings,
            self.plan.inputs_of,
            groups,
            start.readout if self.settings.network.reads_region else None,
            start.earlier,
            self.target if self.settings.epochs else "",
            start.ready,
        )

    def _fitted(
        self, read: Reader, training: pd.DataFrame, rows: pd.DataFrame
    ) -> tuple[Fitted, pd.DataFrame]:
        """What is learned from the `training` photos, and the evidence that it finds in `rows`."""
        paths, count, lessons = training["path"].tolist(), self.settings.altered_photos, altered.NO_LESSONS
        if count and self.settings.network.reads_cutout:
            chosen, stretched = (
                altered.chosen_photos(self.usable, training, times * count)
                for times in (1, altered.STRETCHED_EACH)
            )
            lessons = altered.frozen_lessons(read, read(paths), chosen, stretched)
        elif count and self.settings.network.reads_region:
            if self.settings.epochs:  # A frozen network was pretrained to be steady.
                faces = altered.chosen_photos(self.usable, training, altered.FACES_EACH * count)
                altered.steady_output(read, read(paths), faces)
            with_views = not self.settings.finder and bool(training["synthetic"].all())
            chosen = altered.chosen_photos(self.usable, training, count)
            lessons = altered.lessons(read, read(paths), chosen, with_views)
        fitted = self._estimation(read).trained(read(paths), training, lessons)
        return fitted, evidence_table(rows, read(rows["path"].tolist()), fitted)

    def _save(self, read: Reader, fitted: Fitted, first_view: pd.DataFrame) -> None:
        model = read.encoder.model
        if not self.settings.epochs:
            self._fill_output(read, first_view)
        if not self.plan.config.encoder_id and (
            saliency := mean_saliency(read.encoder, first_view, self.cache)
        ):
            with replacing(self.folder / run_files.SALIENCY) as file:
                np.savez(file, allow_pickle=False, **saliency)
        finder = self.cache.finder
        save_run(self.folder, self.plan.config, model, finder.model if finder else None, fitted)

    def _fill_output(self, read: Reader, rows: pd.DataFrame) -> None:
        """A frozen network's output layer answers nothing, but the saliency map and `run.model` read it."""
        rows = rows if len(rows) > 1 else self.usable[self.usable["split"] == "train"]
        photos = Photos(
            read(rows["path"].tolist()).features, rows, read.encoder.groups, self.plan.start.readout
        )
        wanted = to_output_units(rows[self.target].to_numpy(float), self.settings.network)
        kernel = fit_photo(photos, wanted, self.target)
        read.encoder.model.get_layer("fat").set_weights([kernel[:-2, None], kernel[-1:]])
