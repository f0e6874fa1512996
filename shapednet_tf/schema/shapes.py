"""A shape table: a cohort in which a few dozen numbers stand in for each photo.

docs/pooling.md describes it.
"""

import hashlib
from pathlib import Path

# In this order: the outline network's pretrained outputs, principal components of the rest, and what `ready`
# reads.
OUTPUTS, COMPONENTS, OF_READY = 22, 27, 11
SHAPE_NUMBERS = OUTPUTS + COMPONENTS + OF_READY
SHAPE_COLUMNS = [f"shape_{number:02}" for number in range(1, SHAPE_NUMBERS + 1)]
DECIMALS = 3  # Each number has an SD of about 1.
ENCODER, STATUS, SEEN_BY_READY = "encoder", "status", "seen_by_ready"

WEIGHTS = Path(__file__).parents[1] / "network/weights"
SHAPE_WEIGHTS = WEIGHTS / "shape_numbers.npz"  # from tools/fit_shape_numbers.py
# Raise it with any change to the code that moves a photo's numbers. A test holds them.
ENCODER_REVISION = 1


def shipped_encoder_id() -> str:
    """Of this release's `shape` encoder. It is the same on every computer."""
    files = (WEIGHTS / "finder.npz", WEIGHTS / "outline_twins.npz", SHAPE_WEIGHTS)
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files))
    return f"shape{ENCODER_REVISION}-{digest.hexdigest()[:12]}"
