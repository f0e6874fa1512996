"""The person finder as a graph: each person's box, and the main person's mask and posture."""

from collections.abc import Sequence
from copy import copy
from functools import partial
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from shapednet_tf.graph.bystanders import bystanders
from shapednet_tf.graph.flaws import as_flaws
from shapednet_tf.graph.frozen import narrowed, own_weights, specs_of, taking_weights
from shapednet_tf.graph.quality import pixel_signs
from shapednet_tf.graph.stance import stance_signs
from shapednet_tf.graph.windows import (
    WHOLE_PHOTO,
    Size,
    cut,
    inside,
    places,
    to_photo,
    to_window,
    window_around,
)
from shapednet_tf.images.canvas import LETTERBOX_FILL, REGION_MARGIN, Canvas, stack
from shapednet_tf.network.boxes import TINY_AREA, Tensor, area, centre_and_size, intersection, iou
from shapednet_tf.network.dinov2 import CHANNELS, PATCHES, TOKENS
from shapednet_tf.network.finder import (
    BANDS,
    DETECTOR_FIELDS,
    FIGURE_PX,
    MASK_MARGIN,
    MASK_PX,
    SCENE_PX,
    patch_boxes,
)
from shapednet_tf.network.model import parts_of

MOST_PEOPLE = 6
SAME_PERSON_IOU = 0.5
SAME_PERSON_COVER = 0.8  # a box this much inside another is a part of that person
FULL_SUPPORT = 1.5  # patches that agree on a box, for it to be believed
SETTLING_STEPS = 6  # of mean shift, after which the main person's box no longer depends on its first patch
LEAST_HEIGHT = 0.3  # of the photo's: a smaller person has too few pixels to be read
MASK_REACH = (0.12, 0.06)  # how far the mask may pass the detector's box, across and down, in its heights
# A body this far from every edge can only be hidden, which is rare, so this is added to the logit of `whole`.
CLEAR_GAP, CLEAR_OF_FRAME = 0.015, 1.5
# The segmenter's strides make an edge depend on where its grid falls, so it is averaged over these grids.
SHIFTS_PX = ((-6, -3), (-1, 6), (4, -5), (5, 4))
CROP_SHAPE, CROP_MARGIN = (4, 3), 1.3  # of a further look: as a photo that follows the protocol
ROUGH_MARGIN = 1.12
EDGE_PIXELS = 2.0  # of mask, which mark the edge of its box
# In statures from the crown. The estimate is read from below these, so a face may be covered.
HEAD_HEIGHT, NECK_HEIGHT, FADE = 0.165, 0.14, 0.02
HEAD_TONE = 0.25

Shifts = Sequence[tuple[int, int]]


class Sighting(NamedTuple):
    """Boxes are in fractions of the photo.

    All but `people` and `second` describe the main, tallest person.
    """

    box: Tensor  # [batch, 4]
    confidence: Tensor  # [batch]: that they are there, upright and large enough
    second: Tensor  # [batch]: that there is another, at least half as tall
    whole: Tensor  # [batch]: that no part of the body is missing
    flaws: Tensor  # [batch, FLAWS]: those that the canvas and the mask show
    upright: Tensor  # [batch]: that they stand the right way up
    view: Tensor  # [batch, 4]: the probability of each of `VIEWS`
    people: Tensor  # [batch, 6, 5]: boxes and confidences, the main person's first
    window: Tensor  # [batch, 4]: the part of the photo that the mask covers
    mask: Tensor  # [batch, 288, 192, 1], from 0 to 1
    appearance: Tensor  # [batch, 1920]: how they look, with the room and the face left out


class _Look(NamedTuple):
    """What the detector makes of one window of the photo."""

    window: Tensor  # [batch, 4]
    tokens: dict[str, Tensor]
    people: Tensor  # as in `Sighting`, in fractions of the photo
    shown: Tensor  # [batch, 288]: that each patch shows a person
    logits: dict[str, Tensor]  # the main person's `whole`, `upright` and `view`


_LOOK_SHAPES = _Look(
    window=tf.TensorShape([4]),
    tokens=dict.fromkeys(("early", "last"), tf.TensorShape([TOKENS, CHANNELS])),
    people=tf.TensorShape([MOST_PEOPLE, 5]),
    shown=tf.TensorShape([PATCHES]),
    logits={name: tf.TensorShape([DETECTOR_FIELDS[name]]) for name in ("whole", "upright", "view")},
)
MEMORY_SIZE = sum(shape.num_elements() for shape in tf.nest.flatten(_LOOK_SHAPES))


class Finder:
    """`model` is from `build_finder`, with its weights.

    The first look is at the whole photo. Each further one is at a crop around the person, so that their mask
    does not depend on how much room there is around them.
    """

    def __init__(self, model: keras.Model, side_px: int, looks: int = 1) -> None:
        self.model, parts = model, {part.name: part for part in parts_of(model)}
        self._calls = {name: taking_weights(part) for name, part in parts.items()}
        self._weights = {name: own_weights(part) for name, part in parts.items()}
        weight_specs = specs_of({name: part.trainable_variables for name, part in parts.items()})
        self._find = tf.function(
            lambda canvases, aspect, weights: self._search(weights).find(canvases, aspect, looks),
            input_signature=[*canvas_specs(side_px), weight_specs],
            autograph=False,
        )

    def find(self, canvases: Tensor, aspect: Tensor) -> Sighting:
        return self._find(canvases, aspect, self._read_weights())

    def look(self, canvases: Tensor, aspect: Tensor) -> tf.Tensor:
        """One look at a camera's frame, as a `memory` [batch, MEMORY_SIZE] for the next few glances."""
        look = self._search(self._read_weights()).look(canvases, aspect, WHOLE_PHOTO + 0 * aspect[:, None])
        return tf.concat(
            [tf.reshape(part, (-1, part.shape[1:].num_elements())) for part in tf.nest.flatten(look)], 1
        )

    def glance(self, canvases: Tensor, aspect: Tensor, memory: Tensor) -> Sighting:
        """A rough mask of this frame, where the person was a moment ago. It needs no pass of the backbone."""
        shapes = tf.nest.flatten(_LOOK_SHAPES)
        parts = tf.split(memory, [shape.num_elements() for shape in shapes], axis=1)
        look = tf.nest.pack_sequence_as(
            _LOOK_SHAPES, [tf.reshape(x, (-1, *shape)) for x, shape in zip(parts, shapes, strict=True)]
        )
        return self._search(self._read_weights()).glance(canvases, aspect, look)

    def narrowed(self) -> "Finder":
        """The same finder on weights that are held in int8, for a SavedModel.

        LiteRT's converter would take a minute to make floats of those again.
        """
        small = copy(self)
        small._weights = {part.name: narrowed(part) for part in parts_of(self.model)}
        return small

    def sight(self, canvases: Sequence[Canvas]) -> list[Sighting]:
        """One sighting for each photo, in NumPy arrays."""
        inputs = stack(canvases)
        found = self.find(inputs["canvas"], inputs["aspect"])
        return [Sighting(*fields) for fields in zip(*map(np.asarray, found), strict=True)]

    def _read_weights(self) -> dict[str, list[tf.Tensor]]:
        return {name: read() for name, read in self._weights.items()}

    def _search(self, weights: dict[str, list[tf.Tensor]]) -> "_Search":
        return _Search({name: partial(call, weights=weights[name]) for name, call in self._calls.items()})


class _Search:
    """How the finder's networks are joined."""

    def __init__(self, parts: dict[str, Any]) -> None:
        self._parts = parts

    def find(self, canvases: tf.Tensor, aspect: tf.Tensor, looks: int) -> Sighting:
        first = last = self.look(canvases, aspect, WHOLE_PHOTO + 0 * aspect[:, None])
        box = first.people[:, 0, :4]
        for _ in range(1, looks):
            # The detector's box is off by up to a fifth. A rough mask's is steady, and so then is the crop.
            box, _ = _fitted(*self._rough_mask(canvases, aspect, last, box), box)
            last = self.look(canvases, aspect, window_around(box, aspect, CROP_SHAPE, CROP_MARGIN))
        window, mask = self._mask(canvases, aspect, last, box, SHIFTS_PX)
        box, drawn = _fitted(window, mask, box)
        close = self._parts["encoder"](
            self._parts["figure"](figure(canvases, aspect, box, window, mask[..., None]))
        )
        # The whole photo shows where the frame runs, and the figure alone shows the body undistorted.
        posture = self._parts["posture"](appearance := pooled(close["last"]))
        logits = first.logits | {
            "whole": (first.logits["whole"] + posture["whole"]) / 2,
            "view": (last.logits["view"] + posture["view"]) / 2,
        }
        seen = _sighting(canvases, aspect, first._replace(logits=logits), box, drawn, window, mask)
        return seen._replace(appearance=appearance)

    def glance(self, canvases: tf.Tensor, aspect: tf.Tensor, look: _Look) -> Sighting:
        window, mask = self._rough_mask(canvases, aspect, look, box := look.people[:, 0, :4])
        return _sighting(canvases, aspect, look, *_fitted(window, mask, box), window, mask)

    def look(self, canvases: tf.Tensor, aspect: tf.Tensor, window: tf.Tensor) -> _Look:
        scene = cut(canvases, window, SCENE_PX, _samples(canvases))
        tokens = self._parts["encoder"](self._parts["scene"](scene))
        shape = aspect * (window[:, 2] - window[:, 0]) / (window[:, 3] - window[:, 1])
        raw = self._parts["detector"]({"last": tokens["last"], "aspect": shape})
        shown = tf.sigmoid(raw["person"][..., 0])
        people, votes = _people(tf.clip_by_value(patch_boxes(raw["reach"]), 0, 1), shown)
        corner, size = (tf.tile(x, (1, 2))[:, None] for x in (window[:, :2], window[:, 2:] - window[:, :2]))
        boxes = tf.clip_by_value(corner + people[..., :4] * size, 0, 1)
        logits = {name: tf.reduce_sum(votes * raw[name], axis=1) for name in ("whole", "upright", "view")}
        return _Look(window, tokens, tf.concat([boxes, people[..., 4:]], axis=2), shown, logits)

    def _rough_mask(
        self, canvases: tf.Tensor, aspect: tf.Tensor, look: _Look, box: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        centre, size = centre_and_size(box)
        generous = tf.concat([centre - ROUGH_MARGIN * size / 2, centre + ROUGH_MARGIN * size / 2], axis=1)
        return self._mask(canvases, aspect, look, generous, [(0, 0)])

    def _mask(
        self, canvases: tf.Tensor, aspect: tf.Tensor, look: _Look, box: tf.Tensor, shifts_px: Shifts
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """A window around the person in `box`, and their mask in it [batch, 288, 192]."""
        window = window_around(box, aspect, MASK_PX, MASK_MARGIN)
        reach = (box[:, 3:] - box[:, 1:2]) * tf.stack([MASK_REACH[0] / aspect, MASK_REACH[1] + 0 * aspect], 1)
        bounds = tf.clip_by_value(box + tf.concat([-reach, reach], axis=1), 0, 1)
        # The sigmoid's tails are cut off, so that doubt spread over the room adds up to nothing.
        shown = tf.clip_by_value(1.25 * self._segment(canvases, window, look, shifts_px) - 0.125, 0, 1)
        return window, shown * inside(to_window(window, bounds), MASK_PX)

    def _segment(self, canvases: tf.Tensor, window: tf.Tensor, look: _Look, shifts_px: Shifts) -> tf.Tensor:
        """The probability of the person in each pixel of a window. [batch, 288, 192]"""
        (height, width), spare = MASK_PX, max(abs(shift) for pair in SHIFTS_PX for shift in pair)
        pixel = tf.concat([(window[:, 2:] - window[:, :2]) / (width, height)] * 2, axis=1)
        wider = window + pixel * np.array([-spare, -spare, spare, spare], "float32")
        size_px = (height + 2 * spare, width + 2 * spare)
        picture = cut(canvases, wider, size_px, _samples(canvases), LETTERBOX_FILL)
        total, count = 0, np.zeros(size_px, "float32")
        for x, y in shifts_px:
            rows, columns = slice(spare + y, spare + y + height), slice(spare + x, spare + x + width)
            shifted = window + pixel * np.array([x, y, x, y], "float32")
            given = {"picture": picture[:, rows, columns], "window": to_window(shifted, look.window)}
            shown = tf.sigmoid(self._parts["segmenter"](given | look.tokens)[..., 0])
            total += tf.pad(shown, [(0, 0), (spare + y, spare - y), (spare + x, spare - x)])
            count[rows, columns] += 1
        within = np.s_[..., spare:-spare, spare:-spare]
        return tf.convert_to_tensor(total)[within] / count[within].clip(1)


def _sighting(
    canvases: tf.Tensor,
    aspect: tf.Tensor,
    look: _Look,
    box: tf.Tensor,
    drawn: tf.Tensor,
    window: tf.Tensor,
    mask: tf.Tensor,
) -> Sighting:
    """`look` is at the whole photo. `box` is that of the `mask`, where one was `drawn`."""
    main, view = look.people[:, 0], tf.nn.softmax(look.logits["view"])
    others, second = bystanders(look.people, look.shown, window, mask[..., None])
    stands = tf.sigmoid(look.logits["upright"][:, 0])
    gaps = tf.concat([box[:, :2], 1 - box[:, 2:]], axis=1)
    clear = tf.minimum(tf.reduce_min(gaps, axis=1) / CLEAR_GAP, 1)
    return Sighting(
        box=box,
        confidence=tf.where(drawn & (main[:, 3] - main[:, 1] >= LEAST_HEIGHT), main[:, 4] * stands, 0.0),
        second=second,
        whole=tf.sigmoid(look.logits["whole"][:, 0] + CLEAR_OF_FRAME * clear),
        flaws=as_flaws(pixel_signs(canvases, aspect, box) | stance_signs(mask, box, window, view)),
        upright=stands,
        view=view,
        people=tf.concat([tf.concat([box, main[:, 4:]], axis=1)[:, None], others], axis=1),
        window=window,
        mask=mask[..., None],
        appearance=box[:, :0],
    )


def _samples(canvases: tf.Tensor) -> int:
    """Enough for each pixel of a picture that no pixel of the canvas is skipped."""
    return 2 if canvases.shape[1] <= 2 * SCENE_PX[0] else 3


def figure(
    canvases: tf.Tensor, aspect: tf.Tensor, box: tf.Tensor, window: tf.Tensor, mask: tf.Tensor
) -> tf.Tensor:
    """The person alone on grey, with a plain head. `mask` covers `window`. [batch, 336, 168, 3]"""
    middle = (box[:, :1] + box[:, 2:3]) / 2
    region = window_around(
        tf.concat([middle, box[:, 1:2], middle, box[:, 3:]], axis=1), aspect, FIGURE_PX, 1.06
    )
    body = _below(HEAD_HEIGHT, box, region, FIGURE_PX)
    person = (cut(canvases, region, FIGURE_PX, _samples(canvases)) - HEAD_TONE) * body + HEAD_TONE
    return (person - LETTERBOX_FILL) * _mask_in(region, window, mask, FIGURE_PX) + LETTERBOX_FILL


def pooled(tokens: tf.Tensor) -> tf.Tensor:
    """A figure's class token, and its patches averaged in bands from head to foot. [batch, 1920]"""
    bands = tf.reduce_mean(tf.reshape(tokens[:, 1:], (-1, BANDS, PATCHES // BANDS, CHANNELS)), axis=2)
    return tf.concat([tokens[:, 0], tf.reshape(bands, (-1, BANDS * CHANNELS))], axis=1)


def canvas_specs(side_px: int) -> list[tf.TensorSpec]:
    return [tf.TensorSpec((None, side_px, side_px, 3), tf.uint8), tf.TensorSpec((None,))]


def outline(
    box: tf.Tensor, window: tf.Tensor, mask: tf.Tensor, aspect: tf.Tensor, size_px: Size
) -> tf.Tensor:
    """The person's region as a silhouette from the neck down. [batch, height, width, 3]"""
    region = window_around(box, aspect, size_px, REGION_MARGIN)
    body = _mask_in(region, window, mask, size_px) * _below(NECK_HEIGHT, box, region, size_px)
    return tf.concat([body] * 3, axis=3)


def _below(depth: float, box: tf.Tensor, region: tf.Tensor, size_px: Size) -> tf.Tensor:
    """0 in a region's rows down to `depth` statures from the crown, and soon after it 1.

    [batch, height, 1, 1]
    """
    top, bottom = box[:, None, 1:2], box[:, None, 3:]
    depths = (places(region[:, 1::2], size_px[0]) - top) / (bottom - top + 1e-6)
    return tf.clip_by_value((depths[..., None] - depth) / FADE, 0, 1)


def _mask_in(region: tf.Tensor, window: tf.Tensor, mask: tf.Tensor, size_px: Size) -> tf.Tensor:
    return cut(mask, to_window(region, window), size_px, fill=0)


@tf.function(
    input_signature=[tf.TensorSpec((None, PATCHES, 4)), tf.TensorSpec((None, PATCHES))], autograph=False
)
def _people(boxes: tf.Tensor, shown: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """People [batch, 6, 5] from each patch's box, and the patches' votes [batch, 288, 1] for the first."""

    def votes_for(box: tf.Tensor) -> tf.Tensor:
        """[batch, boxes, 4] to [batch, boxes, 288]"""
        return (
            tf.square(shown)[:, None] * tf.nn.relu(iou(box[:, :, None], boxes[:, None]) / SAME_PERSON_IOU - 1)
            + 1e-20
        )

    def shares(votes: tf.Tensor) -> tf.Tensor:
        return votes / tf.reduce_sum(votes, axis=2, keepdims=True)

    votes = votes_for(boxes)
    # Each box moves to the mean of those like it, so that it does not jump when another patch takes the lead.
    settled = tf.matmul(shares(votes), boxes)
    belief = shown * tf.minimum(tf.reduce_sum(votes, axis=2) / FULL_SUPPORT, 1)
    people: list[tf.Tensor] = []
    for _ in range(MOST_PEOPLE):
        best = tf.one_hot(tf.argmax(belief * (settled[..., 3] - settled[..., 1]), axis=1), PATCHES)[:, None]
        box = tf.matmul(best, settled)
        for _ in range(1 if people else SETTLING_STEPS):
            voted = shares(votes_for(box))
            box = tf.matmul(voted, boxes)
        if not people:
            main_votes = tf.transpose(voted, (0, 2, 1))
        same = tf.cast(
            intersection(settled, box) / tf.maximum(area(settled), TINY_AREA) > SAME_PERSON_COVER, tf.float32
        )
        same = tf.maximum(
            tf.maximum(same, best[:, 0]), tf.cast(iou(settled, box) > SAME_PERSON_IOU, tf.float32)
        )
        people.append(tf.concat([box, tf.matmul(best, belief[..., None])], axis=2))
        belief *= 1 - same
    return tf.concat(people, axis=1), main_votes


def _fitted(window: tf.Tensor, mask: tf.Tensor, box: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The mask's box, or `box` where the mask is not half as tall; and whether it is."""
    fitted = tf.clip_by_value(to_photo(_extent(mask), window), 0, 1)
    drawn = fitted[:, 3] - fitted[:, 1] > (box[:, 3] - box[:, 1]) / 2
    return tf.where(drawn[:, None], fitted, box), drawn


def _extent(mask: tf.Tensor) -> tf.Tensor:
    """The box of a mask [batch, height, width], in its fractions. It moves smoothly with the mask."""
    core = tf.nn.relu(2 * mask - 1)

    def empty(lines: tf.Tensor, reverse: bool) -> tf.Tensor:
        return 1 - tf.reduce_mean(
            tf.minimum(tf.cumsum(lines, axis=1, reverse=reverse) / EDGE_PIXELS, 1), axis=1
        )

    columns, rows = tf.reduce_sum(core, axis=1), tf.reduce_sum(core, axis=2)
    margins = [empty(lines, reverse) for reverse in (False, True) for lines in (columns, rows)]
    return tf.stack(margins, axis=1) * np.array([1, 1, -1, -1], "float32") + np.array([0, 0, 1, 1], "float32")
