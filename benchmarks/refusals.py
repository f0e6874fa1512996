"""Wrong photos, and one photo in many forms: python benchmarks/refusals.py RUN

RUN is a model of studio twins, such as the demo's.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import cyclopts
import numpy as np
from common import FRESH_SEED, data, encode, show
from PIL import Image

from shapednet_tf import Predictor
from shapednet_tf.images.photos import Source
from shapednet_tf.twins import draw_people, photograph

SRGB_TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])


def tally(model: Predictor, name: str, photos: Iterable[Source]) -> None:
    print(f"{name}: {dict(Counter(record['status'] for record in model.predict(photos)))}", flush=True)


def wrong_photos(model: Predictor, people: list[dict[str, Any]]) -> None:
    random = np.random.default_rng(0)
    shots = [photograph(person) for person in people]

    def row(box: Any, share: float) -> int:
        return round(box[1] + share * (box[3] - box[1]))

    tally(model, "good", (encode(pixels) for pixels, _ in shots))
    tally(model, "empty backdrop", (encode(photograph(person, empty=True).pixels) for person in people))
    pairs = zip(people, people[1:] + people[:1], strict=True)
    tally(model, "two people", (encode(photograph(a, companion=b).pixels) for a, b in pairs))
    tally(model, "head out", (encode(p[row(box, random.uniform(0.07, 0.2)) :]) for p, box in shots))
    tally(model, "legs out", (encode(p[: row(box, random.uniform(0.55, 0.92))]) for p, box in shots))
    tally(model, "upside down", (encode(pixels[::-1, ::-1]) for pixels, _ in shots))
    for view in ("back", "left"):
        tally(model, f"from the {view}", (encode(photograph(person, view=view).pixels) for person in people))
    tally(model, "COCO", [data("coco_people/train2017"), data("coco_people/val2017")])
    tally(model, "BodyM", [data("bodym/repeats/front"), data("bodym/repeats/side")])
    blanks = [np.full((640, 360, 3), level, "uint8") for level in (0, 128, 255)]
    tally(
        model, "blank and noise", map(encode, [*blanks, *random.integers(0, 256, (20, 640, 360, 3), "uint8")])
    )


def forms(pixels: np.ndarray) -> dict[str, list[tuple[bytes, tuple[int, int]]]]:
    """Files of one 3:4 picture, each with its size."""
    image, p3 = Image.fromarray(pixels), 255 * ((pixels / 255) ** 2.2 @ SRGB_TO_P3.T) ** (1 / 2.2)
    converted = [(image, "WEBP"), (image.convert("RGBA"), "PNG"), (image.convert("CMYK"), "JPEG")]
    sizes = [(540, 720), (720, 960), (1080, 1440), (3024, 4032), (6000, 8000)]
    return {
        "orientations": [(encode(image, "JPEG", turn), image.size) for turn in range(1, 9)],
        "formats": [(encode(*form), image.size) for form in converted],
        "Display P3": [(encode(p3.round().astype("uint8")), image.size)],
        "720p to 48 megapixels": [
            (encode(image.resize(size, Image.Resampling.BICUBIC)), size) for size in sizes
        ],
    }


def same_photo(model: Predictor, people: list[dict[str, Any]]) -> None:
    shifts: dict[str, list[tuple[float, float]]] = {}
    for person in people:
        pixels = photograph(person, size=(900, 1200)).pixels
        (plain,) = model.predict(encode(pixels, "PNG"))
        for name, files in forms(pixels).items():
            for record, (_, size) in zip(model.predict([file for file, _ in files]), files, strict=True):
                moved = np.divide(record["box"], size * 2) - np.divide(plain["box"], (900, 1200) * 2)
                shifts.setdefault(name, []).append(
                    (record[model.target] - plain[model.target], np.abs(moved).max())
                )
    for name, values in shifts.items():
        estimate, box = np.abs(values).max(axis=0)
        show(name, {"largest shift of the estimate": estimate, "of the box, in % of the frame": 100 * box})


def main(run: Path, count: int = 200) -> None:
    model, people = Predictor(run), draw_people(count, FRESH_SEED).to_dict("records")
    wrong_photos(model, people)
    same_photo(model, people[:10])


if __name__ == "__main__":
    cyclopts.run(main)
