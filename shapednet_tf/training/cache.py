"""Each photo of a cohort, decoded once."""

import tempfile
import threading
from collections.abc import Sequence
from typing import Self

import numpy as np

from shapednet_tf.cohort.parallel import map_photos
from shapednet_tf.cohort.photos import UnreadablePhoto
from shapednet_tf.errors import InputError
from shapednet_tf.inference.canvas import Canvas, read_canvas


class CanvasCache:
    """Canvases by path, on disk so that memory does not grow with the cohort.

    They are body photos. The file is the user's alone and has no name, so it goes when the process ends,
    however it ends.
    """

    def __init__(self, paths: Sequence[str], side_px: int) -> None:
        self._side_px = side_px
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._index: dict[str, tuple[int, float, tuple[int, int]]] = {}
        map_photos(self._add, list(dict.fromkeys(paths)), "Decoding photos")

    def _add(self, path: str) -> None:
        try:
            canvas = read_canvas(path, self._side_px)
        except UnreadablePhoto as error:
            raise InputError(f"{path}: {error}") from None
        with self._lock:
            self._index[path] = (self._file.tell(), canvas.aspect, canvas.size_px)
            self._file.write(canvas.pixels.data)

    def __getitem__(self, path: str) -> Canvas:
        offset, aspect, size_px = self._index[path]
        pixels = np.empty((self._side_px, self._side_px, 3), np.uint8)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(pixels.data)
        return Canvas(pixels, aspect, size_px)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
