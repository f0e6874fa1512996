"""What a report needs to know about the run behind its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from shapednet_tf.config import Settings


@dataclass(frozen=True)
class RunFacts:
    """The run's real settings. A report must print no path and no id from them."""

    target: str
    synthetic: bool
    """The model was not fitted and tested on real people."""
    settings: Settings = field(default_factory=Settings)
    name: str = ""
    """Of the run's folder."""
    fitted_on: str = ""
    reference_method: str = ""
    start: str = ""
    """Words for the starting weights, to follow "started from"."""
    parameters: int = 0
    folds: int = 0
    """0 for a single split."""
    best_epoch: int | None = None
    """The `epoch` of the history whose weights were kept."""
    half_width: float | None = None
    calibration_people: int = 0
    versions: Mapping[str, str] = field(default_factory=dict)
    external: bool = False
    """The predictions are for another cohort than the run's own."""
    left_out_people: int = 0
    """People left out of that cohort because the model had learned from them."""
    notes: Sequence[str] = ()
    other_targets: Sequence[str] = ()
    from_population: Sequence[str] = ()
    """The targets whose estimators with inputs started from NHANES."""
    in_table: tuple[int, int] | None = None
    """People and photos, before any were left out."""
    recalibration: str = ""
    """For a recalibrated run, a sentence on what was done."""
    views_gain: float = 1.0
    saliency: Mapping[str, np.ndarray] | None = None
    derived: Sequence[str] = ()
    checks_bmi: bool = False
    varied_width: bool = False
    """Whether the interval's width depends on the person. `half_width` is then the median."""
    equation_offsets: Mapping[str, float] | None = None
    """For another cohort: what each published equation learned from the run's own."""

    @property
    def targets(self) -> tuple[str, ...]:
        return self.target, *self.other_targets

    @property
    def inputs(self) -> tuple[str, ...]:
        return () if isinstance(self.settings.inputs, str) else self.settings.inputs

    @property
    def interval_level(self) -> float:
        return self.settings.interval_level

    @property
    def cross_validated(self) -> bool:
        """Whether the test rows are out-of-fold results."""
        return self.folds > 0 and not self.external
