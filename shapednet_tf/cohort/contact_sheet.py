"""Every photo of a cohort with its box and mask, small, to be checked by eye."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from shapednet_tf.cohort.boxes import Found
from shapednet_tf.files import replacing
from shapednet_tf.images.photos import UnreadablePhoto, read_photo
from shapednet_tf.parallel import map_photos
from shapednet_tf.schema.columns import BOX

TILE_PX = (150, 200)
CAPTION_PX = 18
TILES_ACROSS = 12
TILES_A_PAGE = 240
BOXED, UNSURE = "#00a86b", "#d55e00"
VEIL, VEIL_SHARE = "#3050c0", 0.55  # over all that is not the person


def page_paths(table_path: Path, photos: int) -> list[Path]:
    """`boxes.csv` has `boxes_sheet.jpg`, then `boxes_sheet_2.jpg` and so on."""
    endings = ["", *(f"_{page + 1}" for page in range(1, -(-photos // TILES_A_PAGE)))]
    return [table_path.with_name(f"{table_path.stem}_sheet{ending}.jpg") for ending in endings]


def small_mask(mask: Image.Image) -> Image.Image:
    return ImageOps.contain(mask, TILE_PX, Image.Resampling.BOX)


def write_contact_sheet(
    table: pd.DataFrame, found: Sequence[Found], masks: Mapping[int, Image.Image], pages: list[Path]
) -> None:
    """`found` and `masks` go by place in the table, which has each `caption`. Photos in doubt come first."""
    order = sorted(range(len(table)), key=lambda place: not found[place].doubt)
    width_px, height_px = TILE_PX[0] + 4, TILE_PX[1] + CAPTION_PX
    for number, path in enumerate(pages):
        places = order[number * TILES_A_PAGE :][:TILES_A_PAGE]
        across, down = min(len(places), TILES_ACROSS), -(-len(places) // TILES_ACROSS)
        page = Image.new("RGB", (across * width_px, down * height_px), "white")
        tiles = map_photos(_tile, list(table["path"].iloc[places]), f"Drawing {path.name}")
        for slot, (place, (tile, scale)) in enumerate(zip(places, tiles, strict=True)):
            row, left, top = table.iloc[place], slot % across * width_px + 2, slot // across * height_px
            if place in masks:
                veiled = Image.blend(tile, Image.new("RGB", tile.size, VEIL), VEIL_SHARE)
                tile = Image.composite(tile, veiled, masks[place].resize(tile.size))
            if row[BOX].notna().all():
                ImageDraw.Draw(tile).rectangle(list(row[BOX] * scale), outline=BOXED, width=2)
            page.paste(tile, (left, top + CAPTION_PX))
            doubt, faces = found[place].doubt, found[place].view
            remark = ": unsure" if doubt else f": {faces}?" if faces not in ("", row["view"]) else ""
            caption = f"{row['caption']} {row['view']}{remark}"
            ImageDraw.Draw(page).text((left, top + 2), caption, UNSURE if remark else "black", font_size=13)
        with replacing(path, private=True) as file:
            page.save(file, quality=88)


def _tile(path: str) -> tuple[Image.Image, float]:
    """The photo made small, and the scale from its own pixels to the tile's."""
    try:
        photo = read_photo(path, min_side_px=max(TILE_PX))
    except UnreadablePhoto:
        return Image.new("RGB", TILE_PX, "lightgrey"), 0.0
    tile = ImageOps.contain(Image.fromarray(photo.pixels), TILE_PX)
    return tile, tile.height / photo.height_px
