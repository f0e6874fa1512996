"""`ready` as a run: the shipped coefficients, behind the `shape` encoder."""

import shutil
import tempfile
from pathlib import Path

from filelock import FileLock

from shapednet_tf.network.weights.finder_file import pretrained_finder, save_finder
from shapednet_tf.presets import PRESETS
from shapednet_tf.progress import say, track
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.folder import RunConfig, software_versions
from shapednet_tf.run.run import Run
from shapednet_tf.training.pretrained import find_pretrained
from shapednet_tf.training.shipped import READY_VIEWS, ready_on_shapes
from shapednet_tf.training.stored import save_run

NOTICE = (
    "Circumferences were tested on real people's outlines; fat and lean mass follow from them through "
    "NHANES, and have not been compared with DXA on photos."
)
USE = "It is not for children or in pregnancy, and it cannot tell muscle from fat in bodies of equal size."
PROVENANCE = [
    "The estimator was the one that comes with the package (`ready`), and was not fitted on this cohort.",
    "Its waist, hip and chest are ridge regressions on each view's outline with sex, height and weight, "
    "fitted on silhouettes and 3D scans of BodyM's adults (Ruiz and others, 2022; CC BY-NC 4.0) and on "
    "digital twins, and blended across the views.",
    "Fat and lean mass follow from the measures and the estimated waist and hip, by regressions fitted on "
    "NHANES adults with DXA.",
    "Its intervals carry the errors of both steps, and were widened to suit photos taken with less control.",
    USE,
]


def build_ready(folder: Path) -> None:
    """It appears whole or not at all. A second process waits for the first."""
    home = folder.parents[1]
    home.mkdir(parents=True, exist_ok=True)
    with FileLock(home / ".lock"):
        if folder.exists():
            return
        say(f"Building the ready model, once. It takes a minute or two, and 100 MB in {home}.")
        for outdated in [path for path in home.iterdir() if path.is_dir()]:
            shutil.rmtree(outdated)
        with tempfile.TemporaryDirectory(dir=home) as scratch:
            (made := Path(scratch) / folder.name).mkdir()
            for step in track([_write_run, _export], "Building ready", 2):
                step(made)
            folder.parent.mkdir()
            made.rename(folder)


def _write_run(folder: Path) -> None:
    fitted, finder = ready_on_shapes(), pretrained_finder()
    target, *others = fitted.estimator.targets
    settings = PRESETS["shape"].settings.changed(
        {"views": READY_VIEWS, "inputs": fitted.estimator.inputs, "folds": 0}
    )
    start = find_pretrained(settings, target)
    config = RunConfig(
        settings=settings,
        target=target,
        other_targets=others,
        network_target=target,
        synthetic=False,
        cohort="",
        start=start.words,
        start_sha256=start.sha256,
        start_terms=start.terms,
        encoder_id=start.encoder_id,
        notes=[],
        versions=software_versions(),
        notice=NOTICE,
        provenance=PROVENANCE,
    )
    save_finder(finder, folder / run_files.FINDER)
    save_run(folder, config, start.model(settings.network, 0), finder, fitted)


def _export(folder: Path) -> None:
    Run(folder).export(folder / run_files.SAVED_MODEL)
