import keras
import numpy as np
import pytest

from shapednet_tf import InputError, build_model
from shapednet_tf.network.folding import fold, round_to_bfloat16
from shapednet_tf.network.schedule import learning_rate_schedule
from shapednet_tf.network.weights.keras_file import load_model, save_model
from shapednet_tf.presets import PRESETS

COMPACT = PRESETS["compact"].settings.network


def shaken(model):
    """Give the layers that start at zero or one other values, so that a mix-up shows."""
    random = np.random.default_rng(0)
    model.set_weights(
        [w + random.uniform(0, 0.02, w.shape) - 0.01 * (w.ndim > 1) for w in model.get_weights()]
    )
    return model


def pictures(network):
    return np.random.default_rng(1).random((2, network.height_px, network.width_px, 3), "float32")


def test_paper_has_the_papers_parameters_and_maps():
    model = build_model("paper")
    assert model.count_params() == 61_749_399
    assert model.get_layer("trunk").count_params() == 40_620_640
    assert model.get_layer("fat").kernel.shape == (173_056, 1)
    shapes = [model.output[f"stride{stride}"].shape[1:] for stride in (32, 16, 8)]
    assert shapes == [(13, 13, 18), (26, 26, 18), (52, 52, 18)]


def test_unknown_preset_names_the_choices():
    with pytest.raises(InputError, match="paper, resnet, compact"):
        build_model("small")


@pytest.mark.parametrize("preset", ["compact", "resnet"])
def test_folding_batch_norm_changes_no_output(preset):
    network = PRESETS[preset].settings.network
    model = shaken(build_model(network))
    expected, found = model(pictures(network)), fold(model, network)(pictures(network))
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-4 * np.abs(expected[name]).max())


def test_rounded_weights_are_bfloat16_numbers_once_folded():
    model = shaken(build_model(COMPACT))
    model.get_layer("trunk").get_layer("conv2_norm").gamma.assign(np.arange(48) / 24)  # one is zero
    before = model(pictures(COMPACT))["features"]
    round_to_bfloat16(model)
    for weights in fold(model, COMPACT).get_layer("trunk").get_weights():
        np.testing.assert_allclose(weights.astype("bfloat16").astype("float32"), weights, 1e-6, 1e-7)
    np.testing.assert_allclose(model(pictures(COMPACT))["features"], before, atol=0.02 * np.abs(before).max())


def test_saved_model_opens_in_plain_keras_and_here(tmp_path):
    model = shaken(build_model(COMPACT))
    save_model(model, path := tmp_path / "model.keras")
    for again in (keras.saving.load_model(path), load_model(path, COMPACT)):
        np.testing.assert_array_equal(again(pictures(COMPACT))["fat"], model(pictures(COMPACT))["fat"])
    path.write_bytes(path.read_bytes()[:9999])
    with pytest.raises(InputError, match=r"model\.keras is truncated"):
        load_model(path, COMPACT)


@pytest.mark.filterwarnings("ignore:Skipping nested container")
def test_opening_a_model_runs_no_code_from_it(tmp_path):
    mark = tmp_path / "ran"
    x = keras.Input((1,))
    layer = keras.layers.Lambda(lambda x, to: (open(to, "w").close(), x)[1], arguments={"to": str(mark)})  # noqa: PTH123
    keras.Model(x, layer(x)).save(tmp_path / "model.keras")
    mark.unlink()
    with pytest.raises(InputError, match="does not match"):
        load_model(tmp_path / "model.keras", COMPACT)
    assert not mark.exists()


def test_papers_rate_warms_up_for_two_epochs_and_ends_at_zero():
    rate = learning_rate_schedule(PRESETS["paper"].settings, steps_per_epoch=10)
    found = [float(rate(step)) for step in (0, 10, 20, 5010, 10_000)]
    assert found == pytest.approx([0, 5e-5, 1e-4, 5e-5, 0], abs=1e-9)
