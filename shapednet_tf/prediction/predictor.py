"""Predictions in Python, from the very graph that is served."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shapednet_tf import formats
from shapednet_tf.errors import InputError
from shapednet_tf.images.canvas import Canvas, in_batches, stack, try_canvas
from shapednet_tf.images.photos import Source, find_photos
from shapednet_tf.parallel import in_order
from shapednet_tf.prediction.exports import checked_bytes, open_export
from shapednet_tf.prediction.lite import Lite
from shapednet_tf.progress import say, track
from shapednet_tf.ready.location import model_folder
from shapednet_tf.runtime import cpu_has_bfloat16
from shapednet_tf.schema import records
from shapednet_tf.schema.inputs import SEX_CODES
from shapednet_tf.schema.records import NULL, OF_PHOTO, Record
from shapednet_tf.schema.views import facing_matrix
from shapednet_tf.tables.inputs import Inputs, read_inputs
from shapednet_tf.wording import counted, listing

MANY_PHOTOS = 24  # from which more copies of the network repay their loading

Given = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
Runner = Callable[..., dict[str, np.ndarray]]


def _in_tensorflow(folder: Path, about: Mapping[str, Any]) -> Runner:
    from shapednet_tf.inference.served import Served

    for name in about["files"]:
        checked_bytes(folder, name, about)
    return Served(folder, bfloat16=about["bfloat16_weights"] and cpu_has_bfloat16())


class Predictor:
    """`model` is "ready", a run, a SavedModel, or a folder of numbered ones, of which the newest is taken."""

    def __init__(self, model: str | Path) -> None:
        folder, about = open_export(model := model_folder(model))
        place = Path(model).resolve()
        self.name = f"{place.parent.name}/{place.name}" if place.name.isdecimal() else place.name
        self.model_id: str = about["model_id"]
        self.target: str = about["target"]
        self.targets: list[str] = about["targets"]
        self.quantities: list[str] = about["quantities"]
        self.inputs: list[str] = about["inputs"]
        self.optional: list[str] = about["optional"]
        self.synthetic: bool = about["synthetic"]
        self.views: list[str] = about["views"]
        self.interval_level: float = about["interval_level"]
        self._side_px: int = about["canvas_px"]
        self._folder, self.about = folder, about
        run = Lite(folder, about) if about["lite"] else _in_tensorflow(folder, about)
        self._served: Runner = formats.current_runner(run, about)

    @cached_property
    def _busy(self) -> Runner:
        if not self.about["lite"]:
            return self._served
        return formats.current_runner(Lite(self._folder, self.about, busy=True), self.about)

    def predict(self, photos: Source | Iterable[Source], inputs: Given = None) -> list[Record]:
        """One record for each photo, in order. A photo is a path, a folder of photos, or a file's bytes.

        `inputs` are the person's measures, as in {"sex": "female", "weight_kg": 61}, or a list of such.
        """
        return list(self.stream(photos, inputs))

    def predict_person(self, photos: Source | Iterable[Source], inputs: Given = None) -> Record:
        """The record of an exam: one person's photos on one day, such as one from each view."""
        return self.combine(self.predict(photos, inputs))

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

    def combine(self, photos: Sequence[Record]) -> Record:
        """The record of an exam, from those that `predict` gave for its photos."""
        if not photos:
            raise InputError("There are no photos to combine.")
        inputs = photos[0]["inputs"]
        if any(record["inputs"] != inputs for record in photos):
            raise InputError(
                "Photos that are combined must be of one person on one day, but their inputs differ."
            )
        if any(record["model_id"] != self.model_id or not isinstance(record, Record) for record in photos):
            raise InputError("Only records that this model's `predict` gave can be combined.")
        if unread := [record for record in photos if not np.isfinite(record.evidence).any()]:
            exam = Record(
                {name: unread[0][name] for name in unread[0] if name not in OF_PHOTO}, self.quantities
            )
        else:
            evidence = np.array([[record.evidence for record in photos]])
            (exam,) = self._records(self._served("exam", evidence=evidence, inputs=self._coded([inputs])))
        exam.parts = photos
        return exam.changed(photo=[record["photo"] for record in photos], inputs=inputs)

    def glance(self, frame: Canvas, facing: str, memory: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """What guides a person who should be seen from `facing`. The frame's side is `about["glance_px"]`.

        With the `memory` that a frame just before gave, it is several times as quick.
        """
        given = stack([frame]) | {"wanted": facing_matrix([facing]).T}
        given["memory"] = self._served("look", **given)["memory"] if memory is None else memory[None]
        return {name: values[0] for name, values in (given | self._served("glance", **given)).items()}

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
        lacking = [name for name in self.inputs if any(some and name not in some for some in read)]
        if lacking and not self.optional:  # A model with optional measures refuses without the others.
            say(f"warning: Where {' or '.join(lacking)} is not given, what needs it is from the photo alone.")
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
                or records.unreadable(str(canvases[place]), self.quantities, self.synthetic, self.model_id)
            ).changed(photo=None if isinstance(source, bytes) else str(source), inputs=dict(inputs))
            for place, (source, inputs) in enumerate(batch)
        ]
