"""What the network is shown: a cohort's photos, and the wrong photos made up from them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from shapednet_tf.config import Augment, Network
from shapednet_tf.images.alterations import Stature, cover_face
from shapednet_tf.images.canvas import FACE_BOX, LETTERBOX_FILL, REGION_MARGIN, Canvas
from shapednet_tf.training.camera import Window, crop, relight

FRAME_ASPECTS = (9 / 16, 2 / 3, 3 / 4, 1, 4 / 3, 16 / 9)
FRAME_ASPECT_SHARES = (0.3, 0.15, 0.3, 0.05, 0.1, 0.1)
MATTE_LEVELS = 12  # a pixel this far from the backdrop's colour belongs to the person


class Subject(NamedTuple):
    canvas: Canvas
    box: np.ndarray  # in photo heights; NaN if not known

    @classmethod
    def boxed(cls, canvas: Canvas, box_px: np.ndarray) -> "Subject":
        return cls(canvas, box_px / np.tile(canvas.size_px, 2) * np.tile((canvas.aspect, 1), 2))

    @property
    def frame(self) -> np.ndarray:
        return np.array([0, 0, self.canvas.aspect, 1.0])


class Picture(NamedTuple):
    pixels: np.ndarray  # float32 [height, width, 3], 0 to 1
    boxes: np.ndarray  # [people, 4], in fractions of the picture
    whole: bool = True  # False if the frame cuts the person
    has_boxes: bool = True  # False if there is a person, but nobody knows where


@dataclass
class Augmenter:
    """Makes one picture, with the chance of `random`."""

    network: Network
    augment: Augment
    random: np.random.Generator

    def now_and_then_covered(self, subject: Subject) -> Subject:
        if (
            not self.augment.cover_face
            or np.isnan(subject.box).any()
            or self.random.random() > self.augment.cover_face
        ):
            return subject
        canvas = subject.canvas
        person = Stature.on_canvas(
            subject.box / np.tile(subject.frame[2:], 2), canvas.aspect, len(canvas.pixels)
        )
        return subject._replace(canvas=canvas._replace(pixels=cover_face(canvas.pixels, person, self.random)))

    def portrait(self, subject: Subject) -> Picture:
        """The picture that fat is read from: the person's region, or the whole photo."""
        if not self.network.reads_region or np.isnan(subject.box).any():
            return self.as_taken(subject)
        window = Window.around(subject.box, self.network, REGION_MARGIN)
        shift, zoom = self._jitter(2) * window.size[1], 1 + 1.5 * self._jitter(1)
        window = Window(window.centre + shift, window.size * zoom)
        crown = np.array([subject.box[::2].mean(), subject.box[1]])
        face = window.fractions(np.tile(crown, 2) + FACE_BOX * (subject.box[3] - subject.box[1]))
        hidden = face if self.network.hides_face else None
        return self._finish(self._crop(subject, window), [window.fractions(subject.box)], None, hidden)

    def as_taken(self, subject: Subject) -> Picture:
        frame = subject.frame + 2 * self._jitter(4) * np.tile(subject.frame[2:], 2)
        # The edges move only outwards where they would otherwise reach the person.
        keep = subject.frame if np.isnan(subject.box).any() else subject.box
        return self._framed(subject, _union(frame, keep))

    def reframed(self, subject: Subject) -> Picture:
        return self._framed(subject, self._frame_around(subject.box))

    def empty(self, subject: Subject) -> Picture:
        frame = self._frame_around(subject.box)
        window = Window.around(frame, self.network)
        pixels = _without(self._crop(subject, window), window.fractions(subject.box))
        return self._finish(pixels, [], window.fractions(frame))

    def turned(self, subject: Subject) -> Picture:
        """A person upside down or on their side counts as nobody, since the estimate would be wrong."""
        tilt_deg = self.random.choice([180, 180, 90, 270])
        centre, half = (subject.box[:2] + subject.box[2:]) / 2, (subject.box[2:] - subject.box[:2]) / 2
        half = half if tilt_deg == 180 else half[::-1]
        frame = self._frame_around(np.r_[centre - half, centre + half])
        window = Window.around(frame, self.network)
        pixels = crop(subject.canvas, window, self.network, centre, float(tilt_deg))
        return self._finish(pixels, [], window.fractions(frame))

    def cropped(self, subject: Subject) -> Picture:
        size = subject.box[2:] - subject.box[:2]
        edges = [[1], [3], [1, 3], [0], [2]][self.random.choice(5, p=(0.35, 0.4, 0.13, 0.06, 0.06))]
        visible = subject.box.copy()
        for edge in edges:
            lost = 0.04 + 0.5 * self.random.random() ** 2 if edge % 2 else self.random.uniform(0.25, 0.55)
            visible[edge] += (1 if edge < 2 else -1) * lost * size[edge % 2] / len(edges)
        frame = subject.frame if self.random.random() < 0.4 else self._frame_around(visible)
        frame[edges] = visible[edges]
        return self._framed(Subject(subject.canvas, visible), frame)._replace(whole=False)

    def crowded(self, subject: Subject, other: Subject) -> Picture:
        size, other_size = subject.box[2:] - subject.box[:2], other.box[2:] - other.box[:2]
        scale = self.random.uniform(0.6, 1.15) * size[1] / other_size[1]
        apart = (
            self.random.choice([-1, 1]) * self.random.uniform(0.5, 1.4) * (size + scale * other_size)[0] / 2
        )
        feet_y = subject.box[3] - self.random.uniform(0, 0.5) * (size - scale * other_size)[1]
        centre = np.array([subject.box[[0, 2]].mean() + apart, feet_y - scale * other_size[1] / 2])
        placed = np.r_[centre - scale * other_size / 2, centre + scale * other_size / 2]
        frame = self._frame_around(_union(subject.box, placed))
        window = Window.around(frame, self.network)
        other_centre = (other.box[:2] + other.box[2:]) / 2 + (window.centre - centre) / scale
        guest = self._crop(other, Window(other_centre, window.size / scale))
        difference = cv2.absdiff(guest, _without(guest, window.fractions(placed))).max(axis=2)
        matte = np.clip(difference / np.float32(MATTE_LEVELS) - 0.5, 0, 1)
        pixels = cv2.blendLinear(guest, self._crop(subject, window), matte, 1 - matte)
        boxes = [window.fractions(subject.box), window.fractions(placed)]
        return self._finish(pixels, boxes, window.fractions(frame))

    def negative_example(self, subject: Subject, other: Callable[[], Subject]) -> Picture:
        kinds: dict[Callable[[Subject], Picture], float] = {
            self.as_taken: 0.2,
            self.reframed: 0.22,
            self.cropped: 0.28,
            lambda subject: self.crowded(subject, other()): 0.18,
            self.turned: 0.08,
            self.empty: 0.04,
        }
        return list(kinds)[self.random.choice(len(kinds), p=list(kinds.values()))](subject)

    def _jitter(self, count: int) -> np.ndarray:
        return self.random.uniform(-1, 1, count) * self.augment.jitter

    def _frame_around(self, box: np.ndarray) -> np.ndarray:
        """Another photographer's frame that holds the whole box."""
        shape = np.array([self.random.choice(FRAME_ASPECTS, p=FRAME_ASPECT_SHARES), 1.0])
        size = box[2:] - box[:2]
        frame_size = shape * (size / shape).max() / (0.99 - 0.5 * self.random.random() ** 2)
        corner = box[:2] - self.random.beta(1.5, 1.5, 2) * (frame_size - size)
        return np.r_[corner, corner + frame_size]

    def _crop(self, subject: Subject, window: Window) -> np.ndarray:
        # Turning a little about the box's centre leaves the box where it is.
        pivot = window.centre if np.isnan(subject.box).any() else (subject.box[:2] + subject.box[2:]) / 2
        tilt_deg = self.random.uniform(-1, 1) * self.augment.tilt_deg
        return crop(subject.canvas, window, self.network, pivot, tilt_deg)

    def _framed(self, subject: Subject, frame: np.ndarray) -> Picture:
        window = Window.around(frame, self.network)
        boxes = [] if np.isnan(subject.box).any() else [window.fractions(subject.box)]
        picture = self._finish(self._crop(subject, window), boxes, window.fractions(frame))
        return picture._replace(has_boxes=bool(boxes))

    def _finish(
        self,
        shot: np.ndarray,
        boxes: list[np.ndarray],
        frame: np.ndarray | None,
        hidden: np.ndarray | None = None,
    ) -> Picture:
        shot = relight(shot, self.augment, self.random)
        if hidden is not None:
            left, top, right, bottom = _in_pixels(hidden, shot)
            shot[top:bottom, left:right] = 0
        found = np.reshape(boxes, (-1, 4))
        if self.augment.mirror and self.random.random() < 0.5:
            shot, found = cv2.flip(shot, 1), _mirrored(found)
            frame = None if frame is None else _mirrored(frame)
        pixels = np.multiply(shot, np.float32(1 / 255))
        if frame is not None:
            left, top, right, bottom = _in_pixels(frame, shot)
            pixels[:top] = pixels[bottom:] = pixels[:, :left] = pixels[:, right:] = LETTERBOX_FILL
        return Picture(pixels, found)


def _union(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.r_[np.minimum(a[:2], b[:2]), np.maximum(a[2:], b[2:])]


def _mirrored(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., [2, 1, 0, 3]] * (-1, 1, -1, 1) + (1, 0, 1, 0)


def _in_pixels(box: np.ndarray, picture: np.ndarray) -> np.ndarray:
    return np.rint(box.clip(0, 1) * np.tile(picture.shape[1::-1], 2)).astype(int)


def _without(picture: np.ndarray, box: np.ndarray) -> np.ndarray:
    """Paint out a box, blending each row from the backdrop on its left to that on its right."""
    left, top, right, bottom = _in_pixels(box + np.array([-0.03, -0.02, 0.03, 0.02]), picture)
    sides = picture[top:bottom, [left, right - 1]]
    painted = picture.copy()
    if right > left and bottom > top:
        painted[top:bottom, left:right] = cv2.resize(sides, (right - left, bottom - top))
    return painted
