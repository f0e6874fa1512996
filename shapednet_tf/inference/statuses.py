"""When a photo gets no number, and what its owner is told."""

import tensorflow as tf

from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.inference.examiner import Readings
from shapednet_tf.network.boxes import Tensor

# In doubt there is no answer: a faint sign of a second person, or of a cut, is enough to refuse.
MIN_CONFIDENCE = 0.3
MAX_SECOND = 0.25
MIN_WHOLE = 0.6
# A cropped photo is unfamiliar too. But this many times past the limit, the detector is only guessing.
FAR = 6

REASONS = {
    "ok": "",
    "no_person": "No upright person was found. Retake the photo the right way up, with one person standing "
    "in the middle of it.",
    "several_people": "There is more than one person in the photo. Retake it with nobody else in the frame.",
    "cut_off": "Part of the body is outside the frame. Step back and retake the photo with space above the "
    "head, below the feet and beside the hands.",
    "unfamiliar": "The photo is unlike those the model learned from. Retake it with their backdrop, light, "
    "clothing and pose, or fit a model on photos like this one.",
}
STATUSES = tuple(REASONS)
OK, NO_PERSON, SEVERAL_PEOPLE, CUT_OFF, UNFAMILIAR = range(len(STATUSES))
TWINS_ONLY = " This model learned from rendered twins; for a real person, fit one on real people."


def reasons(synthetic: bool) -> list[str]:
    return [reason + TWINS_ONLY if reason and synthetic else reason for reason in REASONS.values()]


def judge(readings: Readings, distance: Tensor, calibration: Calibration) -> tf.Tensor:
    """Each photo's place in `STATUSES`. [batch]"""
    plausible = (readings.estimate >= calibration.lowest) & (readings.estimate <= calibration.highest)
    # Each test says what must hold, so a NaN fails it. The last failure listed is the one reported.
    tests = [
        (UNFAMILIAR, tf.logical_and(plausible, distance <= calibration.max_distance)),
        (CUT_OFF, readings.whole >= MIN_WHOLE),
        (SEVERAL_PEOPLE, readings.second <= MAX_SECOND),
        (UNFAMILIAR, distance <= FAR * calibration.max_distance),
        (NO_PERSON, readings.confidence >= MIN_CONFIDENCE),
    ]
    status = tf.constant(OK)
    for refusal, passed in tests:
        status = tf.where(passed, status, refusal)
    return status
