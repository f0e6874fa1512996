"""Every wait beside its baseline: python benchmarks/speed.py WORK_FOLDER COMPACT_RUN RESNET_RUN PAPER_RUN

It needs the `bench` extra, Linux, and a machine that is doing nothing else. `--only NAME` picks rows.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import cyclopts
import numpy as np
import pandas as pd
import speed_baselines as baselines
import speed_ours as ours
from common import alone, median_ms, row, twins

from shapednet_tf.schema.columns import BOX

GOAL_MAE = 2.9


def copies(table: Path, folder: Path, times: int, scale: int) -> Path:
    """Each twin `times` over, each moved a little and given a sensor's grain, at `scale` times the size."""
    if not (folder / "cohort.csv").exists():
        folder.mkdir(parents=True, exist_ok=True)
        grain, rows = (
            np.random.default_rng(0).integers(0, 7, (640 * scale, 360 * scale, 1), "uint8").repeat(3, 2),
            [],
        )
        for person in pd.read_csv(table).to_dict("records"):
            pixels = cv2.resize(
                np.asarray(cv2.imread(str(table.parent / person["photo"]))), None, fx=scale, fy=scale
            )
            for copy in range(times):
                name = f"{person['subject_id']}-{copy}"
                moved = np.roll(pixels, 5 * scale * (copy - times // 2), axis=1)
                cv2.imwrite(
                    str(folder / f"{name}.jpg"), cv2.add(moved, grain), [cv2.IMWRITE_JPEG_QUALITY, 90]
                )
                rows.append(
                    person
                    | {"photo": f"{name}.jpg", "subject_id": name}
                    | {side: person[side] * scale for side in BOX}
                )
        pd.DataFrame(rows).to_csv(folder / "cohort.csv", index=False)
    return folder / "cohort.csv"


@dataclass
class Rows:
    work: Path
    runs: dict[str, Path]

    def __post_init__(self) -> None:
        self.small = twins(self.work / "speed-twins", seed=3).path
        self.phone = copies(self.small, self.work / "speed-1080p", times=1, scale=3)
        self.photos = [str(path) for path in sorted(self.phone.parent.glob("*.jpg"))]

    def openvino(self, preset: str, precision: str) -> tuple[float, str]:
        if not (graph := self.work / f"graph-{preset}").exists():
            alone(ours.write_graph, self.runs[preset], graph)
        return alone(
            baselines.openvino_ms, graph, self.photos[:40], precision, passes=1 if preset == "paper" else 3
        )

    def served(self) -> None:
        int8 = self.openvino("paper", "int8")
        for preset in ("compact", "resnet"):
            mine = alone(ours.served_ms, self.runs[preset], self.photos[:100])
            row(f"JPEG to answer, `{preset}` SavedModel", mine, "OpenVINO int8, paper's network", int8, "ms")
            row("", mine, "OpenVINO float32, our network", self.openvino(preset, "f32"), "ms")

    def paper(self) -> None:
        mine = alone(ours.predict_ms, self.runs["paper"], self.photos[:30])
        row(
            "JPEG to answer, `paper` through `predict`",
            mine,
            "Keras float32",
            alone(baselines.keras_ms, self.photos[:30]),
            "ms",
        )
        row("", mine, "OpenVINO bfloat16", self.openvino("paper", "auto"), "ms")
        (same, gap), _ = alone(ours.against_float32, self.runs["paper"], self.photos[:150])
        print(f"| Against its float32 export, on 150 photos | {same:.0%} same statuses; within {gap:.3f} |")

    def folder(self) -> None:
        run, photos = self.runs["compact"], self.photos[:1000]
        mine = alone(ours.folder_s, run, photos)
        row(
            "`predict`, 1,000 photos",
            mine,
            "Network plus decoding",
            alone(ours.network_and_decoding_s, run, photos),
            "s",
        )
        row("`predict`, 10,000 photos", alone(ours.folder_s, run, photos * 10), "1,000 photos", mine, "s")

    def step(self) -> None:
        theirs = alone(baselines.torch_step_ms, 4)
        row(
            "`paper` training step, batch 4",
            alone(ours.step_ms, self.small, 4),
            "PyTorch bfloat16",
            theirs,
            "ms",
        )

    def pipeline(self) -> None:
        mine, theirs = (alone(ours.pictures_per_s, self.phone, cached) for cached in (True, False))
        row("Input pipeline, 416x416", mine, "Decoding every epoch", theirs, "pictures/s")

    def learning(self) -> None:
        (seconds, _), memory = alone(ours.fit_timings, self.phone, GOAL_MAE, epochs=4)
        (their_s, best), their_memory = alone(baselines.torch_seconds_to, GOAL_MAE, self.phone, 5 * seconds)
        baseline = "PyTorch, paper's recipe" + ("" if best <= GOAL_MAE else f"; stopped at MAE {best:.2f}")
        row(f"To validation MAE {GOAL_MAE}", (seconds, memory), baseline, (their_s, their_memory), "s")

    def scaling(self) -> None:
        tables = (copies(self.small, self.work / "speed-tenfold", times=10, scale=1), self.small)
        large, usual = (
            (timings[1], memory)
            for timings, memory in (alone(ours.fit_timings, t, GOAL_MAE, epochs=2) for t in tables)
        )
        row("An epoch of `fit`, 12,730 people", large, "1,273 people", usual, "s")

    def start(self) -> None:
        def cold(*arguments: Any) -> tuple[float, str]:
            environment = {
                name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"
            }
            command = [sys.executable, *map(str, arguments)]
            return median_ms(
                lambda _: subprocess.run(command, capture_output=True, check=True, env=environment), range(6)
            ), ""

        row(
            "`--help`",
            cold("-m", "shapednet_tf", "--help"),
            "`import pandas`",
            cold("-c", "import pandas"),
            "ms",
        )
        mine = cold("-m", "shapednet_tf", "predict", self.runs["compact"], self.photos[0])
        row("`predict` one photo, cold", mine, "`import tensorflow`", cold("-c", "import tensorflow"), "ms")


ROWS = ("served", "paper", "folder", "step", "pipeline", "learning", "scaling", "start")


def main(work: Path, compact: Path, resnet: Path, paper: Path, only: tuple[str, ...] = ROWS) -> None:
    rows = Rows(work, {"compact": compact, "resnet": resnet, "paper": paper})
    print(
        "| Path | Ours | Peak | Baseline | Its figure | Its peak | Ours is faster by |\n" + "|---" * 7 + "|"
    )
    for name in only:
        getattr(rows, name)()


if __name__ == "__main__":
    cyclopts.run(main)
