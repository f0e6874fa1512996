import html
import json
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from docx import Document
from PIL import Image
from pytest import approx

from shapednet_tf.cohort.table import read_table
from shapednet_tf.errors import InputError
from shapednet_tf.report.canvas import new_figure
from shapednet_tf.report.page import Section
from shapednet_tf.report.result import write_study
from shapednet_tf.report.validation import write_report

pytestmark = pytest.mark.filterwarnings("error")

SITES = ["<script>alert(1)</script>", "=1+1", "$\\broken{\x01\x0b$"]


def words_of(path):
    page = re.sub(r"<style>.*</style>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return html.unescape(re.sub(r"<[^>]*>", " ", page))


@pytest.fixture(scope="module")
def full(make_predictions, as_run, history, tmp_path_factory):
    rows = make_predictions(photos=2)
    rows["subject_id"] = "-" + rows["subject_id"]
    rows["site"] = np.repeat(SITES, 200)
    rows.loc[0, ["estimate", "low", "high", "status"]] = np.nan, np.nan, np.nan, "unreadable"
    return write_report(
        **as_run(rows), folder=tmp_path_factory.mktemp("full"), history=history, groups=["Site"]
    )


def test_metrics_are_over_every_readable_photo(full):
    tested = full.predictions.query("split == 'test'")
    readable = tested.dropna(subset="estimate")
    error = readable["estimate"] - readable["reference"]
    expected = {
        "n": 239,
        "people": 120,
        "mae": error.abs().mean(),
        "mape": 100 * (error.abs() / readable["reference"]).mean(),
        "msd": error.mean(),
        "mean_iou": tested["iou"].mean(),
        "coverage": readable["reference"].between(readable["low"], readable["high"]).mean(),
        "refused": (tested["status"] != "ok").mean(),
    }
    assert {name: full.metrics["test"][name] for name in expected} == approx(expected)
    assert json.loads((full.report_path.parent / "metrics.json").read_text()) == full.metrics
    assert full.metrics["repeatability"]["within_sd"] == approx(0.436 * 1.5, rel=0.15)


def test_every_table_and_figure_is_also_a_file(full):
    folder = full.report_path.parent
    assert {path.stem for path in folder.glob("tables/*.csv")} == set(full.tables)
    assert {"errors", "error_intervals", "agreement", "subgroups", "detection", "published"} < set(
        full.tables
    )
    figures = list(folder.glob("figures/*.svg"))
    assert len(figures) == full.report_path.read_text(encoding="utf-8").count("<img") == 8
    assert all(ElementTree.parse(path).getroot().tag.endswith("svg") for path in figures)


def test_small_groups_are_marked(full):
    groups = full.tables["subgroups"]
    assert set(groups["by"]) == {"Sex", "BMI class", "Age", "Site"}
    assert groups["people"].min() >= 5
    assert (
        not (full.metrics["served"]["body_fat_pct"]["people"] - groups.groupby("by")["people"].sum())
        .between(1, 4)
        .any()
    ), "the total would give them away"
    assert list(groups["small"]) == list(groups["people"] < 20)
    assert groups["small"].any()


def test_the_page_needs_no_network_and_names_nobody(full):
    folder = full.report_path.parent
    page = full.report_path.read_text(encoding="utf-8")
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert not re.search(r"url\(|@import|image/jpeg", page)
    for path in [full.report_path, *folder.glob("*/*")]:
        assert not re.search(
            f"patient-|private/|{re.escape(str(folder))}", path.read_text(encoding="latin-1")
        )


def test_markup_and_formulas_stay_text(full):
    folder = full.report_path.parent
    assert "<script" not in full.report_path.read_text(encoding="utf-8") + full._repr_html_()
    assert all(site in words_of(full.report_path) for site in SITES)
    assert "<script" not in (folder / "figures/subgroups.svg").read_text(encoding="utf-8")
    assert "'=1+1" in set(pd.read_csv(folder / "tables/subgroups.csv")["group"])
    again = read_table(folder / "predictions.csv")
    assert list(again["subject_id"]) == list(full.predictions["subject_id"])
    assert list(again["site"]) == list(full.predictions["site"])


def test_it_shows_itself(full):
    served = full.metrics["served"]["body_fat_pct"]
    assert f"- On {served['people']} test people, the served answer differs from DXA by" in str(full)
    assert str(full).endswith(str(full.report_path))
    assert "ynthetic" not in full.verdict + words_of(full.report_path)


def test_twins_are_never_called_people(make_predictions, as_run, tmp_path):
    rows = make_predictions(100, photos=2).assign(synthetic=True)
    result = write_report(**as_run(rows, synthetic=True), folder=tmp_path)
    assert result.metrics["synthetic"] is True
    assert result.verdict.startswith("Synthetic.")
    assert "digital twins" in next(
        p.text for p in Document(tmp_path / "manuscript.docx").paragraphs if "twin" in p.text
    )
    own_results = words_of(result.report_path).rpartition("Other people's cohorts")[0]
    assert not re.search(r"\d+ (test )?people|People|DXA", own_results)
    assert all("Synthetic" in path.read_text(encoding="utf-8") for path in tmp_path.glob("figures/*.svg"))
    assert all(pd.read_csv(path)["synthetic"].all() for path in tmp_path.glob("tables/*"))


def test_a_model_of_twins_stays_synthetic_on_real_people(make_predictions, as_run, tmp_path):
    result = write_report(
        **as_run(make_predictions(20).assign(status="ok"), synthetic=True, external=True), folder=tmp_path
    )
    assert result.metrics["synthetic"] is True
    assert "not fitted and tested on real people" in result.verdict
    assert "8 test people" in result.verdict


def test_another_target_borrows_nothing_from_body_fat(make_predictions, as_run, tmp_path):
    result = write_report(**as_run(make_predictions(100), inputs_of={"bmi": ()}), folder=tmp_path)
    words = words_of(result.report_path)
    assert "kg/m²" in words
    assert "Obesity is BMI by the reference of 30 or more" in words
    assert not re.search(r"DXA|[Bb]ody fat|RFM|Table 4|bar of 10|points", words)


ODD_COHORTS = {
    "one person": lambda rows: rows[:1],
    "two people": lambda rows: rows[rows["split"] == "test"][:3],
    "all refused": lambda rows: rows.assign(status="unfamiliar"),
    "empty columns": lambda rows: rows.assign(sex=None, age=np.nan, bmi=np.nan, iou=np.nan, low=np.nan),
    "constant": lambda rows: rows.assign(estimate=30.1, reference=30.1),
    "perfect": lambda rows: rows.assign(estimate=rows["reference"]),
    "zero and negative": lambda rows: rows.assign(reference=np.resize([0, -3, 5], len(rows))),
    "unreadable": lambda rows: rows.assign(estimate=np.nan, iou=np.nan, status="unreadable"),
    "no rows": lambda rows: rows[:0],
}


@pytest.mark.parametrize("change", ODD_COHORTS.values(), ids=ODD_COHORTS)
def test_odd_cohorts_give_a_clean_report(make_predictions, as_run, tmp_path, change):
    result = write_report(**as_run(change(make_predictions(20, photos=2))), folder=tmp_path)
    assert not re.search(r"\b(nan|inf|None)\b", words_of(result.report_path))
    metrics = json.loads((tmp_path / "metrics.json").read_text(), parse_constant=pytest.fail)
    for split in ("train", "validation", "test"):
        assert (metrics[split]["mae"] is None) == (metrics[split]["n"] == 0)


def test_a_new_report_clears_only_the_old_ones_files(make_predictions, as_run, history, tmp_path):
    run = as_run(make_predictions(10))
    one_epoch = history[:1].filter(["epoch", "loss"]).assign(val_loss=np.nan)
    first = write_report(**run, folder=tmp_path, history=one_epoch, examples=[Image.new("RGB", (8, 8))])
    assert "image/jpeg" in first.report_path.read_text(encoding="utf-8")
    assert (tmp_path / "figures/learning_loss.svg").exists()
    (tmp_path / "figures/mine.svg").touch()
    write_report(**run, folder=tmp_path)
    assert not (tmp_path / "figures/learning_loss.svg").exists()
    assert (tmp_path / "figures/mine.svg").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": ["agee"]}, "the nearest is age"),
        ({"groups": ["subject_id"]}, "could identify"),
        ({"groups": ["name"]}, "could identify"),
        ({"margin": 0}, "above zero"),
    ],
)
def test_wrong_options_stop_before_anything_is_written(make_predictions, tmp_path, options, message):
    rows = make_predictions(10).assign(name=list("abcdefghij"))
    with pytest.raises(InputError, match=message):
        write_report(rows, tmp_path, **options)
    assert not any(tmp_path.iterdir())


def test_a_study_page_folds_intervals_and_keeps_like_named_sections_apart(tmp_path):
    table = pd.DataFrame({"blur_px": [2], "mae": [1.234], "mae_low": [1.0], "mae_high": [1.5], "p": [1e-5]})
    sections = [
        Section("Blur / light", "One.\n\nTwo.", table, new_figure()[0]),
        Section("Blur / light", "", table),
    ]
    outcome = write_study(tmp_path, "Robustness", ["It holds."], sections, synthetic=True)
    page = outcome.report_path
    assert re.search(r"Synthetic.*It holds.*1\.23", outcome._repr_html_(), re.DOTALL)
    assert re.search(r"Synthetic.*It holds.*1\.23 +\(1\.00 to 1\.50\)\s+<0\.001", words_of(page), re.DOTALL)
    assert {path.name for path in tmp_path.glob("*/*")} == {
        "blur_light.svg",
        "blur_light.png",
        "blur_light.csv",
        "blur_light_2.csv",
    }
