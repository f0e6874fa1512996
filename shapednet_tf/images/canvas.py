"""A photo of any size as the square that training and prediction both start from.

The photo is squeezed to fill the square, and its aspect ratio travels with it. Every picture that the
network sees is cut from the canvas with the true proportions restored.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from PIL import Image

from shapednet_tf.images.photos import Source, UnreadablePhoto, read_photo
from shapednet_tf.parallel import THREADS, in_order
from shapednet_tf.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

LETTERBOX_FILL = 0.5
REGION_MARGIN = 1.12  # the region is this much taller than the person
FACE_BOX = np.array([-0.09, -0.035, 0.09, 0.165])  # in statures, from the middle of the crown
BATCH_PIXELS = 1_200_000  # a few canvases: more would only fall out of the processor's cache


class Canvas(NamedTuple):
    pixels: np.ndarray  # uint8 [side, side, 3]
    aspect: float  # width over height, as decoded: a reduced JPEG is rounded up to whole pixels
    size_px: tuple[int, int]  # width and height of the full upright photo


def read_canvas(source: Source, side_px: int) -> Canvas:
    photo = read_photo(source, min_side_px=side_px)
    return canvas_of(photo.pixels, side_px)._replace(size_px=(photo.width_px, photo.height_px))


def try_canvas(source: Source, side_px: int) -> Canvas | UnreadablePhoto:
    try:
        return read_canvas(source, side_px)
    except UnreadablePhoto as fault:
        return fault


def canvas_of(pixels: np.ndarray, side_px: int) -> Canvas:
    image = Image.fromarray(pixels)
    # Pillow rounds between the two axes. Their order is fixed here, so that the graph can round alike.
    strip = image.resize((image.width, side_px), Image.Resampling.BILINEAR)
    square = strip.resize((side_px, side_px), Image.Resampling.BILINEAR)
    return Canvas(np.asarray(square), image.width / image.height, image.size)


def map_canvases(
    work: Callable[[list[Canvas | UnreadablePhoto]], Result], sources: Sequence[Source], side_px: int
) -> Iterator[Result]:
    """Decode and work on several batches at once, and give the results in order. A bad file stops nothing."""
    batches = in_batches(sources, side_px)
    results = in_order(lambda batch: work([try_canvas(source, side_px) for source in batch]), batches)
    return track(results, "Reading photos", len(batches))


def in_batches(items: Sequence[Item], side_px: int) -> list[Sequence[Item]]:
    size = max(1, min(BATCH_PIXELS // side_px**2, len(items) // THREADS))
    return [items[start : start + size] for start in range(0, len(items), size)]


def stack(canvases: Sequence[Canvas]) -> dict[str, np.ndarray]:
    """The inputs of the SavedModel's `canvas` signature."""
    pixels, aspect, size_px = zip(*canvases, strict=True)
    return {"canvas": np.stack(pixels), "aspect": np.array(aspect, "f4"), "size_px": np.array(size_px, "f4")}
