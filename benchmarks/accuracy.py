"""Errors on twins: python benchmarks/accuracy.py ROW WORK_FOLDER"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import FRESH_SEED, fit, fresh_twins, scores, show, tested, twins
from cyclopts import App

from shapednet_tf import Run
from shapednet_tf.encoders.encoder import joined
from shapednet_tf.evaluation.results import evidence_table, results_of
from shapednet_tf.images.canvas import canvas_of, in_batches
from shapednet_tf.schema.columns import BOX
from shapednet_tf.twins import photograph

app = App()


def estimates(run: Run, people: pd.DataFrame, **options: Any) -> np.ndarray:
    side_px = run.settings.network.canvas_px
    batches = in_batches(people.to_dict("records"), side_px)
    canvases = (
        [canvas_of(photograph(row, seed=2, **options).pixels, side_px) for row in batch] for batch in batches
    )
    reading, fitted = joined(map(run.signatures.encoder.read_canvases, canvases)), run.fitted
    rows = people.assign(width_px=1, height_px=1, exam=range(len(people)), split="test")
    return results_of(evidence_table(rows, reading, fitted), fitted).predictions["estimate"].to_numpy()


def steadiness(run: Run, some: pd.DataFrame, scene: str) -> None:
    again = np.array([estimates(run, some, scene=scene, shot=shot) for shot in (1, 2, 3)])
    light, dark = (estimates(run, some, scene=scene, skin_tone=tone) for tone in (0, 1))
    show(
        scene,
        {
            "within-person SD": again.var(axis=0, ddof=1).mean() ** 0.5,
            "dark minus light skin": (dark - light).mean(),
        },
    )


@app.command
def fresh(work: Path, run: Path) -> None:
    """A finished run, such as the demo's, on 1,000 fresh twins."""
    rows = tested(Run.open(run), fresh_twins(work))
    show("fresh twins", scores(rows) | dict(rows.groupby("sex")["covered"].mean().add_prefix("coverage, ")))


@app.command
def small_default(work: Path, seeds: tuple[int, ...] = (0, 1, 2)) -> None:
    """The default `fit` on 150 twins in rooms, with no boxes, and whether its report holds on 1,000 fresh
    ones.
    """
    others = twins(work / "fresh-rooms", count=1000, seed=FRESH_SEED, scene="varied")
    for seed in seeds:
        few = twins(work / f"small-{seed}", count=150, seed=FRESH_SEED + 1 + seed, scene="varied")
        run = fit(
            few.with_table(few.table.assign(**dict.fromkeys(BOX, np.nan))),
            work / f"default-{seed}",
            None,
            seed=seed,
        )
        show(
            f"150 twins, seed {seed}",
            scores(tested(run, others)) | {"reported MAE": run.metrics["test"]["mae"]},
        )
        steadiness(run, others.table[:100], "varied")


if __name__ == "__main__":
    app()
