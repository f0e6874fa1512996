"""The paper's experiment: is a model for each sex better than one for both?"""

from pathlib import Path
from typing import Any

import pandas as pd

from shapednet_tf.cohort.check import check_cohort
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.cohort.rules import MIN_PEOPLE
from shapednet_tf.cohort.split import split_people
from shapednet_tf.errors import InputError
from shapednet_tf.report.figures import forest
from shapednet_tf.report.page import Section
from shapednet_tf.report.result import Report, compared, write_study
from shapednet_tf.stats.accuracy import accuracy
from shapednet_tf.stats.comparisons import paired, tukey
from shapednet_tf.studies.arms import Arms
from shapednet_tf.wording import counted

SEXES = ("male", "female")
NEUTRAL = "sex-neutral"
SHOWN = ["people", *(f"{name}{part}" for name in ("mape", "mae", "msd") for part in ("", "_low", "_high"))]


def study_sex(cohort: Cohort, out: str | Path, **settings: Any) -> Report:
    """Fit male, female and sex-neutral models on one split. `settings` are those of `train`."""
    check_cohort(cohort).raise_errors()
    sexes = (
        cohort.table.reindex(columns=["sex"])["sex"].groupby(cohort.table["subject_id"]).transform("first")
    )
    if not sexes.isin(SEXES).all() or sexes.nunique() < 2:
        raise InputError(f"{cohort.path}: this study needs a sex for every person, and both men and women.")
    groups = {sex: cohort.with_table(cohort.table[sexes == sex]) for sex in SEXES}
    for sex, group in groups.items():
        if (people := group.table["subject_id"].nunique()) < MIN_PEOPLE:
            raise InputError(
                f"{cohort.path} has {counted(people, f'{sex} subject')}. Add more; this study needs at least "
                f"{MIN_PEOPLE} of each sex."
            )
    arms = Arms("sex", cohort, Path(out), settings)
    table = cohort.table.assign(split=pd.concat(split_people(group, arms.seed) for group in groups.values()))
    tested = {sex: arms.tested(sex, cohort.with_table(table[sexes == sex])) for sex in SEXES}
    tested[NEUTRAL] = neutral = arms.tested(NEUTRAL, cohort.with_table(table))

    errors = pd.DataFrame(
        {"model": name, **accuracy(rows["reference"], rows["estimate"], rows["subject_id"])}
        for name, rows in tested.items()
    )[["model", *SHOWN]]
    by_person = {
        name: rows["error"].abs().groupby(rows["subject_id"]).mean() for name, rows in tested.items()
    }
    pairs = {sex: paired(by_person[NEUTRAL][by_person[sex].index], by_person[sex]) for sex in SEXES}
    sections = [
        Section(
            "Errors on test",
            f"Each model on its own test subjects. The sex-neutral model's {neutral['subject_id'].nunique()} "
            "are those of the other two together.",
            errors,
            forest(errors["model"], errors, "mae", "Mean absolute error"),
        ),
        Section(
            "Tukey's HSD",
            "The paper's Table 3: differences in absolute error, first minus second. The test takes the "
            "groups to be independent, which they are not, so rely on the paired test.",
            tukey({name: by_person[name] for name in (NEUTRAL, *SEXES)}),
        ),
        Section(
            "Paired test",
            "The sex-neutral model's absolute error minus the single-sex model's, on the same subjects.",
            pd.DataFrame({"sex": sex, **result.columns()} for sex, result in pairs.items()),
        ),
    ]
    findings = [
        compared("The sex-neutral model", f"the {sex} model", result) for sex, result in pairs.items()
    ]
    return write_study(out, "One model, or one for each sex?", findings, sections, arms.synthetic)
