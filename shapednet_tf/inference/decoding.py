"""Encoded files to upright canvases inside the graph, as `images.photos` and `canvas` do in Python."""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from shapednet_tf.images.photos import (
    END_OF_JPEG,
    FILLER,
    JPEG_RATIOS,
    MAX_BYTES,
    MAX_PIXELS,
    MAX_SIDE_PX,
    TOO_LONG,
)
from shapednet_tf.inference import headers

# A JPEG is decoded at a fraction of its size. The others are decoded whole, in the server's memory.
MAX_PIXELS_DECODED_WHOLE = 64_000_000
FIXED_BITS = 22
FIXED_POINT = 2**FIXED_BITS

NOT_A_PHOTO = "The file is not a JPEG, PNG or WebP photo; save it again in one of these formats."
IS_HEIC, IS_AVIF = (
    f"A served model cannot read {name}; convert the photo to JPEG, or use `shapednet predict`."
    for name in ("HEIC", "AVIF")
)
TOO_LARGE = (
    f"The photo is larger than {MAX_BYTES // 10**6} MB, {MAX_PIXELS // 10**6} megapixels as JPEG, or "
    f"{MAX_PIXELS_DECODED_WHOLE // 10**6} megapixels as PNG or WebP; save a smaller copy."
)
DAMAGED = "The file is cut short or damaged; copy it again from the camera."


class Decoded(NamedTuple):
    canvas: tf.Tensor  # uint8 [batch, side, side, 3]; black where unreadable
    aspect: tf.Tensor  # [batch]
    size_px: tf.Tensor  # [batch, 2]: width and height of the full upright photo
    fault: tf.Tensor  # [batch]: why the file is unreadable, or empty


def squeeze(images: tf.Tensor, side_px: int) -> tf.Tensor:
    """uint8 images [batch, height, width, 3] as canvases. As in `canvas_of`: down, round, across, round."""
    count, height, width = tf.unstack(tf.shape(images)[:3])
    rows = _resized(tf.reshape(images, (count, height, 3 * width)), side_px)
    columns = tf.reshape(tf.transpose(rows, (0, 2, 1)), (count, width, 3 * side_px))
    square = tf.reshape(_resized(columns, side_px), (count, 3 * side_px, side_px))
    return tf.reshape(tf.transpose(square, (0, 2, 1)), (count, side_px, side_px, 3))


def _resized(lines: tf.Tensor, count: int) -> tf.Tensor:
    """uint8 [batch, lines, length] to [batch, count, length], by a triangle filter in Pillow's fixed point.

    In floats, one pixel in a thousand rounds the other way, and that can move an estimate by 0.15.
    """
    given = tf.cast(tf.shape(lines)[1], tf.float64)
    reach, centres = tf.maximum(given / count, 1), (np.arange(count)[:, None] + 0.5) * (given / count)
    taps = tf.floor(centres - reach + 0.5) + tf.range(tf.floor(2 * reach) + 1, dtype=tf.float64)
    weights = tf.maximum(1 - tf.abs(taps - centres + 0.5) / reach, 0) * tf.cast(
        (taps >= 0) & (taps < given), tf.float64
    )
    weights = tf.cast(weights / tf.reduce_sum(weights, axis=1, keepdims=True) * FIXED_POINT + 0.5, tf.int32)
    taps = tf.cast(tf.clip_by_value(taps, 0, given - 1), tf.int32)

    def term(tap: Any) -> tf.Tensor:
        return tf.cast(tf.gather(lines, taps[:, tap], axis=1), tf.int32) * weights[:, tap, None]

    _, total = tf.while_loop(
        lambda tap, _: tap < tf.shape(taps)[1],
        lambda tap, total: (tap + 1, total + term(tap)),
        (1, term(0) + FIXED_POINT // 2),
        parallel_iterations=1,
    )
    return tf.cast(tf.minimum(tf.bitwise.right_shift(total, FIXED_BITS), 255), tf.uint8)


def decode(files: tf.Tensor, side_px: int) -> Decoded:
    spec = headers.Header(tf.int32, tf.int64, tf.int64, tf.int32)
    header = tf.map_fn(headers.read_header, files, fn_output_signature=spec)
    fault = _faults(files, header)
    longest = tf.maximum(header.width_px, header.height_px)
    # 0 for PNG and 1 for WebP; then 2, 3, 4 and 5 for a JPEG at ratio 1, 2, 4 and 8.
    halvings = tf.add_n([tf.cast(longest // ratio >= side_px, tf.int32) for ratio in JPEG_RATIOS])
    decoder = tf.where(
        header.format == headers.JPEG, 2 + halvings, tf.cast(header.format == headers.WEBP, tf.int32)
    )
    wanted = tf.where(fault == "")
    items = tf.nest.map_structure(lambda x: tf.gather_nd(x, wanted), (files, decoder, header.orientation))
    places, canvases, aspects = _survivors((wanted, *items), side_px)

    source = tf.scatter_nd(places[1:], tf.range(1, tf.size(places)), tf.shape(files, tf.int64))
    size_px = tf.cast(tf.stack([header.width_px, header.height_px], axis=1), tf.float32)
    return Decoded(
        canvas=tf.gather(canvases, source),
        aspect=tf.gather(aspects, source),
        size_px=tf.where(header.orientation[:, None] >= 5, size_px[:, ::-1], size_px),
        fault=tf.where((fault == "") & (source == 0), DAMAGED, fault),
    )


def _faults(files: tf.Tensor, header: headers.Header) -> tf.Tensor:
    pixels = tf.cast(header.width_px, tf.float64) * tf.cast(header.height_px, tf.float64)
    budget = tf.cast(
        tf.where(header.format == headers.JPEG, MAX_PIXELS, MAX_PIXELS_DECODED_WHOLE), tf.float64
    )
    fault = tf.where((pixels == 0) | (header.orientation == 0), DAMAGED, "")
    fault = tf.where(tf.maximum(header.width_px, header.height_px) > MAX_SIDE_PX, TOO_LONG, fault)
    fault = tf.where((pixels > budget) | (tf.strings.length(files) > MAX_BYTES), TOO_LARGE, fault)
    fault = tf.where(header.format == headers.HEIC, IS_HEIC, fault)
    fault = tf.where(header.format == headers.AVIF, IS_AVIF, fault)
    return tf.where(header.format == headers.UNKNOWN, NOT_A_PHOTO, fault)


def _survivors(items: tuple[tf.Tensor, ...], side_px: int) -> tuple[tf.Tensor, ...]:
    """The place, canvas and aspect of a blank, and then of each file that decodes.

    A graph has no try/except. A dataset that ignores errors is the one thing that drops a failing item
    and goes on with the others.
    """

    def one(
        place: tf.Tensor, file: tf.Tensor, decoder: tf.Tensor, orientation: tf.Tensor
    ) -> tuple[tf.Tensor, ...]:
        return place, *_upright_canvas(_pixels(file, decoder), orientation, side_px)

    decoded = tf.data.Dataset.from_tensor_slices(items).map(one).ignore_errors()
    blank = (tf.zeros([1], tf.int64), tf.zeros((side_px, side_px, 3), tf.uint8), 1.0)
    everything = tf.data.Dataset.from_tensors(blank).concatenate(decoded)
    return everything.batch(tf.size(items[0], tf.int64) + 1).get_single_element()


def _pixels(file: tf.Tensor, decoder: tf.Tensor) -> tf.Tensor:
    def jpeg(ratio: int) -> tf.Tensor:
        # Pillow's transform. TensorFlow's default is a coarser one.
        return tf.io.decode_jpeg(
            _with_end_marker(file), channels=3, ratio=ratio, dct_method="INTEGER_ACCURATE"
        )

    branches = [
        lambda: tf.io.decode_image(file, channels=3, expand_animations=False),
        # WebP's decoder cannot drop the alpha channel itself.
        lambda: tf.io.decode_image(file, expand_animations=False)[..., :3],
        *(lambda ratio=ratio: jpeg(ratio) for ratio in (1, *sorted(JPEG_RATIOS))),
    ]
    return tf.ensure_shape(tf.switch_case(decoder, branches), (None, None, 3))


def _with_end_marker(file: tf.Tensor) -> tf.Tensor:
    """As in `images.photos`. It fails for a JPEG that is cut short."""

    def mended() -> tf.Tensor:
        last = tf.reduce_max(tf.where(tf.io.decode_raw(file, tf.uint8) != 0))
        content = tf.strings.substr(file, tf.constant(0, tf.int64), last + 1)
        plain, filled = (
            tf.io.decode_jpeg(content + end, ratio=8) for end in (END_OF_JPEG, FILLER + END_OF_JPEG)
        )
        with tf.control_dependencies([tf.Assert(tf.reduce_all(plain == filled), [DAMAGED])]):
            return content + END_OF_JPEG

    return tf.cond(tf.strings.substr(file, -2, 2) == END_OF_JPEG, lambda: file, mended)


def _upright_canvas(pixels: tf.Tensor, orientation: tf.Tensor, side_px: int) -> tuple[tf.Tensor, tf.Tensor]:
    """Squeezing and flipping commute, so only the small square is flipped."""
    pixels = tf.transpose(pixels, tf.where(orientation >= 5, [1, 0, 2], [0, 1, 2]))
    flips = tf.gather([[False, False], [False, True], [True, True], [True, False]], (orientation - 1) % 4)
    square = tf.reverse(squeeze(pixels[None], side_px)[0], tf.where(flips)[:, 0])
    height, width = tf.unstack(tf.cast(tf.shape(pixels)[:2], tf.float32), 2)
    return tf.ensure_shape(square, (side_px, side_px, 3)), width / height
