"""This package's side of each timing. Each function is timed in a process of its own by speed.py."""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
from common import median_ms

import shapednet_tf
from shapednet_tf.presets import PRESETS


def served_ms(run: Path, photos: list[str]) -> float:
    from shapednet_tf.inference.served import Served

    served = Served(run / "saved_model" / "1", through_loader=True)
    return median_ms(lambda path: served("serving_default", photo_bytes=[Path(path).read_bytes()]), photos)


def predict_ms(run: Path, photos: list[str]) -> float:
    return median_ms(shapednet_tf.Predictor(run).predict, photos)


def against_float32(run: Path, photos: list[str]) -> tuple[float, float]:
    """The share of statuses in which `predict` agrees with the SavedModel, and their largest gap."""
    from shapednet_tf.inference.served import Served

    records, served = shapednet_tf.Predictor(run).predict(photos), Served(run / "saved_model" / "1")
    same, gaps = [], []
    for path, record in zip(photos, records, strict=True):
        found = served("serving_default", photo_bytes=[Path(path).read_bytes()])
        same.append(found["status"][0].decode() == record["status"])
        if same[-1] and record["status"] == "ok":
            gaps.append(abs(found["body_fat_pct"][0] - record["body_fat_pct"]))
    return float(np.mean(same)), max(gaps)


def folder_s(run: Path, photos: list[str]) -> float:
    predictor = shapednet_tf.Predictor(run)
    predictor.predict(photos[:16])
    started = time.perf_counter()
    predictor.predict(photos)
    return time.perf_counter() - started


def network_and_decoding_s(run: Path, photos: list[str]) -> float:
    """The network on ready tensors (three pictures a photo, as `predict` shows it), then decoding alone."""
    from shapednet_tf.images.photos import read_photo
    from shapednet_tf.parallel import map_photos

    inference = shapednet_tf.Run.open(run).signatures.inference
    pictures = np.random.default_rng(0).random((24, *inference.model.input_shape[1:]), "float32")
    inference.forward(pictures)
    started = time.perf_counter()
    for _ in range(len(photos) // 8):
        inference.forward(pictures)
    map_photos(
        lambda path: read_photo(path, min_side_px=inference.network.canvas_px).width_px, photos, "Decoding"
    )
    return time.perf_counter() - started


def write_graph(run: Path, folder: Path) -> None:
    """The folded network alone, for OpenVINO."""
    forward = shapednet_tf.Run.open(run).signatures.inference.forward
    import tensorflow as tf

    tf.saved_model.save(tf.Module(), str(folder), forward.get_concrete_function())


def pictures_per_s(table: Path, cached: bool) -> float:
    from shapednet_tf.images.canvas import Canvas, canvas_of
    from shapednet_tf.images.photos import read_photo
    from shapednet_tf.training.batches import Batches
    from shapednet_tf.training.cache import CanvasCache

    class Decoding(CanvasCache):
        def __getitem__(self, path: str) -> Canvas:
            return canvas_of(read_photo(path).pixels, 416)

    rows, settings = shapednet_tf.Cohort.read(table).table[:320], PRESETS["paper"].settings
    with (CanvasCache if cached else Decoding)(rows["path"].tolist(), 416) as cache:
        started = time.perf_counter()
        pictures = sum(
            len(b.pictures) for b in Batches(rows, "body_fat_pct", cache, settings, training=True).epoch(1)
        )
        return pictures / (time.perf_counter() - started)


def step_ms(table: Path, batch_size: int) -> float:
    from shapednet_tf.training.batches import Batches
    from shapednet_tf.training.cache import CanvasCache
    from shapednet_tf.training.devices import find_devices
    from shapednet_tf.training.step import Trainer

    rows, settings = (
        shapednet_tf.Cohort.read(table).table[:26],
        PRESETS["paper"].settings.changed({"batch_size": batch_size}),
    )
    with CanvasCache(rows["path"].tolist(), 416) as cache:
        batches = list(Batches(rows, "body_fat_pct", cache, settings, training=True).epoch(1))
    return median_ms(Trainer(shapednet_tf.build_model("paper"), settings, 1, find_devices()).train, batches)


def fit_timings(table: Path, goal_mae: float, **settings: Any) -> tuple[float, float]:
    """Seconds from the files until the validation MAE reaches the goal, and seconds for the last epoch."""
    started = time.time()
    with tempfile.TemporaryDirectory() as folder:
        history = shapednet_tf.train(table, folder, "compact", **settings).history
        trained_s = (Path(folder) / "history.csv").stat().st_mtime - started
    reached = history["val_mae"].cummin() <= goal_mae
    later_s = history["seconds"][reached][1:].sum() if reached.any() else np.nan
    return trained_s - later_s, history["seconds"].iloc[-1]
