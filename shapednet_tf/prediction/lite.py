"""The served graph as LiteRT runs it, which starts in a fraction of the time that TensorFlow does."""

import os
import queue
from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from shapednet_tf.prediction.exports import checked_bytes
from shapednet_tf.runtime import native_silence

MOST_COPIES = 4  # of the network, each with its own memory
MOST_THREADS = 8  # of one copy

Arrays = dict[str, np.ndarray]


class Graph:
    """`signature(**inputs)` for a .tflite file. A call waits for a free one of its copies."""

    def __init__(self, content: bytes, threads: int = 1, copies: int = 1) -> None:
        """From the file's bytes, which have been checked. LiteRT cannot open every path on Windows."""
        from ai_edge_litert.interpreter import Interpreter

        self._free = queue.SimpleQueue[Any]()
        for _ in range(copies):
            with native_silence():
                (interpreter := Interpreter(model_content=content, num_threads=threads)).allocate_tensors()
                self._free.put(
                    {
                        name: interpreter.get_signature_runner(name)
                        for name in interpreter.get_signature_list()
                    }
                )

    def __call__(self, signature: str, **inputs: np.ndarray) -> Arrays:
        runners = self._free.get()
        try:
            return runners[signature](
                **{name: inputs[name] for name in runners[signature].get_input_details()}
            )
        finally:
            self._free.put(runners)


class Lite:
    """A SavedModel's signatures, from the files inside it. LiteRT has no text, so that is added here."""

    def __init__(self, folder: Path, about: Mapping[str, Any], busy: bool = False) -> None:
        """For one photo, the cores share a copy of the network.

        When `busy`, copies side by side are faster.
        """
        self._about = about
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        copies = min(cores, MOST_COPIES) if busy else 1
        self._graphs = {
            name: Graph(checked_bytes(folder, name, about), min(cores // copies, MOST_THREADS), copies)
            for name in set(about["lite"].values())
        }

    def __call__(self, signature: str, **inputs: np.ndarray) -> Arrays:
        graph = self._graphs[self._about["lite"][signature]]
        rows = [
            graph(signature, **dict(zip(inputs, row, strict=True)))
            for row in zip(*(values[:, None] for values in inputs.values()), strict=True)
        ]
        found = {name: np.concatenate([row[name] for row in rows]) for name in rows[0]}
        return self._in_words(found) if "status" in found else found

    def _in_words(self, found: Arrays) -> Arrays:
        about, count = self._about, len(found["status"])
        words: Arrays = {
            name: np.take([*about[f"{name}_names"], ""], found[name])
            for name in ("view", "estimator")
            if name in found
        }
        words["status"] = np.take(about["statuses"], found["status"])
        words["reason"] = np.take(about["check_reasons"], found["check"])
        said = np.c_[found["check"] == 0, found["like_guessing"]]
        words["notice"] = np.array(
            [" ".join(compress([about["notice"], *about["notices"]], row)).strip() for row in said]
        )
        if "box" in found:
            words["label"] = np.where(words["status"] == "no_person", "", "person")
        return found | words | {name: np.full(count, about[name]) for name in ("synthetic", "model_id")}
