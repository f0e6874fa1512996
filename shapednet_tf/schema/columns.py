"""The columns that have a meaning here, and how people spell their names and words."""

import difflib
import re
import unicodedata
from collections.abc import Iterable

from shapednet_tf.schema.measures import MEASURES, stem
from shapednet_tf.wording import listing

BOX = ["x_min", "y_min", "x_max", "y_max"]
VIEWS = ("front", "back", "left", "right")
SPLITS = ("train", "validation", "test")

# REDCap's names, in a raw export and in one with labels.
REDCAP = {
    "visit": ("redcap_event_name", "event_name"),
    "site": ("redcap_data_access_group", "data_access_group"),
}
TEXT_COLUMNS = ("photo", "subject_id", "visit", "site", "exclude")
NUMBER_COLUMNS = (*MEASURES, *BOX)
YES_OR_NO: dict[str | bool, str] = {
    True: "1 t y yes verdadeiro sim wahr ja",
    False: "0 f n no falso não falsch nein",
}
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
        "side": "lateral profile lado perfil seite",
    },
    "split": {
        "train": "training treino",
        "validation": "val valid validação validierung",
        "test": "testing teste",
    },
    "synthetic": YES_OR_NO,
    "seen_by_ready": YES_OR_NO,
}
KNOWN_COLUMNS = (*TEXT_COLUMNS, *NUMBER_COLUMNS, *WORD_COLUMNS)
# Names that labs use for columns that would otherwise be passed over in silence. A unit may follow each.
LOOK_ALIKES = {
    "sex": "gender m_f sexo geschlecht",
    "age": "idade alter",
    "height_cm": "height body_height ht stature altura estatura größe",
    "weight_kg": "weight body_weight wt peso gewicht",
    "bmi": "bmi_kg_m2 body_mass_index bmi_body_mass_index",
    "waist_cm": "waist wc waist_circumference cintura",
    "hip_cm": "hip hc hip_circumference quadril",
    "neck_cm": "neck neck_circumference",
}
FOUND_BOX = [f"found_{name}" for name in BOX]
# What a run adds to each row of its predictions.
RESULTS = [
    *("fold", "reference", "estimate", "low", "high", "status", "confidence", "second", "whole", "distance"),
    *(*FOUND_BOX, "iou"),
]
# A lab's own column with one of these names gets `THEIRS` after it.
RESULT_COLUMNS = (
    *RESULTS,
    "status_with_inputs",
    *("exam", "used", "photos", "views", "estimator"),
    "covered",
    "row",
    "path",
    "sha256",
    "fingerprint",
    "width_px",
    "height_px",
)
THEIRS = "_given"

_KNOWN_RUN_TOGETHER = {name.replace("_", ""): name for name in KNOWN_COLUMNS}


def normalise_name(text: str) -> str:
    """Lower snake case: "Body fat (%)" and "BodyFatPct" both give "body_fat_pct".

    A column's number, as in InBody's "15. Weight", is no part of its name.
    """
    plain = unicodedata.normalize("NFKC", text).lower().replace("%", " pct ")
    words = re.findall(r"[^\W_]+", re.sub(r"^\s*\d{1,3}\.\s+(?=[^\W\d_])", "", plain))
    return _KNOWN_RUN_TOGETHER.get("".join(words), "_".join(words))


def column_meant(name: str) -> str | None:
    """Ours for a lab's name, whatever its unit: `peso_kg` and `weight_in_pounds` mean `weight_kg`."""
    bare = stem(name).removesuffix("_in")
    return next(
        (ours for ours in (*MEASURES, "sex") if bare in (stem(ours), *LOOK_ALIKES.get(ours, "").split())),
        None,
    )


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
