"""ImageNet backbones as timm publishes them, in safetensors files."""

from collections.abc import Iterator
from pathlib import Path

import keras
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from shapednet_tf.config import Network
from shapednet_tf.errors import InputError
from shapednet_tf.network.blocks import blocks_of

NORM_WEIGHTS = ("weight", "bias", "running_mean", "running_var")


def unit_names(network: Network) -> Iterator[tuple[str, str]]:
    """timm's names for each convolution and its normalisation, in the trunk's order."""
    if network.trunk == "resnet18":
        yield "conv1", "bn1"
        for block in (f"layer{stage}.{number}" for stage in (1, 2, 3, 4) for number in (0, 1)):
            yield from ((f"{block}.conv{n}", f"{block}.bn{n}") for n in (1, 2))
            if block in ("layer2.0", "layer3.0", "layer4.0"):
                yield f"{block}.downsample.0", f"{block}.downsample.1"
        return
    units = ["stem.conv1"]
    for stage, blocks in enumerate(network.blocks):
        units.append(f"stages.{stage}.conv_down")
        units += [f"stages.{stage}.blocks.{block}.conv{n}" for block in range(blocks) for n in (1, 2)]
    yield from ((f"{unit}.conv", f"{unit}.bn") for unit in units)


def load_timm(model: keras.Model, network: Network, path: Path) -> None:
    try:
        tensors = load_file(path)
        if not all(np.isfinite(tensor).all() for tensor in tensors.values()):
            raise InputError(f"{path} is damaged: it holds values that are not numbers.")
        units = blocks_of(model.get_layer("trunk"))
        for (convolution, norm), (conv_name, norm_name) in zip(units, unit_names(network), strict=True):
            assert norm is not None
            convolution.set_weights([tensors[f"{conv_name}.weight"].transpose(2, 3, 1, 0)])
            norm.set_weights([tensors[f"{norm_name}.{name}"] for name in NORM_WEIGHTS])
    except InputError:
        raise
    except SafetensorError as error:
        raise InputError(f"{path} is truncated or is not a safetensors file ({error}).") from None
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{path} does not hold the weights of this preset's {network.trunk} backbone (at {error}). "
            "Choose the preset that it was made for."
        ) from None
