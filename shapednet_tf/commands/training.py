"""`shapednet fit`, `evaluate`, `recalibrate`, `review` and `demo`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from cyclopts import Parameter

from shapednet_tf.commands.options import PLAIN_COHORT, PLAIN_REPORT, CohortFlags, ReportFlags
from shapednet_tf.errors import InputError


@Parameter(name="*", group="Training")
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The settings that have a flag. `--config` reaches all the others.

    Parameters
    ----------
    preset
        The default is cutout, and for shape tables shape.
    epochs
        The default is the preset's. cutout is frozen, and takes none.
    batch_size
        Pictures in one update, over all devices.
    seed
        Sets the split, the starting weights and the order of the pictures.
    weights
        yolov3.weights, darknet53.conv.74, a timm name on the hub, an earlier run, twins, or none.
    views
        The views to learn from, as in front,side. The default is front.
    inputs
        Measures to read beside the photo, or none. By default sex, age, height_cm and weight_kg, if known.
    folds
        Cross-validate in this many folds, or 1 for one 80/10/10 split. With site, leave one site out.
        The default is site from three sites on, and else 5 below 500 people.
    freeze_epochs
        Keep the backbone as it is for this many epochs.
    accumulate
        Take each batch in this many pieces, for a small GPU.
    tensorboard
        Also write the history for TensorBoard.
    config
        A TOML file with any settings. Flags override it.
    """

    preset: Literal["cutout", "shape", "paper", "resnet", "compact"] | None = None
    epochs: int | None = None
    batch_size: int | None = None
    seed: int | None = None
    weights: str | None = None
    views: str | None = None
    inputs: str | None = None
    folds: int | Literal["site"] | None = None
    freeze_epochs: int | None = None
    accumulate: int | None = None
    tensorboard: bool | None = None
    config: Path | None = None


NO_FLAGS = TrainingOptions()


def fit(
    *cohorts: Path,
    out: Path,
    resume: bool = False,
    reference_method: str | None = None,
    training: TrainingOptions = NO_FLAGS,
    asked: ReportFlags = PLAIN_REPORT,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Check, split, train, evaluate, report and export.

    Parameters
    ----------
    cohorts
        The table of photos and reference values (CSV, TSV or XLSX), or a shape table. Several are pooled.
    out
        The folder for the run.
    resume
        Go on with the stopped run in that folder.
    reference_method
        What measured the reference values, for the report. For body fat, the default is DXA.
    """
    from shapednet_tf.run.folder import FIRST_EXPORT, earlier_config

    earlier = earlier_config(out if resume else None, training.weights)
    read = options.read(cohorts, options.target or (earlier.targets if earlier else None))
    from shapednet_tf.run.train import train
    from shapednet_tf.training.devices import find_devices

    run = train(
        read, out, resume=resume, reference_method=reference_method, report=asked.asked, **asdict(training)
    )
    if find_devices().is_chief:
        print(run.evaluation)
        print(f"SavedModel: {run.folder / FIRST_EXPORT}")


def evaluate(
    run: str,
    /,
    *cohorts: Path,
    out: Path | None = None,
    examples: bool = False,
    reference_method: str | None = None,
    asked: ReportFlags = PLAIN_REPORT,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Write predictions, metrics and a report for the run's own cohort, or for another.

    Parameters
    ----------
    run
        ready, or a folder made by fit.
    cohorts
        Other tables, all of which counts as test. People whom the model learned from are left out.
    out
        The report's folder. The default is the run, or for another cohort a new folder in RUN/evaluations.
    examples
        Add exam cards. The report then holds photos.
    reference_method
        What measured this cohort's reference values. The default is the run's.
    """
    from shapednet_tf.run.run import Run

    opened = Run.open(run)
    other = options.read_for(opened, cohorts)
    print(opened.evaluate(other, out, examples=examples, reference_method=reference_method, **asked.asked))


def recalibrate(
    run: str,
    /,
    *cohorts: Path,
    out: Path,
    reference_method: str | None = None,
    asked: ReportFlags = PLAIN_REPORT,
    options: CohortFlags = PLAIN_COHORT,
) -> None:
    """Adapt a run to another scanner or site from a few scans, without training its network.

    Parameters
    ----------
    run
        ready, or a folder made by fit.
    cohorts
        Tables of at least 12 new people, with the run's targets and inputs. For ready, any of its targets.
    out
        The folder for the new run.
    reference_method
        What measured this cohort's reference values. The default is the run's.
    """
    from shapednet_tf.run.recalibrate import recalibrate
    from shapednet_tf.run.run import Run

    opened = Run.open(run)
    if not (other := options.read_for(opened, cohorts)):
        raise InputError("Name the table of the new scans after the run.")
    print(recalibrate(opened, other, out, reference_method=reference_method, report=asked.asked).evaluation)


def review(run: Path, /, *, port: int = 7860) -> None:
    """Serve a page on this computer alone, of the exams to look at again: with their photos, values and ids.

    An exam that is excluded there gets its reason in a copy of the cohort's table.

    Parameters
    ----------
    run
        A folder made by fit or recalibrate.
    port
        The page's port on 127.0.0.1.
    """
    from shapednet_tf.app.review import Review
    from shapednet_tf.app.server import serve

    serve(lambda: Review(run).site(), port)


def demo(*, out: Path = Path("demo"), count: int = 1273, epochs: int | None = None) -> None:
    """Make twins, fit the compact preset on them, and predict from the SavedModel. Nothing is downloaded.

    Parameters
    ----------
    out
        The folder for the twins and the run. A demo that was stopped there goes on.
    count
        How many twins.
    epochs
        The default is the preset's.
    """
    from shapednet_tf import write_twins
    from shapednet_tf.commands.prediction import predict

    table = out / "cohort" / "cohort.csv"
    if not table.exists():
        write_twins(table.parent, count=count)
    fit(
        table,
        out=out / "run",
        resume=True,
        training=TrainingOptions(preset="compact", epochs=epochs, folds=1),
    )

    from shapednet_tf.run.run import Run

    rows = Run.open(out / "run").predictions
    twin = rows[rows["split"] == "test"].iloc[0]
    print(f"\nA test twin, whose reference is {twin['reference']:.1f}, through the SavedModel:")
    predict(str(out / "run"), table.parent / twin["photo"], draw=out / "cards")
