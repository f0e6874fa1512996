"""What every command that writes a report hands back."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from shapednet_tf.report.formatting import columns, with_interval
from shapednet_tf.report.page import PAGE_NAME, SYNTHETIC_NOTICE, Finding, Section, templates, write_page
from shapednet_tf.stats.comparisons import Paired
from shapednet_tf.stats.means import Interval
from shapednet_tf.wording import counted


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as its verdict, and shows itself in a notebook with its table `headline`."""

    folder: Path
    title: str
    findings: list[Finding]
    sections: Sequence[Section]
    notice: str = ""  # why the results are synthetic
    subjects: str = "people"
    headline: str = ""
    metrics: dict[str, Any] = field(default_factory=dict)
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def report_path(self) -> Path:
        return self.folder / PAGE_NAME

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {part.stem: part.table for part in self.sections if part.table is not None and part.on_page}

    @property
    def verdict(self) -> str:
        notice = [f"Synthetic. {self.notice}"] if self.notice else []
        return "\n".join(notice + [finding.text for finding in self.findings])

    def write(self, beside: Callable[[Path], None] = lambda scratch: None) -> "Report":
        write_page(
            self.folder,
            title=self.title,
            findings=self.findings,
            sections=self.sections,
            notice=self.notice,
            subjects=self.subjects,
            beside=beside,
        )
        return self

    def __repr__(self) -> str:
        lines = (
            textwrap.fill(f"- {line}", 100, subsequent_indent="  ") for line in self.verdict.splitlines()
        )
        return "\n".join([*lines, f"Report: {self.report_path}"])

    def _repr_html_(self) -> str:
        table = self.tables.get(self.headline, pd.DataFrame()).rename(columns={"people": self.subjects})
        return templates.get_template("summary.html.jinja").render(evaluation=self, columns=columns(table))


def write_study(
    folder: str | Path, title: str, findings: Sequence[str], sections: Sequence[Section], synthetic: bool
) -> Report:
    notice, subjects = (SYNTHETIC_NOTICE, "subjects") if synthetic else ("", "people")
    stated = [Finding(text) for text in findings]
    return Report(Path(folder), title, stated, sections, notice, subjects, sections[0].stem).write()


def compared(first: str, second: str, result: Paired) -> str:
    """A paired difference of absolute errors, in words."""
    gap = with_interval(Interval(result.difference, result.low, result.high))
    verdict = (
        "worse than" if result.low > 0 else "better than" if result.high < 0 else "not shown to differ from"
    )
    return f"{first} is {verdict} {second}: on {counted(result.people, 'subject')}, MAE differs by {gap}."
