"""This package's side of each timing. Each function is timed in a process of its own by speed.py."""

import time
from pathlib import Path
from typing import Any

import numpy as np
from common import median_ms

import shapednet_tf


def served_ms(run: Path, photos: list[str]) -> float:
    from shapednet_tf.inference.served import Served

    served = Served(run / "saved_model" / "1", through_loader=True)
    return median_ms(lambda path: served("serving_default", photo_bytes=[Path(path).read_bytes()]), photos)


def predict_ms(run: Path, photos: list[str]) -> float:
    return median_ms(shapednet_tf.Predictor(run).predict, photos)


def folder_s(run: Path, photos: list[str]) -> float:
    predictor = shapednet_tf.Predictor(run)
    predictor.predict(photos[:32])
    started = time.perf_counter()
    predictor.predict(photos)
    return time.perf_counter() - started


def network_and_decoding_s(run: Path, photos: list[str]) -> float:
    """The predictor's graph on a ready canvas, on every core; then decoding alone, on every core."""
    from shapednet_tf.images.canvas import read_canvas, stack
    from shapednet_tf.images.photos import read_photo
    from shapednet_tf.parallel import in_order, map_photos
    from shapednet_tf.prediction.exports import open_export
    from shapednet_tf.prediction.lite import Lite

    folder, about = open_export(run)
    graph, side_px = Lite(folder, about, busy=True), about["canvas_px"]
    given = stack([read_canvas(photos[0], side_px)]) | {
        "inputs": -np.ones((1, len(about["inputs"]) or 1), "float32")
    }
    started = time.perf_counter()
    for _ in in_order(lambda _: graph("canvas", **given), photos):
        pass
    map_photos(lambda path: read_photo(path, min_side_px=side_px).width_px, photos, "Decoding")
    return time.perf_counter() - started


def write_graphs(run: Path, folder: Path) -> None:
    """Each network alone, for OpenVINO. Its folder is named for how often it runs for one photo.

    The finder looks once, as at commit b19d410.
    """
    encoder = shapednet_tf.Run.open(run).signatures.encoder
    import tensorflow as tf

    from shapednet_tf.export.converting import to_saved_model
    from shapednet_tf.graph.finder import SHIFTS_PX
    from shapednet_tf.graph.frozen import own_weights, specs_of, taking_weights
    from shapednet_tf.network.model import parts_of

    def called(model: Any) -> Any:
        call, weights = taking_weights(model), own_weights(model)
        return lambda inputs: call(inputs, weights())

    network, finder = encoder.network, encoder.finder
    passes = 1 + network.mirror_average + (network.reads_region and not finder)
    graphs = {f"model-{passes}": (encoder.forward, encoder.model)}
    runs = {"encoder": 2, "segmenter": len(SHIFTS_PX)}
    for part in parts_of(finder.model) if finder else ():
        graphs[f"{part.name}-{runs.get(part.name, 1)}"] = (called(part), part)
    for name, (call, model) in graphs.items():
        graph = tf.function(call, input_signature=[specs_of(model.input)])
        to_saved_model({"serving_default": graph}, folder / name)
