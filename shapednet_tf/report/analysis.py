"""The answers, made ready for a report, and the results that several of its parts share."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from shapednet_tf.report.asked import Asked
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.terms import Terms
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import SPLITS
from shapednet_tf.schema.inputs import INPUTS_ALONE, PHOTO, PHOTO_AND_INPUTS, result_column
from shapednet_tf.schema.measures import measure_of
from shapednet_tf.stats import agreement
from shapednet_tf.stats.accuracy import accuracy, beats_guessing, guesses
from shapednet_tf.stats.comparisons import Paired, paired
from shapednet_tf.stats.equations import equation_offsets, tape_estimates
from shapednet_tf.stats.means import Interval
from shapednet_tf.stats.repeatability import Repeatability, repeatability
from shapednet_tf.tables.results import result_name
from shapednet_tf.tables.visits import DATE, FEWEST_FOLLOWED, Visits, days, followed, visit_order

NUMBERS = ("reference", "estimate", "low", "high", "confidence", "iou")
OVERALL_MEAN = "The overall mean"
SEX_MEAN = "Each sex's mean"
RELATIVE_MARGIN = 0.05
FEWEST_TO_JUDGE = 5
SERVED = "served"
METHODS = {
    SERVED: "the served answer",
    PHOTO_AND_INPUTS: "the photo with the measures",
    INPUTS_ALONE: "the measures alone",
    PHOTO: "the photo alone",
}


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
    return rows.assign(covered=covered.where(np.isfinite(rows[["reference", "low", "high"]]).all(axis=1)))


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
    """One method's estimates of one target. For a run, the rows are its exams, as they are served."""

    rows: pd.DataFrame
    terms: Terms
    facts: RunFacts | None = None
    asked: Asked = field(default_factory=Asked)
    photo_rows: pd.DataFrame | None = None
    margin_in_advance: float | None = None
    """The margin that was asked for before any results were seen."""
    before_review: "Analysis | None" = None
    """The same with the exams that were excluded after a look at the errors, if any were."""

    @cached_property
    def photos(self) -> "Analysis":
        """Each photo answered alone, as in the paper. Another method's readings are their own."""
        if self.photo_rows is None:
            return self
        terms = replace(self.terms, method=METHODS[PHOTO], readings="photos")
        return Analysis(self.photo_rows, terms, self.facts, self.asked)

    def of(self, target: str, estimator: str, among: pd.Series | None = None) -> "Analysis":
        """Another target or estimator on the same rows, or on those of them that `among` marks."""
        name, same = result_column(target, estimator), target == self.terms.target
        theirs = ["reference" if same else result_name(target), name, f"{name}_low", f"{name}_high"]
        values = self.rows.reindex(columns=theirs).astype(float).set_axis(NUMBERS[:4], axis="columns")
        if among is not None:
            values = values.where(among.reindex(values.index, fill_value=False), axis="index")
        reference = self.terms.reference if same else "the reference"
        terms = replace(self.terms, target=target, reference=reference, method=METHODS[estimator])
        return Analysis(with_coverage(self.rows.assign(**values)), terms, self.facts)

    @cached_property
    def estimators(self) -> dict[str, dict[str, "Analysis"]]:
        """Each quantity of a run as served, and by the two simpler estimators on the exams that are served.

        Where none is, the simpler ones are on every exam.
        """
        among = None if self.scored.empty else self.rows["status"] == "ok"
        return {
            name: {SERVED: self if name == self.terms.target else self.of(name, SERVED)}
            | {way: self.of(name, way, among) for way in (INPUTS_ALONE, PHOTO)}
            for name in ((*self.facts.targets, *self.facts.derived) if self.facts else ())
        }

    def ways(self, target: str) -> list["Analysis"]:
        """A target as served, and then each simpler estimator. With no measures, there is none simpler."""
        ways = self.estimators.get(target, {SERVED: self})
        return list(ways.values()) if self.has_measures(target) else [ways[SERVED]]

    @property
    def served(self) -> list["Analysis"]:
        """Each target as served, the main one first."""
        return [self.estimators[name][SERVED] for name in self.facts.targets] if self.facts else [self]

    @property
    def name(self) -> str:
        """The method, with its target where a run has several."""
        several = self.facts and len(self.facts.targets) > 1
        return f"{self.terms.method} for {self.terms.quantity}" if several else self.terms.method

    @property
    def groups(self) -> list[str]:
        return [name for name in self.asked.get("groups", ()) if name in self.rows]

    def has_measures(self, target: str) -> bool:
        return target in self.estimators and not self.estimators[target][INPUTS_ALONE].scored.empty

    @cached_property
    def unchecked(self) -> "Analysis":
        """The answers that a run would have served, had it refused nothing."""
        both, photo = (self.of(self.terms.target, way).rows["estimate"] for way in (PHOTO_AND_INPUTS, PHOTO))
        return self.with_estimate(self.rows["estimate"].fillna(both).fillna(photo))

    def with_estimate(self, estimate: pd.Series) -> "Analysis":
        return Analysis(self.rows.assign(estimate=estimate), self.terms, self.facts)

    @cached_property
    def visits(self) -> Visits | None:
        """None where too few have two visits for the report to give change."""
        if followed(self.rows, self.rows.index.to_series().isin(self.scored.index)) < FEWEST_FOLLOWED:
            return None
        return visit_order(self.rows, self.asked.get("visits"))

    @cached_property
    def split(self) -> str:
        return judged_split(self.rows)

    @cached_property
    def judged(self) -> pd.DataFrame:
        return self.rows[self.rows["split"] == self.split]

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The judged rows that have both numbers. A refused photo has them, and a refused exam does not."""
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

    @property
    def absolute_errors(self) -> pd.Series:
        return (self.scored["estimate"] - self.scored["reference"]).abs()

    def minus(self, other: "Analysis") -> Paired:
        """This absolute error minus the other's, on the rows that both have."""
        theirs = other.absolute_errors.reindex(self.scored.index)
        return paired(self.absolute_errors, theirs, self.scored["subject_id"])

    @property
    def enough(self) -> bool:
        """Whether there are people enough to pass a judgement."""
        return self.accuracy["people"] >= FEWEST_TO_JUDGE

    @cached_property
    def like_guessing(self) -> bool:
        return self.enough and not beats_guessing(*self.pairs[:2], self.scored["sex"])

    @property
    def doubted(self) -> bool:
        """Whether these results, or the notice in the records served, call it no better than guessing."""
        noticed = self.facts.like_guessing.get(self.terms.target, ()) if self.facts else ()
        return self.like_guessing or bool(noticed and self.scored["estimator"].isin(noticed).any())

    @cached_property
    def bland_altman(self) -> agreement.BlandAltman:
        return agreement.bland_altman(*self.pairs)

    @cached_property
    def trend(self) -> agreement.Trend:
        return agreement.proportional_bias(*self.pairs)

    @property
    def default_margin(self) -> float:
        relative = RELATIVE_MARGIN * float(self.scored["reference"].abs().mean())
        return measure_of(self.terms.target).margin or float(f"{relative:.2g}")

    @property
    def margin_came_late(self) -> bool:
        return self.asked.get("margin") not in (None, self.margin_in_advance)

    @cached_property
    def equivalence(self) -> agreement.Equivalence:
        return agreement.equivalence(*self.pairs, margin=self.asked.get("margin") or self.default_margin)

    @cached_property
    def repeatability(self) -> Repeatability | None:
        # A new visit, day, view or reference value is a new occasion, not a repeat.
        keys = self.scored.reindex(columns=["exam", "visit", DATE, "view", "reference"])
        occasions = keys.assign(**{DATE: days(keys[DATE])}).groupby(list(keys), dropna=False).ngroup()
        return repeatability(self.scored["estimate"], self.scored["subject_id"], occasions)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """What simpler means would have scored, indexed by name.

        `difference` is our absolute error minus the baseline's, on the rows that both can estimate.
        """
        results = {}
        for name, guess in self._baseline_estimates().items():
            theirs = self.with_estimate(guess)
            gap = self.minus(theirs)
            results[name] = {"people": gap.people, "mae": theirs.absolute_errors.mean(), **gap.columns()}
        return pd.DataFrame.from_dict(results, orient="index")

    def _baseline_estimates(self) -> pd.DataFrame:
        # The means are of the tested people themselves, which can only favour the guess.
        reference, sexes = self.scored["reference"], self.scored["sex"]
        found = pd.DataFrame({OVERALL_MEAN: guesses(reference)}, index=self.scored.index)
        if sexes.nunique(dropna=False) > 1:
            found[SEX_MEAN] = guesses(reference, sexes)
        return found.join(self._equations()) if self.terms.is_body_fat else found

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
