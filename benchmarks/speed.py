"""Every wait beside its baseline: python benchmarks/speed.py WORK_FOLDER RUN...

A RUN may be `ready`. It needs the `bench` extra, Linux, and a machine that is doing nothing else.
`--only NAME` picks rows.
"""

import os
import shutil
import subprocess
import sys
import time
import urllib.request
from dataclasses import dataclass
from pathlib import Path

import cyclopts
import numpy as np
import speed_baselines as baselines
import speed_ours as ours
from common import alone, at_phone_size, data, row

from shapednet_tf.ready.location import model_folder


def cold(*arguments: object, photo: str = "") -> tuple[float, str]:
    """The median milliseconds of a new process, and its peak.

    With a `photo`, until the page has answered it.
    """
    times, peak_kb = [], 0
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    for _ in range(4):
        started, command = time.perf_counter(), [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment, text=True
        )
        assert process.stdout
        if photo:
            urllib.request.urlopen(
                f"{process.stdout.readline().strip()}/exam", Path(photo).read_bytes()
            ).read()
            process.terminate()
        _, status, usage = os.wait4(process.pid, 0)
        assert photo or os.waitstatus_to_exitcode(status) in (0, 2)  # 2: `check` refused a photo
        times.append(1000 * (time.perf_counter() - started))
        peak_kb = usage.ru_maxrss
    return float(np.median(times[1:])), f"{peak_kb // 1024:,} MB"


@dataclass
class Rows:
    work: Path
    runs: dict[str, Path]
    photos: list[str]

    def start(self) -> None:
        theirs = cold("-c", "import tensorflow")
        (ten := self.work / "ten").mkdir(exist_ok=True)
        for photo in self.photos[:10]:
            shutil.copy(photo, ten)
        mine = cold("-m", "shapednet_tf", "check", ten)
        row("`check` of ten photos, cold", mine, "`import tensorflow`", theirs, "ms")
        for name, run in self.runs.items():
            mine = cold("-m", "shapednet_tf", "predict", run, *self.photos[:2], "--combine")
            row(f"`predict` of an exam, cold, `{name}`", mine, "`import tensorflow`", theirs, "ms")
            mine = cold("-m", "shapednet_tf", "app", run, "--port", 0, photo=self.photos[0])
            row(f"`app` to its first answer, `{name}`", mine, "`import tensorflow`", theirs, "ms")

    def warm(self) -> None:
        for name, run in self.runs.items():
            if not (graphs := self.work / f"graphs-{name}").exists():
                alone(ours.write_graphs, run, graphs)
            mine = alone(ours.predict_ms, run, self.photos)
            theirs = alone(baselines.openvino_ms, graphs, self.photos)
            row(f"JPEG to answer, `{name}`", mine, "One look in OpenVINO", theirs, "ms")
            row("", mine, "Its own SavedModel", alone(ours.served_ms, run, self.photos), "ms")

    def folder(self, count: int = 1000) -> None:
        photos = list(np.resize(self.photos, count))
        for name, run in self.runs.items():
            theirs = alone(ours.network_and_decoding_s, run, photos)
            row(
                f"{count:,} photos, `{name}`",
                alone(ours.folder_s, run, photos),
                "Network plus decoding",
                theirs,
                "s",
            )


def main(work: Path, *runs: str, only: tuple[str, ...] = ("start", "warm", "folder")) -> None:
    photos = alone(at_phone_size, sorted(data("home_photos/photos").glob("*_front.*")), work / "phone")[0]
    rows = Rows(work, {Path(run).name: model_folder(run) for run in runs}, photos)
    print(
        "| Path | Ours | Peak | Baseline | Its figure | Its peak | Ours is faster by |\n" + "|---" * 7 + "|"
    )
    for name in only:
        getattr(rows, name)()


if __name__ == "__main__":
    cyclopts.run(main)
