"""Every setting of a run. docs/training.md explains them for users."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import normalise_name

STRICT = ConfigDict(extra="forbid", allow_inf_nan=False)
Side = Annotated[int, Field(ge=32, le=1024, multiple_of=32)]
Fraction = Annotated[float, Field(ge=0, le=1)]
View = Literal["front", "back", "left", "right", "side"]
PresetName = Literal["paper", "cutout", "shape", "resnet", "compact"]

GENTLE_SHARE = 0.02
TYPICAL_OUTPUT = 30  # the learning rates suit values like body fat's, so other targets are scaled to it

YOLOV3_ANCHORS_PX = (
    *((10, 13), (16, 30), (33, 23)),
    *((30, 61), (62, 45), (59, 119)),
    *((116, 90), (156, 198), (373, 326)),
)


@dataclass(frozen=True, config=STRICT)
class Network:
    """The architecture, and how a photo is shown to it. The defaults are the paper's."""

    trunk: Literal["darknet", "resnet18"] = "darknet"
    height_px: Side = 416
    width_px: Side = 416
    # A Darknet's stem has `stem_channels`; each stage halves the map and doubles the channels.
    stem_channels: PositiveInt = 32
    blocks: Annotated[tuple[NonNegativeInt, ...], Field(min_length=3, max_length=5)] = (1, 2, 8, 8, 4)
    head_channels: Annotated[int, Field(ge=4, multiple_of=4)] = 512
    head_pairs: NonNegativeInt = 2
    anchors_px: Annotated[
        tuple[tuple[PositiveFloat, PositiveFloat], ...], Field(min_length=9, max_length=9)
    ] = YOLOV3_ANCHORS_PX
    norm_momentum: Fraction = 0.9
    # These two belong to the starting weights, which set them.
    trunk_slope: Fraction = 0.1
    imagenet_input: bool = False
    fat_start: Literal["glorot", "mean"] = "glorot"
    output_scale: PositiveFloat = 1.0
    log_output: bool = False  # the output layer gives the logarithm, which suits a skewed target
    reads_region: bool = False
    mirror_average: bool = False
    hides_face: bool = False  # in the region, so that it makes no difference whether the face is covered
    # The trunk reads the finder's mask, and the output also reads the person's appearance on grey.
    reads_cutout: bool = False
    # If any, the mask is reduced to this many numbers, and the appearance is not read.
    shape_numbers: NonNegativeInt = 0
    soft_letterbox: bool = True  # a pixel that the photo's edge runs through is a mix of photo and grey
    # The person finder's: at the whole photo, and then at a crop around the person.
    looks: Literal[1, 2] = 1
    # Round the trained weights, so that `predict` can use a CPU's bfloat16 and give the same answers.
    bfloat16_weights: bool = False

    @property
    def size_px(self) -> tuple[int, int]:
        return self.height_px, self.width_px

    @property
    def oversampling(self) -> int:
        """Each closer look at the person needs more detail than the one before."""
        return (2 if self.reads_region else 1) * self.looks

    @property
    def canvas_px(self) -> int:
        return self.oversampling * max(self.height_px, self.width_px)


@dataclass(frozen=True, config=STRICT)
class Loss:
    """The forms and weights of the terms of Eq. 5 and Eq. 6. The defaults are the paper's."""

    xy_weight: NonNegativeFloat = 5.0
    wh_weight: NonNegativeFloat = 5.0
    no_object_weight: NonNegativeFloat = 0.5
    fat_weight: NonNegativeFloat = 1.0
    ignore_iou: Fraction = 0.7
    probability: Literal["squared", "log"] = "squared"
    fat: Literal["relative", "huber"] = "relative"


@dataclass(frozen=True, config=STRICT)
class Augment:
    """Random changes to training pictures. None of them changes a body's proportions."""

    mirror: bool = True
    tilt_deg: Annotated[float, Field(ge=0, le=10)] = 2.0
    jitter: Annotated[float, Field(ge=0, le=0.2)] = 0.03
    colour: Fraction = 0.3
    blur_px: NonNegativeFloat = 0.8
    cover_face: Fraction = 0.0  # the share of pictures with a box, a blur or a sticker over it
    # Reframed, empty, crowded, cropped and turned pictures, for each photo of the cohort.
    made_up: Annotated[float, Field(ge=0, le=4)] = 0.25


@dataclass(frozen=True, config=STRICT)
class Settings:
    preset: PresetName = "paper"
    weights: str | None = None
    views: Annotated[tuple[View, ...], Field(min_length=1)] = ("front",)
    # The measures that are read beside the photos. "auto" takes the usual ones that there are.
    inputs: Literal["auto"] | tuple[str, ...] = ()
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    folds: NonNegativeInt | None = None
    folds_by_site: bool = False  # each fold is one site. `folds = "site"` sets it
    epochs: NonNegativeInt = 1000  # 0 is for `cutout`, which is frozen
    # Unless `epochs` is given, a small cohort gets more of them, to reach this many updates.
    min_steps: NonNegativeInt = 0
    batch_size: PositiveInt = 16
    accumulate: PositiveInt = 1
    learning_rate: PositiveFloat = 1e-4
    weight_decay: NonNegativeFloat = 0.0
    warmup_epochs: NonNegativeInt = 2
    freeze_epochs: NonNegativeInt = 0
    # Train at a small share of the rate, on the starting weights' batch statistics. With "auto", only where
    # those weights already read the cohort well: more training would mostly learn the references' noise.
    gentle: Literal["auto"] | bool = False
    # Whether the person finder stands before the model. With "auto", unless the cohort is all twins.
    finder: Literal["auto"] | bool = False
    # Photos of which stretched, clothed and covered copies are made, to learn to refuse such photos.
    altered_photos: NonNegativeInt = 0
    interval_level: Annotated[float, Field(ge=0.5, lt=1)] = 0.9
    precision: Literal["auto", "float32", "mixed_float16", "mixed_bfloat16"] = "auto"
    xla: Literal["auto"] | bool = "auto"
    tensorboard: bool = False
    network: Network = field(default_factory=Network)
    loss: Loss = field(default_factory=Loss)
    augment: Augment = field(default_factory=Augment)

    @property
    def peak_rate(self) -> float:
        return self.learning_rate * (GENTLE_SHARE if self.gentle is True else 1)

    def changed(self, changes: Mapping[str, Any]) -> "Settings":
        """A copy with `changes`, given as nested tables or dotted names."""
        values = asdict(self)
        known = [name for name, _ in flatten(values)]
        for name, value in flatten(changes):
            if name not in known:
                raise InputError(f"There is no setting '{name}'. {_nearest(name, known)}")
            if isinstance(value, str) and name != "weights":
                words = list(dict.fromkeys(word.strip().lower() for word in value.split(",")))
                value = words if name == "views" else ",".join(words)
                if name == "inputs" and value != "auto":
                    value = [] if value == "none" else words
            if name == "inputs" and isinstance(value, list | tuple):
                value = list(dict.fromkeys(normalise_name(str(word)) for word in value))
            if name == "folds" and value == "site":
                name, value = "folds_by_site", True
            table, _, key = name.rpartition(".")
            (values[table] if table else values)[key] = value
        if values["epochs"] == 0 and not values["network"]["reads_cutout"]:
            raise InputError(
                "The setting 'epochs' cannot be 0: only the cutout and shape presets are fitted without any."
            )
        try:
            return TypeAdapter(Settings).validate_python(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(str(part) for part in first["loc"] if str(part).isidentifier())
            raise InputError(f"The setting '{name}' cannot be {first['input']!r}: {first['msg']}.") from None


def flatten(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def read_config(path: str | Path) -> dict[str, Any]:
    """The settings in a TOML file, by dotted name."""
    try:
        values = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read as a TOML file in UTF-8: {error}") from None
    return {name.lower().replace("-", "_"): value for name, value in flatten(values)}


def given_settings(options: Mapping[str, Any]) -> dict[str, Any]:
    """What a caller asked for, by dotted name: the TOML file under `config`, then the other options."""
    given = {name: str(v) if isinstance(v, Path) else v for name, v in flatten(options) if v is not None}
    return (read_config(given.pop("config")) if "config" in given else {}) | given


def _nearest(name: str, known: list[str]) -> str:
    by_key = {full.rpartition(".")[2]: full for full in known}
    close = difflib.get_close_matches(name.rpartition(".")[2], by_key, n=1, cutoff=0.5)
    return f"Did you mean '{by_key[close[0]]}'?" if close else f"The settings are: {', '.join(known)}."
