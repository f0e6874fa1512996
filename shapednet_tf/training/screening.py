"""What the person finder makes of a cohort, before anything is trained."""

from dataclasses import replace

import numpy as np
import pandas as pd

from shapednet_tf.checks.fit_limits import person_statuses, photo_signs, protocol_statuses
from shapednet_tf.cohort.exclusions import after_review
from shapednet_tf.cohort.rules import MIN_PEOPLE
from shapednet_tf.encoders.encoder import Reading
from shapednet_tf.encoders.shape import stored_reading
from shapednet_tf.errors import InputError
from shapednet_tf.graph.finder import Sighting
from shapednet_tf.graph.flaws import as_flaws
from shapednet_tf.graph.quality import smallness
from shapednet_tf.progress import say
from shapednet_tf.schema.checks import OFF_PROTOCOL, OK, POOR
from shapednet_tf.schema.columns import BOX
from shapednet_tf.schema.verdicts import verdict_on
from shapednet_tf.training.cache import CanvasCache
from shapednet_tf.training.plan import Plan
from shapednet_tf.wording import counted, listing

ADVICE = (
    "`shapednet label` shows what it sees. Photos from the side or the back need a view column and --views; "
    "docs/photos.md has the rest."
)


def screened(plan: Plan, cache: CanvasCache) -> tuple[Plan, pd.DataFrame]:
    """The plan with a note on refusals, and the rows that may be learned from, each with a box."""
    rows, views = plan.rows[~after_review(plan.rows)], plan.config.settings.views
    seen: Reading | Sighting
    if plan.config.encoder_id:
        statuses = protocol_statuses(seen := stored_reading(rows), views)
    elif cache.finder is None:
        return plan, rows
    else:
        each = (cache.sighting(path)._replace(mask=0, appearance=0) for path in rows["path"])
        seen = Sighting(*map(np.stack, zip(*each, strict=True)))
        size_px = rows[["width_px", "height_px"]].to_numpy("float32")
        seen = seen._replace(flaws=seen.flaws + as_flaws({"small": smallness(seen.box, size_px)}))
        statuses = person_statuses(seen, views, (rows["split"] != "test").to_numpy())
    refusals, box = pd.Series(statuses, rows.index)[statuses != OK], seen.box
    found_px = pd.DataFrame(
        box * np.tile(rows[["width_px", "height_px"]].to_numpy(float), 2), rows.index, BOX
    )
    usable = rows.assign(**rows[BOX].fillna(found_px)).drop(refusals.index)
    if refusals.empty:
        return plan, usable

    causes = "; ".join(
        f"{cause}: rows {listing(list(rows.loc[its.index, 'row']))}"
        for cause, its in refusals.groupby(refusals)
    )
    people, before = (
        table.loc[table["split"] == "train", "subject_id"].nunique() for table in (usable, rows)
    )
    if people < min(MIN_PEOPLE, before - 1) or usable["split"].nunique() < rows["split"].nunique():
        raise InputError(
            f"The person finder refuses {len(refusals):,} of {counted(len(rows), 'photo')}, which leaves too "
            f"few people ({causes}). {ADVICE}"
        )
    say(f"warning: The person finder refuses some photos ({causes}). {ADVICE}")
    note = (
        f"The person finder refused {counted(len(refusals), 'photo')}, which neither trained nor "
        "calibrated the model."
    )
    return replace(
        plan, config=replace(plan.config, notes=list(dict.fromkeys([*plan.config.notes, note])))
    ), usable


def warn_of_protocol(evidence: pd.DataFrame) -> None:
    """What `check` says of poor photos and of the protocol, from a cohort's `evidence_table`."""
    signs = photo_signs(evidence)
    signs.loc[:, ["second", "cut"]] = 0  # `screened` has spoken of these.
    verdicts = pd.DataFrame(map(verdict_on, signs.to_numpy(), evidence["view"]), evidence.index)
    flawed = verdicts[verdicts["status"].isin([POOR, OFF_PROTOCOL])]
    for (status, reason), its in flawed.groupby(["status", "reason"]):
        rows = listing(sorted(set(evidence.loc[its.index, "row"])))
        say(f"warning: {counted(len(its), 'photo')} of the cohort: {status} (rows {rows}). {reason}")
    if (flawed["status"] == OFF_PROTOCOL).any():
        say("Photos that are off the protocol are learned from, and the model will answer others like them.")
