"""The pictures that `compact` is pretrained on: twins from the population model, each in one photo."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from shapednet_tf.images.canvas import canvas_of
from shapednet_tf.presets import PRESETS
from shapednet_tf.progress import track
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import VIEWS
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.training.augmentation import Augmenter, Subject
from shapednet_tf.training.batches import as_batch
from shapednet_tf.twins.body import Corrections, Person, fit_body, fitted_corrections
from shapednet_tf.twins.look import dress
from shapednet_tf.twins.population import SEXES, complete, typical_fat
from shapednet_tf.twins.pose import Stance
from shapednet_tf.twins.scenes import SCENES
from shapednet_tf.twins.shot import Photo, take_shot

SETTINGS = PRESETS["compact"].settings.changed({"network.hides_face": False})
GROUP = 25  # twins in one kind of scene, rendered together so that they can be pasted beside each other
PORTRAITS, MADE_UP = 5, 2  # pictures cut from each photo

MASKS = replace(SCENES["silhouette"], size=(360, 480))
# People differ more than twins do, and so do cameras and segmenters. This scene overdoes all three.
ROUGH = replace(
    MASKS,
    stance=Stance(arms_deg=(5, 52), legs_deg=(-2, 11), sway_deg=2.8),
    framing=replace(MASKS.framing, height_m=(0.7, 1.7), distance_m=(1.4, 2.8), roll_deg=1.2),
)
TURNS = [*[SCENES["varied"]] * 9, *[SCENES["studio"]] * 3, *[MASKS] * 2, *[ROUGH] * 6]
VIEW_SHARES = {"photo": (0.82, 0.06, 0.06, 0.06), "mask": (0.58, 0.02, 0.2, 0.2)}
# Standard deviations, in the units of `Corrections`.
ROUGH_SHAPE = {
    **dict.fromkeys(["chest", "thigh", "calf", "forearm", "wrist", "ankle", "shoulders", "head"], 0.03),
    **dict.fromkeys(["upper_leg_length", "lower_leg_length", "lower_arm_length"], 0.025),
    **dict.fromkeys(["ribs_width", "ribs_depth", "knee", "shin", "head_width", "hands", "feet"], 0.04),
    **dict.fromkeys(["hip_width", "waist_width", "chest_width", "paunch"], 0.05),
    **dict.fromkeys(["leg_gap", "crotch", "inner_thighs", "trapezius", "upper_back"], 0.1),
    **dict.fromkeys(["neck", "neck_length", "buttocks", "cupsize"], 0.2),
}
EDGE_SHIFT, EDGE_WOBBLE = 0.0012, 0.0012  # in statures: about 2 mm


def made_up_people(name: str, count: int) -> pd.DataFrame:
    # An id decides a twin's measures, and `shapednet twins` never gives these, so no user tests on them.
    ids = [f"{name}-{number}" for number in range(count)]
    people = complete(pd.DataFrame({"subject_id": ids, "sex": np.resize(SEXES, count)}))
    # No picture can show the scatter of fat at given measures, so the network learns faster without it.
    people[BODY_FAT], people["female"] = typical_fat(people), people["sex"] == "female"
    return with_bmi(people)


def rough_shape(sex: str, rng: np.random.Generator, more: float = 1) -> Corrections:
    return {
        kind: {
            name: [rng.normal(level, more * ROUGH_SHAPE[name]), slope]
            for name, (level, slope) in lines.items()
        }
        for kind, lines in fitted_corrections(sex).items()
    }


def rough_outline(photo: Photo, rng: np.random.Generator, more: float = 1) -> Photo:
    """Add loose hair to some, and move the edge as another segmenter or a fold of cloth would."""
    inside = (photo.pixels[..., 0] > 0).astype(np.uint8)
    _, top, _, stature_px = cv2.boundingRect(inside)
    head_x = np.nonzero(inside[top : top + stature_px // 10])[1].mean()
    for _ in range(rng.choice([0, 0, 1, 3])):
        centre = (head_x, top) + stature_px * np.array([rng.normal(0, 0.02), rng.uniform(0.045, 0.12)])
        sides = stature_px * rng.uniform(0.04, 0.11, 2)
        cv2.ellipse(inside, (centre.tolist(), sides.tolist(), rng.uniform(0, 180)), (1,), cv2.FILLED)
    # Near an edge, a blurred mask rises by 1 / (sigma √2π) a pixel.
    sigma_px = 1.6
    shift_px = more * stature_px * rng.normal(rng.normal(0, EDGE_SHIFT), EDGE_WOBBLE, (24, 18))
    level = cv2.resize(0.5 - shift_px / (sigma_px * np.sqrt(2 * np.pi)), inside.shape[::-1]).clip(0.05, 0.95)
    mask = np.uint8(255) * (cv2.GaussianBlur(inside.astype(np.float32), (0, 0), sigma_px) > level)
    x, y, width, height = cv2.boundingRect(mask)
    return Photo(cv2.cvtColor(mask, cv2.COLOR_GRAY2RGB), np.array([x, y, x + width, y + height]))


def subject_of(person: Person, group: int, rng: np.random.Generator) -> Subject:
    scene = TURNS[group % len(TURNS)]
    body = fit_body(person, rng, rough_shape(person["sex"], rng) if scene is ROUGH else None)
    view = rng.choice(VIEWS, p=VIEW_SHARES["photo" if scene.room else "mask"])
    photo = take_shot([dress(body, person, scene.casual_clothes, None, rng)], scene, view, lambda _: rng)
    pixels, box = rough_outline(photo, rng) if scene is ROUGH else photo
    assert box is not None
    if scene.room:
        encoded = cv2.imencode(
            ".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 98))]
        )[1]
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return Subject.boxed(canvas_of(pixels, SETTINGS.network.canvas_px), box)


def render_group(group: int, people: pd.DataFrame, path: Path) -> dict[str, np.ndarray]:
    cv2.setNumThreads(1)
    rng = np.random.default_rng(group)
    subjects = [subject_of(person, group, rng) for person in people.to_dict("records")]
    augmenter, pictures = Augmenter(SETTINGS.network, SETTINGS.augment, rng), []
    for subject in subjects:
        pictures += [augmenter.portrait(subject) for _ in range(PORTRAITS)]
        pictures += [
            augmenter.negative_example(subject, lambda: subjects[rng.integers(GROUP)]) for _ in range(MADE_UP)
        ]
    is_portrait = np.tile(np.arange(PORTRAITS + MADE_UP) < PORTRAITS, GROUP)
    pixels, truth = as_batch(pictures, people[BODY_FAT].to_numpy().repeat(PORTRAITS + MADE_UP), is_portrait)
    np.load(path, mmap_mode="r+")[group * len(pixels) :][: len(pixels)] = 255 * pixels + 0.5
    return truth._asdict()


def render(work: Path, count: int) -> None:
    """Write `pictures.npy` (uint8), and `truth.npz` with each picture's boxes and its twin's measures."""
    groups = range(count // GROUP)
    people = made_up_people("pretraining", len(groups) * GROUP)
    measures = people.drop(columns=["subject_id", "sex"]).loc[people.index.repeat(PORTRAITS + MADE_UP)]

    work.mkdir(parents=True, exist_ok=True)
    path, network = work / "pictures.npy", SETTINGS.network
    np.lib.format.open_memmap(path, "w+", np.uint8, (len(measures), network.height_px, network.width_px, 3))
    jobs = (delayed(render_group)(group, people[group * GROUP :][:GROUP], path) for group in groups)
    parts = list(track(Parallel(-1, return_as="generator")(jobs), "Rendering twins", len(groups)))
    truth = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    truth |= {name: measures[name].to_numpy("float32") for name in measures.columns}
    np.savez(work / "truth.npz", allow_pickle=False, **truth)
