"""Each preset as one record: its settings, and its pretrained weights with their normalisation and terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from shapednet_tf.config import Augment, Network, Settings
from shapednet_tf.errors import InputError
from shapednet_tf.schema.shapes import SHAPE_NUMBERS

PERSON_ANCHORS_PX = (
    *((8, 24), (14, 28), (12, 40)),
    *((24, 44), (16, 60), (32, 64)),
    *((48, 96), (44, 160), (92, 160)),
)
IMAGENET_TERMS = "It learned from ImageNet-1k, whose photos have terms of their own."
TWINS_TERMS = (
    "The backbone pretrained on twins ships with this package. Twins are built on Anny and MakeHuman (CC0), "
    "NHANES (public domain), and coefficients from BodyM, whose data are CC BY-NC 4.0: non-commercial."
)
READY_TERMS = (
    "The coefficients of the ready model were fitted on BodyM (Ruiz and others, 2022; CC BY-NC 4.0: "
    "non-commercial), on twins and on NHANES."
)


@dataclass(frozen=True)
class Preset:
    settings: Settings
    weights: str  # as `--weights` would name them
    terms: str  # of those weights, for the model card
    trained_with: Mapping[str, Any] = field(default_factory=dict)  # under other settings they are wrong
    from_random: Mapping[str, Any] = field(default_factory=dict)  # the settings for `--weights none`


_SMALL = Settings().changed(
    {
        "warmup_epochs": 1,
        "finder": "auto",
        "inputs": "auto",
        "altered_photos": 250,
        "network": {
            "height_px": 192,
            "width_px": 128,
            "head_channels": 64,
            "head_pairs": 0,
            "anchors_px": PERSON_ANCHORS_PX,
            "fat_start": "mean",
            "reads_region": True,
            "hides_face": True,
            "mirror_average": True,
        },
        "loss": {"wh_weight": 100, "fat_weight": 2, "probability": "log", "fat": "huber"},
        "augment": {"made_up": 0.6, "cover_face": 0.25},
    }
)
_COMPACT = _SMALL.changed(
    {
        "preset": "compact",
        "epochs": 10,
        "min_steps": 300,
        "learning_rate": 5e-4,
        "gentle": "auto",
        "loss": {"fat_weight": 4},
        "network": {"stem_channels": 24, "blocks": (1, 2, 3, 2)},
    }
)
_CUTOUT = _COMPACT.changed(
    {
        "preset": "cutout",
        "finder": True,
        "altered_photos": 64,
        "epochs": 0,
        "min_steps": 0,
        "network": {"reads_cutout": True, "looks": 2},
    }
)
_EVERYTHING_TO_LEARN = {"epochs": 30, "min_steps": 1500, "learning_rate": 2e-3, "gentle": False}
_RESNET_INPUT = {"trunk_slope": 0.0, "imagenet_input": True}

PRESETS = {
    "paper": Preset(
        Settings(
            finder="auto",
            inputs="auto",
            network=Network(bfloat16_weights=True),
            augment=Augment(cover_face=0.25),
        ),
        "timm/darknet53.c2ns_in1k",
        f"timm's Darknet-53 is under the licence on its page of the Hugging Face hub. {IMAGENET_TERMS}",
        trained_with={"trunk_slope": 0.01, "imagenet_input": True},
    ),
    "resnet": Preset(
        _SMALL.changed(
            {
                "preset": "resnet",
                "epochs": 15,
                "min_steps": 240,
                "learning_rate": 1e-3,
                "network": {"trunk": "resnet18", **_RESNET_INPUT},
            }
        ),
        "timm/resnet18.a1_in1k",
        f"timm's ResNet-18 is Apache-2.0. {IMAGENET_TERMS}",
        trained_with=_RESNET_INPUT,
    ),
    "compact": Preset(_COMPACT, "twins", TWINS_TERMS, from_random=_EVERYTHING_TO_LEARN),
    "cutout": Preset(_CUTOUT, "twins", TWINS_TERMS),
    "shape": Preset(
        _CUTOUT.changed({"preset": "shape", "altered_photos": 0, "network.shape_numbers": SHAPE_NUMBERS}),
        "twins",
        f"{TWINS_TERMS} {READY_TERMS}",
    ),
}


def preset_named(name: str) -> Preset:
    if (key := str(name).strip().lower()) not in PRESETS:
        raise InputError(f"There is no preset '{name}'. Choose from {', '.join(PRESETS)}.")
    return PRESETS[key]
