"""The pictures of each epoch. Each depends on the seed, the epoch and its place in the epoch, and on
nothing else, so a resumed run and a run on more devices see the very same ones.
"""

import math
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd

from shapednet_tf.cohort.columns import BOX
from shapednet_tf.config import Augment, Settings
from shapednet_tf.network.assignment import Truth
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.pictures import Studio, Subject

MAX_PEOPLE = 2
BATCHES_AHEAD = 4
PLAIN = Augment(mirror=False, tilt_deg=0, jitter=0, colour=0, blur_px=0)


class Batch(NamedTuple):
    pictures: np.ndarray  # [batch, height, width, 3]
    truth: Truth


def steps_per_epoch(photos: int, settings: Settings) -> int:
    return math.ceil((photos + round(photos * settings.augment.made_up)) / settings.batch_size)


class Batches:
    """An epoch shows each photo once, mixed with made-up pictures. Validation's never change."""

    def __init__(
        self, rows: pd.DataFrame, target: str, cache: CanvasCache, settings: Settings, *, training: bool
    ) -> None:
        self.steps = steps_per_epoch(len(rows), settings)
        self._paths, self._photos = rows["path"].tolist(), rows["photo"].tolist()
        self._boxes_px, self._fat = rows[list(BOX)].to_numpy(float), rows[target].to_numpy(float)
        self._boxed = np.flatnonzero(np.isfinite(self._boxes_px).all(axis=1))
        self._cache, self._settings, self._training = cache, settings, training

    def epoch(self, epoch: int, share: slice = slice(None)) -> Iterator[Batch]:
        """The batches of an epoch, made ahead of time. `share` is this machine's part of each."""
        plan = self._plan(epoch)
        with ThreadPoolExecutor(BATCHES_AHEAD) as pool:
            ahead = deque[Future[Batch]]()
            for step in range(self.steps):
                ahead.append(pool.submit(self._batch, epoch, plan[step, share]))
                if len(ahead) > BATCHES_AHEAD:
                    yield ahead.popleft().result()
            yield from (batch.result() for batch in ahead)

    def photos(self, epoch: int, step: int) -> list[str]:
        return [self._photos[row] for row in self._plan(epoch)[step, :, 1]]

    def _random(self, epoch: int, stream: int) -> np.random.Generator:
        return np.random.default_rng([self._settings.seed, epoch if self._training else 0, stream])

    def _plan(self, epoch: int) -> np.ndarray:
        """[steps, batch, 3]: each picture's number, its row, and whether it is made up."""
        random, photos = self._random(epoch, 0), len(self._paths)
        numbers = np.arange(self.steps * self._settings.batch_size)
        makes_up = bool(self._settings.augment.made_up and len(self._boxed))
        # What the photos leave of the epoch's batches is made up, or failing that, repeated.
        rest = np.resize(random.permutation(self._boxed if makes_up else photos), len(numbers) - photos)
        plan = np.c_[numbers + 1, np.r_[:photos, rest], (numbers >= photos) & makes_up]
        return random.permutation(plan).reshape(self.steps, -1, 3)

    def _subject(self, row: int) -> Subject:
        canvas = self._cache[self._paths[row]]
        return Subject(
            canvas, self._boxes_px[row] / np.tile(canvas.size_px, 2) * np.tile((canvas.aspect, 1), 2)
        )

    def _batch(self, epoch: int, plan: np.ndarray) -> Batch:
        examples = [self._example(self._random(epoch, number), row, made_up) for number, row, made_up in plan]
        pictures, *truth = (np.stack(column, dtype="float32") for column in zip(*examples, strict=True))
        return Batch(pictures, Truth(*truth))

    def _example(
        self, random: np.random.Generator, row: int, made_up: bool
    ) -> tuple[np.ndarray | float, ...]:
        studio = Studio(self._settings.network, self._settings.augment if self._training else PLAIN, random)
        subject = self._subject(row)
        if made_up:
            picture = studio.made_up(subject, lambda: self._subject(random.choice(self._boxed)))
        else:
            picture = studio.portrait(subject)
        present = np.arange(MAX_PEOPLE) < len(picture.boxes)
        boxes = np.zeros((MAX_PEOPLE, 4))
        boxes[present] = picture.boxes
        has_boxes = np.isfinite(subject.box).all()
        return picture.pixels, boxes, present, present * picture.whole, has_boxes, self._fat[row], not made_up
