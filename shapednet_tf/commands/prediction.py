"""`shapednet predict`, `export` and `app`."""

from pathlib import Path
from typing import Literal

from shapednet_tf.errors import InputError
from shapednet_tf.progress import say


def predict(
    model: Path,
    /,
    *photos: Path,
    format: Literal["table", "csv", "json"] = "table",
    draw: Path | None = None,
    combine: bool = False,
) -> None:
    """Print one record for each photo. A refused photo has a status and a reason, and no number.

    Parameters
    ----------
    model
        A run or a SavedModel.
    photos
        Photos, or folders of them.
    format
        A table for people, or CSV or JSON for programs.
    draw
        A folder for an exam card of each photo.
    combine
        The photos are all of one person: print one estimate for them together.
    """
    from shapednet_tf.images.photos import find_photos

    if not photos:
        raise InputError("Name the photos, or a folder of them, after the model.")
    files = find_photos(photos)
    from shapednet_tf.commands.printing import PRINTERS
    from shapednet_tf.inference.predictor import Predictor

    predictor = Predictor(model)
    records = predictor.predict(files)
    PRINTERS[format]([predictor.combine(records)] if combine else records, predictor.target)
    if predictor.synthetic:
        say("Synthetic: this model has not been fitted and tested on real people.")
    if draw:
        from shapednet_tf.report.drawing import save_card

        for record in records:
            say(f"Card: {save_card(record, predictor.target, predictor.interval_level, draw)}")


def export(
    run: Path, folder: Path | None = None, /, *, format: Literal["saved_model", "litert"] = "saved_model"
) -> None:
    """Check the run's model and publish it as the next numbered version.

    Parameters
    ----------
    run
        A folder made by fit.
    folder
        Where the versions go. The default is export/shapednet, or export/shapednet_litert.
    format
        A SavedModel for TF Serving, or a LiteRT model for a phone.
    """
    from shapednet_tf.run.run import Run

    print(Run.open(run).export(folder, format))


def app(model: Path, /, *, port: int = 7860) -> None:
    """Serve a page on this computer alone: drop a photo, see the exam.

    Parameters
    ----------
    model
        A run or a SavedModel.
    port
        The page's port on 127.0.0.1.
    """
    from shapednet_tf.app.server import serve

    serve(model, port)
