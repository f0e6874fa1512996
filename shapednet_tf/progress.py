"""Progress and notes, on standard error. Standard output is kept for results."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import track as rich_track

Item = TypeVar("Item")

LOG_INTERVAL_S = 30

console = Console(
    stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True, force_jupyter=False
)


def say(message: str) -> None:
    console.print(message)


def time_left(elapsed_s: float, done: int, remaining: int) -> str:
    return f"{timedelta(seconds=round(elapsed_s / done * remaining))} left"


def track(items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """Yield `items` behind a bar in a terminal, or an occasional line in a log."""
    if sys.stderr.isatty():
        yield from rich_track(items, description, total=total, console=console, transient=True)
        return
    start = last = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - last > LOG_INTERVAL_S:
            last = now
            say(f"{description}: {done} of {total}, {time_left(now - start, done, total - done)}")
