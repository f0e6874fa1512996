"""Where `ready` lies once it has been built. Finding it needs no TensorFlow."""

import hashlib
from pathlib import Path

from platformdirs import user_cache_path

READY = "ready"
PACKAGE = Path(__file__).parents[1]


def model_folder(name: str | Path) -> Path:
    """The folder that a command's run or model names. Only the very text `ready` is not a path."""
    if name != READY:
        return Path(name)
    if not (folder := ready_folder()).exists():
        from shapednet_tf.ready.build import build_ready

        build_ready(folder)
    return folder


def ready_folder() -> Path:
    """In the user's cache. Each installation has its own, which is built again when the package changes."""
    sources = sorted(path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".npz", ".jinja"))
    contents = hashlib.sha256(repr([(path.name, path.stat().st_mtime_ns) for path in sources]).encode())
    installation = hashlib.sha256(bytes(PACKAGE.resolve()))
    return user_cache_path("shapednet_tf") / installation.hexdigest()[:8] / contents.hexdigest()[:8] / READY
