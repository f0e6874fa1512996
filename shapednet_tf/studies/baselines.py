"""The `baselines` study: what a tape measure achieves on the same people."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from shapednet_tf.cohort.bmi import with_bmi
from shapednet_tf.cohort.columns import BODY_FAT, normalise_name
from shapednet_tf.cohort.problems import counted
from shapednet_tf.cohort.split import ALWAYS_TRAINS
from shapednet_tf.cohort.table import read_table, write_table
from shapednet_tf.errors import InputError
from shapednet_tf.progress import track
from shapednet_tf.report.inputs import number_column, person_ids
from shapednet_tf.report.terms import Terms
from shapednet_tf.stats.equations import tape_estimates
from shapednet_tf.studies.baselines_report import MEAN_GUESS, PHOTO_MODEL, Baselines, write_baselines
from shapednet_tf.studies.journal import Journal, digest
from shapednet_tf.studies.measures import tape_inputs
from shapednet_tf.studies.rivals import RIVALS, Rival
from shapednet_tf.studies.run_results import RunResults

FEWEST_TO_FIT = 8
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
    columns: Mapping[str, str] | None = None,
) -> Baselines:
    """Fit the paper's rivals on the table's measures, and score them beside the published equations.

    The table needs no photos. People are cross-validated in `folds`; with a `run`, its own split and target
    are used instead, and its photo model joins the comparison. Called again, the study resumes.
    """
    source, out = Path(table), Path(out)
    results = RunResults.read(Path(run)) if run else None
    target = normalise_name(target or (results.target if results else BODY_FAT))
    if results and target != results.target:
        raise InputError(f"{run} estimates {results.target}, not {target}; leave out --target.")
    if folds < 2 or seed < 0:
        raise InputError("--folds must be 2 or more, and --seed 0 or more.")

    rows, notes = _usable_rows(with_bmi(read_table(source, columns=columns)), target, source)
    if results:
        rows = rows[rows["subject_id"].isin(results.folds.index)]
        _require_same_people(rows, results, source)
    # The photos of one scan repeat its measures. Those count once.
    scans = rows[KEYS].join(tape_inputs(rows, target, inputs, source)).groupby(KEYS).first()
    people = scans.index.get_level_values("subject_id")
    fold = people.map(results.folds if results else _dealt_folds(people.unique(), folds, seed)).to_numpy()
    _require_enough(people, fold, source)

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
        estimates = results.tested.rename(columns={"estimate": PHOTO_MODEL}).merge(estimates, on=KEYS)
        methods.insert(0, PHOTO_MODEL)

    twins = bool(rows["synthetic"].all())
    terms = Terms(
        target,
        subjects="twins" if twins else "people",
        synthetic=twins or bool(results and results.synthetic),
    )
    write_table(estimates, out / "predictions.csv")
    return write_baselines(out, estimates, methods, inputs=list(scans), terms=terms, notes=notes)


def _usable_rows(table: pd.DataFrame, target: str, source: Path) -> tuple[pd.DataFrame, list[str]]:
    """The rows to study, and a note on each kind that was left out."""
    rows = table.assign(
        subject_id=person_ids(table, source),
        reference=number_column(table, target, source),
        synthetic=table.get("synthetic", False),
    )
    is_fat = "fat" in target
    left_out = {
        f"with no {target}": rows["reference"].isna(),
        "with body fat of 0 or less, which nobody has": (rows["reference"] <= 0) & is_fat,
        "with body fat of 100% or more, which nobody has": (rows["reference"] >= 100) & (target == BODY_FAT),
        "of twins, as the table also has real people": rows["synthetic"] & (not rows["synthetic"].all()),
    }
    usable = ~pd.DataFrame(left_out).any(axis=1)
    if not usable.any():
        raise InputError(
            f"{source} has no usable value of {target}; fill them in, or choose another --target."
        )
    notes = [
        f"Left out: {counted(found.sum(), 'row')} {why}." for why, found in left_out.items() if found.any()
    ]
    return rows[usable], notes


def _dealt_folds(people: pd.Index, folds: int, seed: int) -> pd.Series:
    return pd.Series(np.random.default_rng(seed).permutation(len(people)) % folds, index=people)


def _require_same_people(rows: pd.DataFrame, results: RunResults, source: Path) -> None:
    known = pd.MultiIndex.from_frame(results.tested[KEYS]).isin(pd.MultiIndex.from_frame(rows[KEYS]))
    if not known.all():
        raise InputError(
            f"{source} lacks {counted((~known).sum(), 'test photo')} of the run, or gives another "
            f"{results.target}. Give the table that the run was fitted on."
        )


def _require_enough(people: pd.Index, fold: np.ndarray, source: Path) -> None:
    tested = set(fold) - {ALWAYS_TRAINS}
    fewest = min((people[fold != each].nunique() for each in tested), default=0)
    if fewest < FEWEST_TO_FIT:
        raise InputError(
            f"{source} leaves {counted(fewest, 'person', 'people')} to fit the rivals on, and they "
            f"need at least {FEWEST_TO_FIT}. Add more people."
        )


def _held_out_estimates(scans: pd.DataFrame, fold: np.ndarray, seed: int, journal: Journal) -> pd.DataFrame:
    """Each rival's estimate for each scan, from a fit that never saw that person."""
    x = scans.to_numpy(float)
    people, y = (scans.index.get_level_values(key).to_numpy() for key in KEYS)

    def estimate(rival: Rival, tested: np.ndarray) -> np.ndarray:
        return rival.fit(x[~tested], y[~tested], people[~tested], seed).predict(x[tested])

    estimates = pd.DataFrame(np.nan, index=scans.index, columns=[*RIVALS, MEAN_GUESS])
    steps = list(product(sorted(set(fold) - {ALWAYS_TRAINS}), RIVALS))
    for each, name in track(steps, "Fitting the rivals", len(steps)):
        tested = fold == each
        step = f"{normalise_name(name)}_fold_{each}"
        estimates.loc[tested, name] = journal.step(step, partial(estimate, RIVALS[name], tested))
        estimates.loc[tested, MEAN_GUESS] = y[~tested].mean()
    return estimates
