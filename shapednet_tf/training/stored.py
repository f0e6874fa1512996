"""What a fit adds to its network, in a run's folder."""

from pathlib import Path

from shapednet_tf.inference.calibrated import Calibrated
from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.estimators import Estimators
from shapednet_tf.inference.intervals import Intervals
from shapednet_tf.run.folder import CALIBRATION, ESTIMATORS, INTERVALS, RunFolder


def save_fitted(fitted: Calibrated, folder: Path) -> None:
    fitted.estimators.save(folder / ESTIMATORS)
    fitted.intervals.save(folder / INTERVALS)
    fitted.calibration.save(folder / CALIBRATION)  # last, as it marks the training as done


def load_fitted(run: RunFolder) -> Calibrated:
    with run.reading(CALIBRATION) as file:
        calibration = Calibration.load(file)
    if run.config.format_version < 3 and not (run.path / ESTIMATORS).exists():
        return Calibrated(calibration, Estimators(run.config.targets), Intervals.of_one_width(calibration))
    with run.reading(ESTIMATORS) as file:
        estimators = Estimators.load(file)
    with run.reading(INTERVALS) as file:
        return Calibrated(calibration, estimators, Intervals.load(file))
