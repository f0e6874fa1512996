"""Every photo of a cohort with its box, small, to be checked by eye."""

from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from shapednet_tf.cohort.columns import BOX
from shapednet_tf.cohort.parallel import map_photos
from shapednet_tf.cohort.photos import UnreadablePhoto, read_photo

TILE_PX = (150, 200)
CAPTION_PX = 18
TILES_ACROSS = 12
TILES_A_PAGE = 240
BOXED, UNSURE = "#00a86b", "#d55e00"


def page_paths(table_path: Path, photos: int) -> list[Path]:
    """`boxes.csv` has `boxes_sheet.jpg`, then `boxes_sheet_2.jpg` and so on."""
    endings = ["", *(f"_{page + 1}" for page in range(1, -(-photos // TILES_A_PAGE)))]
    return [table_path.with_name(f"{table_path.stem}_sheet{ending}.jpg") for ending in endings]


def write_contact_sheet(table: pd.DataFrame, pages: list[Path]) -> None:
    """Photos without a box come first, since they are the ones to look at."""
    table = table.loc[table[BOX].notna().all(axis=1).sort_values(kind="stable").index]
    width_px, height_px = TILE_PX[0] + 4, TILE_PX[1] + CAPTION_PX
    for number, path in enumerate(pages):
        rows = table.iloc[number * TILES_A_PAGE : (number + 1) * TILES_A_PAGE]
        across, down = min(len(rows), TILES_ACROSS), -(-len(rows) // TILES_ACROSS)
        page = Image.new("RGB", (across * width_px, down * height_px), "white")
        tiles = map_photos(_tile, list(rows["path"]), f"Drawing {path.name}")
        for place, ((tile, scale), (_, row)) in enumerate(zip(tiles, rows.iterrows(), strict=True)):
            left, top = place % across * width_px + 2, place // across * height_px
            boxed = row[BOX].notna().all()
            if boxed:
                ImageDraw.Draw(tile).rectangle(list(row[BOX] * scale), outline=BOXED, width=2)
            page.paste(tile, (left, top + CAPTION_PX))
            caption = f"row {row['row']} {row['view']}" + ("" if boxed else ": no box")
            ImageDraw.Draw(page).text((left, top + 2), caption, "black" if boxed else UNSURE, font_size=13)
        page.save(path, quality=88)


def _tile(path: str) -> tuple[Image.Image, float]:
    """The photo made small, and the scale from its own pixels to the tile's."""
    try:
        photo = read_photo(path, min_side_px=max(TILE_PX))
    except UnreadablePhoto:
        return Image.new("RGB", TILE_PX, "lightgrey"), 0.0
    tile = ImageOps.contain(Image.fromarray(photo.pixels), TILE_PX)
    return tile, tile.height / photo.height_px
