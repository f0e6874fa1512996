"""Work on several cores. The decoders and TensorFlow release the interpreter's lock, so threads suffice."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from shapednet_tf.progress import track

Item = TypeVar("Item")
Result = TypeVar("Result")

THREADS = min(8, os.cpu_count() or 1)  # Each holds one decoded photo, so this also bounds the memory.


def in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with the next few results made while one is in use.

    joblib's generator would run to the end ahead of a slow consumer, and hold every result.
    """
    if isinstance(items, Sized) and len(items) < 2:  # Starting a thread would only add to the wait.
        yield from map(work, items)
        return
    with ThreadPoolExecutor(THREADS) as pool:
        ahead = deque[Future[Result]]()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > 2 * THREADS:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)


def map_photos(work: Callable[[str], Result], paths: Sequence[str], description: str) -> list[Result]:
    return list(track(in_order(work, paths), description, len(paths)))
