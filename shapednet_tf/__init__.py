"""ShapedNet for TensorFlow: find the person in a photo and estimate their body fat."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from shapednet_tf.assembly.assemble import assemble
    from shapednet_tf.cohort.check import check_cohort
    from shapednet_tf.cohort.cohort import Cohort
    from shapednet_tf.errors import InputError
    from shapednet_tf.inference.detectors import find_people
    from shapednet_tf.network.model import build_model
    from shapednet_tf.prediction.predictor import Predictor
    from shapednet_tf.prediction.protocol import check_photos
    from shapednet_tf.prediction.shape_table import encode
    from shapednet_tf.report.agreement import agreement
    from shapednet_tf.run.recalibrate import recalibrate
    from shapednet_tf.run.run import Run
    from shapednet_tf.run.train import train
    from shapednet_tf.studies.compare import compare
    from shapednet_tf.twins import write_twins

__version__ = "0.1.0"
__all__ = [
    "Cohort",
    "InputError",
    "Predictor",
    "Run",
    "agreement",
    "assemble",
    "build_model",
    "check_cohort",
    "check_photos",
    "compare",
    "encode",
    "find_people",
    "recalibrate",
    "train",
    "write_twins",
]

# Each name is imported when it is first used, so that nobody waits for TensorFlow without needing it.
_HOMES = {
    "Cohort": "cohort.cohort",
    "InputError": "errors",
    "Predictor": "prediction.predictor",
    "Run": "run.run",
    "agreement": "report.agreement",
    "assemble": "assembly.assemble",
    "compare": "studies.compare",
    "recalibrate": "run.recalibrate",
    "build_model": "network.model",
    "check_cohort": "cohort.check",
    "check_photos": "prediction.protocol",
    "encode": "prediction.shape_table",
    "find_people": "inference.detectors",
    "train": "run.train",
    "write_twins": "twins",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
