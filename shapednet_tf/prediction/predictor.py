"""Predictions in Python, from the very graph that is served."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shapednet_tf.errors import InputError
from shapednet_tf.images.canvas import Canvas, in_batches, stack, try_canvas
from shapednet_tf.images.photos import Source, find_photos
from shapednet_tf.parallel import in_order
from shapednet_tf.prediction.lite import Lite
from shapednet_tf.progress import say, track
from shapednet_tf.runtime import cpu_has_bfloat16
from shapednet_tf.schema import records
from shapednet_tf.schema.inputs import SEX_CODES
from shapednet_tf.schema.records import NULL, Record, estimate_fields
from shapednet_tf.tables.inputs import Inputs, read_inputs
from shapednet_tf.wording import counted, listing

ABOUT = "assets.extra/shapednet.json"
FORMAT_VERSION = 3
MANY_PHOTOS = 24  # from which more copies of the network repay their loading

Given = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Runner = Callable[..., dict[str, np.ndarray]]


def versions(folder: Path) -> list[int]:
    """The numbered versions that TF Serving would find in a folder."""
    return sorted(int(path.name) for path in folder.glob("*") if path.name.isdecimal())


def _in_tensorflow(folder: Path, about: Mapping[str, Any]) -> Runner:
    from shapednet_tf.inference.served import Served

    return Served(folder, bfloat16=bool(about.get("bfloat16_weights")) and cpu_has_bfloat16())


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
        place = Path(model).resolve()
        self.name = f"{place.parent.name}/{place.name}" if place.name.isdecimal() else place.name
        self.target: str = about["target"]
        self.targets: list[str] = about.get("targets", [self.target])
        self.quantities: list[str] = about.get("quantities", self.targets)
        self.inputs: list[str] = about.get("inputs", [])
        self.synthetic: bool = about["synthetic"]
        self.views: list[str] = about["views"]
        self.interval_level: float = about["interval_level"]
        self._side_px: int = about["canvas_px"]
        self._folder, self._about = folder, about
        self._served: Runner = Lite(folder, about) if about.get("lite") else _in_tensorflow(folder, about)

    @cached_property
    def _busy(self) -> Runner:
        return Lite(self._folder, self._about, busy=True) if self._about.get("lite") else self._served

    def predict(self, photos: Source | Iterable[Source], inputs: Given = None) -> list[Record]:
        """One record for each photo, in order. A photo is a path, a folder of photos, or a file's bytes.

        `inputs` are the person's measures, as in {"sex": "female", "weight_kg": 61}, or a list of such.
        """
        return list(self.stream(photos, inputs))

    def stream(
        self, photos: Source | Iterable[Source], inputs: Given = None, *, outlines: bool = False
    ) -> Iterator[Record]:
        sources: list[Source] = []
        for photo in [photos] if isinstance(photos, str | bytes | os.PathLike) else photos:
            is_folder = not isinstance(photo, bytes) and Path(photo).is_dir()
            sources += find_photos([str(photo)]) if is_folder else [photo]
        jobs = list(zip(sources, self._measures(inputs, len(sources)), strict=True))
        batches = in_batches(jobs, self._side_px)
        run = self._busy if len(jobs) >= MANY_PHOTOS else self._served
        answered = in_order(lambda batch: self._answer(run, batch, outlines), batches)
        for answers in track(answered, "Reading photos", len(batches)):
            yield from answers

    def combine(self, person: Sequence[Mapping[str, Any]]) -> Record:
        """One record from those of one person's photos, with an interval for one from each view."""
        if not person:
            raise InputError("There are no photos to combine.")
        inputs = person[0].get("inputs", {})
        if any(record.get("inputs", {}) != inputs for record in person):
            raise InputError(
                "Photos that are combined must be of one person on one day, but their inputs differ."
            )
        fields = estimate_fields(self.targets).values()
        values, highs = (
            np.array([[[record[names[place]] for names in fields] for record in person]], "float32")
            for place in (0, 2)
        )
        texts = {name: [[record.get(name, "") for record in person]] for name in ("status", "reason", "view")}
        outputs = self._served(
            "combine",
            **texts,
            values=values,
            highs=highs,
            estimate=values[..., 0],
            inputs=self._coded([inputs]),
        )
        photos = [record["photo"] for record in person]
        return self._records(outputs)[0].changed(photo=photos, inputs=inputs)

    def _measures(self, given: Given, count: int) -> list[Inputs]:
        """For each photo. What the model does not read, and what it lacks, is said."""
        each = [given or {}] if given is None or isinstance(given, Mapping) else given
        read = [read_inputs(measures, self.inputs) for measures in each]
        if each is given and len(read) != count:
            raise InputError(
                f"There are {counted(count, 'photo')} and {counted(len(read), 'set')} of inputs."
            )
        if unused := sorted({name for measures in read for name in measures}.difference(self.inputs)):
            say(f"warning: The model was fitted without {listing(unused)}, so it does not read that.")
        read = [{name: measures[name] for name in self.inputs if name in measures} for measures in read]
        if lacking := [name for name in self.inputs if any(some and name not in some for some in read)]:
            say(f"warning: Where {' or '.join(lacking)} is not given, the answer is from the photo alone.")
        return read if each is given else read * count

    def _coded(self, inputs: Sequence[Inputs]) -> np.ndarray:
        rows = [[measures.get(name, NULL) for name in self.inputs or [""]] for measures in inputs]
        return np.array([[SEX_CODES.get(str(value), value) for value in row] for row in rows], "float32")

    def _records(self, outputs: dict[str, np.ndarray]) -> list[Record]:
        return records.from_outputs(outputs, self.quantities)

    def _answer(self, run: Runner, batch: Sequence[tuple[Source, Inputs]], outlines: bool) -> list[Record]:
        canvases = [try_canvas(source, self._side_px) for source, _ in batch]
        readable = {place: canvas for place, canvas in enumerate(canvases) if isinstance(canvas, Canvas)}
        answers = {}
        if readable:
            inputs = self._coded([batch[place][1] for place in readable])
            outputs = run("canvas", **stack(list(readable.values())), inputs=inputs)
            answers = dict(zip(readable, self._records(outputs), strict=True))
            for row, record in enumerate(answers.values() if outlines and "mask" in outputs else ()):
                record.outline = outputs["mask"][row, ..., 0], outputs["window"][row]
        return [
            (
                answers.get(place)
                or records.unreadable(str(canvases[place]), self.quantities, self.synthetic)
            ).changed(photo=None if isinstance(source, bytes) else str(source), inputs=dict(inputs))
            for place, (source, inputs) in enumerate(batch)
        ]
