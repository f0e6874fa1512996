import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shapednet_tf import InputError, Predictor, Run


@pytest.fixture
def earliest(released):
    return Run.open(released / "format_1/run")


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
def test_a_damaged_file_is_named_and_never_used(earliest, twins_table, name, kept):
    content = (earliest.folder / name).read_bytes()
    # Text is cut at the end of a line, where nothing else would notice.
    half = content[: int(kept * len(content))]
    (earliest.folder / name).write_bytes(half[: half.rfind(b"\n") + 1])
    with pytest.raises(InputError, match=name):
        run = Run.open(earliest.folder)
        run.evaluate(twins_table) if name == "learned.jsonl" else run.evaluate()


@pytest.mark.parametrize("name", ["estimator.npz", "checks.npz"])
def test_numbers_that_are_not_the_runs_own_are_never_used(trained_run, tmp_path, name):
    folder = shutil.copytree(
        trained_run.folder, tmp_path / "run", ignore=shutil.ignore_patterns("saved_model")
    )
    arrays = dict(np.load(folder / name))
    key = next(key for key in arrays if key.endswith(("half_width", "trait_lines")))
    np.savez(folder / name, **arrays | {key: arrays[key] / 2})
    with pytest.raises(InputError, match=f"{name} is not part of model {trained_run.model_id}"):
        Run.open(folder).export(tmp_path / "export")


def test_a_litert_file_or_an_export_that_is_not_the_models_own_is_never_used(trained_run, released, tmp_path):
    folder = shutil.copytree(trained_run.folder, tmp_path / "run")
    assert Predictor(folder).model_id == trained_run.model_id == trained_run.metrics["model_id"]
    content = bytearray((path := folder / "saved_model/1/assets.extra/shapednet.tflite").read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"shapednet\.tflite is .* damaged, or is another model's"):
        Predictor(folder)
    shutil.copytree(released / "format_3/run/saved_model/1", folder / "saved_model/2")
    with pytest.raises(InputError, match=f"the run around it is {trained_run.model_id}"):
        Predictor(folder)


def test_opening_an_evaluation_writes_nothing_and_keeps_the_margin(earliest):
    earliest.evaluate(margin=1.25)
    written = (earliest.folder / "report.html").stat().st_mtime_ns
    assert Run.open(earliest.folder).evaluation.metrics["agreement"]["equivalence_margin"] == 1.25
    assert (earliest.folder / "report.html").stat().st_mtime_ns == written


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
    assert "against ADP" in run.evaluation.title
    assert run.predict(rows["photo"][0])[0]["synthetic"] is True
    assert {
        (run.folder / name).stat().st_mode & 0o077
        for name in ("split.csv", "learned.jsonl", "predictions.csv", "exams.csv")
    } == {0}
    assert run.evaluate(groups=["distance"]).tables["subgroups_of_photos"].query("by == 'Distance'")[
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
