"""A spoiled table gives the clean result, or a stop that names the cause, through every command that reads
one.
"""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shapednet_tf import Cohort, InputError, agreement, write_twins
from shapednet_tf.cohort.rules import table_problems
from shapednet_tf.commands.options import TableFlags
from shapednet_tf.evaluation import training_subjects
from shapednet_tf.stats.agreement import bland_altman
from shapednet_tf.studies.baselines import study_baselines
from shapednet_tf.tables.problems import raise_errors
from shapednet_tf.tables.reading import measures_of, read_rows
from shapednet_tf.twins import draw_people

KEPT = ["subject_id", "sex", "age", "height_cm", "weight_kg", "waist_cm", "body_fat_pct"]
CLEAN = draw_people(30, seed=3)[KEPT].assign(photo=[f"{number}.jpg" for number in range(30)])
CLEAN["bia"] = (CLEAN["body_fat_pct"] + np.random.default_rng(0).normal(0, 2, 30)).round(1)
UNITS = [
    ("height_cm", "m", 100),
    ("height_cm", "in", 2.54),
    ("height_cm", "mm", 0.1),
    ("height_cm", "ft", 30.48),
    ("weight_kg", "lb", 0.45359237),
    ("weight_kg", "g", 0.001),
    ("waist_cm", "in", 2.54),
    ("waist_cm", "m", 100),
    ("body_fat_pct", "fraction", 100),
]


class Read(Exception):
    """Carries the rows that a command was about to work on."""


def through(command, path, monkeypatch, **options):
    def caught(rows, *_, **__):
        raise Read(rows)

    monkeypatch.setattr("shapednet_tf.report.agreement.write_report", caught)
    monkeypatch.setattr("shapednet_tf.studies.baselines.tape_inputs", caught)
    monkeypatch.setattr("shapednet_tf.twins.write.complete", caught)
    out = path.with_name("out")
    try:
        if command == "agreement":
            agreement(path, reference="body_fat_pct", estimate="bia", out=out, **options)
        elif command == "baselines":
            study_baselines(path, out, **options)
        elif command == "twins":
            write_twins(out, people=path, **options)
        cohort = Cohort.read(path, **options)
    except Read as read:
        return read.args[0][KEPT].reset_index(drop=True)
    raise_errors(path, [*cohort.problems, *table_problems(cohort)])
    return cohort.table[KEPT].reset_index(drop=True)


@st.composite
def spoiled(draw):
    """A table, the words of the stop that it needs if any, its options, and the clean rows."""
    table, kind = CLEAN.copy(), draw(st.sampled_from(["unit", "code", "missing", "id", "summary"]))
    if kind == "unit":
        column, unit, size = draw(st.sampled_from(UNITS))
        return (
            table.assign(**{column: table[column] / size}),
            f"--unit {column}=",
            {"units": {column: unit}},
            CLEAN,
        )
    if kind == "code":
        male, female = draw(st.permutations([0, 1, 2]))[:2]
        table["sex"] = table["sex"].map({"male": male, "female": female})
        return table, "--code sex=", {"codes": {"sex": {male: "male", female: "female"}}}, CLEAN
    if kind == "missing":
        code, row, column = (
            draw(st.sampled_from([999, -9, -99, 9999, 0])),
            draw(st.integers(0, 29)),
            draw(st.sampled_from(["age", "waist_cm"])),
        )
        table.loc[row, column] = code
        return (
            table,
            f"row {row + 2}: {column} is {code}",
            {"missing": [code]},
            CLEAN.assign(**{column: CLEAN[column].drop(row)}),
        )
    if kind == "id":
        name = draw(
            st.sampled_from(["record_id", "Patient ID", "Participant", "ID", "SubjectNo", "study id"])
        )
        return table.rename(columns={"subject_id": name}), None, {}, CLEAN
    label, summary = draw(
        st.sampled_from([("Mean value", "mean"), ("Std. Dev.", "std"), ("TOTAL:", "sum"), ("All", "mean")])
    )
    table.loc[30] = table.select_dtypes("number").agg(summary).round(2)
    table.loc[30, "subject_id"] = label
    return table, "row 32: The row", None, None


@settings(max_examples=120)
@given(spoiled(), st.sampled_from(["check", "agreement", "baselines", "twins"]))
def test_a_spoiled_table_gives_the_clean_rows_or_names_the_cause(tmp_path_factory, case, command):
    table, cause, options, clean = case
    table.to_csv(path := tmp_path_factory.getbasetemp() / "spoiled.csv", index=False)
    with pytest.MonkeyPatch.context() as patch:
        if cause:
            with pytest.raises(InputError, match=cause):
                through(command, path, patch)
        if clean is not None:
            pd.testing.assert_frame_equal(
                through(command, path, patch, **options), clean[KEPT], check_dtype=False
            )


def problems_of(table, *measured, **options):
    rows = read_rows(table, *measured, **options)
    return " ".join(map(str, [*rows.problems, *rows.value_problems(measures_of(*measured))]))


@pytest.mark.parametrize("column", ["steps", "body_fat_pct", "weight_kg"])
def test_rows_that_repeat_without_an_id_stop_and_ask(column):
    table = (
        CLEAN.drop(columns="subject_id")
        .assign(steps=range(30))
        .loc[CLEAN.index.repeat(3), [column, "bia", "height_cm"]]
    )
    table["bia"] += np.arange(90) / 100
    assert "--column subject_id=THEIRS" in problems_of(table, "bia")
    assert read_rows(table, "bia", columns={"subject_id": "row"}).table["subject_id"].nunique() == 90


def test_a_large_table_of_different_people_is_not_taken_for_repeats(data):
    table = pd.read_csv(data / "nhanes/adults_2011_2018.csv")[:3000].drop(columns="subject_id")
    assert (
        problems_of(table, "body_fat_pct")
        == problems_of(table[["body_fat_pct", "arm_cm"]], "body_fat_pct")
        == ""
    )


@pytest.mark.parametrize(
    ("value", "words"), [(999, "--missing=999"), (-9, "--missing=-9"), (520, "correct it")]
)
def test_a_value_far_from_the_rest_is_named_in_any_measure(value, words):
    table = pd.DataFrame({"lean": [*np.linspace(40, 65, 20), value]})
    assert f"row 20: lean is {value}, far from the rest" in problems_of(table, "lean")
    assert words in problems_of(table, "lean")
    assert problems_of(table, "lean", units={"lean": "as-is"}) == ""


def test_two_methods_in_different_units_are_named(tmp_path):
    table = pd.DataFrame({"scan": np.linspace(40, 65, 20), "scale": np.linspace(41, 64, 20) * 2.2})
    with pytest.raises(InputError, match="--unit scale=lb"):
        agreement(table, reference="scan", estimate="scale", out=tmp_path)


def test_redcap_rows_share_what_enrolment_gave():
    table = pd.DataFrame(
        {
            "record_id": [1, 1, 2, 2, 3],
            "redcap_event_name": list("ababa"),
            "sex": ["M", None, "F", None, "F"],
            "height": [70, None, 64, None, 61],
        }
    )
    rows = read_rows(table, units={"height": "in"}).table
    assert rows[["subject_id", "visit", "sex", "height_cm"]].loc[1].tolist() == ["1", "b", "male", 177.8]


def test_a_workbook_with_two_such_tables_needs_its_sheet_named(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "lab.xlsx") as book:
        pd.DataFrame({"note": ["a", "b"], "sex": ["F", "M"]}).to_excel(book, sheet_name="Notes", index=False)
        for name, rows in {"Pilot": CLEAN[:5], "Final": CLEAN}.items():
            rows[["bia"]].to_excel(book, sheet_name=name, index=False)
    with pytest.raises(InputError, match="sheets Pilot, Final could each"):
        read_rows(path, "bia")
    assert len(read_rows(path, "bia", sheet="final").table) == 30


@pytest.mark.parametrize(
    ("taught_site", "site", "known"),
    [(None, None, {"1"}), ("A", "a", {"1"}), ("A", "B", set()), (None, "B", {"1"})],
)
def test_who_was_learned_from_goes_by_site_and_id(tmp_path, taught_site, site, known):
    def cohort(ids, site):
        pd.DataFrame({"subject_id": ids, "photo": "a.jpg", "body_fat_pct": 30}).to_csv(
            tmp_path / "a.csv", index=False
        )
        read = Cohort.read(tmp_path / "a.csv", site=site)
        return read, pd.DataFrame({"sha256": ids, "fingerprint": None}, read.table.index)

    assert (
        training_subjects.known_people(
            *cohort(["1", "20"], site), training_subjects.identify(*cohort(["001", "002"], taught_site))
        )
        == known
    )


def test_two_sites_in_one_table_may_both_number_from_one():
    rows = read_rows(
        pd.DataFrame({"subject_id": ["1", "1", "01", "2"], "site": list("ABAA"), "sex": list("FMFM")})
    )
    assert rows.table["subject_id"].tolist() == ["A/1", "B/1", "A/1", "2"]


def test_flags_become_options():
    flags = TableFlags(unit=("height=in",), code=("sex=1:male, 2:female",), missing=("999,-9",))
    assert (flags.options["codes"], flags.options["missing"]) == (
        {"sex": {"1": "male", "2": "female"}},
        ["999", "-9"],
    )


def test_limits_of_agreement_for_uneven_repeats_are_the_analysis_of_variances():
    from statsmodels.formula.api import ols
    from statsmodels.stats.anova import anova_lm

    random, photos = np.random.default_rng(0), np.array([1, 2, 9, 3, 1, 6])
    people = np.arange(6).repeat(photos)
    rows = pd.DataFrame(
        {"person": people, "difference": random.normal(0, 2, 6)[people] + random.normal(size=22)}
    )
    between, within = anova_lm(ols("difference ~ C(person)", rows).fit())["mean_sq"]
    divisor = (22**2 - (photos**2).sum()) / (5 * 22)
    assert bland_altman(np.zeros(22), rows["difference"], people).sd == pytest.approx(
        ((between - within) / divisor + within) ** 0.5
    )
