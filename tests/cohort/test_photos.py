import io
import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageCms

from shapednet_tf.errors import InputError
from shapednet_tf.images.photos import MAX_BYTES, UnreadablePhoto, find_photos, read_photo

# How a camera stores an upright picture under each EXIF orientation.
STORED = {
    1: lambda pixels: pixels,
    2: np.fliplr,
    3: lambda pixels: np.rot90(pixels, 2),
    4: np.flipud,
    5: lambda pixels: pixels.swapaxes(0, 1),
    6: np.rot90,
    7: lambda pixels: np.rot90(pixels, 2).swapaxes(0, 1),
    8: lambda pixels: np.rot90(pixels, -1),
}


def encoded(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def difference(pixels, other):
    return np.abs(pixels.astype(int) - np.asarray(other)).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_upright(picture, format, orientation):
    stored = Image.fromarray(STORED[orientation](np.asarray(picture(0))))
    photo = read_photo(encoded(stored, format, exif=exif(orientation), quality=95))
    assert (photo.width_px, photo.height_px) == (90, 160)
    assert difference(photo.pixels, picture(0)) < 5


def test_xmp_broken_exif_and_colour_profiles_change_nothing(picture):
    plain = read_photo(encoded(picture(0), "JPEG")).pixels
    for metadata in (
        {"xmp": b'<rdf:Description tiff:Orientation="6"/>'},
        {"exif": b"Exif\0\0nonsense"},
        {"exif": exif(0)},
        {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()},
    ):
        np.testing.assert_array_equal(read_photo(encoded(picture(0), "JPEG", **metadata)).pixels, plain)


def test_a_phones_multi_picture_jpeg_gives_its_first_picture(picture):
    content = encoded(picture(0), "MPO", save_all=True, append_images=[picture(1)], quality=95)
    assert difference(read_photo(content).pixels, picture(0)) < 5
    assert read_photo(content, min_side_px=80).pixels.shape == (80, 45, 3)


@given(st.integers(8, 200), st.integers(8, 200), st.integers(1, 120))
def test_a_jpeg_is_reduced_as_far_as_its_longer_side_allows(width, height, min_side_px):
    ratio = max(r for r in (1, 2, 4, 8) if r == 1 or max(width, height) // r >= min_side_px)
    photo = read_photo(encoded(Image.new("RGB", (width, height)), "JPEG"), min_side_px=min_side_px)
    assert photo.pixels.shape == (-(-height // ratio), -(-width // ratio), 3)
    assert (photo.width_px, photo.height_px) == (width, height)


@pytest.mark.parametrize(
    ("image", "format", "colour"),
    [
        (Image.new("RGBA", (8, 8), (10, 20, 30, 0)), "PNG", (10, 20, 30)),
        (Image.new("LA", (8, 8), (77, 0)), "PNG", (77, 77, 77)),
        (Image.new("I;16", (8, 8), 0x80FF), "PNG", (128, 128, 128)),
        (Image.new("1", (8, 8), 1), "PNG", (255, 255, 255)),
        (Image.new("RGB", (8, 8), (0, 51, 255)).convert("P"), "PNG", (0, 51, 255)),
        (Image.new("CMYK", (8, 8), (255, 0, 51, 51)), "JPEG", (0, 204, 163)),
    ],
    ids=lambda value: getattr(value, "mode", ""),
)
def test_every_colour_mode_becomes_rgb(image, format, colour):
    pixels = read_photo(encoded(image, format, quality=100), min_side_px=8).pixels
    assert (pixels.shape, pixels.dtype) == ((8, 8, 3), np.uint8)
    assert tuple(pixels[4, 4]) == colour


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.95])
def test_a_truncated_file_is_unreadable(picture, format, kept):
    content = encoded(picture(0), format)
    with pytest.raises(UnreadablePhoto, match=r"cut short|not a whole"):
        read_photo(content[: int(len(content) * kept)], min_side_px=20)


def test_other_files_are_refused_with_their_cause(tmp_path, picture):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    for source, message in [
        (b"", "empty"),
        (encoded(picture(0), "GIF"), "JPEG, PNG, WebP, AVIF or HEIC"),
        (tmp_path / "absent.jpg", "no such file"),
        (tmp_path, "cannot be opened"),
        (tmp_path / "huge.jpg", "larger than 150 MB"),
    ]:
        with pytest.raises(UnreadablePhoto, match=message):
            read_photo(source)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("size", "message"),
    [((16320, 12240), "cut short"), ((16000, 16000), "250 megapixels"), ((60000, 60000), "250 megapixels")],
)
def test_the_pixel_limit_is_judged_from_the_header_and_admits_200_megapixels(size, message):
    content = encoded(Image.new("1", (8, 8)), "PNG")
    header = b"IHDR" + struct.pack(">II", *size) + content[24:29]
    with pytest.raises(UnreadablePhoto, match=message):
        read_photo(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:45])


def test_sample_files_of_every_kind_are_read(data):
    folders = [data / "images" / name for name in ("pngsuite", "jpeg_variants")]
    for path in [*find_photos(folders), data / "images/heic/samplefilehub.heif"]:
        photo = read_photo(path)
        assert (photo.pixels.shape, photo.pixels.dtype) == ((photo.height_px, photo.width_px, 3), np.uint8)
        assert photo.pixels.std() > 0


def test_a_heic_is_turned_once_and_refused_when_truncated(data):
    content = (data / "images/heic/arrow.heic").read_bytes()
    assert read_photo(content).pixels.shape == (4032, 3024, 3)
    with pytest.raises(UnreadablePhoto):
        read_photo(content[: len(content) // 2])


def test_photos_are_found_in_the_order_given_and_by_name(tmp_path):
    for name in ("b.JPG", "a.heic", "._a.heic", "notes.txt"):
        (tmp_path / name).touch()
    found = find_photos([tmp_path / "notes.txt", tmp_path])
    assert [path.name for path in found] == ["notes.txt", "a.heic", "b.JPG"]
    (tmp_path / "empty").mkdir()
    for name, message in [("empty", "holds no JPEG"), ("absent", "does not exist")]:
        with pytest.raises(InputError, match=message):
            find_photos([tmp_path / name])


def test_the_reader_imports_no_pandas_and_the_commands_no_tensorflow():
    script = (
        "import sys, shapednet_tf.images.photos, shapednet_tf.commands.cohort\n"
        "assert 'pandas' not in sys.modules\n"
        "from shapednet_tf.cohort import check, label, split\n"
        "assert 'tensorflow' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
