"""Converting the columns whose unit the user has stated."""

from collections.abc import Collection, Mapping

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import no_such_column, normalise_name
from shapednet_tf.schema.measures import MEASURES, UNITS, conversion, measure_of, stem, unit_named
from shapednet_tf.tables.options import AS_IS


def stated_units(
    units: Mapping[str, str], names: Collection[str], theirs: Mapping[str, str]
) -> dict[str, str]:
    """Each stated unit by its column's name in the table as read. `theirs` maps our names to the file's."""
    stated = {}
    for given, word in units.items():
        name = normalise_name(given)
        ours = [our for our, their in theirs.items() if their == name]
        found = ours or ([name] if name in names else [other for other in names if stem(other) == stem(name)])
        if len(found) != 1:
            raise InputError(f"--unit {given}={word}: {no_such_column(name, names)}")
        if not (unit := AS_IS if word.strip().lower() == AS_IS else unit_named(word)):
            raise InputError(
                f"--unit {given}={word}: there is no such unit. Choose from {', '.join(UNITS)}, {AS_IS}."
            )
        stated[found[0]] = unit
    return stated


def converted(
    table: pd.DataFrame, stated: Mapping[str, str], kept: Collection[str]
) -> tuple[pd.DataFrame, set[str]]:
    """The table in our units, and the columns whose unit is settled.

    A bare `height`, or `height_in`, becomes `height_cm`. A column in `kept` keeps its name.
    """
    table, settled = table.copy(), set()
    for name, unit in stated.items():
        known = next((measure for measure in MEASURES if stem(measure) == stem(name)), name)
        new = name if name in kept or known in table else known
        wanted = unit if unit == AS_IS else measure_of(new).unit or UNITS[unit][0]
        factor = 1.0 if unit == wanted else conversion(unit, wanted)
        if factor is None:
            raise InputError(f"--unit: {new} is kept in {wanted}, which {unit} cannot be converted to.")
        table[name] = (table[name] * factor).round(6)
        table = table.rename(columns={name: new})
        settled.add(new)
    return table, settled
