"""Predictions in Python, from the very graph that is served."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from shapednet_tf.errors import InputError
from shapednet_tf.images.canvas import Canvas, map_canvases, stack
from shapednet_tf.images.photos import Source, UnreadablePhoto, find_photos
from shapednet_tf.inference.served import Served
from shapednet_tf.runtime import cpu_has_bfloat16
from shapednet_tf.schema import records
from shapednet_tf.schema.records import Record

ABOUT = "assets.extra/shapednet.json"
FORMAT_VERSION = 2


def versions(folder: Path) -> list[int]:
    """The numbered versions that TF Serving would find in a folder."""
    return sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())


class Predictor:
    """`model` is a run, a SavedModel, or a folder of numbered SavedModels, of which the newest is taken."""

    def __init__(self, model: str | Path) -> None:
        folder = Path(model) / "saved_model" if (Path(model) / "config.json").exists() else Path(model)
        if not (folder / "saved_model.pb").exists() and (found := versions(folder)):
            folder /= str(found[-1])
        try:
            about = json.loads((folder / ABOUT).read_text(encoding="utf-8"))
        except (OSError, ValueError):
            raise InputError(
                f"{model} is neither a finished run nor a SavedModel made by `shapednet export`. "
                "If its training was stopped, finish it with `shapednet fit ... --resume`."
            ) from None
        if about["format_version"] > FORMAT_VERSION:
            raise InputError(f"{model} was made by a newer shapednet_tf. Upgrade the package to open it.")
        self.target: str = about["target"]
        self.synthetic: bool = about["synthetic"]
        self.views: list[str] = about["views"]
        self.interval_level: float = about["interval_level"]
        self._side_px: int = about["canvas_px"]
        self._served = Served(folder, bfloat16=bool(about.get("bfloat16_weights")) and cpu_has_bfloat16())

    def predict(self, photos: Source | Iterable[Source]) -> list[Record]:
        """One record for each photo, in order. A photo is a path, a folder of photos, or a file's bytes."""
        return list(self.stream(photos))

    def stream(self, photos: Source | Iterable[Source]) -> Iterator[Record]:
        given = [photos] if isinstance(photos, str | bytes | os.PathLike) else photos
        sources: list[Source] = []
        for photo in given:
            is_folder = not isinstance(photo, bytes) and Path(photo).is_dir()
            sources += find_photos([str(photo)]) if is_folder else [photo]
        names = (None if isinstance(source, bytes) else str(source) for source in sources)
        for batch in map_canvases(self._answer, sources, self._side_px):
            yield from ({"photo": next(names), **record} for record in batch)

    def combine(self, person: Sequence[Record]) -> Record:
        """One record from those of one person's photos, with an interval for one from each view."""
        if not person:
            raise InputError("There are no photos to combine.")
        outputs = self._served(
            "combine",
            status=[[record["status"] for record in person]],
            reason=[[record["reason"] for record in person]],
            estimate=np.array([[record[self.target] for record in person]], "float32"),
            view=[[record.get("view", "") for record in person]],
        )
        return {
            "photo": [record["photo"] for record in person],
            **records.from_outputs(outputs, self.target)[0],
        }

    def _answer(self, batch: list[Canvas | UnreadablePhoto]) -> list[Record]:
        canvases = [item for item in batch if isinstance(item, Canvas)]
        answers = (
            records.from_outputs(self._served("canvas", **stack(canvases)), self.target) if canvases else []
        )
        return [
            answers.pop(0)
            if isinstance(item, Canvas)
            else records.unreadable(str(item), self.target, self.synthetic)
            for item in batch
        ]
