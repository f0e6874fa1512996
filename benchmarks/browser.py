"""Chromium with a fake camera, and the servers whose pages it opens."""

import base64
import shutil
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import TCPServer
from typing import Any

from playwright.sync_api import Browser, Page, Playwright

from shapednet_tf.app.server import LOOPBACK, Server, Site
from shapednet_tf.schema.inputs import USUAL_INPUTS

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
# Keeps each instruction that is shown or spoken, and the time of each outline that is drawn.
LISTENER = """
Object.assign(window, { shown: [], spoken: [], drawn: [] });
speechSynthesis.speak = ({ text }) => spoken.push(text);
addEventListener("DOMContentLoaded", () => {
    const line = document.getElementById("instruction");
    const watch = (node, options, note) => node && new MutationObserver(note).observe(node, options);
    const note = (text) => shown.at(-1)?.[0] !== text && shown.push([text, performance.now()]);
    watch(line, { childList: true }, () => note(line.textContent));
    const outline = document.querySelector("#viewfinder canvas");
    watch(outline, { attributeFilter: ["width"] }, () => drawn.push(performance.now()));
});
"""
EXAMINE = """async ([files, measures]) => {
    const blobs = files.map((text) => new Blob([Uint8Array.from(atob(text), (byte) => byte.charCodeAt())]));
    const { photos, ...record } = await (await import("./engine.js")).examine(blobs, measures);
    return record;
}"""


def launch(playwright: Playwright, video: Path | None = None) -> Browser:
    camera = [
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
        f"--use-file-for-fake-video-capture={video}",
    ]
    return playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET + camera * bool(video))


@contextmanager
def running(server: TCPServer) -> Iterator[str]:
    """Gives its address."""
    with server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


def app_server(site: Site) -> Server:
    (server := Server(0)).site = site
    return server


class _Silent(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def static_server(folder: Path) -> TCPServer:
    """Any plain host: it adds no header of its own."""
    return ThreadingHTTPServer((LOOPBACK, 0), partial(_Silent, directory=str(folder)))


def examined(page: Page, photos: Iterable[bytes], measures: Mapping[str, Any]) -> dict[str, Any]:
    """The record that the page's own engine gives."""
    return page.evaluate(EXAMINE, [[base64.b64encode(photo).decode() for photo in photos], measures])


def type_measures(page: Page, person: Mapping[str, Any]) -> None:
    for name in USUAL_INPUTS:
        (page.select_option if name == "sex" else page.fill)(f"[name={name}]", str(person[name]))
