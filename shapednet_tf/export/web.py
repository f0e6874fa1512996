"""The page and the model as a static site. The model runs in the visitor's browser."""

import json
from pathlib import Path

from shapednet_tf.export.about import ABOUT_NAME, write_about
from shapednet_tf.export.browser_runtime import runtime_files
from shapednet_tf.export.companion import COMPANION, write_companion
from shapednet_tf.export.rehearsal import Rehearsal
from shapednet_tf.inference.signatures import Signatures
from shapednet_tf.page.description import MOST_PHOTOS, describe
from shapednet_tf.page.files import page_files, rendered, static
from shapednet_tf.prediction.exports import digest


def write_web(signatures: Signatures, folder: Path, card: str) -> None:
    files = {f"litert/{name}": content for name, content in runtime_files().items()}
    write_companion(Rehearsal(signatures), folder / COMPANION, MOST_PHOTOS)
    write_about(signatures, folder, folder, card)
    about = json.loads((folder / ABOUT_NAME).read_text(encoding="utf-8"))
    # A run's own name could tell the public of a study.
    files |= page_files(describe(about, "ShapedNet"), "in_browser")
    files |= {name: static(name) for name in ("worker.js", "canvas.js")}
    version = digest(b"".join([about["files"][COMPANION].encode(), *files.values()]))
    files["offline.js"] = rendered("offline.js.jinja", names=[*files, COMPANION], version=version)
    (folder / "litert").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
