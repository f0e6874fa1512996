"""The finder's training pictures: people reframed, cut, turned, widened, covered and pasted into scenes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np
from finder_sources import Bystander, Source

from shapednet_tf.config import Augment
from shapednet_tf.images.alterations import Stature, cover_face, hold_card, loose_shirt
from shapednet_tf.network.finder import GRID
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.training.augmentation import FRAME_ASPECT_SHARES, FRAME_ASPECTS
from shapednet_tf.training.camera import relight

CANVAS_PX, FRAME_PX = 384, 480
MOST_PEOPLE = 12
UNKNOWN = -1
# Shares of the stature that the frame may take from a whole person, and must take from a cut one.
STILL_WHOLE, SURELY_CUT = 0.02, 0.055
MIRRORED = {"left": "right", "right": "left"}


class Example(NamedTuple):
    canvas: np.ndarray  # uint8 [side, side, 4]: the colours, and the tallest person's mask
    aspect: float
    cover: np.ndarray  # [patches]: the share of each patch that shows a person, or UNKNOWN
    owner: np.ndarray  # [patches]: whose it mostly is
    people: np.ndarray  # [people, 11]: the box in fractions, whole, upright, four views, and whether a twin
    has_mask: bool  # then the first of `people` is the mask's


@dataclass
class Figure:
    """A source's pixels, with its person's mask from 0 to 1."""

    source: Source
    pixels: np.ndarray
    mask: np.ndarray

    @property
    def box(self) -> np.ndarray:
        return _box(self.mask)


@dataclass
class Composer:
    sources: dict[str, list[Source]]
    rng: np.random.Generator
    cluttered: bool = False  # with hanging clothes and shadows, which have the look of a person and are none

    def example(self) -> Example:
        rng = self.rng
        kind = rng.choice(
            ["street", "twin", "silhouette", "coco", "nobody"], p=(0.46, 0.35, 0.07, 0.07, 0.05)
        )
        self.silhouette, self.people = kind == "silhouette", list[np.ndarray]()
        if kind in ("coco", "nobody"):
            self._start(rng.choice(FRAME_ASPECTS))
            self._scene(self._any("coco")) if kind == "coco" else self._backdrop(odd=True)
            if self.cluttered and kind == "nobody":
                self._hang_clothes(self.size[[0, 1, 0, 1]] * (0.45, 0.1, 0.55, 0.9))
        else:
            self._portrait(self._figure("twin" if self.silhouette else kind))
        return self._developed()

    def _any(self, kind: str) -> Source:
        return self.sources[kind][self.rng.integers(len(self.sources[kind]))]

    def _start(self, aspect: float) -> None:
        self.size = np.round(FRAME_PX * np.array([aspect, 1]) / max(aspect, 1) ** 0.5).astype(int)
        self.picture = np.zeros((*self.size[::-1], 3), np.uint8)
        self.mask = np.zeros(self.size[::-1], "float32")
        self.owner = np.zeros(self.size[::-1], np.int8)  # 0 for nobody, then a place in `people` from 1

    def _figure(self, kind: str) -> Figure:
        rng = self.rng
        # Real people seen from the side are few, so each is shown more often.
        source = self._any("street_side" if kind == "street" and rng.random() < 0.1 else kind)
        pixels, mask = (
            _read(source),
            np.asarray(cv2.imread(str(source.mask), cv2.IMREAD_GRAYSCALE)) / np.float32(255),
        )
        if kind == "street" and rng.random() < 0.45:
            pixels, mask, source = _widened(pixels, mask, source, rng)
        _, top, _, bottom = _box(mask)
        head_x = np.nonzero(mask[int(top) : int(top + 0.12 * (bottom - top))] > 0.5)[1].mean()
        person = Stature(np.array([head_x, top]), np.full(2, bottom - top))
        if rng.random() < 0.25:
            pixels = cover_face(pixels, person, rng)
        if source.view == "front" and (draw := rng.random()) < 0.09:
            if draw < 0.06:
                pixels = hold_card(pixels, person, rng)
            elif kind == "twin":
                seed, white = rng.integers(2**32), np.full(3, 255)
                pixels = loose_shirt(pixels, person, np.random.default_rng(seed))
                shirt = loose_shirt(0 * pixels, person, np.random.default_rng(seed), white)
                mask = np.maximum(mask, shirt[..., 0] / np.float32(255))
        if self.silhouette:
            blurred = cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.5, 2.5))
            mask = (
                blurred > cv2.resize(rng.normal(0.5, 0.12, (20, 15)).clip(0.1, 0.9), mask.shape[::-1])
            ).astype("f4")
            pixels = cv2.cvtColor(np.asarray(255 * mask, "uint8"), cv2.COLOR_GRAY2RGB)
        return Figure(source, pixels, mask)

    def _portrait(self, figure: Figure) -> None:
        rng, box = self.rng, figure.box
        whole_photo, stature = np.array([0, 0, *figure.mask.shape[::-1]], float), box[3] - box[1]
        framing = rng.choice(["as taken", "tight", "wide", "crowd"], p=(0.36, 0.2, 0.3, 0.14))
        turn = rng.choice([0, 180, 90, 270], p=(0.93, 0.04, 0.015, 0.015))
        if framing == "as taken":
            frame = whole_photo + rng.uniform(0, 1, 4) ** 3 * (box - whole_photo)
        elif framing == "tight":
            spare = stature * rng.uniform(-0.015, 0.035, 4) + np.array([1, 0, 1, 0]) * rng.uniform(
                0, 0.25 * stature, 4
            )
            frame = box + spare * (-1, -1, 1, 1)
        else:
            shape = np.array([rng.choice(FRAME_ASPECTS, p=FRAME_ASPECT_SHARES), 1])
            size = shape * ((box[2:] - box[:2]) / shape).max() / (1 - 0.62 * rng.random() ** 1.7)
            size[0] *= rng.uniform(1, 1.6) if framing == "crowd" else 1
            corner = box[:2] - rng.beta(1.5, 1.5, 2) * (size - box[2:] + box[:2])
            frame = np.r_[corner, corner + size]
        hidden_from = None
        if rng.random() < 0.17:
            edges = [[1], [3], [1, 3], [0], [2]][rng.choice(5, p=(0.3, 0.45, 0.15, 0.05, 0.05))]
            for edge in edges:
                lost = 0.05 + 0.6 * rng.random() ** 2 / len(edges) if edge % 2 else rng.uniform(0.3, 0.6)
                place = box[edge] + (1 if edge < 2 else -1) * lost * (box[2:] - box[:2])[edge % 2]
                if edges == [3] and not turn and rng.random() < 0.25:
                    hidden_from = place
                else:
                    frame[edge] = place
        size = frame[2:] - frame[:2]
        self._start(np.clip(size[0] / size[1], 0.2, 3) ** (-1 if turn % 180 else 1))
        tilt = turn + rng.normal(0, 2.5) * (framing != "tight" and rng.random() < 0.5)
        move = cv2.getRotationMatrix2D(((frame[:2] + frame[2:]) / 2).tolist(), tilt, 1)
        move[:, 2] -= (frame[:2] + frame[2:]) / 2
        move *= (self.size / (size[::-1] if turn % 180 else size))[:, None]
        move[:, 2] += self.size / 2

        outside = np.abs(frame - frame.clip(0, np.tile(whole_photo[2:], 2))).max() / stature
        pasted = not self.silhouette and rng.random() < (0.7 if outside > 0.12 else 0.15)
        if pasted:
            self._backdrop(odd=False)
        else:
            border = cv2.BORDER_REPLICATE if rng.random() < 0.75 else cv2.BORDER_CONSTANT
            fill = (0 if self.silhouette else int(rng.choice([0, 128, 255])),) * 3
            self.picture = self._warp(figure.pixels, move, borderMode=border, borderValue=fill)
            self._add_bystanders(figure.source, move, upright=not turn)
        if self.cluttered and not self.silhouette and not turn:
            if rng.random() < 0.6:
                self._hang_clothes(_moved(box, move))
            if rng.random() < 0.35:
                self._cast_shadow(figure, move)
        if framing == "crowd" and not turn:
            for _ in range(rng.choice([1, 1, 1, 2, 4])):
                self._add_guest(_moved(box, move))
        self._add(figure, move, upright=not turn)
        self.mask = self._warp(figure.mask, move)
        if hidden_from is not None:
            row = max(0, int(move[1] @ (box[::2].mean(), hidden_from, 1)))
            cover = cv2.resize(_read(self._any("empty")), self.size.tolist())
            self.picture[row:] = 0 if self.silhouette else cover[row:] if rng.random() < 0.5 else cover[0, 0]
            self.mask[row:], self.owner[row:] = 0, 0
            self.people[-1][:5] = *_box(self.mask), 0

    def _hang_clothes(self, host: np.ndarray) -> None:
        """What street people wear, without their heads and legs, in a heap beside a box."""
        rng, height = self.rng, host[3] - host[1]
        apart = rng.choice([-1, 1]) * ((host[2] - host[0]) / 2 + rng.uniform(0, 0.25) * height)
        hook = np.array([host[::2].mean() + apart, host[1] + rng.uniform(-0.15, 0.25) * height])
        for _ in range(rng.integers(1, 5)):
            figure = self._figure("street")
            (left, top, right, bottom), rows = figure.box, np.arange(len(figure.mask))[:, None]
            depth = (rows - top) / (bottom - top)
            across = np.abs(np.arange(figure.mask.shape[1]) - (left + right) / 2) / (bottom - top)
            cloth = (
                figure.mask * (depth > 0.2 + across * rng.uniform(0.2, 1)) * (depth < rng.uniform(0.48, 0.8))
            )
            scale = rng.uniform(0.8, 1.5) * height / (bottom - top) * np.array([rng.uniform(0.5, 1), 1])
            collar = np.array([(left + right) / 2, top + 0.2 * (bottom - top)])
            move = np.c_[np.diag(scale), hook + rng.normal(0, 0.07 * height, 2) - scale * collar]
            mask = self._warp(cloth, move)
            self.picture = cv2.blendLinear(self._warp(figure.pixels, move), self.picture, mask, 1 - mask)
            self.owner[mask > 0.5] = 0

    def _cast_shadow(self, figure: Figure, move: np.ndarray) -> None:
        rng, box = self.rng, _moved(figure.box, move)
        shift = (box[3] - box[1]) * rng.normal(0, (0.2, 0.04))
        shadow = cv2.GaussianBlur(
            self._warp(figure.mask, move + np.c_[np.zeros((2, 2)), shift]), (0, 0), rng.uniform(0.5, 6)
        )
        self.picture = (self.picture * (1 - rng.uniform(0.2, 0.75) * shadow[..., None])).astype(np.uint8)

    def _add_guest(self, host: np.ndarray) -> None:
        rng, figure = (
            self.rng,
            self._figure("twin" if self.silhouette or self.rng.random() < 0.25 else "street"),
        )
        box, height = figure.box, host[3] - host[1]
        scale = rng.uniform(0.25, 1.0) ** 0.7 * height / (box[3] - box[1])
        size = scale * (box[2:] - box[:2])
        apart = rng.choice([-1, 1]) * rng.uniform(0.55, 1.8) * (host[2] - host[0] + size[0]) / 2
        centre = host[::2].mean() + apart, host[3] - size[1] / 2 - rng.uniform(0.1, 0.8) * (height - size[1])
        self._add(figure, np.c_[scale * np.eye(2), centre - scale * (box[:2] + box[2:]) / 2], upright=True)

    def _add(self, figure: Figure, move: np.ndarray, upright: bool) -> None:
        mask = self._warp(figure.mask, move)
        if mask.max() < 0.9:
            return
        self.picture = cv2.blendLinear(self._warp(figure.pixels, move), self.picture, mask, 1 - mask)
        full, seen = _moved(figure.box, move), _box(mask)
        past = np.r_[-full[:2], full[2:] - self.size] / (full[3] - full[1])
        area_lost = 1 - mask.sum() / (figure.mask.sum() * abs(np.linalg.det(move[:, :2])))
        is_cut = past[1::2].max() > SURELY_CUT or area_lost > 0.08
        whole = 0 if is_cut else 1 if past[1::2].max() < STILL_WHOLE and area_lost < 0.015 else UNKNOWN
        view = _views(figure.source.view if upright else "")
        if self.silhouette and figure.source.view in ("front", "back") and upright:
            view = np.array([0.6, 0.4, 0, 0])  # An outline cannot tell the two apart.
        is_twin = figure.source.kind == "twin"
        self.people.append(np.r_[seen, whole if upright else UNKNOWN, upright, view, is_twin])
        self.owner[mask > 0.5] = len(self.people)

    def _add_bystanders(self, source: Source, move: np.ndarray, upright: bool) -> None:
        def area(other: Bystander) -> float:
            return np.prod(other.box[2:] - other.box[:2])

        cores = []
        for other in sorted(source.others, key=area, reverse=True):
            full = _moved(other.box, move)
            box = full.clip(0, np.tile(self.size, 2))
            if (box[2:] - box[:2]).min() < 2:
                continue
            cv2.rectangle(
                self.owner, box[:2].astype(int).tolist(), box[2:].astype(int).tolist(), (UNKNOWN,), -1
            )
            mostly_seen = area(Bystander(box)) > 0.5 * area(Bystander(full))
            if other.sure and mostly_seen and len(self.people) < MOST_PEOPLE - 5:
                whole = 0 if box[3] > self.size[1] - 8 and upright else UNKNOWN
                stands = 0 if other.label == "not_upright" or not upright else 1 if other.label else UNKNOWN
                self.people.append(np.r_[box, whole, stands, _views(other.label if upright else ""), 0])
                cores.append((box, len(self.people)))
        for box, number in cores:
            shape = ((box[:2] + box[2:]) / 2).tolist(), ((box[2:] - box[:2]) * (0.5, 0.85)).tolist(), 0
            cv2.ellipse(self.owner, shape, (number,), -1)

    def _scene(self, source: Source) -> None:
        """Some or all of a photo, filling the frame."""
        pixels = _read(source)
        room = np.array(pixels.shape[1::-1])
        size = self.size * (room / self.size).min() * (1 - 0.55 * self.rng.random() ** 2)
        scale, corner = self.size[0] / size[0], self.rng.random(2) * (room - size)
        move = np.c_[scale * np.eye(2), -scale * corner]
        self.picture = self._warp(pixels, move, borderMode=cv2.BORDER_REPLICATE)
        self._add_bystanders(source, move, upright=True)

    def _backdrop(self, odd: bool) -> None:
        """A place with nobody in it. An `odd` one may be a picture of nothing, or of shapes."""
        draw, rng = self.rng.random(), self.rng
        if odd and draw < 0.25:
            noise = rng.uniform(0, 255, (*rng.choice([1, 3, 8, 30, 400], 2), 3)).astype(np.uint8)
            self.picture = cv2.resize(noise, self.size.tolist(), interpolation=int(rng.choice([0, 2])))
            if draw < 0.12:
                self.picture = np.uint8(255) * (self.picture[..., [0, 0, 0]] > rng.uniform(100, 260))
        else:
            self._scene(self._any("empty" if draw < 0.75 else "room"))

    def _warp(self, image: np.ndarray, move: np.ndarray, **border: object) -> np.ndarray:
        return cv2.warpAffine(image, move, self.size.tolist(), **border)  # type: ignore[call-overload]

    def _developed(self) -> Example:
        rng, picture, owner = self.rng, self.picture, self.owner
        mask = self.mask
        if self.silhouette:
            picture = 255 - picture if rng.random() < 0.12 else picture
        elif rng.random() < 0.7:
            picture = relight(picture, Augment(colour=0.45, blur_px=1.4), rng)
            picture = picture[..., [1, 1, 1]] if rng.random() < 0.04 else picture
            grain = rng.standard_normal(picture.shape, np.float32) * rng.uniform(0, 8) * rng.integers(2)
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 98))]
            encoded = cv2.imencode(".jpg", cv2.add(picture, grain, dtype=cv2.CV_8U), quality)[1]
            picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        people = np.zeros((MOST_PEOPLE, 11), "float32")
        count = len(self.people)
        people[:count] = np.reshape(self.people[::-1], (-1, 11))
        people[:, :4] /= np.tile(self.size, 2)
        layers = np.dstack([picture, np.asarray(255 * mask + 0.5, "uint8")])
        if rng.random() < 0.5:
            layers, owner = layers[:, ::-1], owner[:, ::-1]
            people[:, [0, 2]], people[:, [8, 9]] = 1 - people[:, [2, 0]], people[:, [9, 8]]
        numbers = [UNKNOWN, *range(count, 0, -1), MOST_PEOPLE + 1]
        unknown, *shares = (
            cv2.resize((owner == number).astype("f4"), GRID[::-1], interpolation=cv2.INTER_AREA).ravel()
            for number in numbers
        )
        cover = np.sum(shares, axis=0)
        canvas = cv2.resize(layers, (CANVAS_PX, CANVAS_PX), interpolation=cv2.INTER_AREA)
        return Example(
            canvas,
            self.size[0] / self.size[1],
            np.where((unknown > 0.1) & (cover < 0.3), UNKNOWN, cover),
            np.argmax(shares, axis=0),
            people,
            bool(mask.any() and people[0, 5] == 1),
        )


def by_kind(sources: list[Source]) -> dict[str, list[Source]]:
    kinds = {kind: [s for s in sources if s.kind == kind] for kind in ("street", "twin", "coco", "room")}
    sides = [source for source in kinds["street"] if source.view in MIRRORED]
    empty = [source for source in kinds["coco"] if not source.others]
    return kinds | {"street_side": sides or kinds["street"], "empty": empty}


def _read(source: Source) -> np.ndarray:
    return np.asarray(cv2.imread(str(source.photo), cv2.IMREAD_COLOR_RGB))


def _views(label: str) -> np.ndarray:
    return np.array([view == label for view in VIEWS], float)


def _box(mask: np.ndarray) -> np.ndarray:
    x, y, width, height = cv2.boundingRect((mask > 0.5).astype(np.uint8))
    return np.array([x, y, x + width, y + height], float)


def _moved(box: np.ndarray, move: np.ndarray) -> np.ndarray:
    """The box through the middles of a box's edges. Its corners would overstate a tilted person."""
    (x, y), (left, top, right, bottom) = (box[:2] + box[2:]) / 2, box
    points = np.array([(x, top, 1), (x, bottom, 1), (left, y, 1), (right, y, 1)]) @ move.T
    return np.r_[points.min(axis=0), points.max(axis=0)]


def _widened(
    pixels: np.ndarray, mask: np.ndarray, source: Source, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, Source]:
    """The street photos show slim people in long lenses.

    Make the torso wide, and the legs longer or shorter.
    """
    left, top, right, bottom = _box(mask)
    middle, rows = np.nonzero(mask > 0.5)[1].mean(), np.arange(len(mask))
    growth = rng.uniform(0.1, 1) * np.array([0.15, 0.2, 0.6, 1, 1, 0.6, 0.3]) * rng.uniform(0.8, 1.1, 7)
    scale = 1 + np.interp((rows - top) / (bottom - top), [0, 0.12, 0.22, 0.4, 0.55, 0.75, 1], growth)
    scale = cv2.GaussianBlur(scale[:, None], (0, 0), 15)
    spare = int((right - left) / 3)
    x = middle + (np.arange(-spare, mask.shape[1] + spare) - middle) / scale
    y = rows + rng.normal(0, 18) * np.sin(np.pi * rows / len(rows))
    maps = x.astype("f4"), np.broadcast_to(y[:, None], x.shape).astype("f4")
    pixels, mask = (
        cv2.remap(image, *maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) for image in (pixels, mask)
    )
    others = []
    for other in source.others:
        box = other.box.copy()
        box[::2] = spare + middle + (box[::2] - middle) * scale[int(box[1]) : int(box[3]) + 1].mean()
        others.append(replace(other, box=box))
    return pixels, mask, replace(source, others=others)
