"""`train`: from a cohort to a run."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from shapednet_tf.cohort.pooling import Tables, read_cohorts
from shapednet_tf.cohort.shapes import has_shape
from shapednet_tf.config import Network, given_settings
from shapednet_tf.errors import InputError, TrainingError
from shapednet_tf.graph.finder import Finder
from shapednet_tf.network.weights.finder_file import pretrained_finder, save_finder
from shapednet_tf.progress import say
from shapednet_tf.report.asked import Asked
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.columns import asked_columns
from shapednet_tf.run.run import Run
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.visits import check_visits
from shapednet_tf.training import resume as resuming
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.devices import Devices, device_errors, find_devices, precision_of, uses_xla
from shapednet_tf.training.fitting import Fitting
from shapednet_tf.training.plan import Plan, choose_settings, make_plan
from shapednet_tf.training.screening import screened
from shapednet_tf.training.stored import stored_finder
from shapednet_tf.wording import counted, listing


def train(
    cohort: Tables,
    out: str | Path,
    preset: str | None = None,
    *,
    target: str | Sequence[str] | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    reference_method: str | None = None,
    report: Asked | None = None,
    **settings: Any,
) -> Run:
    """Check, split, train, evaluate, report and export, into the folder `out`.

    `cohort` is a table of photos or a shape table, or a list of such.
    `settings` are those of `config.Settings`, such as `epochs=50` or `network={"height_px": 256}`. They
    override the TOML file `config`, which overrides the preset. With `resume`, a stopped run goes on.
    A fit whose `weights` are an earlier run takes that run's targets and views, unless others are named.
    `report` is what `Run.evaluate` may be asked, as in `{"compare": ["bia_pct"]}`.
    """
    folder, devices = Path(out), find_devices()
    changes = given_settings({"preset": preset, "config": config, **settings})
    resumes = resume and (folder / run_files.CONFIG).exists()
    stored = run_files.earlier_config(folder if resume else None, changes.get("weights"))
    cohort = read_cohorts(cohort, target or (stored.targets if stored else BODY_FAT))
    cohort = (cohort.with_target(target) if target else cohort).without_excluded()
    if stored and not resumes:
        changes = {"views": stored.settings.views} | changes
    if resumes:
        chosen = resuming.resumed_settings(folder, cohort.targets, changes)
        say(f"Preset {chosen.preset}: as in the run that is resumed.")
    else:
        _require_new(folder)
        chosen = choose_settings(changes, has_shape(cohort.table).any())
    asked_columns(cohort, report or {})  # A wrong name is refused before anything is trained.
    plan = make_plan(cohort, chosen, devices, reference_method or "")
    if resumes:
        finished = (folder / run_files.FIRST_EXPORT).exists()
        if not finished or (folder / run_files.MANIFEST).exists():
            plan = resuming.resumed_plan(folder, plan)
        if finished:
            say(f"{folder} is already finished.")
            return Run.open(folder)
    else:
        plan.start.model(plan.config.settings.network, 0)  # Weights that do not fit leave no run behind.
    check_visits(plan.rows, (report or {}).get("visits"), cohort.target)
    devices.agree(len(plan.rows), "the number of photos")

    network, trains = plan.config.settings.network, bool(plan.config.settings.epochs)
    finder = _finder(folder, network) if plan.config.settings.finder else None
    with _explained(folder), device_errors(), ExitStack() as held:
        unread = plan.rows["path"][~has_shape(plan.rows)].tolist()
        cache = held.enter_context(CanvasCache(unread, network.canvas_px, finder, trains))
        plan, usable = screened(plan, cache)
        devices.agree(len(usable), "the photos that the person finder accepts")
        if devices.is_chief:
            # The system lets go of the lock however this process ends.
            held.enter_context(FileLock(folder / ".lock", blocking=False))
            if not resumes:
                _begin(folder, plan, finder)
        _announce(plan, devices)
        results = Fitting(plan, usable, folder, devices, cache).run()
        run = Run(folder, finder)
        if results is not None:
            run.finish(results, cohort, report or {})
    return run


def _require_new(folder: Path) -> None:
    # What comes before config.json is left by a start that was killed, and is no run yet.
    begun = (folder / run_files.MANIFEST).exists() and not (folder / run_files.CONFIG).exists()
    names = tuple(n for n in run_files.RUN_FILES if not (begun and n in run_files.FIRST_FILES))
    run_files.require_free(folder, names, "Choose another --out, or add --resume to go on with it.")


def _finder(folder: Path, network: Network) -> Finder:
    """A run that is resumed keeps the finder that it began with."""
    begun = (folder / run_files.CONFIG).exists()
    model = stored_finder(run_files.RunFolder(folder)) if begun else pretrained_finder()
    return Finder(model, network.canvas_px, network.looks)


@contextmanager
def _explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except Timeout:
        raise InputError(f"Another process is training in {folder}. Wait for it, or stop it first.") from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise TrainingError(
            f"The disk is full ({folder}, or the temporary folder). What was saved is whole: make room, "
            "then run the same command with --resume."
        ) from error


def _begin(folder: Path, plan: Plan, finder: Finder | None) -> None:
    _require_new(folder)  # Another process may have come and gone while the cohort was checked.
    resuming.remember_cohort(folder, plan)
    run_files.write_people(folder, plan.rows, plan.trained_on)
    if finder:
        save_finder(finder.model, folder / run_files.FINDER)
    plan.config.save(folder)


def _announce(plan: Plan, devices: Devices) -> None:
    settings, people = plan.config.settings, plan.rows.groupby("split")["subject_id"].nunique()
    who = "twins" if plan.config.synthetic else "people"
    if settings.folds_by_site:
        say(
            f"{people.sum():,} {who}: each of {settings.folds} sites is left out in turn, then one model on "
            "all of them."
        )
    elif settings.folds:
        say(f"{people.sum():,} {who}: {settings.folds}-fold cross-validation, then one model on all of them.")
    else:
        shares = (f"{people[split]:,} {split}" for split in ("train", "validation", "test"))
        say(f"{people.sum():,} {who}: {', '.join(shares)}.")
    how = (
        f"{counted(devices.count, 'device')}, {precision_of(settings)}{', XLA' if uses_xla(settings) else ''}"
    )
    if settings.epochs:
        say(f"Training for {counted(settings.epochs, 'epoch')} from {plan.config.start} ({how}).")
    else:
        say(f"Fitting regressions on frozen features, from {plan.config.start}.")
    if settings.inputs:
        say(f"Beside the photos, it reads {listing(settings.inputs)}.")
    for note in plan.config.notes:
        say(note)
