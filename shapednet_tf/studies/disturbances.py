"""Ways in which a photo may differ from the protocol's. Each maps upright pixels to upright pixels."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np

GAMMA = 2.2


def light(pixels: np.ndarray, stops: tuple[float, float, float]) -> np.ndarray:
    """More or less red, green and blue light, in photographic stops."""
    return cv2.transform(pixels, np.diag(2 ** (np.array(stops) / GAMMA)))


def blur(pixels: np.ndarray, share: float) -> np.ndarray:
    return cv2.GaussianBlur(pixels, (0, 0), share * len(pixels))


def compress(pixels: np.ndarray, quality: int) -> np.ndarray:
    _, file = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB))


def tilt(pixels: np.ndarray, degrees: float) -> np.ndarray:
    height, width = pixels.shape[:2]
    turn = cv2.getRotationMatrix2D((width / 2, height / 2), degrees, 1)
    return cv2.warpAffine(pixels, turn, (width, height), borderMode=cv2.BORDER_REPLICATE)


def step_back(pixels: np.ndarray, times: float) -> np.ndarray:
    """The person smaller in the frame. A flat photo cannot show how the perspective would change too."""
    small = cv2.resize(pixels, None, fx=1 / times, fy=1 / times, interpolation=cv2.INTER_AREA)
    spare = np.subtract(pixels.shape, small.shape)
    return np.pad(small, np.c_[spare // 2, spare - spare // 2], mode="edge")


DISTURBANCES: dict[tuple[str, str], Callable[[np.ndarray], np.ndarray]] = {
    **{("light", f"{stops:+} stops"): partial(light, stops=(stops,) * 3) for stops in (-2, -1, 1)},
    ("light", "warm"): partial(light, stops=(0.3, 0, -0.5)),
    ("light", "cool"): partial(light, stops=(-0.4, 0, 0.3)),
    **{("blur", f"{share:.1%} of the height"): partial(blur, share=share) for share in (0.002, 0.005)},
    **{("compression", f"JPEG quality {q}"): partial(compress, quality=q) for q in (50, 15)},
    **{("tilt", f"{degrees} degrees"): partial(tilt, degrees=degrees) for degrees in (2, 5, 10)},
    **{("distance", f"{times} times"): partial(step_back, times=times) for times in (1.25, 1.5, 2)},
}
# These need the scene to be rendered again, so they are for twins alone: options of `twins.photograph`.
RESHOOTS: dict[tuple[str, str], dict[str, object]] = {
    ("backdrop", "mid grey"): {"backdrop": (128, 128, 128)},
    ("backdrop", "blue"): {"backdrop": (70, 110, 180)},
    ("backdrop", "near black"): {"backdrop": (35, 35, 35)},
    **{("camera height", f"{metres} m"): {"camera_height_m": metres} for metres in (0.5, 1.0, 1.6)},
}
