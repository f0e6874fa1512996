"""Counts and lists, as messages and reports word them."""

from collections.abc import Sequence

NAMED_AT_MOST = 20


def listing(items: Sequence[object], at_most: int = NAMED_AT_MOST) -> str:
    more = f" and {len(items) - at_most} more" if len(items) > at_most else ""
    return ", ".join(map(str, items[:at_most])) + more


def counted(count: float, singular: str, plural: str = "") -> str:
    return f"{count:,.0f} {singular if count == 1 else plural or singular + 's'}"
