"""Rebuild the trunk that `cutout` starts from, on a CPU: python tools/pretrain_outline.py WORK_FOLDER

It adapts `compact`'s trunk to what `cutout` shows it: the finder's masks, without the head. Each twin is seen
twice, and the trunk learns to read the two alike. Use the work folder of train_finder.py, which has some of
the twins already.
"""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import cyclopts
import keras
import numpy as np
import pandas as pd
import tensorflow as tf
from finder_sources import finder_people, twin_sources
from joblib import Parallel, delayed
from pretrain_compact import ERRORS, MEASURES, OUTPUT_GAIN
from pretraining_pictures import made_up_people, subject_of
from train_finder import Arrays, train

from shapednet_tf.config import PRESETS
from shapednet_tf.images.alterations import Stature, cover_face
from shapednet_tf.images.canvas import Canvas, canvas_of, read_canvas
from shapednet_tf.inference.detectors import CANVAS_PX, shipped_finder
from shapednet_tf.inference.finder import outline
from shapednet_tf.inference.windows import cut, window_around
from shapednet_tf.network.finder import MASK_MARGIN, MASK_PX
from shapednet_tf.network.loss import fat_term
from shapednet_tf.network.model import build_model
from shapednet_tf.network.weights.twins_file import (
    OUTLINE_WEIGHTS,
    TWINS_WEIGHTS,
    Readout,
    load_twins,
    save_twins,
    twins_readout,
)
from shapednet_tf.progress import track
from shapednet_tf.runtime import cpu_has_bfloat16
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.training.kernels import FrozenNorm
from shapednet_tf.twins import photograph
from shapednet_tf.twins.body import Person

NETWORK = PRESETS["cutout"].network
# How much it costs to read the two pictures differently: for two photos, and for one with a covered face.
STEADINESS = {"again": 1.0, "covered": 12.0}
BOX_NOISE = (0.006, 0.006, 0.006, 0.003)  # in statures

Pair = tuple[Canvas, Canvas]


def photographed(person: Person, number: int) -> Pair:
    """In two rooms; or for odd numbers, one photo with and without its face."""
    rng = np.random.default_rng(number)
    options = {
        "scene": "studio" if rng.random() < 0.25 else "varied",
        "view": rng.choice(VIEWS, p=(0.88, 0.04, 0.04, 0.04)),
    }
    pixels, box = photograph(person, **options)
    assert box is not None
    person_px = Stature(np.array([box[::2].mean(), box[1]]), np.full(2, box[3] - box[1]))
    other = cover_face(pixels, person_px, rng) if number % 2 else photograph(person, shot=1, **options).pixels
    return canvas_of(pixels, CANVAS_PX), canvas_of(other, CANVAS_PX)


def silhouette(person: Person, number: int) -> Canvas:
    """From the scenes of `compact`'s pretraining that have no room."""
    return subject_of(person, 12 + number % 8, np.random.default_rng(number)).canvas


def masks_of(work: Path, photos: int, silhouettes: int, finder_twins: int) -> Arrays:
    finder = shipped_finder()
    found = tf.function(
        lambda *canvas: ((seen := finder.find(*canvas)).box, seen.window, seen.mask), autograph=False
    )

    @tf.function(autograph=False)
    def framed(canvas: tf.Tensor, box: tf.Tensor, aspect: tf.Tensor) -> tuple[tf.Tensor, ...]:
        window = window_around(box, aspect, MASK_PX, MASK_MARGIN)
        return box, window, cut(canvas[..., :1], window, MASK_PX, fill=0)

    def by_finder(pair: Pair) -> tuple[np.ndarray, ...]:
        aspect = np.array([pair[0].aspect] * 2, "float32")
        box, window, mask = found(np.stack([canvas.pixels for canvas in pair]), aspect)
        return aspect, box, window, np.asarray(255 * mask + 0.5, "uint8")

    def as_drawn(canvas: Canvas) -> tuple[np.ndarray, ...]:
        x, y, width, height = cv2.boundingRect(np.asarray(canvas.pixels[..., 0] > 127, "uint8"))
        aspect, box = (
            np.array([canvas.aspect], "float32"),
            np.array([[x, y, x + width, y + height]], "float32") / CANVAS_PX,
        )
        box, window, mask = framed(canvas.pixels[None], box, aspect)
        return tuple(
            np.repeat(values, 2, axis=0)
            for values in (aspect, box, window, np.asarray(255 * mask + 0.5, "uint8"))
        )

    def rendered(how: Callable, people: pd.DataFrame) -> Iterator:
        return Parallel(-1, return_as="generator")(
            delayed(how)(row, n) for n, row in enumerate(people.to_dict("records"))
        )

    people = [
        made_up_people("outline", photos),
        made_up_people("rough outline", silhouettes),
        finder_people(finder_twins),
    ]
    pairs = [by_finder(pair) for pair in track(rendered(photographed, people[0]), "Photos", photos)]
    pairs += [
        as_drawn(canvas) for canvas in track(rendered(silhouette, people[1]), "Silhouettes", silhouettes)
    ]
    pairs += [
        as_drawn(read_canvas(twin.mask, CANVAS_PX)) for twin in twin_sources(work, finder_twins) if twin.mask
    ]
    arrays = dict(
        zip(("aspect", "box", "window", "mask"), map(np.stack, zip(*pairs, strict=True)), strict=True)
    )
    numbers = np.arange(len(pairs))
    steadiness = np.where((numbers % 2 == 0) & (numbers < photos), STEADINESS["again"], STEADINESS["covered"])
    arrays |= {
        "steadiness": steadiness.astype("float32"),
        "measures": pd.concat(people)[list(MEASURES)].to_numpy("float32"),
    }
    order = np.random.default_rng(0).permutation(numbers)
    return {name: values[order] for name, values in arrays.items()}


def main(
    work: Path,
    photos: int = 2600,
    silhouettes: int = 2400,
    finder_twins: int = 2400,
    epochs: int = 5,
    out: Path = OUTLINE_WEIGHTS,
) -> None:
    if not (path := work / "outlines.npz").exists():
        np.savez(path, allow_pickle=False, **masks_of(work, photos, silhouettes, finder_twins))
    arrays = dict(np.load(path))
    means = arrays["measures"].mean(axis=0)

    keras.utils.set_random_seed(0)
    keras.config.set_dtype_policy("mixed_bfloat16" if cpu_has_bfloat16() else "float32")
    load_twins(model := build_model(NETWORK, norm=FrozenNorm), TWINS_WEIGHTS)
    trunk, reader, start = (
        model.get_layer("trunk"),
        keras.layers.Dense(len(MEASURES), dtype="float32"),
        twins_readout(TWINS_WEIGHTS),
    )
    pupil = keras.Model(trunk.input, reader(keras.layers.Flatten()(trunk.output[-1])), name="outline")
    reader.set_weights([part / (OUTPUT_GAIN * ERRORS) for part in (start.kernel, start.bias - means)])

    def losses(pupil: keras.Model, batch: dict[str, tf.Tensor], training: bool) -> dict[str, tf.Tensor]:
        aspect, box, window, mask = (
            tf.concat(tf.unstack(batch[n], axis=1), 0) for n in ("aspect", "box", "window", "mask")
        )
        if training:
            box += tf.random.normal(box.shape) * BOX_NOISE * (box[:, 3:] - box[:, 1:2])
        pictures = outline(box, window, mask, aspect, NETWORK.size_px)
        mirrored = tf.tile(tf.random.uniform((batch["box"].shape[0], 1, 1, 1)) < 0.5, (2, 1, 1, 1))
        first, second = tf.split(OUTPUT_GAIN * pupil(tf.where(mirrored, pictures[:, :, ::-1], pictures)), 2)
        missed = fat_term((first + second) / 2, (batch["measures"] - means) / ERRORS, "huber", 1.0)
        apart = batch["steadiness"][:, None] * fat_term(first, second, "huber", 1.0)
        terms = {"missed": missed, "apart": apart, "fat": missed[:, :1]}
        return {name: tf.reduce_mean(tf.reduce_sum(values, axis=1)) for name, values in terms.items()}

    train(pupil, losses, arrays, np.arange(len(arrays["box"])), epochs, 3e-4)
    kernel, bias = (OUTPUT_GAIN * ERRORS * weights for weights in reader.get_weights())
    save_twins(model, Readout(list(MEASURES), kernel, bias + means), out)


if __name__ == "__main__":
    cyclopts.run(main)
