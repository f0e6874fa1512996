"""The `baselines` study: what a tape measure achieves on the same people."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from shapednet_tf.cohort.exclusions import in_advance
from shapednet_tf.cohort.split import ALWAYS_TRAINS, deal_folds
from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing
from shapednet_tf.progress import track
from shapednet_tf.report.result import Report
from shapednet_tf.report.terms import Terms
from shapednet_tf.run.folder import RunFolder
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import BOX, normalise_name
from shapednet_tf.schema.measures import BODY_FAT, MEASURES
from shapednet_tf.stats.equations import tape_estimates
from shapednet_tf.studies.baselines_report import MEAN_GUESS, PHOTO_MODEL, write_baselines
from shapednet_tf.studies.estimators import BASELINES, Baseline
from shapednet_tf.studies.journal import Journal, digest
from shapednet_tf.studies.measures import input_names, tape_inputs
from shapednet_tf.tables.options import TableOptions
from shapednet_tf.tables.people import person_ids
from shapednet_tf.tables.reading import Rows, measures_of, read_rows
from shapednet_tf.tables.results import result_name
from shapednet_tf.tables.writing import write_table
from shapednet_tf.wording import counted, listing

FEWEST_TO_FIT = 8
FEW = 0.05  # of the rows
KEYS = ["subject_id", "reference"]


def study_baselines(
    table: str | Path,
    out: str | Path,
    *,
    run: str | Path | None = None,
    target: str | None = None,
    inputs: Sequence[str] = (),
    folds: int = 5,
    seed: int = 0,
    **options: Unpack[TableOptions],
) -> Report:
    """Fit the paper's baselines on the table's measures, and score them beside the published equations.

    The table needs no photos. People are cross-validated in `folds`; with a `run`, its own split and target
    are used instead, and its photo model joins the comparison. Called again, the study resumes.
    """
    source, out = Path(table), Path(out)
    results = RunFolder(Path(run)) if run else None
    target = normalise_name(target or (results.config.target if results else BODY_FAT))
    if results and target != results.config.target:
        raise InputError(f"{run} estimates {results.config.target}, not {target}; leave out --target.")
    if folds < 2 or seed < 0:
        raise InputError("--folds must be 2 or more, and --seed 0 or more.")

    given = read_rows(source, target, *inputs, **options)
    given = given.without(in_advance(given.table))
    names = input_names(given, target, inputs)
    rows, notes = _usable_rows(given, target)
    if results:
        rows = rows[rows["subject_id"].isin(results.folds.index)]
        _require_same_people(rows, results, source)
    # The photos of one scan repeat its measures. Those count once.
    scans = (
        rows[KEYS]
        .join(tape_inputs(rows, names, by_name=bool(inputs)).rename(columns=result_name))
        .groupby(KEYS)
        .first()
    )
    people = scans.index.get_level_values("subject_id")
    fold = people.map(results.folds if results else deal_folds(rows, target, folds, seed)).to_numpy()
    _require_enough(people, fold, source)
    numeric = given.table.select_dtypes("number").columns
    if not inputs and (unused := list(numeric.difference([*scans, target, *BOX], sort=False))):
        notes.append(
            f"Not used as inputs: {listing(unused)}. Map a body measure with --column, as in "
            "waist_cm=THEIRS, or choose with --inputs."
        )

    plan = {"study": "baselines", "target": target, "inputs": list(scans), "seed": seed}
    plan |= {"table": digest(scans.reset_index()), "folds": digest(pd.DataFrame({"fold": fold}))}
    estimates = _held_out_estimates(scans, fold, seed, Journal(out, plan))
    described = rows.groupby(KEYS).first()
    if target == BODY_FAT:
        estimates = estimates.join(tape_estimates(described))
    methods = list(estimates)
    estimates = estimates.assign(fold=fold).join(described.filter(["sex", "synthetic"]))
    estimates = estimates[fold != ALWAYS_TRAINS].reset_index()
    if results:
        estimates = _tested(results).rename(columns={"estimate": PHOTO_MODEL}).merge(estimates, on=KEYS)
        methods.insert(0, PHOTO_MODEL)

    twins = bool(rows["synthetic"].all())
    terms = Terms(
        target,
        subjects="twins" if twins else "people",
        synthetic=twins or bool(results and results.config.synthetic),
    )
    with replacing(out / "predictions.csv", private=True) as file:
        write_table(estimates, file)
    return write_baselines(out, estimates, methods, inputs=list(scans), terms=terms, notes=notes)


def _usable_rows(given: Rows, target: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows to study, and a note on each kind that was left out."""
    source, notes = given.source, []
    if target != "bmi":
        given.require(target)
    # Siri's equation gives the leanest men such values.
    if (
        target == BODY_FAT
        and 0 < (too_lean := given.table[target].between(0, MEASURES[target].low, "left")).mean() < FEW
    ):
        given, numbers = given.without(too_lean), listing(list(too_lean.index[too_lean]))
        notes.append(
            f"Left out: {counted(too_lean.sum(), 'row')} with less body fat than anybody has ({numbers})."
        )
    table = with_bmi(given.checked(measures_of(*given.table.columns.intersection([target]))))
    if target not in table:
        given.require(target)
    rows = table.assign(
        subject_id=person_ids(table), reference=table[target], synthetic=table.get("synthetic", False)
    )
    left_out = {
        f"with no {target}": rows["reference"].isna(),
        "of twins, as the table also has real people": rows["synthetic"] & (not rows["synthetic"].all()),
    }
    usable = ~pd.DataFrame(left_out).any(axis=1)
    if not usable.any():
        raise InputError(
            f"{source} has no usable value of {target}; fill them in, or choose another --target."
        )
    notes += [
        f"Left out: {counted(found.sum(), 'row')} {why}." for why, found in left_out.items() if found.any()
    ]
    return rows[usable], notes


def _tested(run: RunFolder) -> pd.DataFrame:
    return run.predictions.query("split == 'test'")[[*KEYS, "estimate"]]


def _require_same_people(rows: pd.DataFrame, results: RunFolder, source: Path) -> None:
    known = pd.MultiIndex.from_frame(_tested(results)[KEYS]).isin(pd.MultiIndex.from_frame(rows[KEYS]))
    if not known.all():
        raise InputError(
            f"{source} lacks {counted((~known).sum(), 'test photo')} of the run, or gives another "
            f"{results.config.target}. Give the table that the run was fitted on."
        )


def _require_enough(people: pd.Index, fold: np.ndarray, source: Path) -> None:
    tested = set(fold) - {ALWAYS_TRAINS}
    fewest = min((people[fold != each].nunique() for each in tested), default=0)
    if fewest < FEWEST_TO_FIT:
        raise InputError(
            f"{source} leaves {counted(fewest, 'person', 'people')} to fit the baselines on, and they "
            f"need at least {FEWEST_TO_FIT}. Add more people."
        )


def _held_out_estimates(scans: pd.DataFrame, fold: np.ndarray, seed: int, journal: Journal) -> pd.DataFrame:
    """Each baseline's estimate for each scan, from a fit that never saw that person."""
    x = scans.to_numpy(float)
    people, y = (scans.index.get_level_values(key).to_numpy() for key in KEYS)

    def estimate(baseline: Baseline, tested: np.ndarray) -> np.ndarray:
        return baseline.fit(x[~tested], y[~tested], people[~tested], seed).predict(x[tested])

    estimates = pd.DataFrame(np.nan, index=scans.index, columns=[*BASELINES, MEAN_GUESS])
    steps = list(product(sorted(set(fold) - {ALWAYS_TRAINS}), BASELINES))
    for each, name in track(steps, "Fitting the baselines", len(steps)):
        tested = fold == each
        step = f"{normalise_name(name)}_fold_{each}"
        estimates.loc[tested, name] = journal.step(step, partial(estimate, BASELINES[name], tested))
        estimates.loc[tested, MEAN_GUESS] = y[~tested].mean()
    return estimates
