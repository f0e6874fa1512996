import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pytest

from shapednet_tf import Cohort
from shapednet_tf.config import read_config
from shapednet_tf.presets import PRESETS
from shapednet_tf.training.batches import Batches
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.devices import find_devices
from shapednet_tf.training.pretrained import Pretrained
from shapednet_tf.training.step import Trainer


@pytest.fixture(scope="module")
def settings(tiny):
    return (
        PRESETS["compact"].settings.changed(read_config(tiny)).changed({"epochs": 60, "learning_rate": 0.01})
    )


@pytest.fixture(scope="module")
def batch(settings, small_table):
    rows = Cohort.read(small_table).table
    with CanvasCache(rows["path"].tolist(), settings.network.canvas_px) as cache:
        return next(iter(list(Batches(rows, "body_fat_pct", cache, settings, training=True).epoch(1))))


def trainer_for(settings, **changes):
    keras.utils.set_random_seed(0)
    model = Pretrained().model(settings.network, mean=30)
    return Trainer(model, settings.changed(changes), 1, find_devices())


@pytest.mark.parametrize("precision", ["mixed_float16", "mixed_bfloat16"])
def test_the_gpu_path_compiles_and_learns(settings, batch, precision):
    trainer = trainer_for(settings, precision=precision, xla=True, accumulate=2)
    first, *_, last = (trainer.train(batch) for _ in range(60))
    assert trainer.model.get_layer("trunk").get_layer("conv1").compute_dtype == precision.removeprefix(
        "mixed_"
    )
    assert last["loss_fat"] < first["loss_fat"] / 3
    assert last["loss_object"] < first["loss_object"] / 2
    assert keras.config.dtype_policy().name == "float32"


def test_a_frozen_trunk_keeps_its_weights_and_statistics_and_accumulating_changes_no_update(settings, batch):
    whole, in_pieces = trainer_for(settings), trainer_for(settings, accumulate=4)
    before = whole.model.get_layer("trunk").get_weights()
    for trainer in (whole, in_pieces):
        trainer.freeze_backbone(True)
        for _ in range(3):
            trainer.train(batch)
    np.testing.assert_equal(whole.model.get_layer("trunk").get_weights(), before)
    kernel, in_pieces_kernel = (t.model.get_layer("fat").kernel.numpy() for t in (whole, in_pieces))
    assert kernel.any()
    np.testing.assert_allclose(in_pieces_kernel, kernel, atol=1e-5)

    whole.freeze_backbone(False)
    whole.train(batch)
    assert not any(map(np.array_equal, whole.model.get_layer("trunk").get_weights(), before))


def test_gentle_training_keeps_every_statistic_and_moves_the_weights_less(settings, batch):
    moved = []
    for gentle in (True, False):
        trainer = trainer_for(settings, gentle=gentle)
        statistics = [v.numpy() for v in trainer.model.non_trainable_variables]
        for _ in range(4):
            trainer.train(batch)
        assert all(map(np.array_equal, trainer.model.non_trainable_variables, statistics)) == gentle
        moved.append(np.abs(trainer.model.get_layer("trunk").get_layer("conv1_norm").gamma.numpy() - 1).max())
    assert 0 < moved[0] < moved[1] / 10


def cluster_of_two():
    """The environments of two workers on this machine."""
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        cluster = {"worker": [f"127.0.0.1:{server.getsockname()[1]}" for server in (a, b)]}
    tasks = ({"cluster": cluster, "task": {"type": "worker", "index": index}} for index in (0, 1))
    return [os.environ | {"TF_CONFIG": json.dumps(task)} for task in tasks]


@pytest.mark.slow
def test_more_devices_give_the_loss_and_update_of_one(small_table, tiny, tmp_path):
    def start(name, logical, env=None):
        probe = Path(__file__).with_name("few_steps.py")
        return subprocess.Popen([sys.executable, probe, small_table, tiny, logical, tmp_path / name], env=env)

    workers = [start(f"worker{index}", "1", env) for index, env in enumerate(cluster_of_two())]
    assert [process.wait(300) for process in (start("one", "1"), start("two", "2"), *workers)] == [0] * 4
    one, *others = (np.load(tmp_path / f"{name}.npz") for name in ("one", "two", "worker0", "worker1"))
    for other in others:
        assert (one["devices"], other["devices"]) == (1, 2)
        np.testing.assert_allclose(other["losses"], one["losses"], rtol=1e-4)
        np.testing.assert_allclose(other["update"], one["update"], atol=1e-3 * np.abs(one["update"]).max())
        assert other["finite_after_overflow"]


@pytest.mark.slow
def test_a_killed_worker_resumes_and_only_the_chief_reports(fit_command, tmp_path):
    def start():
        command = [*fit_command, "--out", tmp_path, "--epochs", "10", "--resume"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return [subprocess.Popen(command, env=env, **pipes) for env in cluster_of_two()]

    chief, worker = start()
    assert any("Epoch 2/" in line for line in chief.stderr)
    worker.kill()
    chief.kill()
    chief.communicate(), worker.communicate()
    processes = start()
    (report, log), (silence, _) = (process.communicate(timeout=300) for process in processes)
    assert [process.returncode for process in processes] == [0, 0], log
    assert "Resuming after epoch" in log
    assert ("SavedModel" in report, silence) == (True, "")
    assert pd.read_csv(tmp_path / "history.csv")["epoch"].tolist() == list(range(1, 11))
