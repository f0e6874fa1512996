"""Kill `fit` at random moments and resume it: python benchmarks/interruptions.py WORK_FOLDER"""

import subprocess
import sys
import time
from pathlib import Path

import cyclopts
import numpy as np
from common import twins

from shapednet_tf import Run


def main(work: Path, kills: int = 10, seed: int = 0) -> None:
    table = twins(work / "interrupted-twins", count=60).path
    command = [sys.executable, "-m", "shapednet_tf.fit", str(table), "--preset", "compact", "--folds", "1"]
    command += ["--epochs", "30", "--resume", "--out"]
    alone, killed = work / "alone", work / "killed"
    subprocess.run([*command, str(alone)], check=True, capture_output=True)
    epoch_s, random = Run.open(alone).history["seconds"].median(), np.random.default_rng(seed)
    for _ in range(kills):
        with subprocess.Popen([*command, str(killed)], stderr=subprocess.PIPE, text=True) as process:
            # Counting from the first epoch spreads the kills over training and saving, not over start-up.
            last = next(line for line in process.stderr or () if line.startswith("Epoch"))
            time.sleep(wait_s := random.uniform(0, 3 * epoch_s))
            process.kill()
        print(f"Killed {wait_s:.2f} s after {last.partition(':')[0]}", flush=True)
    subprocess.run([*command, str(killed)], check=True, capture_output=True)
    runs = Run.open(alone), Run.open(killed)
    print("Best epochs:", *(run.history["val_loss"].idxmin() + 1 for run in runs))
    first, second = (run.history.drop(columns="seconds") for run in runs)
    print("The same history in every epoch:", first.equals(second))
    pairs = zip(*(run.model.get_weights() for run in runs), strict=True)
    print("Largest difference between the weights:", max(np.abs(a - b).max() for a, b in pairs))


if __name__ == "__main__":
    cyclopts.run(main)
