"""What a study hands back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from shapednet_tf.report.study import Section, write_study


@dataclass(frozen=True, repr=False)
class Outcome:
    tables: dict[str, pd.DataFrame]
    findings: list[str]
    report_path: Path

    @classmethod
    def write(
        cls, folder: Path, title: str, findings: list[str], sections: Sequence[Section], synthetic: bool
    ) -> "Outcome":
        page = write_study(folder, title=title, findings=findings, sections=sections, synthetic=synthetic)
        notice = ["Synthetic: this is no evidence about real people."] if synthetic else []
        return cls(
            {part.stem: part.table for part in sections if part.table is not None}, notice + findings, page
        )

    def __repr__(self) -> str:
        return "\n".join([*self.findings, f"Report: {self.report_path}"])

    def _repr_html_(self) -> str:
        return "".join(
            table.to_html(index=False, float_format="{:.2f}".format) for table in self.tables.values()
        )
