"""Sites in the model and in the report."""

import pandas as pd
import pytest
from pytest import approx

from shapednet_tf import InputError, Run, recalibrate, train

FAT = "body_fat_pct"


@pytest.fixture(scope="module")
def runs(hub, site_rows, tmp_path_factory):
    """Three sites, as they are and with one scanner 5 points high. The second run has exclusions too."""
    folder, found = tmp_path_factory.mktemp("sites"), {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shapednet_tf.run.run.Run.export", lambda _, folder: (folder / "1").mkdir(parents=True))
        for fault in (0, 5):
            tables = {
                "north": site_rows("north"),
                "south": site_rows("south"),
                "<east>": site_rows("<east>", 64, fault),
            }
            if fault:
                tables["<east>"]["exclude"] = ["after review: id 17 moved"] * 3 + ["withdrew"] + [None] * 60
            paths = [folder / f"{fault}-{number}.csv" for number in range(3)]
            for table, path in zip(tables.values(), paths, strict=True):
                table.to_csv(path, index=False)
            found[fault] = train(paths, folder / f"run{fault}")
    return found


def said(run, topic):
    return " ".join(each["text"] for each in run.metrics["verdict"] if each["topic"] == topic)


def test_a_scanner_that_reads_high_is_named_and_does_not_spoil_the_others(runs):
    sound, faulty = (run.metrics["sites"] for run in runs.values())
    assert "None of the 3 sites" in said(runs[0], "site")
    assert "at <east>" in said(runs[5], "site") and "north" not in said(runs[5], "site")
    assert (faulty["<east>"]["offset"], faulty["<east>"]["msd"]) == (approx(5, abs=1), approx(-5, abs=1))
    for site in ("north", "south"):
        assert faulty[site]["mae"] == approx(sound[site]["mae"], abs=0.1)
        assert faulty[site].keys() >= runs[5].metrics["test"].keys()
    assert "<east>" not in (runs[5].folder / "report.html").read_text()


def test_from_three_sites_on_each_is_left_out_and_the_interval_holds_how_they_differ(runs):
    tested = runs[5].exams.query("split == 'test'")
    assert tested.groupby("site")["fold"].nunique().eq(1).all() and tested["fold"].nunique() == 3
    assert "leave-one-site-out" in (runs[5].folder / "report.html").read_text()
    widths = [run.fitted.estimator.blends[FAT].half_width[3] for run in runs.values()]
    assert widths[1] > 1.3 * widths[0]


def test_exclusions_are_counted_and_the_result_without_those_after_a_review_is_given(runs):
    run = runs[5]
    flow = pd.read_csv(run.folder / "tables/participant_flow.csv").set_index("step")["people"]
    steps = [
        "In the table",
        "Excluded, with a reason in the table",
        "Excluded after a look at the errors",
        "Tested, out of fold",
    ]
    assert flow[steps].tolist() == [184, 1, 3, 180]
    tested = run.exams.query("split == 'test'")
    errors = (tested["estimate"] - tested["reference"]).abs()
    assert run.metrics["served"][FAT]["mae"] == approx(errors[tested["exclude"].isna()].mean())
    assert run.metrics["served_before_review"]["mae"] == approx(errors.mean())
    assert f"{errors.mean():.2f}" in said(run, "exclusions") and not said(runs[0], "exclusions")
    assert not run.predictions.dropna(subset="exclude")["used"].any()
    assert "id 17" not in (run.folder / "report.html").read_text()


@pytest.mark.usefixtures("no_export")
def test_a_new_site_is_evaluated_and_recalibrated_from_its_table_and_a_known_one_is_not(
    runs, site_rows, saved, tmp_path, trained_run
):
    run, west = Run(runs[0].folder), saved("west", site_rows("west", 40, 4))
    with pytest.raises(InputError, match="has learned from everybody"):
        run.evaluate(
            saved("renamed", site_rows("north").assign(subject_id=range(60), site="elsewhere")),
            tmp_path / "no",
        )
    with pytest.raises(InputError, match="reads more of a photo"):
        trained_run.evaluate(west, tmp_path / "no")
    report = run.evaluate([west, saved("centre", site_rows("centre", 20))], tmp_path / "report")
    assert report.metrics["sites"]["west"]["msd"] == approx(-4, abs=1.2)
    assert abs(recalibrate(run, west, tmp_path / "new").metrics["served"][FAT]["msd"]) < 0.3
