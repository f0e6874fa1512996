"""The validation report for any method's estimates."""

import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from shapednet_tf.cohort.columns import BODY_FAT, normalise_name
from shapednet_tf.cohort.table import IN_MEMORY, read_frame, read_table
from shapednet_tf.errors import InputError
from shapednet_tf.report.inputs import number_column, person_ids
from shapednet_tf.report.terms import Terms
from shapednet_tf.report.validation import Evaluation, write_report

FAT_WORDS = re.compile(r"(^|_)(body_?fat|fat|dxa|dexa|bfp?|pbf)(_|$)")
OTHER_WORDS = re.compile(r"(^|_)(kg|g|lb|cm|mass|free|lean|bmd|bmc|bmi|visceral|vat)(_|$)")
BODY_FAT_RANGE_PCT = (1, 80)
# In another method's table, columns of these names need not mean what they mean in a run's predictions.
MODEL_COLUMNS = ["low", "high", "status", "confidence", "iou"]


def agreement(
    table: str | Path | pd.DataFrame,
    *,
    reference: str,
    estimate: str,
    out: str | Path,
    target: str | None = None,
    groups: Sequence[str] = (),
    margin: float | None = None,
    columns: Mapping[str, str] | None = None,
) -> Evaluation:
    """Compare the column `estimate` with the column `reference`, and write the report into `out`.

    Rows that share a `subject_id` are one person. With a `split` column, the verdict is about `test`.
    `target` says what was measured, such as `body_fat_pct` or `waist_cm`; by default the columns' names tell.
    """
    if isinstance(table, pd.DataFrame):
        source, rows = IN_MEMORY, read_frame(table, columns=columns)
    else:
        source, rows = Path(table), read_table(table, columns=columns)
    truth, guess = (number_column(rows, name, source) for name in (reference, estimate))
    if truth.name == guess.name:
        raise InputError(f"The reference and the estimate are both {truth.name}; name two columns.")
    if not (truth - guess).notna().any():
        raise InputError(f"{source}: no row has both {truth.name} and {guess.name}; fill them in.")
    _refuse_to_overwrite(Path(out), source)

    rows = rows.drop(columns=MODEL_COLUMNS, errors="ignore").assign(
        subject_id=person_ids(rows, source),
        split=rows["split"].fillna("test") if "split" in rows else "test",
        reference=truth,
        estimate=guess,
    )
    terms = Terms(
        normalise_name(target) if target else _likely_target(rows, truth, guess),
        method=f"“{estimate}”",
        reference=f"“{reference}”",
        readings="readings",
    )
    return write_report(rows, out, groups=groups, margin=margin, terms=terms)


def _likely_target(rows: pd.DataFrame, reference: pd.Series, estimate: pd.Series) -> str:
    """Body fat, if the names and the values both suggest it. The paper's bar and the equations need that."""
    if BODY_FAT in rows and rows[BODY_FAT].equals(reference):
        return BODY_FAT
    names = normalise_name(f"{reference.name} {estimate.name}")
    low, high = BODY_FAT_RANGE_PCT
    if FAT_WORDS.search(names) and not OTHER_WORDS.search(names) and low < reference.median() < high:
        return BODY_FAT
    name = normalise_name(str(reference.name))
    return name if OTHER_WORDS.search(name) else "values"


def _refuse_to_overwrite(out: Path, source: Path) -> None:
    """An earlier agreement report may be replaced, but no run, study or table of the user's."""
    if out.is_file():
        raise InputError(f"{out} is a file; give --out a folder.")
    if source.resolve() == (out / "predictions.csv").resolve():
        raise InputError(f"The report would overwrite {source}; give --out another folder.")
    if not any((out / name).exists() for name in ("report.html", "metrics.json", "predictions.csv")):
        return
    try:
        replaceable = json.loads((out / "metrics.json").read_text(encoding="utf-8"))["method"] == "other"
    except (OSError, ValueError, LookupError, TypeError):
        replaceable = False
    if not replaceable:
        raise InputError(f"{out} already holds other results; give --out another folder.")
