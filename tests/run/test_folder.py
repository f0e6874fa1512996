"""format_1.zip is a run that commit 5e6568d made of `twins --count 30 --seed 1`, with training/tiny.toml."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shapednet_tf import InputError, Predictor, Run
from shapednet_tf.images.canvas import read_canvas


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("format_1.zip"), tmp_path / "run")
    return Run.open(tmp_path / "run")


def test_a_run_of_format_1_opens_with_the_same_estimates_and_exports_again(released, twins_table, tmp_path):
    stored, mae = released.predictions, released.metrics["test"]["mae"]
    paths = [twins_table.parent / photo for photo in stored["photo"]]
    canvases = [read_canvas(path, released.settings.network.canvas_px) for path in paths]
    np.testing.assert_allclose(
        released.signatures.inference.read_all([canvases]).estimate, stored["estimate"], atol=0.01
    )
    assert released.evaluate().metrics["test"]["mae"] == pytest.approx(mae)
    for model in (released.predictor, Predictor(released.export(tmp_path / "export"))):
        records = model.predict(paths)
        assert [record["status"] for record in records] == stored["status"].tolist()
        assert model.combine(records[:2])["status"] == records[0]["status"]


@pytest.mark.parametrize("kept", [0, 0.5])
@pytest.mark.parametrize(
    "name",
    [
        "config.json",
        "split.csv",
        "learned.jsonl",
        "history.csv",
        "calibration.npz",
        "predictions.csv",
        "metrics.json",
        "model.keras",
    ],
)
def test_a_damaged_file_is_named_and_never_used(released, twins_table, name, kept):
    content = (released.folder / name).read_bytes()
    # Text is cut at the end of a line, where nothing else would notice.
    half = content[: int(kept * len(content))]
    (released.folder / name).write_bytes(half[: half.rfind(b"\n") + 1])
    with pytest.raises(InputError, match=name):
        run = Run.open(released.folder)
        run.evaluate(twins_table) if name == "learned.jsonl" else run.evaluate()


def test_opening_an_evaluation_writes_nothing_and_keeps_the_margin(released):
    released.evaluate(margin=1.25)
    written = (released.folder / "report.html").stat().st_mtime_ns
    assert Run.open(released.folder).evaluation.metrics["agreement"]["equivalence_margin"] == 1.25
    assert (released.folder / "report.html").stat().st_mtime_ns == written


def test_a_run_keeps_no_lab_column_until_it_is_asked_to_group_by_one(twins_table, tmp_path):
    """With `paper`'s recipe, on a tiny network."""
    from shapednet_tf import train

    rows = pd.read_csv(twins_table)[:20]
    rows = rows.assign(
        photo=[twins_table.parent / photo for photo in rows["photo"]], name="Ana", distance=[2.5, 3.5] * 10
    )
    rows.assign(split=["test"] * 10 + ["validation"] * 2 + ["train"] * 8).to_csv(
        table := tmp_path / "lab.csv", index=False
    )
    tiny = Path(__file__).parents[1] / "training/tiny.toml"
    run = train(table, tmp_path / "run", "paper", config=tiny, epochs=1, reference_method="ADP")
    assert "name" not in run.predictions
    assert "differs from ADP" in run.evaluation.verdict
    assert run.predict(rows["photo"][0])[0]["synthetic"] is True
    assert {
        (run.folder / name).stat().st_mode & 0o077
        for name in ("split.csv", "learned.jsonl", "predictions.csv")
    } == {0}
    assert run.evaluate(groups=["distance"]).tables["subgroups"].query("by == 'Distance'")[
        "group"
    ].tolist() == ["2.5", "3.5"]


@pytest.mark.usefixtures("no_export")
def test_zero_is_a_target_unless_the_loss_is_relative(twins_table, tmp_path):
    from shapednet_tf import Cohort, train

    cohort, tiny = Cohort.read(twins_table), Path(__file__).parents[1] / "training/tiny.toml"
    cohort = cohort.with_table(cohort.table[:20].assign(score=np.arange(20) % 5)).with_target("score")
    with pytest.raises(InputError, match=r"score is 0 in rows 2, 7, 12, 17"):
        train(cohort, tmp_path / "run", "paper", config=tiny)
    run = train(cohort, tmp_path / "run", config=tiny, epochs=1, inputs="none")
    assert np.isfinite(run.predictions["estimate"]).all()
