"""Shape tables and sites: python benchmarks/sites.py ROW WORK_FOLDER

Each fit is `fit`'s own up to its results. The report and the export are left out, except in `large`.
"""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bodym
import numpy as np
import pandas as pd
from common import show
from cyclopts import App
from PIL import Image

from shapednet_tf import Cohort, encode
from shapednet_tf.cohort.pooling import read_cohorts
from shapednet_tf.encoders.shape import stored_reading
from shapednet_tf.evaluation.results import evidence_table, results_of
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.sites import findings
from shapednet_tf.report.validation import analyse
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.schema.shapes import SHAPE_COLUMNS
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.devices import find_devices
from shapednet_tf.training.fitting import Fitting
from shapednet_tf.training.plan import choose_settings, make_plan
from shapednet_tf.training.screening import screened
from shapednet_tf.twins import draw_people, photograph

app = App()
# Each site's scene, camera height and picture size.
CAMERAS = {
    "north": ("studio", 1.0, (360, 640)),
    "east": ("varied", 0.8, (480, 640)),
    "south": ("studio", 1.3, (960, 540)),
    "west": ("varied", 1.2, (360, 640)),
    "centre": ("studio", 0.75, (540, 960)),
}
TWINS_A_SITE = 90
SCANNER_SD = 1.5  # points of fat, between sites


def site_table(work: Path, site: str) -> pd.DataFrame:
    if not (path := work / f"sites/{site}.csv").exists():
        (scene, height_m, size), seed = CAMERAS[site], 900 + list(CAMERAS).index(site)
        people = draw_people(TWINS_A_SITE, seed=seed).assign(site=site, synthetic=True)
        (folder := path.with_suffix("")).mkdir(parents=True, exist_ok=True)
        for person in people.to_dict("records"):
            photo = photograph(person, seed=seed, scene=scene, size=size, camera_height_m=height_m)
            Image.fromarray(photo.pixels).save(folder / f"{person['subject_id']}.jpg", quality=92)
        people.assign(photo=people["subject_id"] + ".jpg").to_csv(folder / "cohort.csv", index=False)
        print(encode(folder / "cohort.csv", path))
    return pd.read_csv(path)


class _Unsaved(Fitting):
    def _save(self, read: Any, fitted: Fitted, first_view: pd.DataFrame) -> None:
        self.fitted = fitted


def fitted_on(cohort: Cohort, work: Path, **changes: Any) -> tuple[Fitted, pd.DataFrame, pd.DataFrame]:
    """The deployed model, and the rows of predictions.csv and exams.csv."""
    plan = make_plan(cohort, choose_settings(changes, has_shapes=True), find_devices())
    with CanvasCache([], plan.config.settings.network.canvas_px) as cache:
        results = (fitting := _Unsaved(*screened(plan, cache), work, find_devices(), cache)).run()
    assert results
    return fitting.fitted, *results


def as_cohort(tables: Sequence[pd.DataFrame], work: Path, target: str = BODY_FAT) -> Cohort:
    pd.concat(tables).to_csv(path := work / "drawn.csv", index=False)
    return Cohort.read(path, target=target)


def drawn(work: Path, people: int, offsets: dict[str, float], seed: int) -> list[pd.DataFrame]:
    tables = (site_table(work, site).sample(people, random_state=seed) for site in offsets)
    return [
        table.assign(**{BODY_FAT: table[BODY_FAT] + offset})
        for table, offset in zip(tables, offsets.values(), strict=True)
    ]


def scores(exams: pd.DataFrame) -> dict[str, float]:
    served = exams.query("split == 'test' and status == 'ok'")
    errors = served["estimate"] - served["reference"]
    covered = served["reference"].between(served["low"], served["high"]).mean()
    return {
        "MAE": errors.abs().mean(),
        "bias": errors.mean(),
        "coverage": covered,
        "ok": len(served) / (exams["split"] == "test").sum(),
    }


@app.command
def one_off(work: Path, draws: int = 10) -> None:
    """Three sites of 60 twins, with and without one scanner that reads 5 points high."""
    found = []
    for seed in range(draws):
        *sound, high = np.random.default_rng(seed).choice(list(CAMERAS), 3, replace=False).tolist()
        for fault in (0, 5):
            fitted, photos, exams = fitted_on(
                as_cohort(drawn(work, 60, dict.fromkeys(sound, 0.0) | {high: fault}, seed), work), work
            )
            facts = RunFacts({BODY_FAT: fitted.estimator.inputs}, synthetic=True)
            said = " ".join(each.text for each in findings(analyse(photos, exams, facts)))
            found.append(
                {
                    "fault": fault,
                    "named": f"at {high}" in said,
                    "others named": any(f"at {site}" in said for site in sound),
                    "offset's error": abs(fitted.site_offsets[BODY_FAT][high] - fault),
                    "others' MAE": scores(exams[exams["site"] != high])["MAE"],
                }
            )
    table = pd.DataFrame(found).astype(float)
    for fault, its in table.groupby("fault"):
        show(
            f"{fault} points high",
            dict(its.mean()) | {"offset within 1": (its["offset's error"] <= 1).mean()},
        )
    rises = np.diff(table["others' MAE"].to_numpy().reshape(-1, 2))
    show(
        "Rise in the others' MAE",
        {"mean": rises.mean(), "largest": rises.max(), "within 0.1": (np.abs(rises) <= 0.1).mean()},
    )


@app.command
def left_out(
    work: Path, first_seed: int = 100, draws: int = 20, people: int = 40, own_fits: bool = True
) -> None:
    """Five sites with their own cameras and scanners, each left out; against each site's own fit."""
    found = []
    for seed in range(first_seed, first_seed + draws):
        offsets = dict(
            zip(CAMERAS, np.random.default_rng(seed).normal(0, SCANNER_SD, len(CAMERAS)), strict=True)
        )
        exams = fitted_on(as_cohort(tables := drawn(work, people, offsets, seed), work), work)[2]
        served = exams.query("split == 'test' and status == 'ok'")
        errors = (served["estimate"] - served["reference"]).groupby(served["site"])
        # As after `recalibrate`: each person's error, less the mean of the others' at their site.
        recalibrated = (
            errors.transform(lambda its: (its - its.mean()) * len(its) / (len(its) - 1)).abs().mean()
        )
        own = [fitted_on(as_cohort([table], work), work)[2] for table in tables if own_fits]
        found.append(
            scores(exams)
            | {
                "with the site's own level": recalibrated,
                "own fit": scores(pd.concat(own))["MAE"] if own else np.nan,
            }
        )
    table = pd.DataFrame(found)
    show(f"{draws} draws", dict(table.mean()))
    show("  coverage", {"lowest": table["coverage"].min(), "highest": table["coverage"].max()})
    show(
        "  draws in which it beats the own fit",
        {name: (table[name] < table["own fit"]).mean() for name in ("MAE", "with the site's own level")},
    )


def bodym_table(work: Path, name: str, people: int | None = None) -> Path:
    if not (path := work / f"shapes_{name}.csv").exists():
        cohort = bodym.cohort(work, name).with_target("waist_cm")
        table = cohort.table[cohort.table["subject_id"].isin(cohort.table["subject_id"].unique()[:people])]
        visit = (table.groupby(["subject_id", "view"]).cumcount() + 1).astype(str)
        print(encode(cohort.with_table(table.assign(site=name, visit=visit)), path))
    return path


@app.command
def real(work: Path, people: int = 400) -> None:
    """BodyM's waist from shape tables: on repeats.csv beside the default on the photos, and as two sites."""
    from exams import mae, silhouettes
    from readings import fit_read

    paths = {name: bodym_table(work, name, people) for name in ("train", "repeats", "other_site")}
    tested = Cohort.read(paths["repeats"], target="waist_cm").table.assign(
        split="test", width_px=1, height_px=1
    )
    tested["exam"] = tested.groupby(["subject_id", "visit"]).ngroup()
    for name in ("train", "other_site"):
        fitted = fitted_on(Cohort.read(paths[name], target="waist_cm"), work, views="front,side")[0]
        from_photos = fit_read(silhouettes(work, name, ["waist_cm"], slice(people)))
        answers = {
            "shape table": results_of(evidence_table(tested, stored_reading(tested), fitted), fitted).exams,
            "photos": silhouettes(work, "repeats", ["waist_cm"]).exams(from_photos),
        }
        for way, exams in answers.items():
            show(
                f"Fitted on {name}, {way}",
                scores(exams) | {"MAE of all": mae(exams, "waist_cm", "photo_and_inputs")},
            )
    both = read_cohorts([paths["train"], paths["other_site"]], "waist_cm")
    for site, exams in fitted_on(both, work, views="front,side", folds="site")[2].groupby("site"):
        show(
            f"{site}, left out",
            scores(exams)
            | {"MAE of all": mae(exams.query("split == 'test'"), "waist_cm", "photo_and_inputs")},
        )


@app.command
def large(work: Path, rows: int = 100_000, sites: int = 50) -> None:
    """The whole command's time and memory.

    The rows are jittered copies of twins, so their errors mean nothing.
    """
    rng, twins = np.random.default_rng(0), pd.concat(site_table(work, site) for site in CAMERAS)
    table = twins.sample(rows, replace=True, random_state=0, ignore_index=True)
    table[SHAPE_COLUMNS] = (table[SHAPE_COLUMNS] + rng.normal(0, 0.1, (rows, len(SHAPE_COLUMNS)))).round(3)
    table[BODY_FAT] = (table[BODY_FAT] + rng.normal(0, 1, rows)).clip(5).round(1)
    (folder := work / f"large-{rows}").mkdir()
    for site, its in table.assign(subject_id=table.index.map("p{}".format), site=table.index % sites).groupby(
        "site"
    ):
        its.assign(site=f"lab {site}").to_csv(folder / f"{site}.csv", index=False)
    timed = "import resource, shapednet_tf.cli as cli; cli.main(); print(resource.getrusage(0).ru_maxrss)"
    started = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", timed, "fit", *folder.glob("*.csv"), "--out", folder / "run"]
    )
    show(f"{rows:,} rows", {"seconds": time.perf_counter() - started, "GB": int(printed.split()[-1]) / 1e6})


if __name__ == "__main__":
    app()
