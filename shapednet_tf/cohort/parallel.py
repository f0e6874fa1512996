"""Work through photos on several cores. The decoders release the interpreter's lock, so threads suffice."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from shapednet_tf.progress import track

Result = TypeVar("Result")

MAX_THREADS = 8  # Each thread holds one decoded photo, so this also bounds the memory.


def map_photos(work: Callable[[str], Result], paths: Sequence[str], description: str) -> list[Result]:
    pool = ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1))
    try:
        return list(track(pool.map(work, paths), description, len(paths)))
    finally:
        pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for every photo in the queue.
