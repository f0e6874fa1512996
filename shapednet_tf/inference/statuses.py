"""When a photo gets no number, and what its owner is told."""

from typing import NamedTuple

import tensorflow as tf

from shapednet_tf.inference.calibration import Calibration
from shapednet_tf.network.boxes import Tensor

# In doubt there is no answer: a faint sign of a second person, or of a cut, is enough to refuse.
MIN_CONFIDENCE = 0.3
MAX_SECOND = 0.5
MAX_OWN_SECOND = 0.25  # for a model's own detection heads, which are less sure of themselves than the finder
MIN_WHOLE = 0.6
MIN_IN_VIEW = 0.25
# A cropped photo is unfamiliar too. But this many times past the limit, a model's own heads are only
# guessing.
FAR = 3

REASONS = {
    "ok": "",
    "no_person": "No upright person of a usable size was found. Retake the photo the right way up, with one "
    "person standing in it and filling most of its height.",
    "several_people": "There seems to be more than one person in the photo. Retake it with nobody else in "
    "the frame.",
    "cut_off": "Part of the body seems to be outside the frame, or hidden. Retake the photo with all of it "
    "in view, from head to feet.",
    "unfamiliar": "The photo is unlike those the model learned from. Retake it with their backdrop, light, "
    "clothing and pose, or fit a model on photos like this one.",
    "wrong_view": "The person seems to face a way that the model was not fitted on. Retake the photo from "
    "the {views}.",
    "altered": "The body does not look as the training photos' do. Check that the photo is not stretched, "
    "that no loose cloth hides the waist, and that nothing is held before it.",
    "mismatched_inputs": "The body in the photo does not fit the height and weight given. Check that they "
    "are this person's, in centimetres and kilograms, and that no coat or loose cloth hides the body.",
    "outside_cohort": "The person's sex, age or size is outside those that the model learned from. Check the "
    "measures and their units. If they are right, the model is not for this person.",
    # For several photos together.
    "inconsistent": "The photos' estimates are too far apart for one person. Check that all show the same "
    "person on one day.",
}
STATUSES = tuple(REASONS)
OK, NO_PERSON, SEVERAL_PEOPLE, CUT_OFF, UNFAMILIAR, WRONG_VIEW, ALTERED = range(7)
MISMATCHED_INPUTS, OUTSIDE_COHORT, INCONSISTENT = range(7, len(STATUSES))
TWINS_ONLY = " This model learned from rendered twins; for a real person, fit one on real people."


class Signs(NamedTuple):
    """What a status is decided from. Each is [batch], but `alterations`, which is [batch, kinds]."""

    estimate: Tensor
    confidence: Tensor  # that there is a person
    second: Tensor  # that there is another
    whole: Tensor  # that no part of the body is missing
    in_view: Tensor  # that the view is one which the model was fitted on
    distance: Tensor  # from the training photos
    alterations: Tensor


def reasons(synthetic: bool, views: tuple[str, ...]) -> list[str]:
    texts = (reason.format(views=" or ".join(views)) for reason in REASONS.values())
    return [text + TWINS_ONLY if text and synthetic else text for text in texts]


Test = tuple[int, Tensor]  # a refusal, and what must hold to escape it, so that a NaN fails


def judge(signs: Signs, calibration: Calibration, by_finder: bool) -> tf.Tensor:
    """Each photo's place in `STATUSES`. [batch]"""
    plausible = (signs.estimate >= calibration.lowest) & (signs.estimate <= calibration.highest)
    nobody, *of_person = person_tests(signs.confidence, signs.second, signs.whole, signs.in_view, by_finder)
    return first_failure(
        [
            nobody,
            *([] if by_finder else [(UNFAMILIAR, signs.distance <= FAR * calibration.max_distance)]),
            *of_person,
            (UNFAMILIAR, tf.logical_and(plausible, signs.distance <= calibration.max_distance)),
            *(
                (ALTERED, signs.alterations[:, kind] <= limit)
                for kind, limit in enumerate(calibration.alteration_limits)
            ),
        ]
    )


def person_tests(
    confidence: Tensor, second: Tensor, whole: Tensor, in_view: Tensor, by_finder: bool
) -> list[Test]:
    return [
        (NO_PERSON, confidence >= MIN_CONFIDENCE),
        (SEVERAL_PEOPLE, second <= (MAX_SECOND if by_finder else MAX_OWN_SECOND)),
        (CUT_OFF, whole >= MIN_WHOLE),
        (WRONG_VIEW, in_view >= MIN_IN_VIEW),
    ]


def first_failure(tests: list[Test]) -> tf.Tensor:
    status = tf.constant(OK)
    for refusal, passed in reversed(tests):
        status = tf.where(passed, status, refusal)
    return status
