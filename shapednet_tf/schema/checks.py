"""When an exam gets no number, and why: one table for the graph, the report and the page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

OK, POOR, OFF_PROTOCOL, UNREADABLE = "ok", "poor_photo", "off_protocol", "unreadable"
# A LiteRT model gives a place in this list, so a new status goes at its end.
TITLES = {
    OK: "ok",
    "no_person": "no person",
    "several_people": "several people",
    "cut_off": "cut off",
    "unfamiliar": "unlike the training photos",
    "wrong_view": "another view",
    "altered": "seems stretched or covered",
    "mismatched_inputs": "does not fit the measures",
    "outside_cohort": "outside the cohort's ages or sizes",
    "inconsistent": "not one person",
    POOR: "dark, blurred, small or tilted",
    OFF_PROTOCOL: "an outline that cannot be read",
    "missing_inputs": "measures are missing",
    UNREADABLE: "unreadable file",
}
STATUSES = tuple(status for status in TITLES if status != UNREADABLE)  # That one is decided before the model.
TRAITS = ("female", "log_bmi")  # which the model reads in a photo, to hold it against the measures


@dataclass(frozen=True)
class Check:
    """It passes where its `sign` is no higher than its limit, so that a NaN fails."""

    status: str
    sign: str
    limit: float | None  # None where `checks/fit_limits.py` sets it from held-out people
    reason: str
    instruction: str = "Not a photo for this model"  # for somebody before the camera, to read from there


UNLIKE = (
    "The photo is unlike those the model learned from. Retake it with their backdrop, light, clothing and "
    "pose, or fit a model on photos like this one."
)
STRETCHED = "The body looks {} than any in the training photos. Check that the photo is not stretched."
LIMB_DIFFERENCE = (
    "If you have a limb difference, the limit is the model's: it has not learned to read bodies like yours, "
    "and its number would mislead you."
)
CAMERA = "The camera seems to be very {}. Retake the photo with it level, at waist height and 2 to 3 m away."
DEEP_CUT = 0.97  # The limit of `cut` where it is usual to lose a foot to the frame.

# The first that fails is the answer. In doubt there is none: a faint sign of a cut is enough to refuse.
OF_PHOTO = (
    Check(
        "no_person",
        "nobody",
        0.7,
        "No upright person of a usable size was found. Retake the photo the right way up, with one person "
        "standing in it and filling most of its height.",
        "Step into view",
    ),
    Check(
        POOR,
        "dark",
        3.5,
        "The photo is too dark. Retake it with more light on the person.",
        "More light, please",
    ),
    # So far from the training photos, a network's own heads are only guessing at what follows.
    Check("unfamiliar", "far", None, UNLIKE),
    Check(
        "several_people",
        "second",
        0.5,
        "There seems to be more than one person in the photo. Retake it with nobody else in the frame.",
        "One person only",
    ),
    Check(
        "cut_off",
        "cut",
        0.4,
        "Part of the body seems to be outside the frame, or hidden. Retake the photo with all of it in view, "
        "from head to feet.",
        "Step back",
    ),
    Check(
        POOR,
        "small",
        100 / 240,
        "The person is under 240 pixels tall. Use the photo at the size that the camera saved it.",
        "Come closer",
    ),
    Check(
        POOR,
        "blurred",
        3.7,
        "The photo is blurred. Retake it in focus, with the camera held still.",
        "Blurred: wipe the lens",
    ),
    Check(
        "wrong_view",
        "turned",
        0.75,
        "The person seems to face a way that the model was not fitted on. Retake the photo from the {views}.",
    ),
    Check(
        POOR,
        "tilted",
        8.0,
        "The person leans in the picture. Retake it with the camera held straight.",
        "Stand straight",
    ),
    Check(
        OFF_PROTOCOL,
        "lopsided",
        0.7,
        "Only one lower leg can be seen. If the other is hidden or raised, retake the photo with the feet a "
        f"little apart. {LIMB_DIFFERENCE}",
        "Feet apart",
    ),
    Check(
        OFF_PROTOCOL,
        "one_arm",
        0.3,
        "Only one whole arm can be seen. If the other is hidden or against the body, retake the photo with "
        f"both held away from your sides. {LIMB_DIFFERENCE}",
        "Hold both arms out",
    ),
    Check(
        OFF_PROTOCOL,
        "arms_in",
        0.75,
        "No gap shows between the arms and the waist. Retake the photo with both arms straight, and the "
        "hands about 30 cm from the hips.",
        "Hold your arms out",
    ),
    Check(
        OFF_PROTOCOL,
        "legs_closed",
        0.7,
        "No gap shows between the legs. Retake the photo with the feet hip-width apart.",
        "Feet apart",
    ),
    Check(
        OFF_PROTOCOL,
        "loose",
        0.8,
        "Loose clothes seem to hide the outline. Retake the photo in close-fitting sportswear or underwear.",
        "Wear tighter clothes",
    ),
    Check(OFF_PROTOCOL, "camera_low", 0.5, CAMERA.format("low"), "Raise the camera"),
    Check(OFF_PROTOCOL, "camera_high", 0.4, CAMERA.format("high"), "Lower the camera"),
    Check("unfamiliar", "distance", None, UNLIKE),
    Check(
        POOR,
        "dim",
        None,
        "The photo is darker than those the model learned from. Retake it with more light.",
        "More light, please",
    ),
    Check("unfamiliar", "beyond_range", 0.0, UNLIKE),
    Check("altered", "wider", None, STRETCHED.format("wider")),
    Check("altered", "narrower", None, STRETCHED.format("narrower")),
    Check(
        "altered",
        "shirt",
        None,
        "Loose cloth seems to hide the waist. Retake the photo in close-fitting clothes.",
        "Wear tighter clothes",
    ),
    Check(
        "altered",
        "card",
        None,
        "Something seems to be held before the body. Retake the photo without it.",
        "Hold nothing",
    ),
)
OF_EXAM = (
    Check(
        "missing_inputs",
        "missing",
        0.0,
        "This model does not answer from photos alone. Give the person's sex, height and weight, and their "
        "age if you know it.",
    ),
    Check(
        "outside_cohort",
        "outside",
        0.0,
        "The person's sex, age or size is outside those that the model learned from. Check the measures "
        "and their units. If they are right, the model is not for this person.",
    ),
    Check(
        "inconsistent",
        "apart",
        1.0,
        "The photos are too unlike each other for one person. Check that all show one person on one day.",
    ),
    Check(
        "mismatched_inputs",
        "other_size",
        1.0,
        "The body in the photo does not fit the height and weight given. Check that they are this person's, "
        "in centimetres and kilograms, and that no coat or loose cloth hides the body.",
    ),
    Check(
        "mismatched_inputs",
        "other_sex",
        1.0,
        "The outline is unlike those that the model knows for the sex given. Check that the measures are "
        "this person's. If they are, and the model can answer from photos alone, leave them out.",
    ),
)
CHECKS = (*OF_PHOTO, *OF_EXAM)
PHOTO_SIGNS = tuple(check.sign for check in OF_PHOTO)
POOR_SIGNS, PROTOCOL_SIGNS = (
    tuple(check.sign for check in OF_PHOTO if check.status == status and check.limit is not None)
    for status in (POOR, OFF_PROTOCOL)
)
FLAWS = (*POOR_SIGNS, *PROTOCOL_SIGNS)  # which an encoder reads with no cohort
LIMITS = {check.sign: check.limit for check in CHECKS if check.limit is not None}
# A check's number counts from 1, and 0 is for an exam that passes them all.
STATUS_OF_CHECK = (OK, *(check.status for check in CHECKS))
TWINS_ONLY = " This model learned from rendered twins; for a real person, fit one on real people."


def photo_limits(distance: float = math.inf, by_finder: bool = True) -> dict[str, float]:
    """For each of `PHOTO_SIGNS`. A network's own heads are less sure of themselves than the finder is."""
    limits = {sign: LIMITS.get(sign, math.inf) for sign in PHOTO_SIGNS} | {"distance": distance}
    return limits if by_finder else limits | {"far": 3 * distance, "second": 0.25}


def protocol_limits(facing: str = "front") -> dict[str, float]:
    """For each of `PHOTO_SIGNS`, with no cohort. From the side, the nearer foot is often at the frame."""
    return photo_limits() | ({"cut": DEEP_CUT} if facing == "side" else {})


def reasons(synthetic: bool, views: Sequence[str]) -> list[str]:
    """By each check's number."""
    return ["", *(check.reason.format(views=" or ".join(views)) + TWINS_ONLY * synthetic for check in CHECKS)]
