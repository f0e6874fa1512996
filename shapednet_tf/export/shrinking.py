"""A converted LiteRT model in less room, with the same answers.

The converter's own quantisation would round the weights again, and the activations too.
"""

import hashlib
from collections.abc import Collection

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from shapednet_tf.network.int8 import Int8, as_int8

DENSE, CONVOLUTION, ADD, DEQUANTIZE = (
    getattr(schema.BuiltinOperator, name) for name in ("FULLY_CONNECTED", "CONV_2D", "ADD", "DEQUANTIZE")
)
KERNEL = 1  # its place among an operator's inputs
CHANNEL_AXIS = {DENSE: 0, CONVOLUTION: 0, ADD: -1}  # The embedding of the patches' positions is added.
PER_CHANNEL_VERSIONS = {DEQUANTIZE: 5, DENSE: 12}  # the first that take a scale for each channel
BUFFER_ALIGNMENT = 16


def shrunk(content: bytes, rough: Collection[str] = ()) -> bytes:
    """Kernels that were rounded to int8 are stored so, and the runtime makes floats of them as it loads.

    In the `rough` signatures, dense layers also multiply in int8, which is faster and less exact.
    """
    model = schema.ModelT.InitFromPackedBuf(content)
    shrinking = _Shrinking(model)
    for signature in model.signatureDefs:
        shrinking.shrink(model.subgraphs[signature.subgraphIndex], signature.signatureKey.decode() in rough)
    used = {tensor.buffer for graph in model.subgraphs for tensor in graph.tensors}
    for number in shrinking.replaced.keys() - used:
        model.buffers[number].data = None
    builder = _SharingBuilder(len(content))
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


class _Shrinking:
    def __init__(self, model: schema.ModelT) -> None:
        self.model = model
        self.replaced: dict[int, Int8 | None] = {}  # by the number of the buffer of floats
        self._codes: dict[int, int] = {}

    def shrink(self, graph: schema.SubGraphT, rough: bool) -> None:
        small_tensors, dequantizing = dict[int, int](), dict[int, schema.OperatorT]()
        for operator in graph.operators:
            kind = self.model.operatorCodes[operator.opcodeIndex].builtinCode
            if kind not in CHANNEL_AXIS:
                continue
            if (kernel := int(operator.inputs[KERNEL])) not in small_tensors:
                if not (small := self._as_int8(graph.tensors[kernel], CHANNEL_AXIS[kind])):
                    continue
                small_tensors[kernel] = len(graph.tensors)
                graph.tensors.append(self._tensor_of(small))
                graph.tensors[kernel].buffer = 0  # An operator now gives it.
            if rough and kind == DENSE:
                operator.inputs = np.array(operator.inputs)
                operator.inputs[KERNEL], operator.opcodeIndex = small_tensors[kernel], self._code(DENSE)
                operator.builtinOptions.asymmetricQuantizeInputs = True
            else:
                dequantizing[kernel] = schema.OperatorT(
                    self._code(DEQUANTIZE), [small_tensors[kernel]], [kernel]
                )
        graph.operators = [*dequantizing.values(), *graph.operators]
        # The names of a graph's inner tensors take megabytes.
        for number in set(range(len(graph.tensors))).difference(graph.inputs, graph.outputs):
            graph.tensors[number].name = None

    def _as_int8(self, tensor: schema.TensorT, channel_axis: int) -> Int8 | None:
        if (
            data := self.model.buffers[tensor.buffer].data
        ) is None or tensor.type != schema.TensorType.FLOAT32:
            return None
        if tensor.buffer not in self.replaced:
            self.replaced[tensor.buffer] = as_int8(data.view("float32").reshape(tensor.shape), channel_axis)
        return self.replaced[tensor.buffer]

    def _tensor_of(self, small: Int8) -> schema.TensorT:
        self.model.buffers.append(schema.BufferT(small.whole.ravel().view("uint8")))
        scale = small.scale.ravel()
        return schema.TensorT(
            shape=np.array(small.whole.shape, "int32"),
            type=schema.TensorType.INT8,
            buffer=len(self.model.buffers) - 1,
            quantization=schema.QuantizationParametersT(
                scale=scale,
                zeroPoint=np.zeros(len(scale), "int64"),
                quantizedDimension=int(np.argmax(small.scale.shape)),
            ),
        )

    def _code(self, kind: int) -> int:
        if kind not in self._codes:
            self._codes[kind] = len(self.model.operatorCodes)
            self.model.operatorCodes.append(
                schema.OperatorCodeT(
                    deprecatedBuiltinCode=kind, builtinCode=kind, version=PER_CHANNEL_VERSIONS[kind]
                )
            )
        return self._codes[kind]


class _SharingBuilder(flatbuffers.Builder):
    """It stores equal arrays once: several signatures have the same weights."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._written: dict[tuple[str, bytes], int] = {}

    def CreateNumpyVector(self, array: np.ndarray) -> int:
        if (key := (array.dtype.str, hashlib.sha1(array.tobytes()).digest())) not in self._written:
            if array.dtype == np.uint8:
                self.Prep(BUFFER_ALIGNMENT, array.nbytes)
            self._written[key] = super().CreateNumpyVector(array)
        return self._written[key]
