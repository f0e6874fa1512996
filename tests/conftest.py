import io
import os
import signal
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import settings
from PIL import Image

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def spare_the_slow_files():
    """Few tests are about the figures at 300 dpi, or about a tiny network's LiteRT companion."""
    from shapednet_tf.export import companion

    usual = companion.has_companion
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("shapednet_tf.report.page.save_png", lambda _, path: Image.new("L", (9, 9)).save(path))
        patch.setattr(
            companion, "has_companion", lambda its: usual(its) and its.encoder.network.height_px > 64
        )
        yield


@pytest.fixture(scope="session", autouse=True)
def own_secret(tmp_path_factory):
    """`encode` keeps one in the user's data folder."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("user_data")
        patch.setattr("shapednet_tf.prediction.shape_table.user_data_path", lambda _: folder)
        yield


@pytest.fixture(scope="session", autouse=True)
def heed_ctrl_c():
    """A shell starts a background job with that signal ignored, and so its children too."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def no_export(monkeypatch):
    """For a fit whose SavedModel nothing reads. Exporting takes longer than training a tiny network."""
    monkeypatch.setattr(
        "shapednet_tf.run.run.Run.export", lambda _, folder: (folder / "1").mkdir(parents=True)
    )


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("SHAPEDNET_DATA"):
        pytest.skip("SHAPEDNET_DATA is not set, so the public data sets are not at hand")
    return Path(os.environ["SHAPEDNET_DATA"]).resolve()


@pytest.fixture(scope="session")
def hub():
    """For tests of the person finder, whose backbone is downloaded."""
    from shapednet_tf import InputError
    from shapednet_tf.network.weights.dinov2_file import dinov2_file

    try:
        return dinov2_file()
    except InputError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def ready_predictor(hub):
    """It is built in the user's own cache, once for each change to the package."""
    from shapednet_tf import Predictor

    return Predictor("ready")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """A folder that one of pytest's processes fills for all."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if os.environ.get("PYTEST_XDIST_WORKER") else shared

    def made(name, fill):
        with FileLock(shared / f"{name}.lock"):
            if not (shared / name).exists():
                fill(shared / name)
        return shared / name

    return made


@pytest.fixture(scope="session")
def twins_table(made_once):
    from shapednet_tf import write_twins

    return made_once("twins", lambda folder: write_twins(folder, count=120, seed=1)) / "cohort.csv"


@pytest.fixture(scope="session")
def trained_run(twins_table, made_once):
    """A model that answers most photos of `twins_table`."""
    from shapednet_tf import Run, train

    settings = {"target": "body_fat_pct,waist_cm", "folds": 1, "epochs": 6, "altered_photos": 40}
    return Run.open(made_once("run", lambda folder: train(twins_table, folder, "compact", **settings)))


@pytest.fixture(scope="session")
def encode():
    def encoded(image, format, orientation=None, **options):
        """The image as a file that shows it upright once `orientation` is heeded."""
        undo = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
        undo |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}
        if orientation:
            image = image.transpose(Image.Transpose[undo[orientation]]) if orientation > 1 else image
            (exif := Image.Exif())[0x0112] = orientation
            exif.endian = options.pop("endian", ">")
            options["exif"] = exif.tobytes()
        image.save(file := io.BytesIO(), format, **options)
        return file.getvalue()

    return encoded
