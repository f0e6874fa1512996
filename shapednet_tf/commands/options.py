"""The options of every command that reads a table, and of those that read a cohort."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from shapednet_tf.errors import InputError
from shapednet_tf.report.asked import Asked, checked
from shapednet_tf.schema.columns import normalise_name
from shapednet_tf.schema.measures import BODY_FAT
from shapednet_tf.tables.numerals import readings
from shapednet_tf.tables.options import TableOptions

if TYPE_CHECKING:
    from shapednet_tf.cohort.cohort import Cohort
    from shapednet_tf.run.run import Run

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]


@Parameter(name="*", group="Table")
@dataclass(frozen=True, kw_only=True)
class TableFlags:
    """What settles a table.

    Parameters
    ----------
    column
        NAME=THEIRS reads the table's column THEIRS as NAME, as in body_fat_pct="DXA total". May be repeated.
    unit
        COLUMN=UNIT converts a column, as in height=in. May be repeated.
    code
        COLUMN=VALUE:MEANING,... as in sex=1:male,2:female. May be repeated.
    missing
        The codes that stand for no value, as in 999,-9.
    sheet
        The worksheet that holds the table.
    site
        Where the people were measured. Two sites may use the same ids.
    """

    column: Repeated = ()
    unit: Repeated = ()
    code: Repeated = ()
    missing: Annotated[tuple[str, ...], Parameter(show_default=False, allow_leading_hyphen=True)] = ()
    sheet: str | None = None
    site: str | None = None

    @property
    def options(self) -> TableOptions:
        codes = pairs(self.code, "=", "--code", "sex=1:male,2:female")
        return TableOptions(
            columns=pairs(self.column, "=", "--column", 'body_fat_pct="DXA total"'),
            units=pairs(self.unit, "=", "--unit", "height=in"),
            codes={
                name: pairs(listed(text), ":", "--code", "sex=1:male,2:female")
                for name, text in codes.items()
            },
            missing=listed(*self.missing),
            sheet=self.sheet,
            site=self.site,
        )


@Parameter(name="*", group="Table")
@dataclass(frozen=True, kw_only=True)
class CohortFlags(TableFlags):
    """How to read a cohort's table.

    Parameters
    ----------
    target
        The columns to estimate, as in body_fat_pct,waist_cm. The first is the main one.
    photos
        For a table with one row a person: where the photos are, as in "photos/{subject_id}_{view}.*".
    """

    target: str | None = None
    photos: str | None = None

    def read(self, paths: Path | Sequence[Path], target: str | Sequence[str] | None = None) -> "Cohort":
        from shapednet_tf.cohort.pooling import read_cohorts

        return read_cohorts(
            paths,
            target=(self.target or BODY_FAT) if target is None else target,
            photos=self.photos,
            **self.options,
        )

    def read_for(self, run: "Run", paths: Sequence[Path]) -> "Cohort | None":
        """Another cohort for a run, if one is named. Its first target is the first named, or the run's."""
        named = [normalise_name(name) for name in listed(self.target or "")]
        if not set(named) <= {BODY_FAT, *run.config.targets}:
            raise InputError(
                f'{run.folder} estimates {run.target}. Name its column with --column {run.target}="THEIRS".'
            )
        if not paths:
            return None
        return run.with_targets(self.read(paths, [name for name in named if name in run.config.targets]))


@Parameter(name="*", group="Report")
@dataclass(frozen=True, kw_only=True)
class ReportFlags:
    """What a validation report may be asked.

    Parameters
    ----------
    group
        A further column to break the errors down by. May be repeated.
    compare
        A column of another device's estimates, such as bia_pct. May be repeated.
    margin
        The margin of the equivalence test. By default 2 points of body fat, or else 5% of the mean reference.
    least_change
        The least change between visits that counts as real. The default is the margin.
    cutoffs
        The body fat over which each sex is obese. The default is male=25,female=35.
    visits
        The visits in their order, as in baseline,week 6,week 12. By default dates, rows and names tell.
    """

    group: Repeated = ()
    compare: Repeated = ()
    margin: float | None = None
    least_change: float | None = None
    cutoffs: str | None = None
    visits: str | None = None

    @property
    def asked(self) -> Asked:
        texts = pairs(listed(self.cutoffs or ""), "=", "--cutoffs", "male=25,female=35")
        cutoffs = {sex: min(readings(text).values(), default=math.nan) for sex, text in texts.items()}
        return checked(
            Asked(
                groups=self.group,
                compare=self.compare,
                margin=self.margin,
                least_change=self.least_change,
                cutoffs=cutoffs,
                visits=listed(self.visits or ""),
            )
        )


PLAIN_TABLE, PLAIN_COHORT, PLAIN_REPORT = TableFlags(), CohortFlags(), ReportFlags()


def listed(*texts: str) -> list[str]:
    return [word.strip() for text in texts for word in text.split(",") if word.strip()]


def pairs(texts: tuple[str, ...] | list[str], mark: str, flag: str, example: str) -> dict[str, str]:
    pairs = {}
    for text in texts:
        left, _, right = (part.strip() for part in text.partition(mark))
        if not left or not right:
            raise InputError(f"{flag} {text} needs two names, as in {flag} {example}.")
        if left in pairs:
            raise InputError(f"{flag} names {left} twice; keep one.")
        pairs[left] = right
    return pairs
