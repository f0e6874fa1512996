"""Stretched, clothed and covered twins: python benchmarks/altered.py RUN [--scene varied]

The changes are drawn here, and not by the code that `fit` learns them from.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
from common import FRESH_SEED, encode
from PIL import Image, ImageDraw, ImageFilter

from shapednet_tf import Predictor
from shapednet_tf.twins import draw_people, photograph

Change = Callable[[Image.Image, np.ndarray], Image.Image]
WITHIN, FACE_WITHIN = 1.5, 0.3


def on(box: np.ndarray, *points: tuple[float, float]) -> list[tuple[float, float]]:
    """From the midline and the crown, in statures, to pixels."""
    stature = box[3] - box[1]
    return [(box[::2].mean() + x * stature, box[1] + y * stature) for x, y in points]


def stretched(factor: float) -> Change:
    return lambda image, box: image.resize(
        (round(image.width * factor), image.height), Image.Resampling.BICUBIC
    )


def shirt(image: Image.Image, box: np.ndarray) -> Image.Image:
    half = max(0.108, 0.226 * (box[2] - box[0]) / (box[3] - box[1]))
    side = [(0.03, 0.16), (half + 0.017, 0.195), (half, 0.32), (half, 0.54)]
    ImageDraw.Draw(image).polygon(on(box, *side, *((-x, y) for x, y in side[::-1])), (40, 42, 55))
    return image


def card(image: Image.Image, box: np.ndarray) -> Image.Image:
    ImageDraw.Draw(image).rectangle(on(box, (-0.07, 0.295), (0.07, 0.395)), "white")
    ImageDraw.Draw(image).text(on(box, (-0.035, 0.32))[0], "ID017", "black", font_size=11)
    return image


def black_box(image: Image.Image, box: np.ndarray) -> Image.Image:
    ImageDraw.Draw(image).rectangle(on(box, (-0.06, 0.01), (0.06, 0.14)), "black")
    return image


def blur(image: Image.Image, box: np.ndarray) -> Image.Image:
    left, top, right, bottom = np.ravel(on(box, (-0.06, 0.01), (0.06, 0.14))).astype(int).tolist()
    image.paste(image.crop((left, top, right, bottom)).filter(ImageFilter.GaussianBlur(8)), (left, top))
    return image


def sticker(image: Image.Image, box: np.ndarray) -> Image.Image:
    ImageDraw.Draw(image).ellipse(on(box, (-0.058, 0.02), (0.058, 0.136)), (255, 200, 30))
    return image


SPOILS = {"wider": stretched(1.2), "narrower": stretched(0.8), "loose shirt": shirt, "card": card}
FACES = {"black box": black_box, "blur": blur, "sticker": sticker}


def compare(model: Predictor, shots: Sequence[tuple[np.ndarray, Any]], changes: dict[str, Change]) -> None:
    def answers(change: Change) -> tuple[np.ndarray, Counter]:
        records = model.predict(encode(change(Image.fromarray(p), np.asarray(box))) for p, box in shots)
        return np.array([r[model.target] for r in records], float), Counter(r["status"] for r in records)

    before, statuses = answers(lambda image, box: image)
    print(f"unchanged: {dict(statuses)}", flush=True)
    for name, change in changes.items():
        after, statuses = answers(change)
        shift = np.abs(after - before)[~np.isnan(before)]
        right = shift <= FACE_WITHIN if name in FACES else ~(shift > WITHIN)
        print(f"{name}: right for {right.mean():.1%}; {dict(statuses)}", flush=True)


def main(run: Path, scene: str = "studio", count: int = 200, seed: int = FRESH_SEED) -> None:
    shots = [photograph(person, scene=scene) for person in draw_people(count, seed).to_dict("records")]
    compare(Predictor(run), shots, SPOILS | FACES)


if __name__ == "__main__":
    cyclopts.run(main)
