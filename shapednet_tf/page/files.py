"""The page's files, by name."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any, Literal

from jinja2 import Environment, StrictUndefined

from shapednet_tf.images.photos import PHOTO_SUFFIXES
from shapednet_tf.page.description import rules

STATIC = files("shapednet_tf.page") / "static"
SHARED = (
    *("page.css", "page.js", "dom.js", "exam.js", "measures.js", "photos.js", "results.js"),
    *("visits.js", "shapes.js", "station.js", "camera.js", "guide.js"),
)
# It can send nothing anywhere but to where it came from.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data: blob:; connect-src "
    "'self'; worker-src 'self'; base-uri 'none'; form-action 'none'"
)


def page_files(
    model: Mapping[str, Any],
    runs: Literal["on_server", "in_browser"],
    station: Mapping[str, Any] | None = None,
) -> dict[str, bytes]:
    """`model` is from `describe`. With `station`, the page files exams and shows no estimate."""
    html = rendered(
        "index.html.jinja",
        model=model,
        rules=rules(),
        station=station,
        runs=runs,
        suffixes=PHOTO_SUFFIXES,
        policy=POLICY,
    )
    return {"index.html": html, "engine.js": static(f"{runs}.js")} | {name: static(name) for name in SHARED}


def static(name: str) -> bytes:
    return (STATIC / name).read_bytes()


def rendered(name: str, **values: Any) -> bytes:
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(static(name).decode())
    return template.render(**values).encode()
