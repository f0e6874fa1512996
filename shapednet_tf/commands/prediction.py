"""`shapednet predict`, `export` and `app`."""

from pathlib import Path
from typing import Literal

from shapednet_tf.commands.options import PLAIN_TABLE, Repeated, TableFlags, listed, pairs
from shapednet_tf.errors import InputError
from shapednet_tf.progress import say
from shapednet_tf.ready.location import READY
from shapednet_tf.tables.options import TABLE_SUFFIXES


def predict(
    model: str,
    /,
    *photos: Path,
    format: Literal["table", "csv", "json"] = "table",
    draw: Path | None = None,
    combine: bool = False,
    input: Repeated = (),
    visits: str = "",
    flags: TableFlags = PLAIN_TABLE,
) -> None:
    """Print one record for each photo. A refused photo has a status and a reason, and no number.

    Parameters
    ----------
    model
        ready, a run or a SavedModel.
    photos
        Photos or folders of them; or one table, with a photo column and each person's measures.
    format
        A table for people, or CSV or JSON for programs.
    draw
        A folder for a one-page sheet of each answer, with its photos.
    combine
        The photos are one exam, of one person on one day: print one answer for them. In a table, one for
        each person, visit and date, with the change since their first visit.
    input
        NAME=VALUE, one of the person's measures, as in sex=female or weight=154lb. May be repeated.
    visits
        The order of a table's visits, as in baseline,week 6. By default dates, rows and names tell.
    """
    from shapednet_tf.images.photos import find_photos

    if not photos:
        raise InputError("Name the photos, or a folder of them, after the model.")
    files, given = find_photos(photos), pairs(input, "=", "--input", "weight_kg=61.5")
    has_table = any(file.suffix.lower() in TABLE_SUFFIXES for file in files)
    if has_table and (len(files) > 1 or given):
        raise InputError("A table holds the photos and the measures. Name it alone, and leave out --input.")
    from shapednet_tf.commands.printing import PRINTERS
    from shapednet_tf.prediction.predictor import Predictor

    predictor = Predictor(model)
    if has_table:
        from shapednet_tf.prediction.tables import predict_exams, predict_table

        records = (
            predict_exams(predictor, files[0], visits=listed(visits), **flags.options)
            if combine
            else predict_table(predictor, files[0], **flags.options)
        )
    else:
        records = predictor.predict(files, given)
        records = [predictor.combine(records)] if combine else records
    PRINTERS[format](records)
    if predictor.synthetic:
        say("Synthetic: this model has not been fitted and tested on real people.")
    if draw:
        from shapednet_tf.report.drawing import save_card

        for record in records:
            say(f"Card: {save_card(record, predictor.target, predictor.interval_level, draw)}")


def export(
    run: str,
    folder: Path | None = None,
    /,
    *,
    format: Literal["saved_model", "litert", "web"] = "saved_model",
) -> None:
    """Check the run's model and publish it as the next numbered version.

    Parameters
    ----------
    run
        ready, or a folder made by fit.
    folder
        Where the versions go. The default is export/shapednet, export/shapednet_litert or
        export/shapednet_web.
    format
        A SavedModel for TF Serving, a LiteRT model for a phone's app, or a static site that runs in the
        browser.
    """
    from shapednet_tf.run.run import Run

    print(Run.open(run).export(folder, format))


def app(
    model: str = READY, /, *, collect: Path | None = None, keep_faces: bool = False, port: int = 7860
) -> None:
    """Serve a page on this computer alone. It guides the person before the camera, and shows the exam.

    Parameters
    ----------
    model
        ready, a run or a SavedModel.
    collect
        Be a study's photo station: file each exam's photos and measures in this folder, and show no estimate.
    keep_faces
        With --collect, do not cover faces.
    port
        The page's port on 127.0.0.1.
    """
    from shapednet_tf.app.server import Site, serve

    if collect and model != READY:
        raise InputError("A photo station needs no model, and shows no estimate. Leave the model out.")
    if keep_faces and not collect:
        raise InputError("--keep-faces is for --collect. Without that, no photo is saved.")

    def site() -> Site:
        from shapednet_tf.app.sites import page_site, station_site
        from shapednet_tf.prediction.predictor import Predictor

        if not collect:
            return page_site(Predictor(model))
        from shapednet_tf.app.station import Station

        return station_site(Station(collect, Predictor(model), covers_faces=not keep_faces))

    serve(site, port)
