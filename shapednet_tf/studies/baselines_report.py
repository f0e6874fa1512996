"""The scores and the page of the `baselines` study."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from statsmodels.stats.multitest import multipletests

from shapednet_tf.report import published
from shapednet_tf.report.figures import axis_label, forest
from shapednet_tf.report.formatting import number, with_interval
from shapednet_tf.report.page import SYNTHETIC_NOTICE, Finding, Section
from shapednet_tf.report.result import Report
from shapednet_tf.report.subgroups import shareable
from shapednet_tf.report.terms import Terms
from shapednet_tf.stats.accuracy import accuracy
from shapednet_tf.stats.comparisons import paired
from shapednet_tf.stats.equations import CITATIONS, EQUATIONS
from shapednet_tf.stats.means import Interval
from shapednet_tf.studies.estimators import (
    BASELINES,
    INNER_FOLDS,
    LIMIT_SD,
    MOST_KERNEL_ROWS,
    MOST_TUNING_ROWS,
)

PHOTO_MODEL = "Photo model"
MEAN_GUESS = "Guessing the mean"
SHOWN = ["people", "mae", "mae_low", "mae_high", "mape", "msd", "rmse"]


def write_baselines(
    out: Path,
    estimates: pd.DataFrame,
    methods: Sequence[str],
    *,
    inputs: Sequence[str],
    terms: Terms,
    notes: Sequence[str],
) -> Report:
    scores = _scores(estimates, methods)
    anchor = PHOTO_MODEL if PHOTO_MODEL in methods else "Least squares"
    gaps = _gaps(estimates, anchor, [name for name in scores["method"] if name != anchor])
    findings = [*_findings(scores, gaps, terms), *map(Finding, notes)]
    return Report(
        out,
        f"Tape-measure baselines for {terms.quantity}",
        findings,
        list(_sections(estimates, scores, gaps, anchor, inputs, terms)),
        SYNTHETIC_NOTICE if terms.synthetic else "",
        terms.subjects,
        headline="scores",
        predictions=estimates,
    ).write()


def _scores(rows: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    scores = pd.DataFrame(
        {"method": name, **accuracy(rows["reference"], rows[name], rows["subject_id"])} for name in methods
    )
    return scores.loc[scores["people"] > 0, ["method", *SHOWN]].sort_values("mae", ignore_index=True)


def _gaps(rows: pd.DataFrame, anchor: str, others: Sequence[str]) -> pd.DataFrame:
    errors = rows[[anchor, *others]].sub(rows["reference"], axis="index").abs()
    gaps = pd.DataFrame(
        {"rival": name, **paired(errors[anchor], errors[name], rows["subject_id"]).columns()}
        for name in others
    )
    adjusted = multipletests(gaps["p"].fillna(1), method="holm")[1]
    return gaps.assign(p=gaps["p"].where(gaps["p"].isna(), adjusted))


def _interval(row: pd.Series, name: str) -> Interval:
    return Interval(row[name], row[f"{name}_low"], row[f"{name}_high"])


def _stated_error(score: pd.Series, terms: Terms) -> str:
    error = with_interval(_interval(score, "mae"), terms.unit)
    return f"an MAE of {error} on {terms.n_subjects(score['people'])}"


def _findings(scores: pd.DataFrame, gaps: pd.DataFrame, terms: Terms) -> Iterator[Finding]:
    by_name = scores.set_index("method")
    fitted = by_name[by_name.index.isin(BASELINES)]
    best = fitted.iloc[0]
    yield Finding(
        f"The best fitted baseline is {best.name}, with {_stated_error(best, terms)}. The worst has "
        f"{number(fitted['mae'].max())}, and guessing the mean {number(by_name.loc[MEAN_GUESS, 'mae'])}."
    )
    equations = by_name[by_name.index.isin(EQUATIONS)]
    if not equations.empty:
        equation = equations.sort_values("people", ascending=False, kind="stable").iloc[0]
        yield Finding(
            f"Of the published equations that cover the most {terms.subjects}, the best is {equation.name}, "
            f"with {_stated_error(equation, terms)}."
        )
    if PHOTO_MODEL in by_name.index:
        gap = _interval(gaps.set_index("rival").loc[best.name], "difference")
        detail = (
            f"{best.name}: its MAE is {number(by_name.loc[PHOTO_MODEL, 'mae'])}, a difference of "
            f"{with_interval(gap, terms.unit)} on the same {terms.subjects}."
        )
        if gap.high < 0:
            yield Finding(f"The photo model beats {detail}", "good")
        elif gap.low > 0:
            yield Finding(f"The photo model does worse than {detail}", "bad")
        else:
            yield Finding(f"The photo model is not shown to differ from {detail}", "caution")
    yield Finding(
        "The five methods of the ShapedNet paper's Table 4 are approximations, rebuilt without their papers.",
        "caution",
    )


def _sections(
    rows: pd.DataFrame,
    scores: pd.DataFrame,
    gaps: pd.DataFrame,
    anchor: str,
    inputs: Sequence[str],
    terms: Terms,
) -> Iterator[Section]:
    yield Section(
        "Scores",
        f"Errors on held-out {terms.subjects}, with the 95% interval of the MAE. An equation is scored only "
        "where its measures are known. The best of several methods is partly the luckiest.",
        scores,
        forest(scores["method"], scores, "mae", axis_label("MAE", terms.unit)),
    )
    yield Section(
        f"{anchor} against each baseline",
        f"Its absolute error minus the baseline's, paired on the same {terms.subjects}. Below zero favours "
        f"{anchor.lower()}. Intervals are 95%, each taken alone; p is adjusted for all the rows (Holm).",
        gaps,
        name="paired",
    )
    if "sex" in rows and len(sexes := shareable(rows, rows["sex"])) > 1:
        by_sex = {sex: _scores(members, list(scores["method"])) for sex, members in sexes if pd.notna(sex)}
        table = pd.concat(by_sex, names=["sex"]).reset_index(level="sex").reset_index(drop=True)
        yield Section("By sex", "The same fits, scored for each sex.", table)
    cited = [CITATIONS[name] for name in scores["method"] if name in CITATIONS]
    folds = rows["fold"].nunique()
    design = f"{folds}-fold cross-validation by {terms.subject}" if folds > 1 else "one held-out test set"
    yield Section(
        "Methods",
        f"The inputs were {', '.join(inputs)}. Methods were scored on {design}"
        f"{', the same as the photo model' if anchor == PHOTO_MODEL else ''}. Filling gaps with medians, "
        f"scaling, limiting inputs to ±{LIMIT_SD} SD, selecting them and tuning (by an inner "
        f"{INNER_FOLDS}-fold search for the lowest MAE) "
        f"all used the training {terms.subjects} alone. Tuning used at most {MOST_TUNING_ROWS} rows, and a "
        f"support vector machine at most {MOST_KERNEL_ROWS:,}. Equations were used as published"
        f"{': ' if cited else ''}{'; '.join(cited)}.",
        pd.DataFrame(
            {"method": name, "as_built_here": baseline.description} for name, baseline in BASELINES.items()
        ),
    )
    if terms.is_body_fat:
        yield Section("Other people's cohorts", published.CAPTION, published.table_4(), name="published")
