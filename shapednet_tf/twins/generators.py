"""Random numbers that depend on a seed, a person and a purpose, and on nothing else."""

import hashlib
from enum import Enum, auto

import numpy as np


class Stream(Enum):
    SEX = auto()
    MEASURES = auto()
    BODY = auto()
    LOOK = auto()
    POSE = auto()
    CAMERA = auto()
    ROOM = auto()
    SENSOR = auto()
    FOLLOW_UP = auto()


def generator(seed: int, subject_id: object, stream: Stream, *more: object) -> np.random.Generator:
    """Each purpose has its own stream, so changing the room, say, leaves the pose as it was."""
    key = "/".join(map(str, (seed, subject_id, stream.name, *more)))
    return np.random.default_rng(int.from_bytes(hashlib.sha256(key.encode()).digest()))
