"""One person's measures, as typed on a command line or a page, or given in Python."""

from collections.abc import Mapping, Sequence
from math import isnan
from typing import Any

from shapednet_tf.errors import InputError
from shapednet_tf.schema.columns import normalise_name, spellings
from shapednet_tf.schema.inputs import USUAL_INPUTS
from shapednet_tf.schema.measures import UNITS, conversion, measure_of, stem
from shapednet_tf.tables import numerals

Inputs = dict[str, str | float]


def read_inputs(given: Mapping[str, Any], known: Sequence[str]) -> Inputs:
    """The measures in our names and units, as from {"weight": "154 lb"}. Empty ones are left out.

    `known` are a model's inputs. The usual four are always understood.
    """
    names, inputs = {stem(name): name for name in (*USUAL_INPUTS, *known)}, Inputs()
    for theirs, value in given.items():
        plain = normalise_name(theirs)
        if not (name := names.get(stem(plain))):
            raise InputError(
                f"The model has no input {theirs}. It reads {', '.join(known) or 'the photo alone'}."
            )
        if name in inputs:
            raise InputError(f"{name} is given twice; keep one.")
        if value is None or numerals.is_missing(text := str(value).strip().lower()):
            continue
        inputs[name] = (
            _sex(text) if name == "sex" else _amount(name, text, plain.removeprefix(stem(plain))[1:])
        )
    return inputs


def _sex(text: str) -> str:
    if not (sex := spellings("sex").get(normalise_name(text))):
        raise InputError(f'sex is "{text}"; write male or female.')
    return str(sex)


def _amount(name: str, text: str, unit: str) -> float:
    measure = measure_of(name)
    unit = max((word for word in UNITS if text.endswith(word)), key=len, default=unit)
    values = numerals.readings(text, unit)
    value = min(values.values(), default=float("nan"))  # 1.725 is a height in metres
    factor = conversion(unit, measure.unit) if unit in UNITS and measure.unit else 1
    if isnan(value) or factor is None or value < 0:
        raise InputError(f'{name} is "{text}"; give a number{f" in {measure.unit}" if measure.unit else ""}.')
    if not measure.low <= value * factor <= measure.high:
        raise InputError(
            f"{name} is {text}, outside {measure.low:g} to {measure.high:g} {measure.unit}. For another "
            "unit, write it after the number, as in 1.72m or 154lb."
        )
    return round(value * factor, 4)
