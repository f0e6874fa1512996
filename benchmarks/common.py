"""What the benchmarks share. They keep their cohorts and runs in a work folder, and reuse them."""

import io
import multiprocessing
import os
import statistics
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np
import pandas as pd
from PIL import ExifTags, Image

import shapednet_tf
from shapednet_tf import Cohort, write_twins
from shapednet_tf.images.photos import TURNS, read_photo

if TYPE_CHECKING:  # A baseline's process must not load TensorFlow.
    from shapednet_tf import Run

FRESH_SEED = 7_001  # of twins that no setting was tuned on


def data(name: str) -> Path:
    if "SHAPEDNET_DATA" not in os.environ:
        raise SystemExit("Set SHAPEDNET_DATA to the folder of public data; docs/development.md describes it.")
    return Path(os.environ["SHAPEDNET_DATA"]).resolve() / name


def twins(folder: Path, **options: Any) -> Cohort:
    table = folder / "cohort.csv"
    return Cohort.read(table if table.exists() else write_twins(folder, **options))


def fresh_twins(work: Path) -> Cohort:
    return twins(work / "fresh", count=1000, seed=FRESH_SEED)


def fit(cohort: Cohort, folder: Path, preset: str | None = "compact", **settings: Any) -> "Run":
    return shapednet_tf.train(cohort, folder, preset, resume=True, **settings)


def tested(run: "Run", cohort: Cohort) -> pd.DataFrame:
    """`shapednet evaluate`'s predictions, with each one's `error`."""
    rows = run.evaluate(cohort).predictions
    covered = rows["reference"].between(rows["low"], rows["high"])
    return rows.assign(error=rows["estimate"] - rows["reference"], ok=rows["status"] == "ok", covered=covered)


def scores(rows: pd.DataFrame) -> dict[str, float]:
    return {
        "MAE": rows["error"].abs().mean(),
        "MAPE": 100 * (rows["error"] / rows["reference"]).abs().mean(),
        "bias": rows["error"].mean(),
        "IoU": rows["iou"].mean(),
        "ok": rows["ok"].mean(),
        "coverage": rows["covered"].mean(),
    }


def encode(picture: np.ndarray | Image.Image, format: str = "JPEG", orientation: int = 1) -> bytes:
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    if orientation > 1:
        image = image.transpose(TURNS[{6: 8, 8: 6}.get(orientation, orientation)])
    (exif := Image.Exif())[ExifTags.Base.Orientation] = orientation
    image.save(file := io.BytesIO(), format, exif=exif, quality=90)
    return file.getvalue()


def at_phone_size(photos: Iterable[str | Path], folder: Path) -> list[str]:
    """Copies that are enlarged to 12 megapixels, and given a sensor's grain."""
    folder.mkdir(parents=True, exist_ok=True)
    grain, copies = np.random.default_rng(0).integers(-3, 4, 12_000_000, "int16"), []
    for path in map(Path, photos):
        copies.append(str(copy := folder / f"{path.stem}.jpg"))
        if not copy.exists():
            photo = read_photo(path).pixels
            scale = (12e6 / photo[..., 0].size) ** 0.5
            large = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
            noisy = large + np.resize(grain, (*large.shape[:2], 1))
            Image.fromarray(noisy.clip(0, 255).astype("uint8")).save(copy, quality=90)
    return copies


def show(name: str, figures: dict[str, float]) -> None:
    print(f"{name}: {', '.join(f'{what} {value:.3f}' for what, value in figures.items())}", flush=True)


def median_ms(call: Callable[[Any], Any], inputs: Iterable[Any]) -> float:
    """The median time of a call, without the first two, which warm it up."""
    times = []
    for given in inputs:
        started = time.perf_counter()
        call(given)
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times[2:])


def with_peak(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, str]:
    result = function(*arguments, **options)
    peak_kb = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    return result, f"{int(peak_kb) // 1024:,} MB"


def alone(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, str]:
    """The result of a call in a new process, and that process's peak memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(with_peak, function, *arguments, **options).result()


def row(path: str, mine: tuple[float, str], baseline: str, theirs: tuple[float, str], unit: str) -> None:
    ratio = mine[0] / theirs[0] if unit.endswith("/s") else theirs[0] / mine[0]
    cells = [
        path,
        f"{mine[0]:,.1f} {unit}",
        mine[1],
        baseline,
        f"{theirs[0]:,.1f} {unit}",
        theirs[1],
        f"{ratio:.2f}x",
    ]
    print("| " + " | ".join(cells) + " |", flush=True)
