"""What `app` serves: the page for a model, or the page as a study's photo station."""

from collections.abc import Mapping
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from shapednet_tf.app.exam import Glancing, examine
from shapednet_tf.app.server import Site
from shapednet_tf.page.description import describe
from shapednet_tf.page.files import page_files
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.progress import say
from shapednet_tf.schema.checks import OK

if TYPE_CHECKING:
    from shapednet_tf.app.station import Station

BLIND = ("status", "reason")  # all that a station's staff are told of an exam
NO_CONCERN = (
    "missing_inputs",
    "outside_cohort",
)  # of the model that checks a station's photos, and not of the study


def page_site(predictor: Predictor) -> Site:
    if predictor.synthetic:
        say("Synthetic: this model has not been fitted and tested on real people.")
    if not predictor.about["glance_px"]:
        say(
            "This export cannot guide a camera. For that, export its run again: shapednet export RUN "
            "RUN/saved_model"
        )
    files = cache(lambda: page_files(describe(predictor.about, predictor.name), "on_server"))
    return Site(
        files, {"exam": partial(examine, predictor), "glance": Glancing(predictor)}, predictor.model_id
    )


def station_site(station: "Station") -> Site:
    predictor = station.predictor
    model = describe(predictor.about, predictor.name) | {"model_id": f"station {predictor.model_id}"}

    def files() -> Mapping[str, bytes]:
        about = {"folder": str(station.folder), "covers_faces": station.covers_faces, "done": station.done()}
        return page_files(model, "on_server", about)

    def blind(photos: list[bytes], values: dict[str, str]) -> dict[str, Any]:
        exam = examine(predictor, photos, values)
        # The frames keep their order, on a scale that says nothing.
        seen = [
            its | {"shape": None, "order": station.disguised(its.get("order", 0))} for its in exam["photos"]
        ]
        told = (
            {"status": OK, "reason": ""}
            if exam["status"] in NO_CONCERN
            else {name: exam[name] for name in BLIND}
        )
        return told | {"photos": seen}

    return Site(
        files, {"exam": blind, "file": station.file, "glance": Glancing(predictor)}, model["model_id"]
    )
