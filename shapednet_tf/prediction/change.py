"""The change since a person's first visit, and whether it is more than the method's own noise.

    change ± 1.96 √(noise before² + noise after²)

where an exam's noise is the SD of its estimate from one exam to the next.
"""

import math

from shapednet_tf.schema.records import CHANGE_LEVEL, Record, change_fields, decimals_of, normal_reach
from shapednet_tf.schema.views import facing_of


def with_change(exam: Record, first: Record | None) -> Record:
    """The fields are None unless both exams have the number, and the `same_basis`."""
    fields: dict[str, object] = {}
    for name in exam.quantities:
        values: list[object] = [None] * len(change_fields(name))
        if first and name in exam.noise and name in first.noise and same_basis(exam, first):
            change = exam[name] - first[name]
            reach = normal_reach(CHANGE_LEVEL) * math.hypot(exam.noise[name], first.noise[name])
            low, high = (round(end, decimals_of(name)) for end in (change - reach, change + reach))
            values = [round(change, decimals_of(name)), low, high, low > 0 or high < 0]
        fields |= dict(zip(change_fields(name), values, strict=True))
    return exam.changed(**fields)


def same_basis(one: Record, other: Record) -> bool:
    """Other views or measures have other errors, which would pass for a change."""
    return _basis(one) == _basis(other)


def _basis(exam: Record) -> tuple[object, ...]:
    return (
        exam.get("estimator"),
        set(exam["inputs"]),
        {facing_of(part.get("view", "")) for part in exam.parts},
    )
