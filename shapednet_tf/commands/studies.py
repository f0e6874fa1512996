"""`shapednet study sex`, `views`, `size` and `robustness`."""

from dataclasses import asdict
from pathlib import Path

from shapednet_tf.commands.options import PLAIN_COHORT, CohortFlags
from shapednet_tf.commands.training import NO_FLAGS, TrainingOptions


def sex(
    cohort: Path,
    /,
    *,
    out: Path,
    training: TrainingOptions = NO_FLAGS,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Compare male, female and sex-neutral models on one split, as the paper does.

    Parameters
    ----------
    cohort
        The table, with a sex column.
    out
        The folder for the three runs and the report.
    """
    from shapednet_tf.studies.sex import study_sex

    print(study_sex(options.read(cohort), out, **asdict(training)))


def views(
    cohort: Path,
    /,
    *,
    out: Path,
    training: TrainingOptions = NO_FLAGS,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Measure what each view adds to the front photo.

    Parameters
    ----------
    cohort
        The table, with subject_id and view columns.
    out
        The folder for the two runs and the report.
    """
    from shapednet_tf.studies.views import study_views

    print(study_views(options.read(cohort), out, **asdict(training)))


def size(
    cohort: Path,
    /,
    *,
    out: Path,
    inputs: str | None = None,
    views: str | None = None,
    seed: int = 0,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Measure the default preset's error against the number of people, to plan recruitment.

    Parameters
    ----------
    cohort
        The table, with about 40 people or more.
    out
        The folder for the report.
    inputs
        As for fit.
    views
        As for fit.
    seed
        Decides the folds, and who is in each part.
    """
    read = options.read(cohort)
    from shapednet_tf.studies.size import study_size

    print(study_size(read, out, inputs=inputs, views=views, seed=seed))


def robustness(
    run: Path,
    cohort: Path | None = None,
    /,
    *,
    out: Path,
    count: int = 100,
    scene: str = "studio",
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Measure how estimates and refusals move with light, blur, compression, tilt and distance.

    Parameters
    ----------
    run
        A folder made by fit.
    cohort
        The photos to disturb. The default is the run's own test photos.
    out
        The folder for the report.
    count
        At most this many people.
    scene
        For twins: the scene in which backdrop and camera height are changed.
    """
    from shapednet_tf.run.run import Run
    from shapednet_tf.studies.robustness import study_robustness

    opened = Run.open(run)
    other = options.read_for(opened, [cohort] if cohort else [])
    print(study_robustness(opened, other, out, count=count, scene=scene))
