"""The report's tables, as tidy frames of numbers."""

from collections.abc import Iterator

import pandas as pd

from shapednet_tf.report.analysis import Analysis, accuracy_of
from shapednet_tf.report.subgroups import FEWEST_SHOWN, shareable
from shapednet_tf.report.terms import sentence
from shapednet_tf.schema.checks import TITLES
from shapednet_tf.schema.columns import SPLITS
from shapednet_tf.stats import agreement
from shapednet_tf.stats.detection import average_precision, mean_average_precision
from shapednet_tf.stats.means import Interval, mean, share
from shapednet_tf.stats.repeatability import Repeatability

ERRORS = {"mape": "MAPE (%)", "mae": "MAE", "msd": "MSD"}


def _splits(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    for split in reversed(SPLITS):
        if not (members := rows[rows["split"] == split]).empty:
            yield split, members


def _sexes(rows: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    if rows["sex"].nunique() > 1:
        yield from ((sex, members) for sex, members in shareable(rows, rows["sex"]) if pd.notna(sex))
    yield "all", rows


def _statistics(values: dict[str, Interval]) -> pd.DataFrame:
    return pd.DataFrame({"statistic": name, **value.columns("value")} for name, value in values.items())


def cohort(analysis: Analysis) -> pd.DataFrame:
    """Who is in each split. A person counts once, at the mean of their rows."""
    records = []
    for split, rows in _splits(analysis.rows):
        people = rows.groupby("subject_id")
        record = {"split": split, "people": people.ngroups, analysis.terms.readings: len(rows)}
        if analysis.rows["synthetic"].nunique() > 1:
            record["of_them_twins"] = int(people["synthetic"].any().sum())
        sexes = people["sex"].first().dropna()
        record["female_pct"] = 100 * (sexes == "female").mean()
        for name in ("age", "height_cm", "weight_kg", "bmi", "reference"):
            if name in rows and people[name].mean().count() >= FEWEST_SHOWN:
                values = people[name].mean()
                record |= {name: values.mean(), f"{name}_sd": values.std()}
        records.append(record)
    return pd.DataFrame(records).dropna(axis="columns", how="all")


def flow(analysis: Analysis) -> pd.DataFrame:
    photos, facts = analysis.photos, analysis.facts
    assert facts
    used, tested, parts = photos.rows[photos.rows["used"].eq(True)], photos.judged, {}
    if whole := analysis.before_review:
        gone = whole.photos.rows.drop(photos.rows.index).drop_duplicates(["exam", "photo"])
        parts["Excluded after a look at the errors"] = gone
    if not facts.external:
        fitted = "Recalibrated on" if facts.recalibration else "Fitted on"
        parts[f"{fitted}, in the deployed model" if facts.folds else fitted] = used[used["split"] == "train"]
        parts["Held out to calibrate"] = used[used["split"] == "validation"]
    parts = {step: its for step, its in parts.items() if len(its)}
    parts["Tested, out of fold" if facts.cross_validated else "Tested"] = tested
    served = analysis.judged.loc[analysis.judged["status"] == "ok", "exam"]
    parts["Of those, given a number"] = tested[tested["exam"].isin(served)]
    parts["Of those, with a reference"] = tested[tested["exam"].isin(analysis.scored["exam"])]
    steps = [("In the table", facts.in_table[0], None, facts.in_table[1])] if facts.in_table else []
    if facts.excluded[1]:
        steps.append(("Excluded, with a reason in the table", facts.excluded[0], None, facts.excluded[1]))
    counts = [(step, *its[["subject_id", "exam"]].nunique(), len(its)) for step, its in parts.items()]
    return pd.DataFrame([*steps, *counts], columns=["step", "people", "exams", "photos"]).convert_dtypes()


def errors(analysis: Analysis) -> pd.DataFrame:
    """The paper's Table 1."""
    shown = ["people", *(name + part for name in ERRORS for part in ("", "_sd"))]
    records = [
        {"split": split, "group": sex, **accuracy_of(members)}
        for split, rows in _splits(analysis.rows)
        for sex, members in _sexes(rows)
    ]
    return pd.DataFrame(records)[["split", "group", *shown]]


def error_intervals(analysis: Analysis) -> pd.DataFrame:
    """The paper's Table 2, with the spread that its text discusses."""
    records = []
    for sex, members in _sexes(analysis.scored):
        result = accuracy_of(members)
        for name, label in ERRORS.items():
            interval = Interval(result[name], result[f"{name}_low"], result[f"{name}_high"])
            spread = interval.high - interval.low
            records.append({"group": sex, "error": label, **interval.columns("mean"), "spread": spread})
    return pd.DataFrame(records)


def agreement_statistics(analysis: Analysis) -> pd.DataFrame:
    limits = analysis.bland_altman
    return _statistics(
        {
            "Bias": limits.bias,
            "Lower limit of agreement": limits.lower,
            "Upper limit of agreement": limits.upper,
            "Proportional bias (slope)": analysis.trend.slope,
            "Lin's concordance": agreement.concordance(*analysis.pairs),
            "Pearson's r": agreement.correlation(*analysis.pairs),
            "RMSE": analysis.error("rmse"),
            "SEE": Interval(agreement.standard_error_of_estimate(*analysis.pairs[:2])),
        }
    )


def baselines(analysis: Analysis) -> pd.DataFrame:
    ours = {"method": sentence(analysis.terms.method)} | {
        name: analysis.accuracy[name] for name in ("people", "mae")
    }
    return pd.concat(
        [pd.DataFrame([ours]), analysis.baselines.reset_index(names="method")], ignore_index=True
    )


def coverage(analysis: Analysis) -> pd.DataFrame:
    rows = analysis.scored.dropna(subset="covered")
    return pd.DataFrame(
        {
            "group": sex,
            "people": members["subject_id"].nunique(),
            **share(members["covered"], members["subject_id"]).scaled(100).columns("coverage_pct"),
            "mean_width": (members["high"] - members["low"]).mean(),
        }
        for sex, members in _sexes(rows)
    )


def repeats(result: Repeatability) -> pd.DataFrame:
    return _statistics(
        {
            "SD of repeats": result.within_sd,
            "Least significant change": result.least_significant_change,
            "ICC(1,1)": result.icc,
        }
    )


def detection(analysis: Analysis) -> pd.DataFrame:
    boxed = analysis.rows.dropna(subset="iou")
    return pd.DataFrame(
        {
            "split": split,
            "photos": len(rows),
            **mean(rows["iou"], rows["subject_id"]).interval().columns("iou"),
            "ap50": average_precision(rows["iou"], rows["confidence"], 0.5),
            "ap75": average_precision(rows["iou"], rows["confidence"], 0.75),
            "mean_ap": mean_average_precision(rows["iou"], rows["confidence"]),
        }
        for split, rows in _splits(boxed)
    )


def statuses(analysis: Analysis) -> pd.DataFrame:
    judged, readings = analysis.judged, analysis.terms.readings
    table = pd.DataFrame(
        {
            "status": TITLES.get(status, status),
            readings: len(rows),
            "share_pct": 100 * len(rows) / len(judged),
            "mae": errors["mae"] if (errors := accuracy_of(rows))["people"] >= FEWEST_SHOWN else None,
        }
        for status, rows in judged.groupby("status", observed=True)
    )
    return table.sort_values(readings, ascending=False, ignore_index=True)
