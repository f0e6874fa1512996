from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from PIL import Image, ImageOps
from safetensors.numpy import load_file, save_file

from shapednet_tf import InputError, build_model
from shapednet_tf.config import Network
from shapednet_tf.network.blocks import blocks_of
from shapednet_tf.network.weights.timm_file import load_timm, unit_names
from shapednet_tf.presets import PRESETS

RESNET = PRESETS["resnet"].settings.changed({"network": {"height_px": 224, "width_px": 224}}).network
# COCO photos, and the ImageNet classes that name what is in them.
SUBJECTS = {
    "train2017/000000000034.jpg": {340},  # zebra
    "train2017/000000000030.jpg": {883},  # vase
    "val2017/000000000285.jpg": {294},  # brown bear
    "val2017/000000000776.jpg": {850},  # teddy
}


@pytest.fixture(scope="module")
def resnet_file():
    try:
        return Path(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    except OSError:
        pytest.skip("the Hugging Face hub cannot be reached")


def test_the_hubs_classifier_on_our_trunk_names_what_it_sees(resnet_file, data):
    load_timm(model := build_model(RESNET), RESNET, resnet_file)
    photos = [
        ImageOps.fit(Image.open(data / "coco_people" / name).convert("RGB"), (224, 224)) for name in SUBJECTS
    ]
    features = np.mean(model.get_layer("trunk")(np.array(photos, "float32") / 255)[-1], axis=(1, 2))
    tensors = load_file(resnet_file)
    classes = (features @ tensors["fc.weight"].T + tensors["fc.bias"]).argmax(axis=1)
    assert [{found} for found in classes.tolist()] == list(SUBJECTS.values())


def test_a_darknet_in_timms_layout_fills_every_unit(tmp_path):
    network, random = (
        Network(height_px=32, width_px=32, stem_channels=2, head_channels=8),
        np.random.default_rng(0),
    )
    model, tensors = build_model(network), {}
    units = list(zip(blocks_of(model.get_layer("trunk")), unit_names(network), strict=True))
    assert (len(units), units[-1][1]) == (52, ("stages.4.blocks.3.conv2.conv", "stages.4.blocks.3.conv2.bn"))
    for (convolution, _), (conv, norm) in units:
        size, _, inputs, outputs = convolution.kernel.shape
        tensors[f"{conv}.weight"] = random.random((outputs, inputs, size, size), "float32")
        for name in ("weight", "bias", "running_mean", "running_var"):
            tensors[f"{norm}.{name}"] = random.random(outputs, "float32")
    save_file(tensors, path := tmp_path / "model.safetensors")
    load_timm(model, network, path)
    for (convolution, layer), (conv, norm) in units:
        assert convolution.kernel.numpy()[0, -1, 0, -1] == tensors[f"{conv}.weight"][-1, 0, 0, -1]
        np.testing.assert_array_equal(layer.moving_variance, tensors[f"{norm}.running_var"])

    with pytest.raises(InputError, match=r"model\.safetensors does not hold .* resnet18"):
        load_timm(build_model(RESNET), RESNET, path)
    path.write_bytes(path.read_bytes()[:-10])
    with pytest.raises(InputError, match=r"model\.safetensors is truncated"):
        load_timm(model, network, path)
