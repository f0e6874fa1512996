"""`shapednet agreement`, `compare` and `study baselines`."""

from pathlib import Path

from shapednet_tf.commands.options import PLAIN_REPORT, PLAIN_TABLE, Repeated, ReportFlags, TableFlags, listed


def agreement(
    table: Path,
    /,
    *,
    reference: str,
    estimate: str,
    out: Path,
    target: str | None = None,
    reference_method: str | None = None,
    asked: ReportFlags = PLAIN_REPORT,
    flags: TableFlags = PLAIN_TABLE,
) -> None:
    """Write the validation report for any method's estimates.

    Parameters
    ----------
    table
        CSV, TSV or XLSX. Rows that share a subject_id count as one person.
    reference
        The column of reference values.
    estimate
        The column of estimates.
    out
        The folder for the report.
    target
        What was measured, such as body_fat_pct or waist_cm. By default, the columns' names tell.
    reference_method
        What the report calls the reference. By default, its column's name.
    """
    from shapednet_tf.report import agreement as report

    print(
        report.agreement(
            table,
            reference=reference,
            estimate=estimate,
            out=out,
            target=target,
            **asked.asked,
            reference_method=reference_method,
            **flags.options,
        )
    )


def baselines(
    table: Path,
    /,
    *,
    out: Path,
    run: Path | None = None,
    target: str | None = None,
    inputs: Repeated = (),
    folds: int = 5,
    seed: int = 0,
    flags: TableFlags = PLAIN_TABLE,
) -> None:
    """Score the paper's tape-measure baselines and the published equations on the same people.

    Run the same command again to go on after an interruption.

    Parameters
    ----------
    table
        CSV, TSV or XLSX, with the target and body measures. It needs no photos.
    out
        The folder for the study.
    run
        A run that was fitted on this table. Its split is used, and its photo model joins the comparison.
    target
        The column to estimate. By default the run's, or else body_fat_pct.
    inputs
        The columns that the baselines read, as in sex,age,waist_cm. By default, every body measure.
    folds
        Folds of the cross-validation, where there is no run.
    seed
        Decides the folds.
    """
    from shapednet_tf.studies.baselines import study_baselines

    report = study_baselines(
        table, out, run=run, target=target, inputs=listed(*inputs), folds=folds, seed=seed, **flags.options
    )
    print(report.tables["scores"].to_string(index=False, float_format="{:.2f}".format), report, sep="\n\n")


def compare(*runs: Path, out: Path) -> None:
    """Compare runs, paired on the people whom none of them trained on.

    Parameters
    ----------
    runs
        Two or more folders made by fit, or by evaluate on one and the same cohort.
    out
        The folder for the report.
    """
    from shapednet_tf.studies.compare import compare

    print(compare(runs, out))
