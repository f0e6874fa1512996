"""Runs beside each other, paired on the people whom none of them trained on."""

from collections.abc import Sequence
from functools import reduce
from pathlib import Path

import pandas as pd
from statsmodels.stats.multitest import multipletests

from shapednet_tf.cohort.table import read_table
from shapednet_tf.errors import InputError
from shapednet_tf.report.figures import axis_label, forest
from shapednet_tf.report.page import Section
from shapednet_tf.report.result import Report, compared, write_study
from shapednet_tf.report.subgroups import FEWEST_SHOWN
from shapednet_tf.report.terms import Terms
from shapednet_tf.run.folder import CONFIG, METRICS, PREDICTIONS, REPORT_FILES, RunFolder, require_free
from shapednet_tf.schema.ids import id_key
from shapednet_tf.schema.inputs import PHOTO_AND_INPUTS, result_column
from shapednet_tf.stats.comparisons import paired
from shapednet_tf.stats.means import mean

WITH_INPUTS = ", with inputs"


def compare(runs: Sequence[str | Path], out: str | Path) -> Report:
    """Each of `runs` is a run, or the folder of its evaluation on another cohort. The first is the anchor."""
    folders = [Path(run).resolve() for run in runs]
    if len(set(folders)) < max(len(folders), 2):
        raise InputError("Name two or more different runs.")
    for folder in folders:
        if not (folder / METRICS).exists():
            raise InputError(f"{folder} holds no results. Name a folder made by `fit` or `evaluate`.")
    require_free(Path(out), REPORT_FILES, "Choose another --out.")
    metrics = [RunFolder(folder).metrics for folder in folders]
    if len(targets := {found["target"] for found in metrics}) > 1:
        raise InputError(f"The runs estimate {' and '.join(sorted(targets))}, so they cannot be compared.")
    terms = Terms(targets.pop())
    depth = next(n for n in range(1, 99) if len({folder.parts[-n:] for folder in folders}) == len(folders))
    names = ["/".join(folder.parts[-depth:]) for folder in folders]
    tables = [_errors(folder, name, terms.target) for folder, name in zip(folders, names, strict=True)]
    errors = reduce(lambda a, b: a.join(b, how="inner"), tables).dropna(axis="columns", how="all").dropna()
    people = errors.index.get_level_values("person")
    if people.nunique() < FEWEST_SHOWN:
        raise InputError(
            f"Only {people.nunique()} people, with the same id and reference, were tested by every run. Fit "
            "the runs on "
            "one table with one --seed, or `evaluate` each on a new cohort and compare those folders."
        )

    scores = pd.DataFrame(
        {"run": name, "people": people.nunique(), **mean(errors[name], people).interval().columns("mae")}
        for name in errors
    )
    gaps = {
        (name + way, names[0] + way): paired(errors[name + way], errors[names[0] + way], people)
        for way in ("", WITH_INPUTS)
        for name in names[1:]
        if {name + way, names[0] + way} <= set(errors)
    }
    table = pd.DataFrame(
        {"run": run, "minus": anchor, **gap.columns()} for (run, anchor), gap in gaps.items()
    )
    table["p"] = multipletests(table["p"].fillna(1), method="holm")[1]
    text = (
        "On the scans that every run tested, by a model that had not trained on that person. Intervals are "
        "95%."
    )
    sections = [
        Section("Errors", text, scores, forest(scores["run"], scores, "mae", axis_label("MAE", terms.unit))),
        Section(
            "Paired differences",
            "In absolute error; below zero favours the first. p is adjusted for all the rows (Holm).",
            table,
        ),
    ]
    findings = [compared(f"“{run}”", f"“{anchor}”", gap) for (run, anchor), gap in gaps.items()]
    synthetic = any(found["synthetic"] for found in metrics)
    return write_study(out, f"Runs compared on {terms.quantity}", findings, sections, synthetic)


def _errors(folder: Path, name: str, target: str) -> pd.DataFrame:
    """The mean absolute error of each tested scan."""
    rows = RunFolder(folder).predictions if (folder / CONFIG).exists() else read_table(folder / PREDICTIONS)
    rows = rows[rows["split"] == "test"]
    estimates = rows.reindex(columns=["estimate", result_column(target, PHOTO_AND_INPUTS)]).set_axis(
        [name, name + WITH_INPUTS], axis=1
    )
    scan = [rows["subject_id"].map(id_key).rename("person"), rows["reference"].round(4)]
    return estimates.sub(rows["reference"], axis="index").abs().groupby(scan).mean()
