"""What a study hands back."""

import html
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from shapednet_tf.report.page import SYNTHETIC_NOTICE, Finding, Section, write_page


@dataclass(frozen=True, repr=False)
class Outcome:
    tables: dict[str, pd.DataFrame]
    findings: list[str]
    report_path: Path

    @classmethod
    def write(
        cls, folder: Path, title: str, findings: list[str], sections: Sequence[Section], synthetic: bool
    ) -> "Outcome":
        """Write `report.html`, `figures/` and `tables/` into `folder`."""
        page = write_page(
            folder,
            title=title,
            findings=[Finding(text) for text in findings],
            sections=sections,
            notice=SYNTHETIC_NOTICE if synthetic else "",
            subjects="subjects" if synthetic else "people",
        )
        notice = ["Synthetic: this is no evidence about real people."] if synthetic else []
        return cls(
            {part.stem: part.table for part in sections if part.table is not None}, notice + findings, page
        )

    def __repr__(self) -> str:
        return "\n".join([*self.findings, f"Report: {self.report_path}"])

    def _repr_html_(self) -> str:
        findings = [f"<p>{html.escape(text)}</p>" for text in self.findings]
        tables = [table.to_html(index=False, float_format="{:.2f}".format) for table in self.tables.values()]
        return "".join(findings + tables)
