"""Where the weights start: what `--weights` can name."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
import pandas as pd

from shapednet_tf.config import Network, Settings
from shapednet_tf.errors import InputError
from shapednet_tf.estimator.estimator import Estimator
from shapednet_tf.evaluation import training_subjects
from shapednet_tf.network.model import build_model, parts_of
from shapednet_tf.network.weights.darknet_file import load_darknet, read_layout
from shapednet_tf.network.weights.hub import download
from shapednet_tf.network.weights.shape_file import load_shape, shape_readout
from shapednet_tf.network.weights.timm_file import load_timm
from shapednet_tf.network.weights.twins_file import (
    OUTLINE_WEIGHTS,
    TWINS_WEIGHTS,
    Readout,
    load_outline,
    load_twins,
    twins_readout,
)
from shapednet_tf.presets import PRESETS, TWINS_TERMS
from shapednet_tf.progress import say
from shapednet_tf.run import folder as run_files
from shapednet_tf.run.folder import RunFolder, run_folder_of
from shapednet_tf.schema.shapes import SHAPE_WEIGHTS, shipped_encoder_id
from shapednet_tf.training.shipped import ready_fitted, ready_on_shapes
from shapednet_tf.training.stored import load_fitted, stored_model

CHOICES = (
    "--weights takes Darknet's yolov3.weights or darknet53.conv.74, a name on the Hugging Face hub "
    f"({PRESETS['paper'].weights} or {PRESETS['resnet'].weights}), a model.safetensors copied from there, an "
    "earlier run, or none for random weights. --preset compact needs no download."
)
OWN_FILE = "The starting weights were named by whoever fitted this model, and keep their own terms."
LAYERS = ("trunk", "stem_channels", "blocks", "head_channels", "head_pairs", "reads_cutout", "shape_numbers")
TRAVELS = ("trunk_slope", "imagenet_input", "anchors_px")  # with a trained backbone and heads
SIZE = ("height_px", "width_px")


@dataclass(frozen=True)
class Pretrained:
    words: str = "random weights"
    load: Callable[[keras.Model, Network], None] = lambda model, network: None
    file: Path | None = None
    network: dict[str, Any] = field(default_factory=dict)  # settings that travel with the weights
    trained_on: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=training_subjects.COLUMNS))
    knows_bodies: bool = False  # the backbone was trained for this job, if perhaps for another target
    readout: Readout | None = None  # the outputs that were trained with the backbone
    earlier: dict[str, np.ndarray] = field(default_factory=dict)  # an earlier run's regressions on the photo
    ready: Estimator | None = None  # where the network is the one that `ready` reads
    encoder_id: str = ""  # where its features are a shape table's numbers
    terms: str = "Training started from random weights."

    @property
    def sha256(self) -> str:
        if self.file is None:
            return ""
        with self.file.open("rb") as weights:
            return hashlib.file_digest(weights, "sha256").hexdigest()

    def refits_output(self, network: Network) -> bool:
        return self.knows_bodies and network.fat_start == "mean"

    def model(self, network: Network, mean: float) -> keras.Model:
        model = build_model(network)
        if network.fat_start == "mean":
            model.get_layer("fat").bias.assign([mean / network.output_scale])
        self.load(model, network)
        return model


def preset_of(weights: str | None) -> str | None:
    """The preset that these weights were made for, where their name tells."""
    if weights is None or weights.lower() == "none":
        return None
    if named := next((name for name, preset in PRESETS.items() if preset.weights == weights), None):
        return named
    if folder := run_folder_of(weights):
        return RunFolder(folder).config.settings.preset
    return "paper" if Path(weights).is_file() and Path(weights).suffix != ".safetensors" else None


def find_pretrained(settings: Settings, target: str) -> Pretrained:
    weights = settings.weights or PRESETS[settings.preset].weights
    if settings.weights is None and settings.preset == "paper":
        say(f"Starting from the hub's {weights}. The paper's own start is --weights yolov3.weights.")
    if weights.lower() == "none":
        return Pretrained()
    if weights == "twins":
        return (
            _for_shapes(settings.network)
            if settings.network.shape_numbers
            else _from_twins(settings.network, target)
        )
    if folder := run_folder_of(weights):
        return _from_run(folder, settings.network, target)
    path = Path(weights)
    if path.is_file():
        is_timm = path.suffix == ".safetensors"
        return (
            _from_timm(path, "an ImageNet trunk", settings.network)
            if is_timm
            else _from_darknet(path, settings)
        )
    if not re.fullmatch(r"timm/[\w.-]+", weights):
        raise InputError(f"{weights} does not exist. {CHOICES}")
    return _from_timm(download(weights, CHOICES), f"the ImageNet backbone {weights}", settings.network)


def _from_timm(path: Path, words: str, network: Network) -> Pretrained:
    preset = PRESETS["resnet" if network.trunk == "resnet18" else "paper"]
    terms = preset.terms if preset.weights in words else OWN_FILE
    return Pretrained(words, partial(load_timm, path=path), path, dict(preset.trained_with), terms=terms)


def _from_darknet(path: Path, settings: Settings) -> Pretrained:
    _, parts, _ = read_layout(path)
    _require_shape(path, settings.network, Network(), LAYERS)
    words = "YOLOv3's weights" if "heads" in parts else "Darknet-53's weights"
    trained_with = {"trunk_slope": 0.1, "imagenet_input": False}
    return Pretrained(words, lambda model, _: load_darknet(model, path), path, trained_with, terms=OWN_FILE)


def _from_twins(network: Network, target: str) -> Pretrained:
    compact = PRESETS["cutout" if network.reads_cutout else "compact"].settings.network
    path = OUTLINE_WEIGHTS if network.reads_cutout else TWINS_WEIGHTS
    _require_shape("The start on twins", network, compact, LAYERS)
    readout = twins_readout(path)
    # An output has a weight for each place in the picture, so it suits one size alone.
    same_size = network.size_px == compact.size_px

    def load(model: keras.Model, network: Network) -> None:
        (load_outline if network.reads_cutout else load_twins)(model)
        if same_size and target in readout.names:
            column = [readout.names.index(target)]
            kernel, fat = readout.kernel[:, column], model.get_layer("fat")
            kernel = np.pad(kernel, ((0, fat.kernel.shape[0] - len(kernel)), (0, 0)))  # for the appearance
            fat.set_weights([part / network.output_scale for part in (kernel, readout.bias[column])])

    trained_with = {name: getattr(compact, name) for name in TRAVELS}
    return Pretrained(
        "weights pretrained on twins",
        load,
        path,
        trained_with,
        knows_bodies=True,
        terms=TWINS_TERMS,
        readout=readout if same_size else None,
        ready=ready_fitted().estimator if path == OUTLINE_WEIGHTS and same_size else None,
    )


def _for_shapes(network: Network) -> Pretrained:
    preset = PRESETS["shape"]
    if network != replace(
        preset.settings.network, output_scale=network.output_scale, log_output=network.log_output
    ):
        raise InputError(
            "Shape numbers are the same in every lab, so their network has no settings to change."
        )
    return Pretrained(
        "weights pretrained on twins",
        lambda model, _: load_shape(model),
        SHAPE_WEIGHTS,
        knows_bodies=True,
        readout=shape_readout(),
        ready=ready_on_shapes().estimator,
        encoder_id=shipped_encoder_id(),
        terms=preset.terms,
    )


def _from_run(folder: Path, network: Network, target: str) -> Pretrained:
    run = RunFolder(folder)
    config = run.config
    earlier, same_target = config.settings.network, config.network_target == target
    _require_shape(folder, network, earlier, LAYERS + SIZE)
    source = stored_model(run)
    parts = [part.name for part in parts_of(source)] + (["fat"] if same_target else [])
    kept = (*TRAVELS, *(["output_scale"] if same_target else []))
    frozen = not PRESETS[config.settings.preset].settings.epochs

    def load(model: keras.Model, _: Network) -> None:
        for part in parts:
            model.get_layer(part).set_weights(source.get_layer(part).get_weights())

    found = Pretrained(
        "an earlier model fitted on twins" if config.synthetic else "an earlier model",
        load,
        folder / run_files.MODEL,
        {name: asdict(earlier)[name] for name in kept},
        run.trained_on,
        knows_bodies=True,
        terms=f"The earlier model is under its own cohort's terms. {config.start_terms}",
        readout=twins_readout(OUTLINE_WEIGHTS) if frozen else None,
        ready=ready_fitted().estimator if frozen and not config.settings.epochs else None,
        earlier=_photo_kernels(run, source) if frozen else {},
    )
    if not config.encoder_id:
        return found
    if (shipped := _for_shapes(network)).encoder_id != config.encoder_id:
        raise InputError(
            f"{folder} reads encoder {config.encoder_id}, and this release {shipped.encoder_id}. Leave out "
            "--weights."
        )
    return replace(
        found, load=shipped.load, readout=shipped.readout, ready=shipped.ready, encoder_id=shipped.encoder_id
    )


def _photo_kernels(run: RunFolder, model: keras.Model) -> dict[str, np.ndarray]:
    """For each target of a frozen run, its coefficients [features, views] for the photo alone."""
    output = model.get_layer("fat").get_weights()[0]
    return {
        name: output if its.is_network_output else its.photo_kernel[:, : len(output), 0].T
        for name, its in load_fitted(run, len(output) + 1).estimator.regressions.items()
    }


def _require_shape(path: Path | str, ours: Network, theirs: Network, names: tuple[str, ...]) -> None:
    for name in names:
        if getattr(ours, name) != getattr(theirs, name):
            raise InputError(
                f"{path} does not fit this network: its {name} is {getattr(theirs, name)}, not "
                f"{getattr(ours, name)}. Use the preset and settings it was made with, or --weights none."
            )
