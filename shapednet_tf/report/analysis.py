"""The predictions, made ready for a report, and the results that several of its parts share."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shapednet_tf.report.asked import Asked
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.terms import Terms
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import SPLITS
from shapednet_tf.schema.inputs import ESTIMATORS, FROM_PERCENTAGE, PHOTO, PHOTO_AND_INPUTS, result_column
from shapednet_tf.schema.measures import BODY_FAT, measure_of
from shapednet_tf.stats import agreement
from shapednet_tf.stats.accuracy import accuracy
from shapednet_tf.stats.comparisons import paired
from shapednet_tf.stats.equations import equation_offsets, tape_estimates
from shapednet_tf.stats.means import Interval
from shapednet_tf.stats.repeatability import Repeatability, repeatability
from shapednet_tf.tables.results import result_name

NUMBERS = ("reference", "estimate", "low", "high", "confidence", "iou")
OVERALL_MEAN = "The overall mean"
SEX_MEAN = "Each sex's mean"
RELATIVE_MARGIN = 0.05
METHODS = dict(
    zip(ESTIMATORS, ("the photo alone", "the photo with the inputs", "the inputs alone"), strict=True)
)


def complete(predictions: pd.DataFrame, *, twins: bool) -> pd.DataFrame:
    """A copy with every column that a report reads. `twins` stands in for a missing `synthetic` column."""
    rows = with_bmi(predictions.reset_index(drop=True))
    defaults = {"subject_id": rows.index, "split": "test", "status": "ok", "sex": None, "synthetic": twins}
    rows = rows.assign(**{name: value for name, value in defaults.items() if name not in rows})
    rows[list(NUMBERS)] = rows.reindex(columns=NUMBERS).astype(float)
    rows["synthetic"] = rows["synthetic"].eq(True)
    return with_coverage(rows)


def with_coverage(rows: pd.DataFrame) -> pd.DataFrame:
    covered = rows["reference"].between(rows["low"], rows["high"]).astype(float)
    return rows.assign(covered=covered.where(rows[["reference", "low", "high"]].notna().all(axis=1)))


def judged_split(rows: pd.DataFrame) -> str:
    """The split that the verdict is about: `test`, unless there is none."""
    return next((split for split in reversed(SPLITS) if (rows["split"] == split).any()), "test")


def subjects_of(rows: pd.DataFrame) -> str:
    """What to call those in the judged split."""
    twins = rows.loc[rows["split"] == judged_split(rows), "synthetic"]
    return "people" if not twins.any() else "twins" if twins.all() else "subjects"


def accuracy_of(rows: pd.DataFrame) -> dict[str, float]:
    return accuracy(rows["reference"], rows["estimate"], rows["subject_id"])


@dataclass(frozen=True)
class Analysis:
    rows: pd.DataFrame
    terms: Terms
    facts: RunFacts | None = None
    asked: Asked = field(default_factory=Asked)

    @cached_property
    def estimators(self) -> dict[str, dict[str, "Analysis"]]:
        """For each target of a run, the same analysis of each estimator that it has."""
        if not self.facts:
            return {}
        ways = ESTIMATORS if self.facts.inputs else ESTIMATORS[:1]
        found = {target: {way: self._of(target, way) for way in ways} for target in self.facts.targets}
        return found | {
            name: {way: _mass(name, found[BODY_FAT][way]) for way in ways[1:]} for name in self.facts.derived
        }

    @cached_property
    def answering(self) -> list["Analysis"]:
        """The main target's estimators that a user can get an answer from, the best informed first."""
        both = self.estimators.get(self.terms.target, {}).get(PHOTO_AND_INPUTS)
        return [both, self] if both and not both.scored.empty else [self]

    def _of(self, target: str, estimator: str) -> "Analysis":
        if (target, estimator) == (self.terms.target, PHOTO):
            return self
        name = result_column(target, estimator)
        theirs = {
            "reference": result_name(target),
            "estimate": name,
            "low": f"{name}_low",
            "high": f"{name}_high",
        }
        values = self.rows.reindex(columns=list(theirs.values())).astype(float).set_axis(list(theirs), axis=1)
        rows = self.rows.assign(**values)
        if estimator != PHOTO:
            rows["status"] = self.rows["status_with_inputs"] if estimator == PHOTO_AND_INPUTS else "ok"
        reference = self.terms.reference if target == self.terms.target else "the reference"
        terms = replace(self.terms, target=target, reference=reference, method=METHODS[estimator])
        return Analysis(with_coverage(rows), terms, self.facts)

    @cached_property
    def split(self) -> str:
        return judged_split(self.rows)

    @cached_property
    def judged(self) -> pd.DataFrame:
        return self.rows[self.rows["split"] == self.split]

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The judged rows that have both numbers. Refused photos are among them."""
        return self.judged.dropna(subset=["reference", "estimate"])

    @property
    def pairs(self) -> tuple[pd.Series, pd.Series, pd.Series]:
        """Reference, estimate and person, as the statistics take them."""
        return self.scored["reference"], self.scored["estimate"], self.scored["subject_id"]

    @cached_property
    def accuracy(self) -> dict[str, float]:
        return accuracy_of(self.scored)

    def error(self, name: str) -> Interval:
        return Interval(*(self.accuracy[name + part] for part in ("", "_low", "_high")))

    @cached_property
    def bland_altman(self) -> agreement.BlandAltman:
        return agreement.bland_altman(*self.pairs)

    @cached_property
    def trend(self) -> agreement.Trend:
        return agreement.proportional_bias(*self.pairs)

    @cached_property
    def equivalence(self) -> agreement.Equivalence:
        relative = RELATIVE_MARGIN * float(self.scored["reference"].abs().mean())
        default = measure_of(self.terms.target).margin or float(f"{relative:.2g}")
        return agreement.equivalence(*self.pairs, margin=self.asked.get("margin") or default)

    @cached_property
    def repeatability(self) -> Repeatability | None:
        # A new visit, view or reference value is a new occasion, not a repeat.
        keys = [name for name in ("visit", "view", "reference") if name in self.scored]
        occasions = self.scored.groupby(keys, dropna=False).ngroup()
        return repeatability(self.scored["estimate"], self.scored["subject_id"], occasions)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """What simpler means would have scored, indexed by name.

        `difference` is our absolute error minus the baseline's, on the rows that both can estimate.
        """
        reference, estimate, people = self.pairs
        results = {}
        for name, guess in self._baseline_estimates().items():
            theirs = (guess - reference).abs()
            gap = paired((estimate - reference).abs(), theirs, people)
            results[name] = {"people": gap.people, "mae": theirs.mean(), **gap.columns()}
        return pd.DataFrame.from_dict(results, orient="index")

    def _baseline_estimates(self) -> pd.DataFrame:
        # The means are over the whole cohort, tested people too, which can only favour the guess.
        cohort = self.rows if self.scored["synthetic"].any() else self.rows[~self.rows["synthetic"]]
        guesses = pd.DataFrame({OVERALL_MEAN: cohort["reference"].mean()}, index=self.scored.index)
        means = cohort.groupby("sex")["reference"].mean()
        if len(means) > 1:
            by_sex = self.scored["sex"].map(means).astype(np.float64)
            guesses[SEX_MEAN] = by_sex.fillna(guesses[OVERALL_MEAN])
        return guesses.join(self._equations()) if self.terms.is_body_fat else guesses

    def _equations(self) -> pd.DataFrame:
        """Beside a fitted model, each equation learns an offset from the same people as the model did."""
        estimates, facts = tape_estimates(self.scored), self.facts
        if facts is None:
            return estimates
        training = self.rows[self.rows["split"] == "train"]
        folds = self.scored["fold"] if facts.cross_validated and "fold" in self.scored else None
        for fold, rows in [(None, self.scored)] if folds is None else self.scored.groupby(folds):
            offsets = facts.equation_offsets
            if offsets is None:
                offsets = equation_offsets(training if fold is None else training[training["fold"] != fold])
            estimates.loc[rows.index] += pd.Series(offsets, estimates.columns, float).fillna(0)
        return estimates


def _mass(name: str, fat: Analysis) -> Analysis:
    """Fat mass or fat-free mass, from the percentage and the weight."""
    (whole, share), names = FROM_PERCENTAGE[name], ["reference", "estimate", "low", "high"]
    masses = (whole + share * fat.rows[names] / 100).mul(fat.rows.get("weight_kg", np.nan), axis="index")
    if share < 0:
        masses = masses.rename(columns={"low": "high", "high": "low"})
    return replace(fat, rows=fat.rows.assign(**masses), terms=replace(fat.terms, target=name))
