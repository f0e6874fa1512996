"""The LiteRT file that `predict` and the page run. Inside a SavedModel, it spares them TensorFlow's start."""

from pathlib import Path

from shapednet_tf.export.converting import to_litert
from shapednet_tf.export.rehearsal import Rehearsal
from shapednet_tf.inference.signatures import Signatures, traced
from shapednet_tf.prediction.lite import Graph

COMPANION = "shapednet.tflite"


def has_companion(signatures: Signatures) -> bool:
    """A network as large as the paper's is faster in TensorFlow, which can use bfloat16 or a GPU."""
    return not signatures.encoder.network.bfloat16_weights


def write_companion(rehearsal: Rehearsal, path: Path, most_photos: int | None = None) -> None:
    """With `most_photos` every exam has so many, for a runtime that cannot resize a tensor."""
    signatures = rehearsal.signatures
    content = to_litert(
        {
            "canvas": traced(signatures.of_canvas, signatures.canvas_specs, batch=1),
            "exam": traced(signatures.of_exam, signatures.exam_specs(most_photos), batch=1),
            **signatures.guiding(batch=1),
        },
        rough=["look"],
    )
    rehearsal.require(Graph(content), most_photos)
    path.write_bytes(content)
