import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from shapednet_tf import Cohort
from shapednet_tf.network.weights.twins_file import TWINS_WEIGHTS
from shapednet_tf.presets import PRESETS
from shapednet_tf.training.batches import Batches
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.pretrained import find_pretrained
from shapednet_tf.training.refit import fit_fat_output

TOOLS = Path(__file__).parents[2] / "tools"
COMPACT = PRESETS["compact"].settings.changed({"augment.made_up": 0, "network.hides_face": False})


@pytest.fixture(scope="module")
def twins(twins_table):
    rows = Cohort.read(twins_table).table
    with CanvasCache(rows["path"].tolist(), COMPACT.network.canvas_px) as cache:
        yield rows, cache


def error_of(model, batches):
    batch = next(iter(batches.epoch(0)))
    return np.abs(model(batch.pictures)["fat"][:, 0] - batch.truth.fat).mean()


@pytest.mark.parametrize(("target", "most"), [("bmi", 1), ("waist_cm", 4), ("weight_kg", 5)])
def test_the_start_on_twins_reads_other_measures_at_any_output_scale(twins, target, most):
    rows, cache = twins
    model = find_pretrained(COMPACT, target).model(
        COMPACT.changed({"network.output_scale": 3}).network, mean=0
    )
    assert error_of(model, Batches(rows, target, cache, COMPACT, training=False)) < most


@pytest.mark.parametrize(
    ("relabel", "suited", "most"),
    [(lambda fat: fat, True, 4), (lambda fat: fat + 3, False, 4), (lambda fat: 70 - fat, False, 5)],
)
def test_the_output_is_refitted_and_suits_only_a_cohort_that_it_already_read(twins, relabel, suited, most):
    rows, cache = twins
    rows = rows.assign(body_fat_pct=relabel(rows["body_fat_pct"]))
    model = find_pretrained(COMPACT, "body_fat_pct").model(COMPACT.network, mean=0)
    batches = Batches(rows, "body_fat_pct", cache, COMPACT, training=False)
    assert fit_fat_output(model, COMPACT.network, batches) == suited
    assert error_of(model, batches) < most


def test_the_report_states_the_rate_of_a_gentle_run(trained_run):
    assert trained_run.history["gentle"].all()
    assert trained_run.history["learning_rate"].max() == pytest.approx(1e-5, rel=0.01)
    assert "The learning rate rose to 1e-05" in (trained_run.folder / "report.html").read_text()


@pytest.mark.slow
def test_the_pretraining_tool_writes_weights_shaped_like_the_shipped_ones(tmp_path):
    out = tmp_path / "weights.npz"
    command = [TOOLS / "pretrain_compact.py", tmp_path, "--twins", "50", "--epochs", "2", "--out", out]
    subprocess.run([sys.executable, *command], check=True)
    made, shipped = np.load(out), np.load(TWINS_WEIGHTS)
    assert {name: made[name].shape for name in made} == {name: shipped[name].shape for name in shipped}
    assert made["names"].tolist() == shipped["names"].tolist()
    assert np.isfinite(made["kernel"]).all()
    assert made["kernel"].any()


@pytest.mark.slow
def test_steadying_changes_the_fat_output_and_nothing_else(tmp_path):
    out = tmp_path / "weights.npz"
    subprocess.run([sys.executable, TOOLS / "steady_output.py", "--twins", "6", "--out", out], check=True)
    made, shipped = np.load(out), np.load(TWINS_WEIGHTS)
    assert [name for name in made if not np.array_equal(made[name], shipped[name])] == ["kernel", "bias"]
    assert made["names"][(made["kernel"] != shipped["kernel"]).any(axis=0)].tolist() == ["body_fat_pct"]
