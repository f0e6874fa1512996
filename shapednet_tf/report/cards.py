"""Exam cards, after the paper's Fig. 2: the photo, its box, the estimate, its interval and the reference."""

import math
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from shapednet_tf.report.terms import BODY_FAT_SCALE, Terms, sentence
from shapednet_tf.schema.inputs import PHOTO_AND_INPUTS
from shapednet_tf.schema.records import CHANGE_LEVEL, Record, context_fields, shown, signed

WIDTH, PHOTO_HEIGHT, PANEL_HEIGHT, FOOTER_HEIGHT, MARGIN = 720, 880, 300, 56, 40
INK, MUTED, TRACK, BACKDROP = "#1c2733", "#5d6b7a", "#dde3e9", "#eef1f4"
BLUE, PALE_BLUE, ORANGE, RED = "#0072b2", "#a9d2ea", "#c25400", "#b3261e"
ROW_HEIGHT, LINE_HEIGHT, NOTICE_SIZE = 32, 28, 19
COLUMN_ENDS = (345, 490, 580, WIDTH - MARGIN)
# Pillow draws shapes without smoothing, so the card is drawn large and then reduced.
OVERSAMPLE = 2


@cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """DejaVu Sans comes with Matplotlib on every system, and can be found without importing it."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(spec.origin).parent / "mpl-data/fonts/ttf" / name, size * OVERSAMPLE)


class _Card:
    """A blank card, drawn on in the pixels of the finished one."""

    def __init__(self, more_px: int) -> None:
        self.footer_top = PHOTO_HEIGHT + PANEL_HEIGHT + more_px
        height = self.footer_top + FOOTER_HEIGHT
        self.image = Image.new("RGB", (WIDTH * OVERSAMPLE, height * OVERSAMPLE), "white")
        self._draw = ImageDraw.Draw(self.image)

    def box(
        self, *corners: float, radius: float = 0, fill: str | None = None, line: str | None = None
    ) -> None:
        scaled = [round(corner * OVERSAMPLE) for corner in corners]
        self._draw.rounded_rectangle(scaled, radius * OVERSAMPLE, fill, line, width=4 * OVERSAMPLE)

    def text(
        self,
        x: float,
        y: float,
        words: str,
        size: int,
        colour: str,
        *,
        bold: bool = False,
        anchor: str = "ls",
    ) -> None:
        self._draw.text((x * OVERSAMPLE, y * OVERSAMPLE), words, colour, _font(size, bold), anchor)

    @staticmethod
    def length(words: str, size: int, *, bold: bool = False) -> float:
        return _font(size, bold).getlength(words) / OVERSAMPLE


class Picture(NamedTuple):
    photo: Image.Image | None  # upright; None if it could not be read
    record: Mapping[str, Any]  # the photo's own, whose box is in pixels of the full photo
    scale: float = 1.0  # the size of `photo` over that of the full photo


def exam_card(
    pictures: Sequence[Picture],
    record: Mapping[str, Any],
    *,
    target: str,
    reference: float | None = None,
    level: float = 0.9,
) -> Image.Image:
    """Draw an answer under its photos. `level` is that of the `record`'s interval."""
    tables = list(_tables(record, level)) if isinstance(record, Record) else []
    notice = _wrapped(record.get("notice") or "", NOTICE_SIZE)
    rows_px = sum(ROW_HEIGHT * len(rows) + 16 for rows in tables)
    card = _Card(rows_px + LINE_HEIGHT * len(notice) + 16 * bool(notice))
    card.box(0, 0, WIDTH, PHOTO_HEIGHT, fill=BACKDROP)
    across = math.ceil(math.sqrt(len(pictures)))
    cell = np.array([WIDTH / across, PHOTO_HEIGHT / math.ceil(len(pictures) / across)])
    for place, picture in enumerate(pictures):
        _photo(card, picture, cell * divmod(place, across)[::-1], cell)
    for row, line in enumerate(notice):
        card.text(
            MARGIN, PHOTO_HEIGHT + PANEL_HEIGHT + rows_px + LINE_HEIGHT * (row + 0.7), line, NOTICE_SIZE, RED
        )
    if record["status"] == "ok":
        known = None if reference is None or np.isnan(reference) else reference
        _result(card, record, Terms(target), known, level)
        _draw_tables(card, tables)
    else:
        _refusal(card, record)
    _footer(card, bool(record.get("synthetic")))
    if record.get("model_id"):
        day = record.get("date") or date.today().isoformat()
        card.text(
            WIDTH - MARGIN, PHOTO_HEIGHT + 22, f"{day} · Model {record['model_id']}", 14, MUTED, anchor="rs"
        )
    return card.image.reduce(OVERSAMPLE)


def _photo(card: _Card, picture: Picture, origin: np.ndarray, cell: np.ndarray) -> None:
    photo, record, scale = picture
    if photo is None:
        return
    zoom = min(cell / photo.size)
    size = np.array(photo.size) * zoom
    corner = origin + (cell - size) / 2
    width, height = (max(1, round(side * OVERSAMPLE)) for side in size)
    resized = photo.convert("RGB").resize((width, height), Image.Resampling.LANCZOS)
    card.image.paste(resized, (round(corner[0] * OVERSAMPLE), round(corner[1] * OVERSAMPLE)))
    if record.get("box") is None or record["status"] == "no_person":
        return
    box = np.clip(np.reshape(record["box"], (2, 2)) * scale * zoom, 0, size) + corner
    if not (box[1] > box[0]).all():
        return
    colour = BLUE if record["status"] == "ok" else RED
    card.box(*box.ravel(), radius=6, line=colour)
    if record.get("confidence") is not None:
        label = f"{record.get('label') or 'person'} {record['confidence']:.2f}"
        width_px = card.length(label, 20, bold=True) + 20
        left, top = min(box[0, 0], WIDTH - width_px), max(box[0, 1] - 30, 0)
        card.box(left, top, left + width_px, top + 34, radius=6, fill=colour)
        card.text(left + 10, top + 24, label, 20, "white", bold=True)


def _result(
    card: _Card, record: Mapping[str, Any], terms: Terms, reference: float | None, level: float
) -> None:
    top, right = PHOTO_HEIGHT, WIDTH - MARGIN
    estimate, low, high = record[terms.target], record.get("low"), record.get("high")
    card.text(MARGIN, top + 56, sentence(terms.quantity), 26, MUTED)
    if reference is None and record.get("estimator"):
        source = "photo and measures" if record["estimator"] == PHOTO_AND_INPUTS else "photo alone"
        card.text(right, top + 56, f"From the {source}", 20, MUTED, anchor="rs")
    card.text(MARGIN, top + 132, f"{estimate:.1f}", 72, BLUE, bold=True)
    card.text(
        MARGIN + card.length(f"{estimate:.1f}", 72, bold=True) + 6, top + 132, terms.value_unit, 32, BLUE
    )
    interval = None if low is None or high is None or not np.isfinite([low, high]).all() else (low, high)
    words = f"{level:.0%} interval {low:.1f} to {high:.1f}" if interval else "No interval: too small a cohort"
    card.text(MARGIN, top + 176, words, 24, INK)
    if reference is not None:
        name = "DXA" if terms.is_body_fat and not record.get("synthetic") else "Reference"
        card.text(right, top + 56, name, 26, MUTED, anchor="rs")
        card.text(right, top + 132, f"{reference:.1f}", 48, INK, bold=True, anchor="rs")
        error = f"{estimate - reference:+z.1f}".replace("-", "\N{MINUS SIGN}")
        card.text(right, top + 176, f"error {error}", 24, INK, anchor="rs")
    else:
        place, alone = map(record.get, context_fields(terms.target))
        if place is not None:
            card.text(right, top + 100, f"Percentile {place:.0f} among US peers", 20, MUTED, anchor="rs")
        if alone is not None:
            card.text(right, top + 132, f"The measures alone give {shown(alone)}", 20, MUTED, anchor="rs")
    _ruler(card, estimate, interval, reference, terms)


def _tables(record: Record, level: float) -> Iterator[list[list[str]]]:
    """The results, and then the changes. Each table's first row is its headings."""

    def named(name: str) -> str:
        return shorten(sentence(Terms(name).quantity), 20, placeholder="…")

    if len(record.estimates) > 1 or record.get("estimator") == PHOTO_AND_INPUTS:
        yield [["", "Result", f"{level:.0%} interval", "Percentile", "Photos added"]] + [
            [
                named(name),
                f"{shown(value)} {Terms(name).value_unit}".strip(),
                "" if low is None else f"{shown(low)} to {shown(high)}",
                "" if percentile is None else f"{percentile:.0f}",
                "" if alone is None else signed(value - alone, value),
            ]
            for name, (value, low, high, percentile, alone) in record.estimates.items()
        ]
    if record.changes:
        yield [
            ["Since the first visit", "Change", f"{CHANGE_LEVEL:.0%} interval", "", "More than noise?"]
        ] + [
            [
                named(name),
                f"{signed(value, record[name])} {Terms(name).unit}".strip(),
                f"{signed(low, record[name])} to {signed(high, record[name])}",
                "",
                "Yes" if beyond_noise else "No",
            ]
            for name, (value, low, high, beyond_noise) in record.changes.items()
        ]


def _draw_tables(card: _Card, tables: list[list[list[str]]]) -> None:
    top = PHOTO_HEIGHT + PANEL_HEIGHT
    for rows in tables:
        for row, (name, *cells) in enumerate(rows):
            card.text(MARGIN, top + 23, name, 17 if row else 13, INK if row else MUTED)
            for column, (cell, end) in enumerate(zip(cells, COLUMN_ENDS, strict=True)):
                main = row > 0 and column == 0
                size, words = 17 if main else 15 if row else 13, cell.replace("-", "\N{MINUS SIGN}")
                card.text(end, top + 23, words, size, BLUE if main else MUTED, bold=main, anchor="rs")
            card.box(MARGIN, top + ROW_HEIGHT, WIDTH - MARGIN, top + ROW_HEIGHT + 0.5, fill=TRACK)
            top += ROW_HEIGHT
        top += 16


def _ruler(
    card: _Card, estimate: float, interval: tuple[float, float] | None, reference: float | None, terms: Terms
) -> None:
    """The estimate, its interval and the reference, along one scale."""
    marks = [estimate, *(interval or ()), estimate if reference is None else reference]
    room = max(np.ptp(marks), abs(estimate) / 10, 1)
    usual = BODY_FAT_SCALE if terms.is_body_fat else (min(marks) - room, max(marks) + room)
    ends = np.floor(min(*marks, usual[0])), np.ceil(max(*marks, usual[1]))
    y = PHOTO_HEIGHT + 232

    def x(value: float) -> float:
        return float(np.interp(value, ends, (MARGIN, WIDTH - MARGIN)))

    card.box(MARGIN, y - 5, WIDTH - MARGIN, y + 5, radius=5, fill=TRACK)
    card.text(MARGIN, y + 46, f"{ends[0]:z.0f}", 20, MUTED)
    card.text(WIDTH - MARGIN, y + 46, f"{ends[1]:z.0f}", 20, MUTED, anchor="rs")
    if interval:
        card.box(x(interval[0]), y - 12, x(interval[1]), y + 12, radius=12, fill=PALE_BLUE)
    card.box(x(estimate) - 12, y - 12, x(estimate) + 12, y + 12, radius=12, fill=BLUE)
    if reference is not None:
        card.box(x(reference) - 2, y - 22, x(reference) + 2, y + 22, radius=2, fill=INK)


def _refusal(card: _Card, record: Mapping[str, Any]) -> None:
    card.text(MARGIN, PHOTO_HEIGHT + 56, "No estimate", 26, MUTED)
    card.text(MARGIN, PHOTO_HEIGHT + 112, sentence(record["status"].replace("_", " ")), 44, RED, bold=True)
    lines = _wrapped(record.get("reason") or "", 21)
    size, step = (21, LINE_HEIGHT) if len(lines) <= 5 else (17, 22)
    for row, line in enumerate(_wrapped(record.get("reason") or "", size)[:7]):
        card.text(MARGIN, PHOTO_HEIGHT + 154 + step * row, line, size, INK)


def _wrapped(text: str, size: int) -> list[str]:
    lines: list[str] = []
    for word in text.split():
        if not lines or _Card.length(lines[-1] + word, size) > WIDTH - 2 * MARGIN:
            lines.append("")
        lines[-1] += word + " "
    return lines


def _footer(card: _Card, synthetic: bool) -> None:
    top = card.footer_top
    card.box(0, top, WIDTH, top + FOOTER_HEIGHT, fill=ORANGE if synthetic else BACKDROP)
    words = (
        "Synthetic: not validated on real people"
        if synthetic
        else "An estimate for research, not a diagnosis"
    )
    card.text(WIDTH / 2, top + 36, words, 22, "white" if synthetic else MUTED, bold=synthetic, anchor="ms")
