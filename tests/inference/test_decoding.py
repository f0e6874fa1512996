"""The graph's reading of photos, against Pillow's."""

import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from shapednet_tf.cohort.photos import UnreadablePhoto
from shapednet_tf.inference import decoding
from shapednet_tf.inference.canvas import read_canvas

SIDE_PX = 32


@pytest.fixture(scope="module")
def decode():
    traced = tf.function(
        lambda files: decoding.decode(files, SIDE_PX), [tf.TensorSpec([None], tf.string)], autograph=False
    )
    return lambda *files: [
        decoding.Decoded(*row) for row in zip(*map(np.asarray, traced(list(files))), strict=True)
    ]


def ramps(width, height):
    rows, columns = np.indices((height, width))
    return Image.fromarray(
        np.dstack([255 * rows // height, 255 * columns // width, 0 * rows]).astype("uint8")
    )


def assert_as_pillow(found, file, levels=2):
    expected = read_canvas(file, SIDE_PX)
    assert (found.fault, tuple(found.size_px)) == (b"", expected.size_px)
    assert found.aspect == pytest.approx(expected.aspect)
    assert np.abs(found.canvas.astype(int) - expected.pixels).max() <= levels


KINDS = [
    ("JPEG", {}),
    ("JPEG", {"progressive": True}),
    ("PNG", {}),
    ("WEBP", {}),
    ("WEBP", {"lossless": True}),
]
photos = st.tuples(
    st.integers(8, 400), st.integers(8, 400), st.sampled_from(KINDS), st.integers(0, 8), st.sampled_from("<>")
)


def file_of(encode, width, height, kind, orientation, endian):
    return encode(
        ramps(width, height), kind[0], orientation, **kind[1], **({"endian": endian} if orientation else {})
    )


@settings(max_examples=150)
@given(photos)
def test_every_format_size_and_orientation(decode, encode, photo):
    file = file_of(encode, *photo)
    assert_as_pillow(decode(file)[0], file)


@pytest.mark.filterwarnings("ignore:.*(EXIF|Metadata|Truncated)")
@settings(max_examples=500)
@given(
    photos,
    st.lists(st.tuples(st.integers(0, 260), st.integers(0, 255)), max_size=3),
    st.none() | st.floats(0, 1),
)
def test_a_damaged_header_agrees_with_pillow_or_is_unreadable(decode, encode, photo, edits, kept):
    good = file_of(encode, *photo)
    damaged = bytearray(good)
    for at, value in edits:
        damaged[at % len(good)] = value
    damaged = bytes(damaged[: None if kept is None else int(kept * len(good))])
    first, found, last = decode(good, damaged, good)
    assert first.fault == last.fault == b""
    if not found.fault:
        try:
            assert_as_pillow(found, damaged)
        except UnreadablePhoto:
            # Pillow also checks the metadata's checksums and a PNG's last bytes, and notices some garbled
            # WebP data that TensorFlow does not. The header still agrees, and no cut picture passes.
            assert sorted(found.size_px) == sorted(first.size_px)
            assert edits or found.canvas.mean() == pytest.approx(first.canvas.mean(), abs=0.5)


def test_the_public_samples(decode, data):
    folders = ("exif_orientation", "pngsuite", "jpeg_variants")
    files = [path.read_bytes() for name in folders for path in (data / "images" / name).glob("*.*")]
    assert len(files) == 51
    for found, file in zip(decode(*files), files, strict=True):
        assert_as_pillow(found, file)
    assert decode((data / "images/heic/arrow.heic").read_bytes())[0].fault.decode() == decoding.IS_HEIC


def test_each_fault_has_its_reason(decode, encode):
    png, jpeg = (encode(ramps(300, 200), format) for format in ("PNG", "JPEG"))
    header = b"IHDR" + struct.pack(">II", 9000, 9000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    faults = [item.fault.decode() for item in decode(b"", b"GIF89a", huge, jpeg[:-400], png[:-40])]
    assert faults == [decoding.NOT_A_PHOTO] * 2 + [decoding.TOO_LARGE] + [decoding.DAMAGED] * 2


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_grainy_photo_is_rounded_as_pillow_rounds_it(decode, encode, orientation):
    grain = Image.fromarray(np.random.default_rng(0).integers(0, 256, (47, 27, 3), "uint8"))
    file = encode(grain, "PNG", orientation)
    assert (decode(file)[0].canvas != read_canvas(file, SIDE_PX).pixels).mean() < 0.01
