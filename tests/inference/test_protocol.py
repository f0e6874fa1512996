"""The checks that need no cohort."""

import json
import math

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from shapednet_tf import Cohort, InputError, check_cohort
from shapednet_tf.checks.fit_limits import flaw_limits
from shapednet_tf.cli import main
from shapednet_tf.graph.bystanders import bystanders
from shapednet_tf.graph.stance import stance_signs
from shapednet_tf.network.finder import MASK_PX, PATCH_CENTRES
from shapednet_tf.prediction.protocol import with_protocol_warnings
from shapednet_tf.schema.checks import FLAWS, LIMITS, PHOTO_SIGNS, protocol_limits
from shapednet_tf.twins import draw_people, photograph

WINDOW = np.array([[0, 0, 1, 1]], "float32")
FRONT, SIDE = np.eye(4, dtype="float32")[[[0], [2]]]
# The joints of the limbs on one side, in pixels from the midline and from the top.
ARM, HANGING, AKIMBO = [(24, 68), (62, 158)], [(24, 68), (27, 165)], [(24, 68), (62, 102), (24, 132)]
STUMP, LEG, CLOSED = [(24, 68), (40, 105)], [(12, 145), (22, 258)], [(10, 145), (6, 258)]


def stick_figure(arms=(ARM, ARM), leg=LEG, degrees=0):
    mask = np.zeros(MASK_PX, "float32")
    cv2.circle(mask, (96, 38), 17, 1, cv2.FILLED)
    cv2.rectangle(mask, (74, 56), (118, 150), 1, cv2.FILLED)
    for side, arm in zip((-1, 1), arms, strict=True):
        for joints, width in ((arm, 10), (leg, 17)):
            cv2.polylines(mask, [np.array(joints) * (side, 1) + (96, 0)], False, 1, width)
    return cv2.warpAffine(mask, cv2.getRotationMatrix2D((96, 144), degrees, 1), MASK_PX[::-1])


@pytest.mark.parametrize(
    ("mask", "view", "first"),
    [
        (stick_figure(), FRONT, None),
        (stick_figure(degrees=4), FRONT, None),
        (stick_figure(degrees=-10), FRONT, "tilted"),
        (stick_figure((HANGING, HANGING)), FRONT, "arms_in"),
        (stick_figure((AKIMBO, AKIMBO)), FRONT, "arms_in"),
        (stick_figure((ARM, STUMP)), FRONT, "one_arm"),
        (stick_figure(leg=CLOSED), FRONT, "legs_closed"),
        (stick_figure((HANGING, HANGING), CLOSED), SIDE, None),
    ],
)
def test_a_stance_is_read_from_the_mask(mask, view, first):
    signs = stance_signs(mask[None], np.array([[0, 21 / 288, 1, 267 / 288]], "float32"), WINDOW, view)
    assert next((name for name in FLAWS if signs.get(name, 0) > LIMITS[name]), None) == first


@pytest.mark.parametrize(("somebody_there", "second"), [(False, 0), (True, 0.9)])
def test_a_second_box_needs_a_person_of_its_own(somebody_there, second):
    people = np.zeros((1, 6, 5), "float32")
    people[0, :2] = (0.3, 0.1, 0.7, 0.9, 1), (0.5, 0.2, 1, 0.9, 0.9)
    across = PATCH_CENTRES[:, 0]
    shown = (abs(across - 0.5) < 0.1) | (somebody_there & (across > 0.9))
    mask = np.zeros((1, *MASK_PX, 1), "float32")
    mask[:, :, 70:122] = 1
    assert bystanders(people, np.float32([shown]), WINDOW, mask)[1].numpy() == pytest.approx([second])


def test_a_cohort_relaxes_only_the_limits_that_it_breaks():
    signs = pd.DataFrame(0.0, range(100), FLAWS).assign(small=0.6)
    signs.loc[:9, "arms_in"], signs.loc[0, "loose"], signs.loc[:9, "dark"] = 1, 0.8, 9
    relaxed = {"small": 0.75, "arms_in": math.inf, "loose": 0.8}
    assert flaw_limits(signs) == pytest.approx({name: LIMITS[name] for name in FLAWS} | relaxed, abs=0.01)


def test_the_protocols_limits_need_no_cohort():
    assert tuple(limits := protocol_limits()) == PHOTO_SIGNS
    assert all(math.isfinite(limits[name]) for name in FLAWS) and limits["distance"] == math.inf
    assert protocol_limits("side")["cut"] > limits["cut"]


@pytest.fixture
def day(tmp_path):
    pixels, (left, top, right, bottom) = photograph(draw_people(1, seed=5).iloc[0].to_dict(), skin_tone=1)
    Image.fromarray(pixels).save(tmp_path / "good.png")
    Image.fromarray(pixels // 6).save(tmp_path / "dark.png")
    middle, stature = (left + right) / 2, bottom - top
    shirt = np.array([middle, top]) + stature * np.array([(-0.13, 0.19), (0.13, 0.56)])
    Image.fromarray(cv2.rectangle(pixels, *shirt.astype(int).tolist(), (150, 40, 40), -1)).save(
        tmp_path / "shirt.png"
    )
    (tmp_path / "torn.jpg").write_bytes(b"no photo")
    return tmp_path


@pytest.mark.slow
def test_a_folder_is_judged_with_no_table(ready_predictor, day, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["check", str(day), "--format", "json"])
    photos = json.loads(capsys.readouterr().out)["photos"]
    assert [each["status"] for each in photos] == ["poor_photo", "ok", "off_protocol", "unreadable"]
    main(["check", str(day / "good.png")])
    assert capsys.readouterr().out.endswith("good.png: ok\n1 photo, 0 to take again\n")


@pytest.mark.slow
def test_a_cohort_is_warned_of_the_same_and_is_still_checked_offline(
    ready_predictor, day, monkeypatch, capsys
):
    pd.DataFrame({"photo": ["good.png", "dark.png"], "body_fat_pct": 25}).to_csv(day / "lab.csv", index=False)
    findings = check_cohort(cohort := Cohort.read(day / "lab.csv"))
    (added,) = set(with_protocol_warnings(findings, cohort, 2).problems) - set(findings.problems)
    assert (added.row, added.severity) == (3, "warning") and "too dark" in added.message

    def offline(name):
        raise InputError("It could not be downloaded.")

    monkeypatch.setattr("shapednet_tf.prediction.protocol.Predictor", offline)
    assert with_protocol_warnings(findings, cohort, 2).problems == findings.problems
    assert "The photos were not judged" in capsys.readouterr().err
