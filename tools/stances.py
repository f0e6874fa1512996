"""Outlines of the same twins in several stances, from which a regression learns what pose must not change."""

from dataclasses import replace
from functools import cache

import numpy as np
import tensorflow as tf
from pretrain_outline import as_drawn
from pretraining_pictures import ROUGH, rough_outline, rough_shape

from shapednet_tf.encoders.cutout import Cutout
from shapednet_tf.encoders.encoder import Encoder
from shapednet_tf.graph.finder import Finder, outline
from shapednet_tf.images.canvas import canvas_of
from shapednet_tf.inference.detectors import CANVAS_PX
from shapednet_tf.network.finder import APPEARANCE_FEATURES
from shapednet_tf.network.model import build_model
from shapednet_tf.network.weights.finder_file import pretrained_finder
from shapednet_tf.network.weights.twins_file import load_outline
from shapednet_tf.presets import PRESETS
from shapednet_tf.twins.body import Person, fit_body
from shapednet_tf.twins.look import dress
from shapednet_tf.twins.pose import Stance
from shapednet_tf.twins.shot import take_shot

# All that a person who follows the protocol might do.
SCENE = replace(
    ROUGH,
    stance=Stance(arms_deg=(12, 50), legs_deg=(1, 11), sway_deg=2.5),
    framing=replace(ROUGH.framing, height_m=(0.7, 1.6), distance_m=(1.5, 3.2)),
    size=(300, 400),
)


@cache
def shipped_encoder() -> Cutout:
    network = (settings := PRESETS["cutout"].settings).network
    load_outline(model := build_model(network))
    return Cutout(model, settings, Finder(pretrained_finder(), network.canvas_px, network.looks))


def in_stances(encoder: Encoder, person: Person, number: int) -> np.ndarray:
    """The outline's features [4, features]: twice from the front, then twice from the side.

    The stance, the camera, the hair and the edge, which wobbles as cloth would, differ each time.
    """
    rng = np.random.default_rng([2, number])
    body = fit_body(person, rng, rough_shape(person["sex"], rng, rng.uniform(0.3, 1.2)), unusual=True)
    look = dress(body, person, True, None, rng)
    photos = (
        rough_outline(take_shot([look], SCENE, view, lambda _: rng), rng, rng.uniform(0.3, 1.3))
        for view in ("front", "front", rng.choice(["left", "right"]), rng.choice(["left", "right"]))
    )
    aspect, box, window, mask = as_drawn(*(canvas_of(photo.pixels, CANVAS_PX) for photo in photos))
    pictures = outline(box, window, tf.constant(mask), aspect, encoder.network.size_px)
    both = [tf.concat([pictures, pictures[:, :, ::-1]], axis=0), tf.zeros((8, APPEARANCE_FEATURES))]
    return np.mean(np.split(np.asarray(encoder.forward(both)["detail"]), 2), axis=0)[
        :, encoder.groups["outline"]
    ]
