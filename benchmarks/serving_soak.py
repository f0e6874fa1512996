"""2,000 requests from 8 threads, a tenth of them damaged, through one Session as in TF Serving.

    python benchmarks/serving_soak.py RUN/saved_model/1 PHOTO_FOLDER

Exits with 1 unless every good photo is answered as it was alone, and memory stays flat.
"""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from shapednet_tf.images.photos import find_photos
from shapednet_tf.inference.served import Served

REQUESTS, THREADS, PHOTOS, DAMAGED_EVERY = 2000, 8, 100, 10
MAX_GROWTH = (
    0.05  # from the second quarter of the requests to the last; the first fills the allocator's pools
)


class Outcome(NamedTuple):
    answer: dict[str, list[object]]
    seconds: float
    resident_mb: float


def damaged(photo: bytes, random: np.random.Generator) -> bytes:
    """Cut short, with a header of noise, with noise after the header, or empty."""
    cut = int(random.integers(1, len(photo) // 2))
    kinds = [photo[:cut], photo[:4] + random.bytes(600) + photo[604:], photo[:700] + random.bytes(cut), b""]
    return kinds[random.integers(len(kinds))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("saved_model", type=Path)
    parser.add_argument("photos", type=Path)
    arguments = parser.parse_args()
    served, process = Served(arguments.saved_model, through_loader=True), psutil.Process()

    def request(file: bytes) -> Outcome:
        start = time.perf_counter()
        answer = {name: rows.tolist() for name, rows in served("serving_default", photo_bytes=[file]).items()}
        return Outcome(answer, time.perf_counter() - start, process.memory_info().rss / 1e6)

    photos, random = (
        [path.read_bytes() for path in find_photos([arguments.photos])[:PHOTOS]],
        np.random.default_rng(0),
    )
    alone = {photo: request(photo).answer for photo in photos}
    files = [photos[index] for index in random.integers(len(photos), size=REQUESTS)]
    files[::DAMAGED_EVERY] = [damaged(photo, random) for photo in files[::DAMAGED_EVERY]]
    start = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        outcomes = list(pool.map(request, files))
    rate = REQUESTS / (time.perf_counter() - start)

    answers = [(file, outcome.answer) for file, outcome in zip(files, outcomes, strict=True)]
    same = [answer == alone[file] for file, answer in answers if file in alone]
    refusals = Counter(answer["status"][0] for file, answer in answers if file not in alone)
    quarters_mb = np.reshape([outcome.resident_mb for outcome in outcomes], (4, -1)).max(axis=1)
    median_ms, slow_ms = 1000 * np.percentile([outcome.seconds for outcome in outcomes], (50, 99))
    print(f"Good photos answered exactly as when alone: {sum(same):,} of {len(same):,}")
    print(f"Damaged files: {dict(refusals)}")
    print(f"Most resident memory in each quarter, MB: {', '.join(f'{mb:.0f}' for mb in quarters_mb)}")
    print(f"{rate:.0f} requests a second; median {median_ms:.0f} ms, 99th percentile {slow_ms:.0f} ms")
    if not all(same) or b"ok" in refusals or quarters_mb[3] > (1 + MAX_GROWTH) * quarters_mb[1]:
        sys.exit("The soak failed.")


if __name__ == "__main__":
    main()
