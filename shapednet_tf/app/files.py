"""The page's few files. They are read once, so no request ever names a path on disk."""

from importlib.resources import files
from typing import TYPE_CHECKING

from jinja2 import Environment, StrictUndefined

from shapednet_tf.images.photos import MAX_BYTES, PHOTO_SUFFIXES
from shapednet_tf.report.cards import BODY_FAT_SCALE
from shapednet_tf.report.terms import Terms, sentence

if TYPE_CHECKING:
    from shapednet_tf.inference.predictor import Predictor


def page_files(predictor: "Predictor") -> dict[str, tuple[str, bytes]]:
    """The media type and content at each address."""
    folder, terms = files("shapednet_tf.app") / "page", Terms(predictor.target)
    template = (folder / "index.html.jinja").read_text(encoding="utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    html = page.render(
        model=predictor,
        terms=terms,
        quantity=sentence(terms.quantity),
        suffixes=PHOTO_SUFFIXES,
        limits={"max_bytes": MAX_BYTES, "scale": BODY_FAT_SCALE if terms.is_body_fat else None},
    )
    return {
        "/": ("text/html", html.encode()),
        "/page.css": ("text/css", (folder / "page.css").read_bytes()),
        "/page.js": ("text/javascript", (folder / "page.js").read_bytes()),
    }
