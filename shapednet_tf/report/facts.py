"""What a report needs to know about the run behind its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class RunFacts:
    """The run's real settings. All of it is printed in the report, so it must hold no path and no id."""

    target: str
    synthetic: bool
    """The model was not fitted and tested on real people."""
    settings: Mapping[str, Any] = field(default_factory=dict)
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

    @property
    def interval_level(self) -> float:
        return float(self.settings.get("interval_level", 0.9))

    @property
    def cross_validated(self) -> bool:
        """Whether the test rows are out-of-fold results."""
        return self.folds > 0 and not self.external
