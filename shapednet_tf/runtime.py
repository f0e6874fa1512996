"""Start Keras and TensorFlow without their noise. Set TF_CPP_MIN_LOG_LEVEL yourself to see it."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

WANTS_LOGS = "TF_CPP_MIN_LOG_LEVEL" in os.environ


@contextmanager
def native_silence() -> Iterator[None]:
    """Some of TensorFlow's C++ writes whatever the log level, so only the descriptor can stop it."""
    standard_error = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(standard_error if WANTS_LOGS else nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(standard_error, 2)
        os.close(standard_error)


def import_keras_quietly() -> None:
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # or TensorFlow takes the whole card
    if "keras" in sys.modules or WANTS_LOGS:
        return
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    with native_silence():
        import keras
    if keras.backend.backend() == "tensorflow":
        sys.modules["tensorflow"].get_logger().setLevel("ERROR")
    del os.environ["TF_CPP_MIN_LOG_LEVEL"]  # or a child process would take it for the user's wish


def cpu_has_bfloat16() -> bool:
    """Whether Linux lists bfloat16 instructions. Without them it is slower than float32."""
    listing = Path("/proc/cpuinfo")
    allowed = os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"  # the kernels that use them are oneDNN's
    return allowed and listing.exists() and "avx512_bf16" in listing.read_text()
