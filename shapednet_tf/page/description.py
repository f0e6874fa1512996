"""All that the page knows of a model and of the package's rules.

It has no words or limits of its own for those.
"""

from collections.abc import Mapping
from typing import Any

from shapednet_tf.images.photos import JPEG_RATIOS, MAX_BYTES
from shapednet_tf.report.terms import BODY_FAT_SCALE, Terms, sentence
from shapednet_tf.schema.checks import CHECKS, OF_EXAM, TITLES
from shapednet_tf.schema.measures import UNITS, measure_of
from shapednet_tf.schema.records import CHANGE_LEVEL, context_fields, estimate_fields, normal_reach
from shapednet_tf.schema.shapes import SHAPE_COLUMNS
from shapednet_tf.schema.views import facings_of

MOST_PHOTOS = 6  # two takes of three views
TURNING_ORDER = ("front", "side", "back")
OF_EXPORT = ("model_id", "encoder_id", "synthetic", "canvas_px", "glance_px")
IN_WORDS = ("notice", "notices", "view_names", "estimator_names", "sex_codes")  # for the outputs of LiteRT


def describe(about: Mapping[str, Any], name: str) -> dict[str, Any]:
    """`about` is an export's shapednet.json."""
    return {key: about.get(key) for key in (*OF_EXPORT, *IN_WORDS)} | {
        "name": name,
        "title": f"{sentence(Terms(about['target']).quantity)} from a photo",
        "level": f"{100 * about['interval_level']:g}",
        "facings": sorted(facings_of(about["views"]), key=TURNING_ORDER.index),
        "targets": about["targets"],
        "inputs": list(map(_input, about["inputs"])),
        "quantities": [
            _named(quantity)
            | dict(
                zip(
                    ("value", "low", "high", "percentile", "alone"),
                    (*keys, *context_fields(quantity)),
                    strict=True,
                )
            )
            | {"unit": Terms(quantity).value_unit, "scale": Terms(quantity).is_body_fat and BODY_FAT_SCALE}
            for quantity, keys in estimate_fields(about["quantities"]).items()
        ],
        # By each check's number, which counts from 1.
        "checks": [None]
        + [
            {"status": check.status, "sign": check.sign, "reason": reason, "instruction": check.instruction}
            for check, reason in zip(CHECKS, about["check_reasons"][1:], strict=False)
        ],
    }


def rules() -> dict[str, Any]:
    return {
        "max_bytes": MAX_BYTES,
        "most_photos": MOST_PHOTOS,
        "jpeg_ratios": JPEG_RATIOS,
        "causes": {status: sentence(title) for status, title in TITLES.items()},
        "of_exam": sorted({check.status for check in OF_EXAM}),
        "units": {unit: size for unit, (_, size) in UNITS.items()},
        "change": {"level": f"{100 * CHANGE_LEVEL:g}", "reach": normal_reach(CHANGE_LEVEL)},
        "shape_columns": SHAPE_COLUMNS,
    }


def _named(name: str) -> dict[str, Any]:
    return {"name": name, "label": sentence(Terms(name).quantity), "words": Terms(name).quantity}


def _input(name: str) -> dict[str, Any]:
    measure = measure_of(name)
    return _named(name) | {"unit": measure.unit, "low": max(measure.low, 0), "high": min(measure.high, 1e9)}
