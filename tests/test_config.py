import json
from dataclasses import asdict

import pytest

from shapednet_tf import InputError
from shapednet_tf.config import Settings, read_config
from shapednet_tf.presets import PRESETS


@pytest.mark.parametrize("preset", PRESETS)
def test_settings_survive_json(preset):
    assert (
        Settings().changed(json.loads(json.dumps(asdict(PRESETS[preset].settings))))
        == PRESETS[preset].settings
    )


def test_a_file_sets_nested_settings(tmp_path):
    text = 'Batch-Size = 8\r\nviews = "Front, back"\r\n[loss]\r\nfat_weight = 3\r\n'
    (path := tmp_path / "fit.toml").write_text(text, encoding="utf-8-sig")
    settings = Settings().changed(read_config(path))
    assert (settings.batch_size, settings.views, settings.loss.fat_weight) == (8, ("front", "back"), 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learnig_rate": 1}, "Did you mean 'learning_rate'"),
        ({"fat_weight": 1}, "Did you mean 'loss.fat_weight'"),
        ({"training": {"epochs": 1}}, "Did you mean 'epochs'"),
        ({"epochs": 0}, "'epochs' cannot be 0"),
        ({"learning_rate": float("nan")}, "'learning_rate' cannot be nan"),
        ({"network": {"height_px": 100}}, "multiple of 32"),
        ({"views": "top"}, "'views' cannot be 'top'"),
    ],
)
def test_mistakes_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        Settings().changed(changes)


def test_a_broken_file_names_its_line(tmp_path):
    (path := tmp_path / "fit.toml").write_text("epochs = 3\nlearning_rate = 0,1\n")
    with pytest.raises(InputError, match=r"fit\.toml.*line 2"):
        read_config(path)
