"""A model in a run's folder. Each file is held against its digest, so that another run's is never used."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from shapednet_tf import formats
from shapednet_tf.checks.limits import Limits
from shapednet_tf.checks.probes import Probes
from shapednet_tf.config import flatten
from shapednet_tf.errors import InputError
from shapednet_tf.estimator.blend import Blend
from shapednet_tf.estimator.estimator import Estimator
from shapednet_tf.estimator.regressions import Regressions
from shapednet_tf.files import replacing
from shapednet_tf.inference.fitted import Fitted
from shapednet_tf.network.finder import build_finder
from shapednet_tf.network.weights.finder_file import finder_weights
from shapednet_tf.network.weights.keras_file import filled, load_model, save_model
from shapednet_tf.run.folder import CHECKS, CONFIG, ESTIMATOR, FINDER, MODEL, RunConfig, RunFolder

ID_DIGITS = 12
Arrays = dict[str, np.ndarray]


def save_run(
    folder: Path, config: RunConfig, model: keras.Model, finder: keras.Model | None, fitted: Fitted
) -> None:
    """The finder's file is there already. The config comes last, as its digests mark the fit as done."""
    save_model(model, folder / MODEL)
    for name, arrays in files_of(fitted).items():
        with replacing(folder / name) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)
    found = digests(model, finder, fitted)
    replace(
        config,
        digests=found,
        model_id=model_id(found),
        site_offsets=fitted.site_offsets,
        format_version=formats.VERSION,
    ).save(folder)


def digests(model: keras.Model, finder: keras.Model | None, fitted: Fitted) -> dict[str, str]:
    numbers = {name: map(arrays.get, sorted(arrays)) for name, arrays in files_of(fitted).items()}
    weights = {MODEL: model.get_weights()} | ({FINDER: finder.get_weights()} if finder else {})
    return {name: _digest(arrays) for name, arrays in (weights | numbers).items()}


def model_id(digests: Mapping[str, str]) -> str:
    """A short hash of all that was fitted."""
    return hashlib.sha256("".join(digests[name] for name in sorted(digests)).encode()).hexdigest()[:ID_DIGITS]


def stored_model(run: RunFolder) -> keras.Model:
    model = load_model(run.path / MODEL, run.config.settings.network)
    _require_own(run, MODEL, model.get_weights())
    return model


def stored_finder(run: RunFolder) -> keras.Model:
    model = build_finder()
    if earlier := formats.earlier_finder(run.path):
        filled(model, earlier)
    else:
        with run.reading(FINDER):
            model.set_weights(finder_weights(run.numbers(FINDER)))
    _require_own(run, FINDER, model.get_weights())
    return model


def load_fitted(run: RunFolder, features: int) -> Fitted:
    """`features` is how many the run's encoder gives."""
    with run.reading(CONFIG):
        values = formats.earlier_fitted(run.config, run.numbers, features)
    if values is None:
        values = {}
        for name in (ESTIMATOR, CHECKS):
            _require_own(run, name, map((arrays := run.numbers(name)).get, sorted(arrays)))
            values |= nested(arrays)
    return fitted_from(formats.current_fitted(values), run.config.targets, run.config.settings.views)


def fitted_from(values: Mapping[str, Any], targets: Sequence[str], views: tuple[str, ...]) -> Fitted:
    estimator = Estimator(
        values["inputs"],
        values["facings"],
        {name: Regressions(**values["regressions"][name]) for name in targets},
        {name: Blend(**values["blends"][name]) for name in targets},
    )
    return Fitted(views, estimator, Probes(**values["probes"]), Limits(**values["limits"]))


def files_of(fitted: Fitted) -> dict[str, Arrays]:
    parts = {
        ESTIMATOR: asdict(fitted.estimator),
        CHECKS: {"probes": asdict(fitted.probes), "limits": asdict(fitted.limits)},
    }
    return {
        name: {
            key: np.array(value, str if isinstance(value, tuple) else None) for key, value in flatten(values)
        }
        for name, values in parts.items()
    }


def nested(arrays: Arrays) -> dict[str, Any]:
    """What `files_of` flattened."""
    values: dict[str, Any] = {}
    for key, array in arrays.items():
        *tables, name = key.split(".")
        table = values
        for part in tables:
            table = table.setdefault(part, {})
        table[name] = (
            tuple(array.tolist()) if array.dtype.kind == "U" else array if array.ndim else array.item()
        )
    return values


def _digest(arrays: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return digest.hexdigest()


def _require_own(run: RunFolder, name: str, arrays: Iterable[Any]) -> None:
    if name in run.config.digests and _digest(arrays) != run.config.digests[name]:
        raise InputError(
            f"{run.path / name} is not part of model {run.config.model_id}: it is damaged, or another run's. "
            "Restore it from a copy of the run."
        )
