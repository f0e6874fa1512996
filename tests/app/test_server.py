import base64
import copy
import io
import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest
from PIL import ExifTags, Image

from shapednet_tf.cli import main
from shapednet_tf.images.photos import MAX_BYTES
from shapednet_tf.schema.checks import CHECKS


def ask(address, path="/", body=None, **headers):
    with closing(HTTPConnection(*address, timeout=20)) as connection:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request("POST" if path in ("/exam", "/glance") else "GET", path, body, named)
        response = connection.getresponse()
        response.body = response.read()
        return response


def exam(server, content):
    return json.loads(ask(server.server_address, "/exam", content).body)


def test_the_exam_is_the_record_that_predict_gives(server, photo, answered):
    found = exam(server, photo.read_bytes())
    assert found["body_fat_pct"] == pytest.approx(answered["body_fat_pct"], abs=0.011)
    for name in ("low", "high", "box"):
        assert found[name] == pytest.approx(answered[name], abs=0.11)
    assert found["noise"] == pytest.approx(answered.noise, abs=0.01)


def test_a_glance_needs_a_frame_of_the_models_size(server, trained_run):
    frame, values = (
        bytes(4 * trained_run.settings.network.canvas_px**2),
        "width_px=640&height_px=480&facing=front",
    )
    seen = json.loads(ask(server.server_address, "/glance", frame, Values=values).body)
    assert CHECKS[seen["check"] - 1].sign in ("nobody", "dark")
    for body, its in ((frame[4:], values), (frame, values.replace("480", "0")), (frame, "")):
        assert ask(server.server_address, "/glance", body, Values=its).status == 422


def test_the_preview_is_upright_and_small_and_has_no_metadata(server, photo):
    exif, file = Image.Exif(), io.BytesIO()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "A name"})
    with Image.open(photo) as upright:
        upright.resize((1440, 2560)).transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=exif)
    preview = exam(server, file.getvalue())["photos"][0]
    image = Image.open(io.BytesIO(base64.b64decode(preview["url"].partition(",")[2])))
    assert (preview["width_px"], preview["height_px"]) == (1440, 2560)
    assert image.size == (675, 1200)
    assert not image.getexif()


@pytest.mark.parametrize("content", [b"", b"\xff\xd8\xff\xe0 cut", b"<svg></svg>"])
def test_a_file_that_is_no_photo_gets_a_reason(server, content):
    found = exam(server, content)
    assert (found["status"], found["body_fat_pct"], "url" in found["photos"][0]) == (
        "unreadable",
        None,
        False,
    )
    assert found["reason"]


def test_exams_at_the_same_time_each_get_their_own_answer(server, photo):
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda content: exam(server, content)["status"], [photo.read_bytes(), b"text"] * 3)
    assert list(found) == ["ok", "unreadable"] * 3


def test_only_the_page_itself_is_answered(server):
    address, port = server.server_address, server.server_address[1]
    assert address[0] == "127.0.0.1"
    assert ask(address, "/exam", b"", Origin=server.url).status == 200
    assert ask(address, Host=f"localhost:{port}").status == 200
    for host in ("other.example", f"localhost.other.example:{port}", ""):
        assert ask(address, Host=host).status == 403
    for origin in ("http://other.example", "null", f"http://127.0.0.1:{port + 1}"):
        assert ask(address, "/exam", b"", Origin=origin).status == 403


@pytest.mark.parametrize(
    ("length", "status"),
    [(str(MAX_BYTES + 1), 413), ("9" * 5000, 413), ("-1", 411)],
    ids=["over", "huge", "minus"],
)
def test_a_wrong_length_is_refused_without_waiting_for_the_body(server, length, status):
    assert ask(server.server_address, "/exam", Content_Length=length).status == status


def test_nothing_but_the_pages_files_is_served_and_nothing_is_cached(server):
    for path, status in {"/": 200, "/page.js": 200, "/page.css": 200, "/../server.py": 404}.items():
        response = ask(server.server_address, path)
        assert response.status == status
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")


def test_the_page_describes_its_model(server, start, trained_run):
    assert "Synthetic model" in ask(server.server_address).body.decode()
    other = copy.copy(trained_run.predictor)
    other.about = other.about | {
        "synthetic": False,
        "target": "bmi",
        "views": ["left"],
        "interval_level": 0.8,
    }
    other.about["quantities"] = ["bmi"]
    page = ask(start(other).server_address).body.decode()
    assert 'id="synthetic" role="note" hidden' in page and "Body fat" not in page
    assert "BMI from a photo" in page and "photo from the side" in page and "80% interval" in page


def test_an_unusable_port_is_named(server, trained_run, capsys):
    for port, cause in ((server.server_address[1], "is in use"), (70000, "no port 70000")):
        with pytest.raises(SystemExit):
            main(["app", str(trained_run.folder), "--port", str(port)])
        assert cause in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl+C cannot be sent to one process on Windows")
def test_the_command_keeps_no_file_and_no_log(trained_run, photo, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL", raising=False)
    command = [sys.executable, "-m", "shapednet_tf", "app", trained_run.folder.resolve(), "--port", "0"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as app:
        try:
            port = int(app.stdout.readline().rpartition(":")[2])
            assert json.loads(ask(("127.0.0.1", port), "/exam", photo.read_bytes()).body)["status"] == "ok"
            assert not list(tmp_path.iterdir())
            app.send_signal(signal.SIGINT)
            printed, logged = app.communicate(timeout=30)
        finally:
            app.kill()
    assert (app.returncode, printed) == (0, "")
    assert [line.split()[0] for line in logged.splitlines()] == ["Synthetic:", "Open"]


def test_a_heic_is_read_and_shown_as_jpeg(server, data):
    found = exam(server, (data / "images/heic/arrow.heic").read_bytes())
    assert found["status"] != "unreadable"
    assert found["photos"][0]["url"].startswith("data:image/jpeg")
    assert (found["photos"][0]["width_px"], found["photos"][0]["height_px"]) == (3024, 4032)
