"""A photo's format, size and EXIF orientation, read from its bytes inside the graph.

TensorFlow's decoders ignore EXIF, and cannot tell a size without decoding. Nothing here can fail: a read
past the end gives zeros, and every loop is bounded.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

UNKNOWN, JPEG, PNG, WEBP, HEIC, AVIF = range(6)
MAX_SEGMENTS = 50_000
MAX_STRAY_BYTES = 1024
ORIENTATION_TAG = 0x0112
EXIF_PREFIX = b"Exif\0\0"
# A JPEG's frame markers are C0 to CF, but for three that define tables.
JPEG_FRAMES = np.setdiff1d(np.arange(0xC0, 0xD0), [0xC4, 0xC8, 0xCC]).astype("int64")
JPEG_SCAN, JPEG_APP1 = 0xDA, 0xE1


class Header(NamedTuple):
    format: tf.Tensor
    width_px: tf.Tensor  # as stored, before any turning; 0 if the header is damaged
    height_px: tf.Tensor
    orientation: tf.Tensor  # 1 to 8; 0 if the tag is malformed


class Bytes:
    """Bounded reads from one file. Places and numbers are int64."""

    def __init__(self, content: tf.Tensor) -> None:
        self.content = content
        self.length = tf.cast(tf.strings.length(content), tf.int64)

    def text(self, at: Any, count: Any) -> tf.Tensor:
        at = tf.clip_by_value(tf.cast(at, tf.int64), 0, self.length)
        return tf.strings.substr(self.content, at, tf.cast(count, tf.int64))

    def starts(self, at: Any, text: bytes) -> tf.Tensor:
        return self.text(at, len(text)) == text

    def number(self, at: Any, count: int, little_endian: Any = False) -> tf.Tensor:
        digits = tf.cast(tf.io.decode_raw(self.text(at, count), tf.uint8, fixed_length=count), tf.int64)
        powers = 256 ** np.arange(count, dtype="int64")
        return tf.reduce_sum(digits * tf.where(little_endian, powers, powers[::-1]))


def read_header(content: tf.Tensor) -> Header:
    file = Bytes(content)
    signs = {
        JPEG: file.starts(0, b"\xff\xd8\xff"),
        PNG: file.starts(0, b"\x89PNG\r\n\x1a\n"),
        WEBP: file.starts(0, b"RIFF") & file.starts(8, b"WEBP"),
        HEIC: file.starts(4, b"ftyp") & ~file.starts(8, b"avi"),
        AVIF: file.starts(4, b"ftypavi"),
    }
    format = tf.add_n([tf.cast(sign, tf.int32) * code for code, sign in signs.items()])
    format = tf.where(format > AVIF, UNKNOWN, format)
    readers = [_nothing, _jpeg, _png, _webp, _nothing, _nothing]
    width, height, exif = tf.switch_case(format, [lambda read=read: read(file) for read in readers])
    return Header(format, width, height, _orientation(Bytes(exif)))


Found = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # width, height and the EXIF block


def _nothing(_: Bytes) -> Found:
    return tf.constant(0, tf.int64), tf.constant(0, tf.int64), tf.constant(b"")


def _walk(start: int, goes_on: Callable[..., tf.Tensor], step: Callable[..., Any], *state: tf.Tensor) -> Any:
    """Step through a file's segments. Gives the last place, and the state."""
    at = tf.constant(start, tf.int64)
    return tf.while_loop(goes_on, step, (at, *state), maximum_iterations=MAX_SEGMENTS, parallel_iterations=1)


def _jpeg(file: Bytes) -> Found:
    def in_header(at: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
        return file.starts(at, b"\xff") & ~file.starts(at + 1, bytes([JPEG_SCAN]))

    def next_marker(at: tf.Tensor) -> tf.Tensor:
        """Some phones leave stray bytes between segments."""
        ahead = tf.io.decode_raw(file.text(at, MAX_STRAY_BYTES), tf.uint8, fixed_length=MAX_STRAY_BYTES)
        return at + tf.argmax(tf.cast(ahead == 0xFF, tf.int32))

    def segment(at: tf.Tensor, width: tf.Tensor, height: tf.Tensor, exif: tf.Tensor) -> Any:
        marker, length = file.number(at + 1, 1), file.number(at + 2, 2)
        frame = tf.reduce_any(marker == JPEG_FRAMES) & (width == 0)
        first_exif = (marker == JPEG_APP1) & file.starts(at + 4, EXIF_PREFIX) & (exif == b"")
        # FF is padding; 00, 01 and D0 to D9 have no length.
        bare = (marker <= 1) | ((marker >= 0xD0) & (marker <= 0xD9))
        return (
            next_marker(tf.where(marker == 0xFF, at + 1, tf.where(bare, at + 2, at + 2 + length))),
            tf.where(frame, file.number(at + 7, 2), width),
            tf.where(frame, file.number(at + 5, 2), height),
            tf.where(first_exif, file.text(at + 4, tf.maximum(length - 2, 0)), exif),
        )

    at, width, height, exif = _walk(2, in_header, segment, *_nothing(file))
    # If the walk lost its way, an EXIF block may lie further on, and the picture might be read sideways.
    return width * tf.cast(file.starts(at, bytes([0xFF, JPEG_SCAN])), tf.int64), height, exif


def _png(file: Bytes) -> Found:
    def searching(at: tf.Tensor) -> tf.Tensor:
        return (at < file.length) & ~file.starts(at + 4, b"eXIf") & ~file.starts(at + 4, b"IEND")

    (at,) = _walk(8, searching, lambda at: (at + 12 + file.number(at, 4),))
    exif = tf.where(file.starts(at + 4, b"eXIf"), file.text(at + 8, file.number(at, 4)), b"")
    whole = file.starts(12, b"IHDR") & ~searching(at)
    return file.number(16, 4) * tf.cast(whole, tf.int64), file.number(20, 4), exif


def _webp(file: Bytes) -> Found:
    def searching(at: tf.Tensor) -> tf.Tensor:
        return (at < file.length) & ~file.starts(at, b"EXIF")

    (at,) = _walk(12, searching, lambda at: (at + 8 + (file.number(at + 4, 4, True) + 1) // 2 * 2,))
    packed = file.number(21, 4, True)
    sizes = {
        b"VP8 ": [file.number(26, 2, True) % 2**14, file.number(28, 2, True) % 2**14],
        b"VP8L": [packed % 2**14 + 1, packed // 2**14 % 2**14 + 1],
        b"VP8X": [file.number(24, 3, True) + 1, file.number(27, 3, True) + 1],
    }
    size = tf.add_n(
        [tf.stack(size) * tf.cast(file.starts(12, kind), tf.int64) for kind, size in sizes.items()]
    )
    flags = file.number(20, 1) * tf.cast(file.starts(12, b"VP8X"), tf.int64)
    animated, has_exif = flags // 2 % 2, flags // 8 % 2
    exif = file.text(at + 8, file.number(at + 4, 4, True) * has_exif)
    whole = ~searching(at) & (file.number(4, 4, True) + 8 <= file.length)
    # An animation's frames would all be decoded, past any budget.
    return size[0] * (1 - animated) * tf.cast(whole, tf.int64), size[1], exif


def _orientation(exif: Bytes) -> tf.Tensor:
    """Tag 0x0112 of the block's first directory; 1 without it, and 0 if it is malformed."""
    start = tf.cast(exif.starts(0, EXIF_PREFIX), tf.int64) * len(EXIF_PREFIX)
    little = exif.starts(start, b"II*\0")
    directory = start + exif.number(start + 4, 4, little)
    count = tf.minimum(exif.number(directory, 2, little), tf.maximum(exif.length - directory - 2, 0) // 12)
    count *= tf.cast(little | exif.starts(start, b"MM\0*"), tf.int64)
    entries = tf.reshape(
        tf.cast(tf.io.decode_raw(exif.text(directory + 2, 12 * count), tf.uint8), tf.int32), (-1, 12)
    )

    def field(at: int, size: int) -> tf.Tensor:
        powers = 256 ** np.arange(size, dtype="int32")
        return tf.reduce_sum(entries[:, at : at + size] * tf.where(little, powers, powers[::-1]), axis=1)

    # The standard's type is SHORT (3); some writers use LONG (4), or the signed forms of the two (8 and 9).
    short, long = (tf.reduce_any(field(2, 2)[:, None] == types, axis=1) for types in ([3, 8], [4, 9]))
    value = tf.where(long, field(8, 4), field(8, 2))
    found = tf.where((short | long) & (field(4, 4) == 1), tf.where((value >= 1) & (value <= 8), value, 1), 0)
    # Windows Photo Viewer adds a second tag. The first counts.
    return tf.concat([tf.boolean_mask(found, field(0, 2) == ORIENTATION_TAG), [1]], axis=0)[0]
