"""LiteRT for browsers, from its makers' npm packages.

It is fetched once, and none of it is in this package.
"""

import base64
import hashlib
import io
import os
import tarfile
from typing import NamedTuple
from urllib.request import urlopen

from platformdirs import user_cache_path

from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing

VERSION = "2.5.3"
REGISTRY = "NPM_CONFIG_REGISTRY"  # npm's own environment variable, for a mirror
PATIENCE_S = 60


class Package(NamedTuple):
    name: str
    sha512: str  # of its tarball, as npm lists it
    files: dict[str, str]  # our name for each that is needed


PACKAGES = (
    Package(
        "core",
        "PlGmbMOq9WitX7FO0jhbdJw9GthatsyuCQXjTt/wJZo0FLaw48q4tz8IwqgqCIkviYGr9OFDL1kCnN4nzWoyJQ==",
        {"index.js": "dist/index.js"}
        # For several cores, and for a browser that cannot use them.
        | {
            name: f"wasm/{name}"
            for kind in ("threaded", "compat")
            for name in (f"litert_wasm_{kind}_internal.js", f"litert_wasm_{kind}_internal.wasm")
        },
    ),
    Package(
        "wasm-utils",
        "4fJiw6tBQnIs+0jH/OQ16nYOiSl8/+zZnn5h2ul8aTKHi05sVqZW580Tmk78pC2kT39A9OYBVdFawteZ/sI1kQ==",
        {"wasm-utils.js": "dist/index.js"},
    ),
)
NOTICE = f"""These files are @litertjs/core and @litertjs/wasm-utils {VERSION}, by Google,
under the Apache License 2.0 (https://www.apache.org/licenses/LICENSE-2.0).
In index.js, the import of the second has been changed to a path.
"""


def runtime_files() -> dict[str, bytes]:
    files = {"NOTICE.txt": NOTICE.encode()}
    for package in PACKAGES:
        with tarfile.open(fileobj=io.BytesIO(_tarball(package))) as archive:
            members = {name: archive.extractfile(f"package/{path}") for name, path in package.files.items()}
            files |= {name: member.read() for name, member in members.items() if member}
    # A worker has no import map.
    return files | {"index.js": files["index.js"].replace(b'"@litertjs/wasm-utils"', b'"./wasm-utils.js"')}


def _tarball(package: Package) -> bytes:
    def is_pinned(content: bytes) -> bool:
        return base64.b64encode(hashlib.sha512(content).digest()).decode() == package.sha512

    kept = user_cache_path("shapednet_tf") / "npm" / f"{package.name}-{VERSION}.tgz"
    if kept.exists() and is_pinned(content := kept.read_bytes()):
        return content
    registry = os.environ.get(REGISTRY, "https://registry.npmjs.org").rstrip("/")
    url = f"{registry}/@litertjs/{package.name}/-/{kept.name}"
    try:
        with urlopen(url, timeout=PATIENCE_S) as response:
            content = response.read()
    except (OSError, ValueError) as error:
        raise InputError(
            f"The browser's runtime could not be fetched from {url} ({error}). Set {REGISTRY} to a mirror, "
            f"or put that file in {kept.parent}."
        ) from None
    if not is_pinned(content):
        raise InputError(f"{url} is not the file that this release was tested with, so it was not used.")
    with replacing(kept) as file:
        file.write_bytes(content)
    return content
