"""`shapednet check` and `shapednet label`, and the options of every command that reads a cohort."""

import json
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from shapednet_tf.cohort.columns import BODY_FAT, normalise_name
from shapednet_tf.errors import InputError

if TYPE_CHECKING:
    from shapednet_tf.cohort.cohort import Cohort
    from shapednet_tf.run import Run

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*", group="Cohort")
@dataclass(frozen=True, kw_only=True)
class CohortOptions:
    """How to read a cohort's table.

    Parameters
    ----------
    target
        The column to estimate, such as bmi or waist_cm.
    column
        NAME=THEIRS reads the table's column THEIRS as NAME, as in body_fat_pct="DXA total". May be repeated.
    photos
        For a table with one row a person: where the photos are, as in "photos/{subject_id}_{view}.*".
    """

    target: str = BODY_FAT
    column: Repeated = ()
    photos: str | None = None

    @property
    def columns(self) -> dict[str, str]:
        """Our name for each of the table's own."""
        columns = {}
        for pair in self.column:
            ours, _, theirs = (part.strip() for part in pair.partition("="))
            if not ours or not theirs:
                raise InputError(f'--column {pair} needs two names, as in --column body_fat_pct="DXA total".')
            if ours in columns:
                raise InputError(f"--column names {ours} twice; keep one.")
            columns[ours] = theirs
        return columns

    def read(self, path: Path) -> "Cohort":
        from shapednet_tf.cohort.cohort import Cohort

        return Cohort.read(path, target=self.target, columns=self.columns, photos=self.photos)

    def read_for(self, run: "Run", path: Path | None) -> "Cohort | None":
        """Another cohort for a run, if one is named. The target is the run's."""
        if normalise_name(self.target) not in (BODY_FAT, run.target):
            raise InputError(
                f'{run.folder} estimates {run.target}. Name its column with --column {run.target}="THEIRS".'
            )
        return replace(self, target=run.target).read(path) if path else None


DEFAULT_OPTIONS = CohortOptions()


def check(
    cohort: Path, /, *, format: Literal["text", "json"] = "text", options: CohortOptions = DEFAULT_OPTIONS
) -> None:
    """Read every row and photo, and list the cohort's summary and all its problems.

    The exit status is 2 if there are errors. Warnings alone do not stop training.

    Parameters
    ----------
    cohort
        The table: CSV, TSV or XLSX.
    format
        Text for people, or JSON for programs.
    """
    from shapednet_tf.cohort.check import check_cohort

    findings = check_cohort(options.read(cohort))
    if format == "json":
        problems = [asdict(problem) for problem in findings.problems]
        report = {"ok": not findings.errors, "summary": asdict(findings.summary), "problems": problems}
        print(json.dumps(report, indent=2))
    else:
        print(findings)
    if findings.errors:
        sys.exit(2)


def label(
    cohort: Path,
    /,
    *,
    out: Path,
    masks: Path | None = None,
    weights: Path | None = None,
    options: CohortOptions = DEFAULT_OPTIONS,
) -> None:
    """Write the table again with each person's box, and a contact sheet beside it.

    Parameters
    ----------
    cohort
        The table: CSV, TSV or XLSX. It needs no reference values yet.
    out
        The new CSV table.
    masks
        A folder for each person's mask, as a PNG.
    weights
        YOLOv3's weights, to take the boxes from it in place of the person finder. It draws no masks.
    """
    from shapednet_tf.cohort.cohort import Cohort
    from shapednet_tf.cohort.label import label_cohort

    if masks and weights:
        raise InputError("YOLOv3 draws no masks. Leave out --weights, or --masks.")
    unboxed = Cohort.read_without_target(cohort, columns=options.columns, photos=options.photos)
    from shapednet_tf.inference.detectors import with_finder
    from shapednet_tf.inference.yolo import with_yolo

    for path in label_cohort(unboxed, out, with_yolo(weights) if weights else with_finder, masks):
        print(path)
