"""A methods paragraph, written from the run's real settings. What is not known is left unsaid."""

from collections.abc import Iterator
from datetime import date

from shapednet_tf.report import change, exclusions
from shapednet_tf.report.analysis import Analysis
from shapednet_tf.report.facts import RunFacts
from shapednet_tf.report.formatting import with_unit
from shapednet_tf.report.terms import sentence
from shapednet_tf.schema.columns import SPLITS
from shapednet_tf.stats.equations import CITATIONS
from shapednet_tf.wording import counted


def methods_text(analysis: Analysis) -> str:
    facts = analysis.facts
    parts = [_cohort(analysis), _statistics(analysis), _provenance(facts)]
    if facts:
        parts.insert(1, _model(analysis, facts))
    return "\n\n".join(" ".join(sentences) for sentences in parts)


def _cohort(analysis: Analysis) -> Iterator[str]:
    terms, facts = analysis.terms, analysis.facts
    # Under cross-validation, an exam has a row for the deployed model and another for its fold.
    rows = analysis.rows
    rows = rows.drop_duplicates("exam") if facts else rows.dropna(subset=["reference", "estimate"])
    everyone, size = rows["subject_id"].nunique(), terms.n_readings(len(rows))
    size += f", {counted(rows['photos'].sum(), 'photo')}" if facts else ""
    if twins := rows.loc[rows["synthetic"], "subject_id"].nunique():
        yield "Digital twins, or twins below, are synthetic subjects: computer-generated bodies, not people."
    mixed = f"{counted(everyone, 'subject')}, of whom {twins:,} were twins"
    yield f"The cohort was {mixed if 0 < twins < everyone else terms.n_subjects(everyone)} ({size})."
    method = "the photo model" if facts else terms.method
    yield f"Estimates of {terms.quantity} by {method} were compared with {terms.reference}."
    if facts:
        yield design(analysis, facts)
        if facts.excluded[1]:
            yield (
                f"Before that, {counted(facts.excluded[1], 'photo')} had been excluded, with a reason in "
                "the table."
            )
        yield from (finding.text for finding in exclusions.findings(analysis))


def design(analysis: Analysis, facts: RunFacts) -> str:
    photos, subject = analysis.photos.rows, analysis.terms.subject
    fitted = photos[photos["used"].eq(True) & (photos["split"] == "train")]
    who = f"{counted(fitted['subject_id'].nunique(), 'subject')} ({counted(len(fitted), 'photo')})"
    folds = f"Results are out-of-fold, pooled over a {facts.folds}-fold cross-validation by {subject}"
    if facts.settings.folds_by_site:
        folds = f"Results are from leave-one-site-out cross-validation, pooled over {facts.folds} sites"
    if facts.external:
        left_out = f" Those it had learned from were left out ({facts.left_out_people:,})."
        return f"The model had been fitted on another cohort.{left_out if facts.left_out_people else ''}"
    if facts.recalibration:
        return f"{folds} of the recalibration."
    if facts.folds:
        return f"{folds}. The deployed model was then fitted on {who}."
    people = photos.groupby("split")["subject_id"].nunique()
    sizes = ", ".join(f"{split} {people[split]:,}" for split in SPLITS if split in people)
    return f"The cohort was split by {subject} ({sizes}), and the model was fitted on {who}."


def _model(analysis: Analysis, facts: RunFacts) -> Iterator[str]:
    yield from facts.model_methods
    if facts.synthetic:
        yield "The model has not been fitted and tested on real people."
    yield (
        f"An exam is one {analysis.terms.subject}'s photos and measures on one day. Unless they say "
        "otherwise, results are for the served answer: the one estimate that the model gives for an exam. "
        "Refused exams have none, and are reported apart. Results for single photos include refused ones."
    )


def _statistics(analysis: Analysis) -> Iterator[str]:
    terms, photos = analysis.terms, analysis.photos
    yield (
        "Accuracy is given as mean absolute error (MAE), mean absolute percentage error (MAPE) and mean "
        "signed difference (MSD, estimate minus reference), with 95% t intervals."
    )
    if photos.accuracy["n"] > photos.accuracy["people"]:
        yield (
            f"{sentence(photos.terms.readings)} of one {terms.subject} are not independent, so standard "
            f"errors of means came from a jackknife over {terms.subjects}, with degrees of freedom from "
            f"Kish's effective sample size. All other intervals count {terms.subjects} too."
        )
    if photos.repeatability:
        yield "The least significant change is 2.77 times the pooled SD of repeats, and the ICC is ICC(1,1)."
    if analysis.scored.empty:
        return
    margin = with_unit(f"{analysis.equivalence.margin:g}", terms.unit)
    yield (
        "Agreement was assessed by its limits (bias ± 1.96 SD; Bland and Altman, 1986), the regression of "
        "differences on means, and the concordance correlation (Lin, 1989). Equivalence of means was tested "
        f"by two one-sided tests at 5%, with a margin of ±{margin}"
        f"{', which was chosen after the results were seen' if analysis.margin_came_late else ''}."
    )
    if analysis.accuracy["n"] > analysis.accuracy["people"]:
        yield (
            "The SD of a single difference came from the variances between and within subjects, by the "
            "method of Bland and Altman (2007) for a true value that varies."
        )
    if used := [CITATIONS[name] for name in analysis.baselines.index if name in CITATIONS]:
        how = (
            "each had an offset fitted on the training set"
            if analysis.facts and analysis.facts.offsets_equations
            else "were used as they stand"
        )
        yield f"Published equations {how}: {'; '.join(used)}."
    if analysis.visits:
        yield (
            f"Change is each subject's last visit minus their first. {change.order(analysis.visits)} "
            "Estimated change was regressed on that of the reference by least squares."
        )


def _provenance(facts: RunFacts | None) -> Iterator[str]:
    if facts and facts.versions:
        yield f"Software: {', '.join(f'{name} {version}' for name, version in facts.versions.items())}."
    if facts and facts.name:
        yield f"The run is “{facts.name}”{f', begun on {facts.fitted_on}' if facts.fitted_on else ''}."
    if facts and facts.model_id:
        yield f"The model's identifier is {facts.model_id}."
    yield f"This report was written on {date.today().isoformat()}."
