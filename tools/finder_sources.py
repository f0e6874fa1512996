"""The photos that the finder's training pictures are made from: street photos, COCO scenes and twins.

finder_labels.csv is model-labelled: the street photos that are not from the front, and the view or the
posture of some of COCO's people (`box` counts a photo's boxes from 0).
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from PIL import Image
from pretraining_pictures import made_up_people

from shapednet_tf.schema.columns import BOX, VIEWS
from shapednet_tf.twins.body import Body, Person, fit_body
from shapednet_tf.twins.look import Layer, Look, any_colour, dress
from shapednet_tf.twins.pose import Stance
from shapednet_tf.twins.scenes import SCENES, Scene
from shapednet_tf.twins.shot import take_shot

VIEW_SHARES = (0.52, 0.14, 0.17, 0.17)
STANCES = (
    Stance((0, 8), (-2, 3), 2.5, hand_clearance_m=0.0),
    Stance((0, 12), (-2, 6), 4.0, hand_clearance_m=0.02),
    Stance((36, 50), (-1, 8), 2.5, forearms_in_deg=72),
    Stance((8, 50), (-1, 10), 3.0),
    Stance((40, 80), (0, 12), 2.5),
)
STANCE_SHARES = (0.25, 0.25, 0.22, 0.22, 0.06)
VALIDATION_EVERY = 12  # one street photo in this many is kept for tuning


@dataclass(frozen=True)
class Bystander:
    """Somebody with a box and no mask. `label` is a view, `not_upright`, or empty if not known."""

    box: np.ndarray
    label: str = ""
    sure: bool = True


@dataclass(frozen=True)
class Source:
    kind: str  # street, twin, coco or room
    photo: Path
    mask: Path | None = None
    view: str = ""
    others: list[Bystander] = field(default_factory=list)
    validates: bool = False


def real_sources(data: Path, work: Path) -> list[Source]:
    """The `train` street photos and COCO's train2017 half. The rest of each is for testing."""
    labels = pd.read_csv(Path(__file__).with_name("finder_labels.csv")).fillna({"box": -1})
    label_of = labels.set_index(["photo", "box"])["label"]
    street, seen, sources = data / "street_people", pd.read_csv(work / "passers_by.csv"), []
    for number, row in enumerate(pd.read_csv(street / "index.csv").query("split == 'train'").itertuples()):
        boxes, own = seen[seen["photo"] == row.photo], np.array([getattr(row, name) for name in BOX])
        others = [
            Bystander(box, sure=score > 0.9)
            for box, score in zip(boxes[BOX].to_numpy(float), boxes["score"], strict=True)
            if np.abs(box - own)[1::2].max() > 30 or abs((box - own)[::2].mean()) > 35
        ]
        view, validates = label_of.get((row.photo, -1), "front"), number % VALIDATION_EVERY == 0
        sources.append(Source("street", street / row.photo, street / row.mask, view, others, validates))
    coco, boxes = data / "coco_people", pd.read_csv(data / "coco_people/boxes.csv")
    files = [file for file in pd.read_csv(coco / "index.csv")["file"] if file.startswith("train2017")]
    for number, file in enumerate(files):
        its = boxes.loc[boxes["file"] == file, BOX].to_numpy(float)
        others = [Bystander(box, label_of.get((file, place), "")) for place, box in enumerate(its)]
        sources.append(Source("coco", coco / file, others=others, validates=number % VALIDATION_EVERY == 0))
    return sources


def finder_people(count: int) -> pd.DataFrame:
    """Made-up adults, of whom many are large."""
    people = made_up_people("finder", 4 * count)
    return people.sample(count, weights=people["bmi"].clip(24, 45) ** 2.5, replace=True, random_state=0)


def twin_sources(work: Path, count: int) -> list[Source]:
    """Twins with their masks, and some of their empty rooms."""
    (work / "twins").mkdir(parents=True, exist_ok=True)
    people = finder_people(count)
    jobs = (delayed(_render)(person, n, work / "twins") for n, person in enumerate(people.to_dict("records")))
    return [source for made in Parallel(-1)(jobs) for source in made]


def _render(person: Person, number: int, folder: Path) -> list[Source]:
    rng = np.random.default_rng(number)
    view, everyday = str(rng.choice(VIEWS, p=VIEW_SHARES)), rng.random() < 0.6
    photo, mask, room = (folder / f"{number}{end}" for end in (".jpg", ".png", "_room.jpg"))
    validates = number % VALIDATION_EVERY == 0
    made = [Source("twin", photo, mask, view, validates=validates)]
    made += [Source("room", room, validates=validates)] * (number % 5 == 0)
    if mask.exists():
        return made
    cv2.setNumThreads(1)
    scene = SCENES["studio" if rng.random() < 0.2 else "varied"]
    look = dress(fit_body(person, rng, unusual=everyday), person, scene.casual_clothes, None, rng)
    if everyday:
        framing = replace(scene.framing, height_m=(0.25, 1.8), distance_m=(1.4, 3.2), fill=(0.7, 0.92))
        stance = STANCES[rng.choice(len(STANCES), p=STANCE_SHARES)]
        scene = replace(scene, stance=stance, framing=framing, size=(440, 600))
        look = in_everyday_clothes(look, rng) if rng.random() < 0.75 else look

    def shot(scene: Scene, empty: bool = False) -> Image.Image:
        def generators(stream: object) -> np.random.Generator:
            return np.random.default_rng([number, *str(stream).encode()])

        return Image.fromarray(take_shot([look], scene, view, generators, empty=empty).pixels)

    shot(scene).save(photo, quality=92)
    if len(made) > 1:
        shot(scene, empty=True).save(room)
    shot(replace(scene, room=None, sensor=None)).convert("L").save(mask)
    return made


def in_everyday_clothes(look: Look, rng: np.random.Generator) -> Look:
    """A top, trousers and shoes, which stand off the skin."""
    template = look.body.template
    x, _, z = template.vertices(template.points).T
    knee_z, hip_z, shoulder_z = (
        template.points[template.joint(f"{b}_l"), 2] for b in ("calf", "thigh", "upperarm")
    )
    arms = template.share("upperarm", "lowerarm", "hand")
    bare_arms = template.share(*["hand", "lowerarm", "upperarm"][: rng.integers(1, 4)])
    waist_z, hem_z = (
        hip_z + rng.uniform(-0.1, 0.1),
        hip_z - (hip_z - knee_z) * rng.choice([0.5, 0.9, 1.85, 1.85]),
    )
    top = np.minimum.reduce(
        [np.maximum(z - waist_z, arms - 0.5), shoulder_z + 0.05 + abs(x) / 3 - z, 0.1 * (0.5 - bare_arms)]
    )
    trousers = np.minimum.reduce([z - hem_z, hip_z + 0.12 - z, 0.1 * (0.35 - arms)])
    depths = [trousers, top, *[z.min() + 0.07 - z] * (rng.random() < 0.6)]
    layers = [Layer(any_colour(rng, (0, 0.8), (0.05, 1)), depth) for depth in depths]
    if rng.random() < 0.3:
        stripes = np.minimum(top, 0.02 * np.sin(z * rng.uniform(25, 70)))
        layers.append(Layer(any_colour(rng, (0, 0.8), (0.05, 1)), stripes))
    thickness_m = np.max([rng.uniform(0, 0.022) * np.clip(depth / 0.01, 0, 1) for depth in depths], axis=0)
    points = look.body.points.copy()
    points[: len(z)] += template.normals(points) * thickness_m[:, None]
    return Look(Body(template, points), look.skin, [*look.layers, *layers])
