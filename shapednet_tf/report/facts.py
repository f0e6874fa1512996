"""What a report needs to know about the run behind its predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from shapednet_tf.config import Settings


@dataclass(frozen=True)
class RunFacts:
    """The run's real settings. A report must print no path and no id from them."""

    inputs_of: Mapping[str, Sequence[str]]
    """Each target, in the order given, with the measures that it reads beside the photos."""
    synthetic: bool
    """The model was not fitted and tested on real people."""
    settings: Settings = field(default_factory=Settings)
    name: str = ""
    """Of the run's folder."""
    model_id: str = ""
    fitted_on: str = ""
    reference_method: str = ""
    model_methods: Sequence[str] = ()
    """Sentences for the methods: the encoder, its training, the estimator, its intervals and its checks."""
    folds: int = 0
    """0 for a single split."""
    best_epoch: int | None = None
    """The `epoch` of the history whose weights were kept."""
    half_width: float | None = None
    """Of the first target's interval from one photo alone, for a typical person."""
    calibration_people: int = 0
    versions: Mapping[str, str] = field(default_factory=dict)
    external: bool = False
    """The predictions are for another cohort than the run's own."""
    left_out_people: int = 0
    """People left out of that cohort because the model had learned from them."""
    notes: Sequence[str] = ()
    in_table: tuple[int, int] | None = None
    """People and photos, before any were left out."""
    excluded: tuple[int, int] = (0, 0)
    """Those of them that the table excludes in advance."""
    site_offsets: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By target and site: what was taken from the references in training."""
    recalibration: str = ""
    """For a recalibrated run, a sentence on what was done."""
    saliency: Mapping[str, np.ndarray] | None = None
    network_target: str = ""
    """The target that the network's own output, the history and the saliency map are about."""
    derived: Sequence[str] = ()
    """The masses that follow from the percentage of fat and the weight, and are no targets themselves."""
    like_guessing: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a target, the estimators whose records carry the notice that it is no better than guessing."""
    equation_offsets: Mapping[str, float] | None = None
    """For another cohort: what each published equation learned from the run's own."""

    @property
    def offsets_equations(self) -> bool:
        """Whether published equations learn an offset. Beside a model with no cohort, they cannot."""
        return self.equation_offsets != {}

    @property
    def targets(self) -> tuple[str, ...]:
        return tuple(self.inputs_of)

    @property
    def target(self) -> str:
        return self.targets[0]

    @property
    def inputs(self) -> tuple[str, ...]:
        """The measures that any target reads."""
        return () if isinstance(self.settings.inputs, str) else self.settings.inputs

    @property
    def interval_level(self) -> float:
        return self.settings.interval_level

    @property
    def cross_validated(self) -> bool:
        """Whether the test rows are out-of-fold results."""
        return self.folds > 0 and not self.external
