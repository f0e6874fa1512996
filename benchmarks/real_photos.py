"""The default `fit` on real colour photos: python benchmarks/real_photos.py home|street WORK_FOLDER

The home photos are for tests alone. Share neither these runs nor their models.
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from altered import FACES, SPOILS, compare
from common import data, encode
from cyclopts import App
from finder import read_mask
from refusals import tally

from shapednet_tf import Predictor
from shapednet_tf.images.photos import read_photo
from shapednet_tf.schema.columns import BOX

app = App()
# The SavedModel in a bare `Session`, in a process that never imports this package.
SESSION = """
import json, pathlib, sys
import tensorflow.compat.v1 as tf
with tf.Session(graph=tf.Graph()) as session:
    signature = tf.saved_model.load(session, ["serve"], sys.argv[1]).signature_def["serving_default"]
    files = [pathlib.Path(path).read_bytes() for path in sys.argv[2:]]
    fetches = {name: port.name for name, port in signature.outputs.items()}
    answers = [session.run(fetches, {signature.inputs["photo_bytes"].name: files[:n]}) for n in (None, 1, 0)]
print(json.dumps([{k: v.tolist() for k, v in a.items()} for a in answers], default=bytes.decode))
"""


def printed(*command: object) -> str:
    return subprocess.run(
        [sys.executable, *map(str, command)], stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def shapednet(*arguments: object) -> str:
    return printed("-m", "shapednet_tf", *arguments)


@app.command
def home(work: Path) -> None:
    """The main job, as a user types it. Then `predict`, the SavedModel in a bare `Session`, and LiteRT."""
    run, photos = work / "home", sorted(data("home_photos/photos").iterdir())
    print(shapednet("fit", data("home_photos/cohort.csv"), "--target", "bmi", "--out", run, "--resume"))
    records = pd.DataFrame(json.loads(shapednet("predict", run, *photos, "--format", "json")))
    print(pd.crosstab(np.array([path.stem.partition("_")[2] for path in photos]), records["status"]))
    litert = shapednet("export", run, work / "litert", "--format", "litert").strip()
    lines = printed(Path(__file__).parents[1] / "export/litert_example.py", litert, *photos).splitlines()
    others = {
        "Session": pd.DataFrame(json.loads(printed("-c", SESSION, run / "saved_model/1", *photos))[0]),
        "LiteRT": pd.DataFrame(map(json.loads, lines)),
    }
    for name, theirs in others.items():
        same, gap = (
            (theirs["status"] == records["status"]).sum(),
            (theirs["bmi"] - records["bmi"]).abs().max(),
        )
        print(f"{name}: {same} of {len(records)} statuses the same, estimates within {gap:.3f}")


def street_table(work: Path, people: int = 200) -> Path:
    """These people have no measures, so the target is how much of a square their mask fills."""
    folder, table = data("street_people"), work / "street.csv"
    fitted = pd.read_csv(folder / "index.csv").query("split == 'train'").head(people)
    areas = np.array([read_mask(folder / mask).sum() for mask in fitted["mask"]])
    work.mkdir(parents=True, exist_ok=True)
    bulk = 150 * areas / (fitted["y_max"] - fitted["y_min"]) ** 2  # about as large as a BMI
    pd.DataFrame({"photo": [folder / photo for photo in fitted["photo"]], "bulk": bulk}).to_csv(
        table, index=False
    )
    return table


@app.command
def street(work: Path) -> None:
    """Refusals."""
    print(shapednet("fit", street_table(work), "--target", "bulk", "--out", work / "street", "--resume"))
    folder = data("street_people")
    tested = pd.read_csv(folder / "index.csv").query("split == 'test'")
    model = Predictor(work / "street")
    shots = [
        (read_photo(folder / photo).pixels, box)
        for photo, box in zip(tested["photo"], tested[BOX].to_numpy(), strict=True)
    ]

    def row(box: np.ndarray, share: float) -> int:
        return round(box[1] + share * (box[3] - box[1]))

    changes: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "framed tightly": lambda pixels, box: pixels[box[1] : box[3], box[0] : box[2]],
        "cut at the ankles": lambda pixels, box: pixels[: row(box, 0.92)],
        "cut at the knees": lambda pixels, box: pixels[: row(box, 0.72)],
        "cut at the neck": lambda pixels, box: pixels[row(box, 0.14) :],
        "upside down": lambda pixels, box: pixels[::-1, ::-1],
    }
    for name, change in changes.items():
        tally(model, name, (encode(change(*shot)) for shot in shots))
    coco = pd.read_csv(data("coco_people/index.csv")).query("file.str.startswith('val2017')")
    for name, files in coco["file"].groupby(
        coco["n_people"].clip(upper=2).map(dict(enumerate(["nobody", "one", "several"])))
    ):
        tally(model, f"COCO, {name}", [data("coco_people") / file for file in files])
    for view in ("front", "side"):
        tally(model, f"at home, {view}", sorted(data("home_photos/photos").glob(f"*_{view}.*")))
    compare(model, shots, {"wider": SPOILS["wider"], "black box": FACES["black box"]})


if __name__ == "__main__":
    app()
