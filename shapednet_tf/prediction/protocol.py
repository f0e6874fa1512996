"""Photos against the protocol: a day's folder, or those of a cohort."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from shapednet_tf.cohort.check import Findings
from shapednet_tf.cohort.cohort import Cohort
from shapednet_tf.errors import InputError
from shapednet_tf.images.photos import find_photos
from shapednet_tf.prediction.predictor import Predictor
from shapednet_tf.progress import say
from shapednet_tf.schema.checks import OK
from shapednet_tf.schema.verdicts import Verdict, verdict_on_record
from shapednet_tf.tables.problems import in_order, warning
from shapednet_tf.wording import counted

START_S, PHOTO_S = 5, 0.35  # on a laptop


@dataclass(frozen=True)
class Judged:
    verdicts: dict[Path, Verdict]

    @property
    def refused(self) -> list[Path]:
        return [photo for photo, verdict in self.verdicts.items() if verdict.status != OK]

    def __repr__(self) -> str:
        lines = [f"{photo}: {'. '.join(filter(None, verdict))}" for photo, verdict in self.verdicts.items()]
        return "\n".join([*lines, f"{counted(len(lines), 'photo')}, {len(self.refused):,} to take again"])


def check_photos(photos: str | Path | Iterable[str | Path], model: Predictor | None = None) -> Judged:
    """Judge photos, or folders of them, with no table.

    `ready` reads them, unless a `cutout` model is given.
    """
    paths = find_photos([photos] if isinstance(photos, str | os.PathLike) else photos)
    return Judged(dict(zip(paths, _verdicts(paths, model), strict=True)))


def with_protocol_warnings(
    findings: Findings, cohort: Cohort, at_most: int, model: Predictor | None = None
) -> Findings:
    """Judge `at_most` photos, spread evenly over the table. Without the person finder, none is judged."""
    readable = cohort.table.loc[findings.photos["fingerprint"].dropna().index]
    rows = readable.iloc[np.linspace(0, len(readable) - 1, min(at_most, len(readable))).round().astype(int)]
    if rows.empty:
        return findings
    say(
        f"Judging {len(rows):,} of {counted(len(readable), 'photo')} against the protocol, which takes about "
        f"{_duration(START_S + PHOTO_S * len(rows))}. --judge sets how many, and --judge 0 skips this."
    )
    try:
        verdicts = list(_verdicts(list(map(Path, rows["path"])), model))
    except InputError as error:
        say(f"warning: The photos were not judged. {error}")
        return findings
    warnings = [
        warning(row, f"{photo}: {status}. {reason}")
        for row, photo, (status, reason) in zip(rows["row"], rows["photo"], verdicts, strict=True)
        if status != OK
    ]
    return replace(findings, problems=in_order([*findings.problems, *warnings]))


def _verdicts(paths: Sequence[Path], model: Predictor | None) -> Iterator[Verdict]:
    return map(verdict_on_record, (model or Predictor("ready")).stream(paths))


def _duration(seconds: float) -> str:
    return counted(round(seconds, -1), "second") if seconds < 90 else counted(round(seconds / 60), "minute")
