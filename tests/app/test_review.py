import shutil
from dataclasses import replace

import pandas as pd
import pytest
from playwright.sync_api import expect

from shapednet_tf import Cohort
from shapednet_tf.app.review import Review
from shapednet_tf.cohort.reviewed import ReviewedCopy


@pytest.fixture
def run_folder(trained_run, twins_table, tmp_path):
    """A copy of the run, whose table lies in a folder of its own."""
    shutil.copytree(trained_run.folder, tmp_path / "run")
    shutil.copytree(twins_table.parent, tmp_path / "lab")
    replace(trained_run.config, cohort=str(tmp_path / "lab/cohort.csv")).save(tmp_path / "run")
    return tmp_path / "run"


def test_the_largest_error_is_shown_with_its_photo_and_can_be_excluded_in_a_copy(
    run_folder, trained_run, visit, start
):
    table = run_folder.parent / "lab/cohort.csv"
    before, tested = table.read_bytes(), trained_run.exams.query("split == 'test'")
    worst = tested.loc[(tested["estimate"] - tested["reference"]).abs().idxmax()]
    page = visit(start(site=Review(run_folder).site()).url)
    card = page.locator("h2:has-text('Largest errors') + article")
    expect(card.locator("h3")).to_have_text(worst["subject_id"])
    card.scroll_into_view_if_needed()
    expect(card.locator("img")).to_be_visible()
    card.get_by_label("Reason").fill("<b>swapped</b>, I think")
    card.get_by_role("button", name="Exclude").click()
    expect(page.locator("#saved")).to_contain_text("cohort_reviewed.csv")

    copy = pd.read_csv(table.with_stem("cohort_reviewed"))
    assert copy.dropna(subset="exclude")[["subject_id", "exclude"]].to_numpy().tolist() == [
        [worst["subject_id"], "after review: <b>swapped</b>, I think"]
    ]
    assert copy.drop(columns="exclude").equals(pd.read_csv(table)) and table.read_bytes() == before

    page = visit(start(site=Review(run_folder).site()).url)
    page.get_by_role("button", name="Put back").click()
    expect(page.locator(".excluded")).to_have_count(0)
    assert pd.read_csv(table.with_stem("cohort_reviewed"))["exclude"].isna().all()


def test_the_copy_keeps_the_tables_own_form_and_never_replaces_another_file(tmp_path):
    (table := tmp_path / "lab.csv").write_text(
        "Our study\n\nPhoto;Body fat (%);Exclude\na.jpg;31,5;no\n\nb.jpg;-2;\n"
    )
    (other := tmp_path / "lab_reviewed.csv").write_text("photo,notes\nz.jpg,mine\n")
    cohort = Cohort.read(table)
    (copy := ReviewedCopy(cohort)).mark(cohort.table["row"][1:], "=blurred")
    assert copy.path.read_text() == "Photo;Body fat (%);Exclude\na.jpg;31,5;no\nb.jpg;-2;'=blurred\n"
    assert copy.path != other and "mine" in other.read_text()
    assert [ReviewedCopy(cohort).reason(row) for row in cohort.table["row"]] == ["", "=blurred"]
    assert Cohort.read(copy.path).without_excluded().table["body_fat_pct"].tolist() == [31.5]
