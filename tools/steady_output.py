"""Steady the pretrained fat output: python tools/steady_output.py

Run it once, after pretrain_compact.py. It photographs each twin twice, in two rooms and two skin tones, and
moves the output's weights, in closed form, until it reads the two photos more nearly alike.
"""

from pathlib import Path

import cyclopts
import numpy as np
from joblib import Parallel, delayed
from pretraining_pictures import SETTINGS, made_up_people
from sklearn.linear_model import Ridge

from shapednet_tf.images.canvas import canvas_of
from shapednet_tf.network.folding import fold
from shapednet_tf.network.model import build_model
from shapednet_tf.network.weights.twins_file import (
    TWINS_WEIGHTS,
    Readout,
    load_twins,
    save_twins,
    twins_readout,
)
from shapednet_tf.progress import track
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.training.augmentation import Augmenter, Subject
from shapednet_tf.training.batches import PLAIN
from shapednet_tf.twins import photograph
from shapednet_tf.twins.body import Person

# Beside the error of the two photos' mean: the weight of their difference, and the ridge's penalty.
STEADINESS, PENALTY = 4.0, 2000.0


def two_pictures(person: Person, tones: np.ndarray, scene: str) -> np.ndarray:
    studio, pictures = Augmenter(SETTINGS.network, PLAIN, np.random.default_rng(0)), []
    for shot, tone in enumerate(tones):
        pixels, box = photograph(person, shot=shot, scene=scene, skin_tone=tone)
        assert box is not None
        pictures.append(
            studio.portrait(Subject.boxed(canvas_of(pixels, SETTINGS.network.canvas_px), box)).pixels
        )
    return np.stack(pictures)


def steadied(readout: Readout, features: np.ndarray, fat: np.ndarray) -> Readout:
    """`features` are [twins, 2, features]."""
    column, centre = readout.names.index(BODY_FAT), features.mean(axis=(0, 1))
    means, gaps = features.mean(axis=1) - centre, STEADINESS * (features[:, 0] - features[:, 1]) / 2
    design, wanted = np.r_[means, gaps], np.r_[fat - fat.mean(), np.zeros(len(gaps))]
    kernel, bias = readout.kernel.copy(), readout.bias.copy()
    kernel[:, column] += (
        Ridge(PENALTY, fit_intercept=False).fit(design, wanted - design @ kernel[:, column]).coef_
    )
    bias[column] = fat.mean() - centre @ kernel[:, column]
    return Readout(readout.names, kernel, bias)


def main(twins: int = 3000, out: Path = TWINS_WEIGHTS) -> None:
    people, tones = made_up_people("steadying", twins), np.random.default_rng(0).random((twins, 2))
    jobs = (
        delayed(two_pictures)(person, tones[number], "varied" if number % 6 else "studio")
        for number, person in enumerate(people.to_dict("records"))
    )
    load_twins(model := build_model(SETTINGS.network))
    backbone, features = fold(model, SETTINGS.network).get_layer("trunk"), []
    for pair in track(Parallel(-1, return_as="generator")(jobs), "Reading twins", twins):
        with_mirror = backbone.predict_on_batch(np.r_[pair, pair[:, :, ::-1]])[-1]
        features.append(with_mirror.reshape(2, 2, -1).mean(axis=0))
    save_twins(model, steadied(twins_readout(), np.array(features, float), people[BODY_FAT].to_numpy()), out)


if __name__ == "__main__":
    cyclopts.run(main)
