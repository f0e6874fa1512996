"""A SavedModel in a `Session`, which is how TF Serving runs one."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from shapednet_tf.errors import InputError, damaged_export
from shapednet_tf.inference.operations import ALLOWED, RESTORING

# Matrix products cut the pictures and give the estimate, so they stay float32. So do the residual sums, in
# which rounding would build up fivefold. TensorFlow's rewrite takes this from the environment alone.
CONVOLUTIONS_ONLY = {
    "TF_AUTO_MIXED_PRECISION_GRAPH_REWRITE_ALLOWLIST_REMOVE": "MatMul,BatchMatMul,BatchMatMulV2,Einsum",
    "TF_AUTO_MIXED_PRECISION_GRAPH_REWRITE_INFERLIST_REMOVE": "AddV2",
}


class Served:
    """`signature(**inputs)` for the SavedModel in a folder.

    `through_loader` runs the start-up steps that Serving's loader runs. It is for models just made here,
    since those steps are not inspected. `bfloat16` runs the convolutions in it, on a CPU. Unless it is
    `optimised`, the graph runs as it was saved, which spares the first call of a signature ten seconds.
    """

    def __init__(
        self, folder: Path, *, through_loader: bool = False, bfloat16: bool = False, optimised: bool = True
    ) -> None:
        config = tf.compat.v1.ConfigProto()
        if not optimised:
            config.graph_options.rewrite_options.disable_meta_optimizer = True
            config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        if bfloat16:
            os.environ.update(CONVOLUTIONS_ONLY)
            rewrite = config.graph_options.rewrite_options
            rewrite.auto_mixed_precision_onednn_bfloat16 = rewrite.ON
        self._session = tf.compat.v1.Session(graph=tf.Graph(), config=config)
        with self._session.graph.as_default():
            if through_loader:
                model = tf.compat.v1.saved_model.load(self._session, ["serve"], str(folder))
            else:
                model = _inspected(folder / "saved_model.pb")
                tf.import_graph_def(model.graph_def, name="")
                if any(node.op == "VarHandleOp" for node in model.graph_def.node):
                    self._restore(model.saver_def, folder)
        self._signatures = {
            name: tuple(
                {key: port.name for key, port in ports.items()} for ports in (its.inputs, its.outputs)
            )
            for name, its in model.signature_def.items()
        }

    def __call__(self, signature: str, **inputs: Any) -> dict[str, np.ndarray]:
        feeds, fetches = self._signatures[signature]
        return self._session.run(fetches, {port: inputs[name] for name, port in feeds.items()})

    def _restore(self, saver: Any, folder: Path) -> None:
        try:
            weights = {saver.filename_tensor_name: str(folder / "variables" / "variables")}
            self._session.run(saver.restore_op_name, weights)
        except tf.errors.OpError:
            raise damaged_export(folder / "variables") from None


def _inspected(path: Path) -> Any:
    try:
        model = SavedModel.FromString(path.read_bytes()).meta_graphs[0]
    except (OSError, DecodeError, IndexError):
        raise damaged_export(path) from None
    # A SavedModel is a program, so one with any other operation than ours is never run.
    outputs = [port.name for signature in model.signature_def.values() for port in signature.outputs.values()]
    answering = set(_operations(model, outputs))
    restoring = set(_operations(model, [model.saver_def.restore_op_name])).difference(RESTORING)
    if forbidden := sorted((answering | restoring).difference(ALLOWED)):
        raise InputError(
            f"{path} was not opened: it holds {', '.join(forbidden)}, which could reach outside the model "
            "and which no ShapedNet export has. Get the run folder, and export it yourself."
        )
    return model


def _operations(model: Any, names: list[str]) -> Iterator[str]:
    """Every operation that fetching these nodes could run."""
    nodes = {node.name: node for node in model.graph_def.node}
    functions = {function.signature.name: function for function in model.graph_def.library.function}
    waiting, entered = [], set()
    while names:
        if node := nodes.pop(names.pop().lstrip("^").split(":")[0], None):
            waiting.append(node)
            names += node.input
    while waiting:
        node = waiting.pop()
        for name in (node.op, *_functions_in(node.attr)):
            if name not in functions or hasattr(tf.raw_ops, name):
                yield name
            if name in functions and name not in entered:
                entered.add(name)
                waiting += functions[name].node_def


def _functions_in(attributes: Any) -> Iterator[str]:
    for value in attributes.values():
        for function in (value.func, *value.list.func):
            if function.name:
                yield function.name
                yield from _functions_in(function.attr)
