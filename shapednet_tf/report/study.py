"""The page that every study writes."""

from collections.abc import Sequence
from pathlib import Path

from shapednet_tf.report.page import SYNTHETIC_NOTICE, Finding, Section, write_page

__all__ = ["Finding", "Section", "write_study"]


def write_study(
    folder: str | Path,
    *,
    title: str,
    findings: Sequence[str | Finding],
    sections: Sequence[Section],
    synthetic: bool,
) -> Path:
    """Write `report.html`, `figures/` and `tables/` into `folder`, and return the page's path.

    In a table, the columns `x_low` and `x_high`, or `x_sd`, are shown with the column `x`.
    `report.canvas.new_figure` gives a figure in the page's style.
    """
    return write_page(
        Path(folder),
        title=title,
        findings=[Finding(finding) if isinstance(finding, str) else finding for finding in findings],
        sections=sections,
        notice=SYNTHETIC_NOTICE if synthetic else "",
        subjects="subjects" if synthetic else "people",
    )
