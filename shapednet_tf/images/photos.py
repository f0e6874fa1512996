"""The one photo reader. Training and prediction both use it, so they see the same pixels."""

import io
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageChops, UnidentifiedImageError
from pillow_heif import register_heif_opener

from shapednet_tf.errors import InputError
from shapednet_tf.progress import say
from shapednet_tf.wording import listing

MAX_PIXELS = 250_000_000
MAX_SIDE_PX = 30_000
TOO_LONG = f"The picture is over {MAX_SIDE_PX:,} pixels long or wide; give a photo of ordinary shape."
MAX_BYTES = 150_000_000
PHOTO_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".heic", ".heif", ".avif")

FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF")
END_OF_JPEG, FILLER = b"\xff\xd9", bytes(range(1, 255)) * 4
JPEG_RATIOS = (8, 4, 2)
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit would refuse a 200-megapixel phone.

Source = str | Path | bytes


class UnreadablePhoto(InputError):
    """A file that is no usable photo. The message gives the cause and the fix, and leaves the name out."""


@dataclass(frozen=True, eq=False)
class Photo:
    """Upright uint8 `pixels` [height, width, 3], perhaps reduced, and the size of the full upright photo."""

    pixels: np.ndarray
    width_px: int
    height_px: int


def read_photo(source: Source, *, min_side_px: int | None = None) -> Photo:
    """Decode a JPEG, PNG, WebP, AVIF or HEIC file, upright and without its colour profile or alpha.

    With `min_side_px`, a JPEG is decoded at 1/2, 1/4 or 1/8 of its size, the smallest whose longer side
    still has that many pixels. Other formats always come at full size.
    """
    with _opened(source) as image:
        stored_size = image.size
        _reduce(image, min_side_px)
        return _upright(_rgb(image), _orientation(image), stored_size)


def read_thumbnail(source: Source, side_px: int) -> Photo:
    """The whole photo squeezed into a square, sampled at the same places whatever its size and format."""
    with _opened(source) as image:
        stored_size = image.size
        ratio = _reduce(image, 4 * side_px)
        # A reduced JPEG ends in a part-filled pixel, which would shift the samples if it counted in full.
        extent = (0, 0, stored_size[0] / ratio, stored_size[1] / ratio)
        square = _rgb(image).resize((side_px, side_px), Image.Resampling.BILINEAR, extent)
        return _upright(square, _orientation(image), stored_size)


def taken_on(source: Source) -> date | None:
    """The day that the camera wrote into a photo. The tag that editors rewrite does not count."""
    with _opened(source) as image:
        text = str(image.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal, ""))
    try:
        return date.fromisoformat(text[:10].replace(":", "-"))
    except ValueError:
        return None


def read_file(path: str | Path) -> bytes:
    """The bytes of a photo, or `UnreadablePhoto` if it is missing or too large."""
    try:
        _check_length(Path(path).stat().st_size)
        return Path(path).read_bytes()
    except FileNotFoundError:
        raise UnreadablePhoto("There is no such file; correct the path, or put the photo there.") from None
    except OSError as error:
        raise UnreadablePhoto(f"The file cannot be opened ({error.strerror}); check the path.") from None


def is_photo(path: Path) -> bool:
    # Hidden files include the "._name.jpg" companions that macOS leaves on memory sticks.
    return path.suffix.lower() in PHOTO_SUFFIXES and not path.name.startswith(".") and not path.is_dir()


def find_photos(paths_or_folders: Iterable[str | Path]) -> list[Path]:
    """The given files, and the photos directly inside the given folders, sorted by name."""
    found = []
    for path in map(Path, paths_or_folders):
        if path.is_dir():
            inside = sorted(filter(is_photo, path.iterdir()), key=lambda photo: photo.name)
            if not inside:
                raise InputError(
                    f"{path} holds no JPEG, PNG, WebP, AVIF or HEIC file; name the photos' own folder."
                )
            found += inside
            if others := sorted(
                p.name for p in set(path.iterdir()).difference(inside) if not p.name.startswith(".")
            ):
                say(
                    f"Skipped in {path}, as they are folders or are not named like photos: {listing(others)}."
                )
        elif path.exists():
            found.append(path)
        else:
            raise InputError(f"{path} does not exist; name a photo or a folder of photos.")
    return found


def _check_length(length_bytes: int) -> None:
    if length_bytes > MAX_BYTES:
        raise UnreadablePhoto(f"The file is larger than {MAX_BYTES // 10**6} MB; save a smaller copy.")


@contextmanager
def _opened(source: Source) -> Iterator[Image.Image]:
    """Open a photo within the limits, and turn a decoder's complaint in the block into `UnreadablePhoto`."""
    content = source if isinstance(source, bytes) else read_file(source)
    _check_length(len(content))
    if not content:
        raise UnreadablePhoto("The file is empty; copy it again from the camera.")
    try:
        lacks_end = content.startswith(b"\xff\xd8") and not content.endswith(END_OF_JPEG)
        content = content.rstrip(b"\0") if lacks_end else content
        with Image.open(
            io.BytesIO(content + END_OF_JPEG if lacks_end else content), formats=FORMATS
        ) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if max(image.size) > MAX_SIDE_PX:
                raise UnreadablePhoto(TOO_LONG)
            if lacks_end and _is_cut_short(content):
                raise EOFError
            if image.format == "HEIF" and _ends_inside_a_box(content):
                raise EOFError
            yield image
    except UnreadablePhoto:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise UnreadablePhoto(
            f"The photo has more than {MAX_PIXELS // 10**6} megapixels; save a smaller copy."
        ) from None
    except UnidentifiedImageError:
        raise UnreadablePhoto(
            "The file is not a whole JPEG, PNG, WebP, AVIF or HEIC photo; save it again in one of these "
            "formats."
        ) from None
    except (OSError, EOFError, SyntaxError, ValueError, RuntimeError, struct.error) as error:
        raise UnreadablePhoto("The file is cut short or damaged; copy it again from the camera.") from error


def _is_cut_short(jpeg: bytes) -> bool:
    """Some cameras leave out a JPEG's end marker. If every row is there, what follows changes no pixel."""

    def decoded(content: bytes) -> bytes:
        image = Image.open(io.BytesIO(content + END_OF_JPEG), formats=["JPEG"])
        image.draft(None, (1, 1))
        return image.tobytes()

    return decoded(jpeg) != decoded(jpeg + FILLER)


def _ends_inside_a_box(content: bytes) -> bool:
    """A HEIC is a chain of boxes that each state their length. Its decoder leaves missing tiles blank."""
    position = 0
    while position + 16 <= len(content):
        length, kind, long_length = struct.unpack_from(">I4sQ", content, position)
        length = long_length if length == 1 else length
        if position + length > len(content):
            return kind in (b"meta", b"mdat")  # Anything else is a maker's trailer, which is no box.
        if length < 8:
            break
        position += length
    return False


def _reduce(image: Image.Image, min_side_px: int | None) -> int:
    """Ask a JPEG's decoder for fewer pixels, and return the ratio it will use."""
    if min_side_px is None or image.format not in ("JPEG", "MPO"):
        return 1
    width_px, height_px = image.size
    ratio = next((r for r in JPEG_RATIOS if max(image.size) // r >= min_side_px), 1)
    draft = image.draft(None, (max(1, width_px // ratio), max(1, height_px // ratio)))
    return round(width_px / draft[1][2]) if draft else 1


def _rgb(image: Image.Image) -> Image.Image:
    image.load()
    image.info.pop("transparency", None)
    if image.mode == "I;16":
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode == "CMYK" and "adobe" not in image.info:
        # Pillow takes every CMYK JPEG for Adobe's inverted kind; TensorFlow looks for Adobe's marker.
        image = ImageChops.invert(image)
    return image if image.mode == "RGB" else image.convert("RGB")


def _orientation(image: Image.Image) -> int:
    """The EXIF tag of a loaded image. `getexif` would also heed XMP, which the SavedModel cannot."""
    if image.format == "HEIF" or not image.info.get("exif"):
        return 1  # A HEIC's decoder has already turned it as its container says.
    exif = Image.Exif()
    try:
        exif.load(image.info["exif"])
        return exif.get(ExifTags.Base.Orientation, 1)
    except (SyntaxError, ValueError, struct.error):
        return 1  # Broken metadata does not spoil the picture.


def _upright(image: Image.Image, orientation: int, stored_size: tuple[int, int]) -> Photo:
    if orientation in TURNS:
        image = image.transpose(TURNS[orientation])
    width_px, height_px = stored_size[::-1] if orientation in SIDEWAYS else stored_size
    return Photo(np.array(image), width_px, height_px)
