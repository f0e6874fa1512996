"""Which columns the tape-measure baselines may read."""

import re
from collections.abc import Sequence

import pandas as pd

from shapednet_tf.errors import InputError
from shapednet_tf.schema.bmi import with_bmi
from shapednet_tf.schema.columns import normalise_name
from shapednet_tf.schema.inputs import SEX_CODES, gives_away
from shapednet_tf.tables.reading import Rows

MEASURE = re.compile(
    r"sex|age|bmi|height|weight|weight_kg|\w+_cm|\w*skinfold\w*"
    r"|neck|chest|abdomen|waist|hip|thigh|knee|calf|ankle|arm|biceps?|forearm|wrist"
)
LEAST_FILLED = 0.8


def input_names(given: Rows, target: str, asked: Sequence[str]) -> list[str]:
    """Those `asked` for, or else every column that is a body measure."""
    columns = (
        with_bmi(given.table)
        .select_dtypes("number")
        .columns.union(given.table.columns.intersection(["sex"]), sort=False)
    )
    names = [normalise_name(name) for name in asked]
    for name in names:
        if name not in columns:
            given.require(name)
        if gives_away(name, [target], names):
            raise InputError(f"{name} gives {target} away, so it cannot be an input; leave it out.")
    measures = [name for name in with_bmi(given.table) if name in columns and MEASURE.fullmatch(name)]
    return names or [name for name in measures if not gives_away(name, [target], ["height"])]


def tape_inputs(table: pd.DataFrame, names: Sequence[str], *, by_name: bool) -> pd.DataFrame:
    """The inputs, as numbers. Unless they were chosen `by_name`, only those that vary and are well filled."""
    inputs = table[list(names)].apply(
        lambda values: values.map(SEX_CODES) if values.name == "sex" else values
    )
    if not by_name:
        inputs = inputs.loc[:, (inputs.notna().mean() >= LEAST_FILLED) & (inputs.nunique() > 1)]
    if inputs.columns.empty:
        raise InputError(
            "The table has no body measures for the baselines. Add columns such as sex, age, height_cm, "
            "weight_kg and waist_cm, or name yours with --inputs."
        )
    return inputs
