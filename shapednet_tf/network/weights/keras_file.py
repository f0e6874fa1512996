"""A run's `model.keras`."""

import zipfile
from pathlib import Path

import keras

from shapednet_tf.config import Network
from shapednet_tf.errors import InputError
from shapednet_tf.files import replacing
from shapednet_tf.network.model import build_model


def save_model(model: keras.Model, path: Path) -> None:
    with replacing(path) as scratch:
        model.save(scratch)


def load_model(path: Path, network: Network) -> keras.Model:
    return filled(build_model(network), path)


def filled(model: keras.Model, path: Path) -> keras.Model:
    """Only numbers are read from the file. The layers it describes, which could be code, are never built."""
    if not path.exists():
        raise InputError(f"{path} does not exist. Finish the training with `shapednet fit ... --resume`.")
    try:
        model.load_weights(path)
    except (zipfile.BadZipFile, OSError, KeyError, ValueError):
        raise InputError(f"{path} is truncated, or does not match the config.json beside it.") from None
    return model
