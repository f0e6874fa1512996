"""The columns that have a meaning here, and how people spell their names and words."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from shapednet_tf.cohort.problems import listing

BODY_FAT = "body_fat_pct"
BOX = ["x_min", "y_min", "x_max", "y_max"]
VIEWS = ("front", "back", "left", "right")
SPLITS = ("train", "validation", "test")

TEXT_COLUMNS = ("photo", "subject_id", "visit")
NUMBER_COLUMNS = (BODY_FAT, "age", "height_cm", "weight_kg", "bmi", *BOX)
# For each column of words: every value, and its other spellings in English, Portuguese and German.
WORD_COLUMNS: dict[str, dict[str | bool, str]] = {
    "sex": {
        "male": "m man men masculino masc homem männlich mann",
        "female": "f w woman women feminino fem mulher weiblich frau",
    },
    "view": {
        "front": "frontal anterior frente vorne vorn",
        "back": "rear posterior costas hinten",
        "left": "left_side esquerda esquerdo links",
        "right": "right_side direita direito rechts",
    },
    "split": {
        "train": "training treino",
        "validation": "val valid validação validierung",
        "test": "testing teste",
    },
    "synthetic": {
        True: "1 t y yes verdadeiro sim wahr ja",
        False: "0 f n no falso não falsch nein",
    },
}
KNOWN_COLUMNS = (*TEXT_COLUMNS, *NUMBER_COLUMNS, *WORD_COLUMNS)

_KNOWN_RUN_TOGETHER = {name.replace("_", ""): name for name in (*KNOWN_COLUMNS, "waist_cm", "hip_cm")}


def normalise_name(text: str) -> str:
    """Lower snake case: "Body fat (%)" and "BodyFatPct" both give "body_fat_pct"."""
    plain = unicodedata.normalize("NFKC", text).lower().replace("%", " pct ")
    words = re.findall(r"[^\W_]+", plain)
    return _KNOWN_RUN_TOGETHER.get("".join(words), "_".join(words))


def spellings(column: str) -> dict[str, str | bool]:
    """Each accepted word of a column of words, with the value that it stands for."""
    return {
        word: value
        for value, others in WORD_COLUMNS[column].items()
        for word in (str(value).lower(), *others.split())
    }


def no_such_column(name: str, present: Iterable[str]) -> str:
    """The first sentence of a message about a missing column."""
    names = list(present)
    nearest = difflib.get_close_matches(name, names, n=1)
    hint = f" (the nearest is {nearest[0]})" if nearest else ""
    return f"There is no column {name}{hint}; the columns are {listing(names, 40)}."
