"""`recalibrate`: a new run for another scanner or site, with the same network."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pandas as pd

from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.exclusions import after_review
from shapednet_tf.cohort.pooling import Tables
from shapednet_tf.cohort.split import deal_folds
from shapednet_tf.errors import InputError
from shapednet_tf.evaluation import external, training_subjects
from shapednet_tf.evaluation.correction import recalibrated
from shapednet_tf.evaluation.results import cross_validated, results_of
from shapednet_tf.network.weights.finder_file import save_finder
from shapednet_tf.report.asked import Asked
from shapednet_tf.report.terms import in_words
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.columns import asked_columns
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.run.run import Run
from shapednet_tf.schema.checks import POOR
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.visits import check_visits
from shapednet_tf.training.stored import save_run
from shapednet_tf.wording import counted, listing

FEWEST_PEOPLE, FOLDS = 12, 10
OF_THE_PERSON = [
    "no_person",
    "several_people",
    "cut_off",
    "wrong_view",
    "off_protocol",
]  # which no change of site excuses
SHARED_FILES = (run_files.HISTORY, run_files.SALIENCY)


def recalibrate(
    run: Run | str | Path,
    cohort: Tables,
    out: str | Path,
    *,
    reference_method: str | None = None,
    report: Asked | None = None,
) -> Run:
    """Fit each answer's offset and slope, its interval and the refusals' limits on `cohort`."""
    run, out = run if isinstance(run, Run) else Run(run), Path(out)
    run_files.require_free(out, run_files.RUN_FILES, "Choose another --out.")
    cohort = run.with_targets(cohort)
    asked_columns(cohort, report or {})
    rows, known = run.new_people(cohort)
    _require_people(cohort, photos := rows.dropna(subset="sha256"), run)
    settings = run.settings.changed({"folds": FOLDS, "folds_by_site": False})
    check_visits(photos, (report or {}).get("visits"), cohort.target)
    raw = external.read_cohort(photos, run.signatures)
    raw["fold"] = raw["subject_id"].map(deal_folds(raw, cohort.network_target, FOLDS, settings.seed))
    # A `shape` model keeps the protocol's limits, so it would refuse a poor photo afterwards too.
    unusable = OF_THE_PERSON + [POOR] * bool(run.config.encoder_id)
    raw["used"] = ~(results_of(raw, run.fitted).predictions["status"].isin(unusable) | after_review(raw))
    _require_people(cohort, usable := raw[raw["used"]], run)

    fitted, rows = recalibrated(run.fitted, usable, settings), raw.assign(split="train")
    results = cross_validated(
        raw,
        fitted,
        raw,
        lambda fold: recalibrated(run.fitted, usable[usable["fold"] != fold], settings),
        cohort.target,
    )

    refused = (~raw["used"] & ~after_review(raw)).sum()
    people = counted(usable["subject_id"].nunique(), "subject")
    notes = [f"Left out: {counted(known, 'subject')} whom the earlier run had learned from."] * bool(known)
    notes += [f"Refused, and so not used to recalibrate: {counted(refused, 'photo')}."] * bool(refused)
    config = replace(
        run.config,
        settings=settings,
        target=cohort.target,
        other_targets=[name for name in run.config.targets if name != cohort.target],
        notice=_notice(run, cohort),
        synthetic=run.config.synthetic or bool(rows["synthetic"].any()),
        **run_files.facts_of(cohort),
        reference_method=reference_method or run.config.reference_method,
        notes=notes,
        recalibration=(
            f"That model was fitted on another cohort. It was then recalibrated on {people} of a new one: "
            "the answer for each combination of views and measures got an offset and a slope, the slope "
            "shrunk towards 1. Its interval was set again, and a limit for refusals was widened wherever the "
            "new cohort called for it."
        ),
    )
    identified = training_subjects.identify(cohort.with_table(photos), photos)
    out.mkdir(parents=True, exist_ok=True)
    # It is built aside, so that a stop leaves no half-made run.
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out) as scratch:
        (made := Path(scratch) / out.resolve().name).mkdir()
        for name in SHARED_FILES:
            if (run.folder / name).exists():
                shutil.copy(run.folder / name, made)
        run_files.write_people(made, rows, pd.concat([RunFolder(run.folder).trained_on, identified]))
        if finder := run.signatures.encoder.finder:
            save_finder(finder.model, made / run_files.FINDER)
        save_run(made, config, run.model, finder.model if finder else None, fitted)
        Run(made, finder).finish(results, cohort, report or {})
        for path in sorted(made.iterdir(), key=lambda path: path.name == run_files.CONFIG):
            path.rename(out / path.name)
    return Run(out)


def _notice(run: Run, cohort: Cohort) -> str:
    """`ready`'s own sentence, that it has not met DXA, holds until a cohort's fat has been used."""
    if BODY_FAT not in cohort.targets:
        return run.config.notice
    rest = [name for name in run.config.targets if name not in cohort.targets]
    return (
        f"Not recalibrated, and so not compared with this cohort's reference: {in_words(rest)}."
        if rest
        else ""
    )


def _require_people(cohort: Cohort, rows: pd.DataFrame, run: Run) -> None:
    """An estimator that was not recalibrated would go on giving the other scanner's numbers.

    `ready` has no scanner of its own, so the cohort may have just some of its targets.
    """
    for target in cohort.targets if run.config.provenance else run.config.targets:
        regressions = run.fitted.estimator.regressions[target]
        needed = [target, *(name for name in regressions.inputs if name not in regressions.optional)]
        people = rows["subject_id"][rows.reindex(columns=needed).notna().all(axis=1)].nunique()
        if people < FEWEST_PEOPLE:
            raise InputError(
                f"{cohort.path}: {counted(people, 'new person has', 'new people have')} a usable photo and "
                f"{listing(needed)}. Recalibration needs {FEWEST_PEOPLE}, for each of the run's targets."
            )
