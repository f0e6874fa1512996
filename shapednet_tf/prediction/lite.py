"""The served graph as LiteRT runs it, which starts in a fraction of the time that TensorFlow does."""

import os
import queue
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from shapednet_tf.errors import damaged_export
from shapednet_tf.runtime import native_silence
from shapednet_tf.schema.records import NULL

FILES = {"canvas": "assets.extra/canvas.tflite", "combine": "assets.extra/combine.tflite"}
MOST_COPIES = 4  # of the network, each with its own memory
MOST_THREADS = 8  # of one copy

Arrays = dict[str, np.ndarray]


class Graph:
    """A .tflite file with one signature. A call waits for a free one of its copies."""

    def __init__(self, path: Path, threads: int = 1, copies: int = 1) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._free = queue.SimpleQueue[Any]()
        for _ in range(copies):
            try:
                with native_silence():
                    (interpreter := Interpreter(str(path), num_threads=threads)).allocate_tensors()
                    self._free.put(interpreter.get_signature_runner())
            except (ValueError, RuntimeError):
                raise damaged_export(path) from None

    def __call__(self, **inputs: np.ndarray) -> Arrays:
        runner = self._free.get()
        try:
            return runner(**{name: inputs[name] for name in runner.get_input_details()})
        finally:
            self._free.put(runner)


class Lite:
    """The `canvas` and `combine` signatures of a SavedModel. LiteRT has no text, so that is added here."""

    def __init__(self, folder: Path, about: Mapping[str, Any], busy: bool = False) -> None:
        """For one photo, the cores share a copy of the network.

        When `busy`, copies side by side are faster.
        """
        self._folder, self._about = folder, about
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        copies = min(cores, MOST_COPIES) if busy else 1
        self._canvas = Graph(folder / FILES["canvas"], min(cores // copies, MOST_THREADS), copies)

    @cached_property
    def _combine(self) -> Graph:
        return Graph(self._folder / FILES["combine"])

    def __call__(self, signature: str, **inputs: Any) -> Arrays:
        return self._of_canvases(**inputs) if signature == "canvas" else self._of_person(**inputs)

    def _of_canvases(self, **inputs: np.ndarray) -> Arrays:
        rows = [
            self._canvas(**{name: values[row : row + 1] for name, values in inputs.items()})
            for row in range(len(inputs["aspect"]))
        ]
        found = self._in_words({name: np.concatenate([row[name] for row in rows]) for name in rows[0]})
        return found | {"label": np.where(found["status"] == "no_person", "", "person")}

    def _of_person(
        self, status: list[list[str]], reason: list[list[str]], view: list[list[str]], **numbers: np.ndarray
    ) -> Arrays:
        views = np.array([[["", *self._about["view_names"]].index(name) - 1 for name in view[0]]], "int32")
        found = self._in_words(self._combine(view=views, **numbers))
        if refusals := [(its, why) for its, why in zip(status[0], reason[0], strict=True) if its != "ok"]:
            found |= {name: np.array([NULL]) for name, values in found.items() if values.dtype == "float32"}
            found |= {
                name: np.array([text])
                for name, text in zip(("status", "reason", "estimator"), (*refusals[0], ""), strict=True)
            }
        return found

    def _in_words(self, found: Arrays) -> Arrays:
        about, status = self._about, found["status"]
        words: Arrays = {
            name: np.take([*about[f"{name}_names"], ""], found[name])
            for name in ("view", "estimator")
            if name in found
        }
        words |= {"status": np.take(about["statuses"], status), "reason": np.take(about["reasons"], status)}
        return found | words | {"synthetic": np.full(len(status), about["synthetic"])}
