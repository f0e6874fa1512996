"""The SavedModel for TF Serving."""

from dataclasses import replace
from pathlib import Path

from shapednet_tf.export import companion
from shapednet_tf.export.about import write_about
from shapednet_tf.export.converting import to_saved_model
from shapednet_tf.export.rehearsal import Rehearsal, figure, require_agreement
from shapednet_tf.export.warmup import write_warmup
from shapednet_tf.inference.served import Served
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.prediction.exports import ABOUT


def write_saved_model(signatures: Signatures, folder: Path, card: str) -> None:
    """Write the model into `folder`, reload it as Serving does, and compare it with the run."""
    small = replace(signatures, encoder=signatures.encoder.narrowed())
    lite = companion.has_companion(signatures)
    to_saved_model(small.served() | ({} if lite else small.guiding()), folder)
    (extra := (folder / ABOUT).parent).mkdir()
    rehearsal, file = Rehearsal(signatures), extra / companion.COMPANION
    if lite:
        companion.write_companion(rehearsal, file)
    write_about(signatures, folder, extra, card, file if lite else None)
    write_warmup(folder)

    reloaded = Served(folder, through_loader=True, optimised=False)
    rehearsal.require(reloaded)
    rehearsal.require_network(reloaded)
    decoded = reloaded("serving_default", photo_bytes=[figure()])
    require_agreement(decoded, {"confidence": 1 - rehearsal.evidence[:, 0]})
