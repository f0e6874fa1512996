"""Rebuild the weights that `compact` starts from: python tools/pretrain_compact.py WORK_FOLDER

They are trained on twins from the population model alone. Run it again to go on after an interruption.
"""

from pathlib import Path
from typing import Any, get_args

import cyclopts
import pandas as pd

from shapednet_tf import train, write_twins
from shapednet_tf.cohort.table import read_table, write_table
from shapednet_tf.config import View
from shapednet_tf.network.twins_file import TWINS_WEIGHTS, save_twins
from shapednet_tf.twins.population import FAT, SEXES, complete, typical_fat

VIEWS = get_args(View)
# Pictures of each scene and view. Every one shows another body.
PICTURES = {
    "studio": (2400, 200, 150, 150),
    "varied": (2400, 200, 150, 150),
    "silhouette": (1500, 0, 300, 400),
}


def render(work: Path, scene: str, view: str, count: int) -> pd.DataFrame:
    name = f"{scene}-{view}"
    if not (work / name / "cohort.csv").exists():
        # An id decides a twin's draws, and `shapednet twins` never gives these, so no user tests on them.
        people = pd.DataFrame({"subject_id": [f"pretraining-{name}-{n}" for n in range(count)]})
        people["sex"] = [SEXES[n % 2] for n in range(count)]
        write_twins(work / name, people=complete(people), scene=scene, views=[view], seed=len(name))
    table = read_table(work / name / "cohort.csv")
    return table.assign(photo=f"{name}/" + table["photo"])


def main(work: Path, epochs: int = 20) -> None:
    parts = [
        render(work, scene, view, count)
        for scene, counts in PICTURES.items()
        for view, count in zip(VIEWS, counts, strict=True)
        if count
    ]
    twins = pd.concat(parts, ignore_index=True)
    # No picture can show the scatter of fat at given measures, so the network learns faster without it.
    twins[FAT] = typical_fat(twins).round(2)
    twins["split"] = (twins.index % 40).map({0: "validation", 1: "test"}).fillna("train")
    write_table(twins, work / "cohort.csv")
    settings: dict[str, Any] = {"weight_decay": 0.05, "loss": {"fat_weight": 8}}
    run = train(
        work / "cohort.csv",
        work / "run",
        "compact",
        resume=True,
        weights="none",
        epochs=epochs,
        views=VIEWS,
        **settings,
    )
    save_twins(run.model)
    print(run.evaluation, f"Wrote {TWINS_WEIGHTS}", sep="\n")


if __name__ == "__main__":
    cyclopts.run(main)
