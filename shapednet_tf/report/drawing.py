"""Exam cards for predictions. They show the photo, so they are only ever drawn on request."""

from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path
from typing import Any

from PIL import Image

from shapednet_tf.images.photos import Source, UnreadablePhoto, read_photo
from shapednet_tf.report.cards import exam_card
from shapednet_tf.schema.records import Record

CARD_PHOTO_PX = 900


def draw(
    source: Source, record: Mapping[str, Any], target: str, level: float, reference: float | None = None
) -> Image.Image:
    try:
        photo = read_photo(source, min_side_px=CARD_PHOTO_PX)
    except UnreadablePhoto:
        return exam_card(None, record, target=target)
    scale = photo.pixels.shape[0] / photo.height_px
    return exam_card(photo.pixels, record, target=target, reference=reference, scale=scale, level=level)


def save_card(record: Record, target: str, level: float, folder: Path) -> Path:
    stem = Path(record["photo"]).stem
    folder.mkdir(parents=True, exist_ok=True)
    names = chain([f"{stem}_exam.png"], (f"{stem}_exam_{number}.png" for number in count(2)))
    path = next(folder / name for name in names if not (folder / name).exists())
    draw(record["photo"], record, target, level).save(path)
    return path
