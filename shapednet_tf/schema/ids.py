"""Which columns hold ids, and what makes two ids the same."""

import re
import unicodedata

_PERSON = "subject|subj|participant|patient|person|volunteer|client|athlete|proband|paciente|teilnehmer"
_NUMBER = "id|no|nr|num|number|code|identifier"
ID_NAME = re.compile(
    rf"({_PERSON})_?({_NUMBER})?|({_NUMBER})_({_PERSON})|(record|study|case)_?({_NUMBER})|id|pid|seqn|mrn|identifier1"
)
EACH_ROW = "row"  # as in --column subject_id=row


def id_key(text: str) -> str:
    """Equal for ids that differ only in case, spaces or leading zeros, or by a spreadsheet's ".0"."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"\s|(?<!\d)0+(?=\d)|(?<=\d)\.0$", "", plain)


def at_site(site: str, subject_id: str) -> str:
    """The id of a person whose own id another site uses too."""
    return f"{site}/{subject_id}"
