"""Whole commands, from files to results: python benchmarks/jobs.py ROW WORK_FOLDER

It needs Linux, and a machine that is doing nothing else.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from common import alone, at_phone_size, data, twins
from cyclopts import App
from real_photos import street_table

from shapednet_tf.twins.lab import write_lab

app = App()
# As many threads, and as much look-ahead, as a machine with sixteen cores would have.
SIXTEEN_CORES = "import os; os.cpu_count = lambda: 16; from shapednet_tf.cli import main; main()"


def timed(name: str, *arguments: object) -> None:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert not status
    print(f"{name}: {time.perf_counter() - started:.1f} s, {usage.ru_maxrss >> 10:,} MB", flush=True)


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


@app.command
def fit(work: Path, presets: tuple[str, ...] = ("cutout", "resnet")) -> None:
    """200 street photos at phone size, with a made-up target."""
    rows, table = pd.read_csv(street_table(work)), work / "street-large.csv"
    rows.assign(photo=alone(at_phone_size, list(rows["photo"]), work / "street-large")[0]).to_csv(
        table, index=False
    )
    for preset in presets:
        run = emptied(work / f"timed-{preset}")
        timed(
            preset, "-m", "shapednet_tf", "fit", table, "--target", "bulk", "--preset", preset, "--out", run
        )
        print(f"MAE out of fold: {json.loads((run / 'metrics.json').read_text())['test']['mae']:.3f}")


@app.command
def six(work: Path, people: int = 200) -> None:
    """A fit on BodyM's fronts with one target, and with six."""
    rows, table = pd.read_csv(data("bodym/train.csv"))[:people], work / "six.csv"
    work.mkdir(parents=True, exist_ok=True)
    rows.assign(photo=[data("bodym") / photo for photo in rows["front"]]).to_csv(table, index=False)
    for targets in ("waist_cm", "waist_cm,hip_cm,chest_cm,thigh_cm,calf_cm,bicep_cm"):
        timed(
            targets, "-m", "shapednet_tf", "fit", table, "--target", targets, "--out", emptied(work / "six")
        )


@app.command
def recalibrate(work: Path, count: int = 30) -> None:
    """`ready`, on twins' fronts."""
    table = twins(work / "recalibration", count=count, size=(720, 1280)).path
    timed("import tensorflow", "-c", "import tensorflow")
    out = emptied(work / "recalibrated")
    timed("recalibrate", "-m", "shapednet_tf", "recalibrate", "ready", table, "--out", out)


@app.command
def memory(work: Path, run: Path, photo: Path) -> None:
    """Of a `paper` run."""
    timed("The runtime alone", "-c", "import shapednet_tf.run.run")
    timed("predict", "-m", "shapednet_tf", "predict", run, photo)
    timed("export", "-m", "shapednet_tf", "export", run, emptied(work / "timed-export"))


@app.command
def tenfold(work: Path, people: tuple[int, ...] = (50, 500)) -> None:
    """A made-up lab with four photos of each person. `evaluate` takes the model of `real_photos.py home`."""
    for count in people:
        if not (lab := work / f"lab-{count}").exists():
            write_lab(lab, count=count)
        out, code = emptied(work / f"timed-lab-{count}"), ("--code", "sex=1:male,2:female")
        out.mkdir()
        table, other = out / "cohort.csv", work / "home"
        commands = {
            "assemble": (
                lab / "redcap.csv",
                lab / "dxa.csv",
                "--photos",
                lab / "photos",
                "--out",
                table,
                *code,
            ),
            "label": (table, "--out", out / "boxed.csv"),
            "fit": (table, "--views", "front,left", "--out", out / "run"),
            "evaluate": (other, table, "--out", out / "evaluation"),
            "predict": (out / "run", table, "--combine"),
            "encode": (table, "--out", out / "shapes.csv"),
        }
        for name, arguments in commands.items():
            timed(f"{name}, {4 * count:,} photos", "-c", SIXTEEN_CORES, name, *arguments)


if __name__ == "__main__":
    app()
