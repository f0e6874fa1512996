"""The graph's reading of photos, against Pillow's."""

import importlib.util
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from shapednet_tf.images.canvas import read_canvas
from shapednet_tf.images.photos import UnreadablePhoto
from shapednet_tf.inference import decoding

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


def with_tags(jpeg, *tags):
    entries = b"".join(
        struct.pack(">HHI", 0x0112, kind, 1) + struct.pack(">H2x" if kind in (3, 8) else ">I", value)
        for kind, value in tags
    )
    exif = b"Exif\0\0MM\0*\0\0\0\x08" + struct.pack(">H", len(tags)) + entries + bytes(4)
    return jpeg[:2] + b"\xff\xe1" + struct.pack(">H", 2 + len(exif)) + exif + jpeg[2:]


@pytest.fixture(scope="module")
def example():
    spec = importlib.util.spec_from_file_location(
        "example", Path(__file__).parents[2] / "export/litert_example.py"
    )
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


@settings(max_examples=100)
@given(
    size=st.tuples(st.integers(40, 300), st.integers(40, 300)),
    tags=st.lists(st.tuples(st.sampled_from([3, 4, 8, 9]), st.integers(1, 8)), max_size=2),
    stray=st.integers(0, 3),
    end=st.sampled_from([b"\xff\xd9", b"", bytes(500), b"\xff\xd9a maker's trailer"]),
)
def test_every_reader_agrees_on_what_cameras_write(
    decode, encode, example, tmp_path_factory, size, tags, stray, end
):
    clean = encode(ramps(*size), "JPEG")
    quirky = with_tags(clean[:20] + bytes(stray) + clean[20:-2] + end, *tags)
    expected = read_canvas(with_tags(clean, *((3, value) for _, value in tags[:1])), SIDE_PX).pixels
    np.testing.assert_array_equal(read_canvas(quirky, SIDE_PX).pixels, expected)
    assert_as_pillow(decode(quirky)[0], quirky)
    (path := tmp_path_factory.getbasetemp() / "quirky.jpg").write_bytes(quirky)
    assert np.abs(example.prepare(path, SIDE_PX)["canvas"][0].astype(int) - expected).max() <= 2


@pytest.mark.parametrize("padding", [b"", bytes(4000)])
def test_a_jpeg_that_lacks_rows_is_unreadable_for_both(decode, encode, padding):
    short = encode(ramps(300, 200), "JPEG")[:-400] + padding
    assert decode(short)[0].fault.decode() == decoding.DAMAGED
    with pytest.raises(UnreadablePhoto, match="cut short"):
        read_canvas(short, SIDE_PX)


def test_alpha_avif_xmp_and_strips(decode, encode, example, tmp_path):
    for lossless in (False, True):
        (image := ramps(90, 160)).putalpha(200)
        file = encode(image, "WEBP", lossless=lossless)
        assert_as_pillow(decode(file)[0], file)
    avif = encode(ramps(90, 160), "AVIF")
    assert read_canvas(avif, SIDE_PX).size_px == (90, 160)
    assert "AVIF" in decode(avif)[0].fault.decode()
    (xmp := PngInfo()).add_itxt("XML:com.adobe.xmp", '<rdf:Description tiff:Orientation="6"/>')
    ramps(90, 160).save(path := tmp_path / "xmp.png", pnginfo=xmp)
    assert (
        tuple(example.prepare(path, SIDE_PX)["size_px"][0]) == read_canvas(path, SIDE_PX).size_px == (90, 160)
    )
    strip = encode(Image.new("L", (200_000, 2)), "PNG")
    assert decode(strip)[0].fault.decode() == decoding.TOO_LONG
    with pytest.raises(UnreadablePhoto, match="30,000 pixels"):
        read_canvas(strip, SIDE_PX)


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
    assert (decode(file)[0].canvas != read_canvas(file, SIDE_PX).pixels).mean() == 0
