"""BMI from BodyM's silhouettes of real people: python benchmarks/bodym.py ROW WORK_FOLDER

Each row is a whole `fit`, scored on the 87 people of repeats.csv. BodyM is for non-commercial use, and so are
these runs.
"""

from pathlib import Path

import pandas as pd
from common import data, fit, scores, show, tested
from cyclopts import App
from finder import box_of, read_mask

from shapednet_tf import Cohort
from shapednet_tf.schema.columns import BOX
from shapednet_tf.tables.writing import write_table

app = App()
VIEWS = ("front", "side")


def cohort(work: Path, name: str) -> Cohort:
    if not (path := work / f"bodym_{name}.csv").exists():
        people = pd.read_csv(data(f"bodym/{name}.csv"))
        rows = pd.concat(
            people.drop(columns=list(VIEWS)).assign(
                view=view, photo=[str(data("bodym") / photo) for photo in people[view]]
            )
            for view in VIEWS
        )
        rows[BOX] = [box_of(read_mask(photo)) for photo in rows["photo"]]
        work.mkdir(parents=True, exist_ok=True)
        write_table(rows, path)
    return Cohort.read(path, target="bmi")


@app.command
def front(work: Path, preset: str = "cutout", seed: int = 0) -> None:
    """Fit on the 1,600 front silhouettes of train.csv."""
    run = fit(cohort(work, "train"), work / f"bodym-front-{preset}-{seed}", preset, seed=seed)
    rows = tested(run, cohort(work, "repeats"))
    guess = (rows["reference"] - run.predictions["reference"].mean()).abs().mean()
    show("1,600 real people, front", scores(rows) | {"MAE of guessing the mean": guess})


@app.command
def paper(
    work: Path, epochs: int = 6, height_px: int = 192, width_px: int = 128, weights: str = "none"
) -> None:
    """The paper's own network, heads and loss, on the 1,600 fronts."""
    settings = {"finder": False, "inputs": "none", "epochs": epochs, "warmup_epochs": 1}
    network = {"height_px": height_px, "width_px": width_px}
    run = fit(
        cohort(work, "train"),
        work / f"bodym-paper-{epochs}",
        "paper",
        weights=weights,
        network=network,
        **settings,
    )
    show("The paper's network", scores(tested(run, cohort(work, "repeats"))))


if __name__ == "__main__":
    app()
