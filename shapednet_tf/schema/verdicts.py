"""A photo against the protocol, with no cohort and no estimate."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from shapednet_tf.schema.checks import FLAWS, OF_PHOTO, OK, PHOTO_SIGNS, UNREADABLE, protocol_limits
from shapednet_tf.schema.records import Record
from shapednet_tf.schema.views import facing_of

OF_PERSON = ("nobody", "second", "cut")  # that there is one, whole
JUDGED = (*OF_PERSON, *FLAWS)  # The other signs are about one model's cohort.


class Verdict(NamedTuple):
    status: str
    reason: str = ""  # the one thing to change


def verdict_on(signs: Iterable[float], view: str, judged: Collection[str] = JUDGED) -> Verdict:
    """`signs` are a photo's `PHOTO_SIGNS`, with which its evidence begins."""
    limits, values = protocol_limits(facing_of(view)), dict(zip(PHOTO_SIGNS, signs, strict=False))
    for check in OF_PHOTO:
        if check.sign in judged and not values[check.sign] <= limits[check.sign]:
            return Verdict(check.status, check.reason)
    return Verdict(OK)


def verdict_on_record(record: Record, judged: Collection[str] = JUDGED) -> Verdict:
    """From what `predict` gave with a `cutout` model, whatever that model's own limits are."""
    if record.status == UNREADABLE:
        return Verdict(UNREADABLE, record["reason"])
    return verdict_on(record.evidence, record["view"], judged)
