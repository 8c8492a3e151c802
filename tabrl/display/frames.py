"""Turning whatever an environment draws into a picture fit for a screen."""

from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError
from tabrl.display.canvas import INK, PAPER, Canvas

SMALLEST = 320  # pixels across
CAPTION = 30


def as_rgb(frame: Any) -> AnyArray:
    """Grey or colour, 0 to 1 or 0 to 255. A tiny picture is enlarged, pixel for pixel."""
    pixels = np.asarray(frame)
    if (
        pixels.dtype.kind not in "biuf"
        or pixels.ndim not in (2, 3)
        or pixels.shape[2:] not in ((), (1,), (3,), (4,))
        or not pixels.size
    ):
        raise TabrlError(
            f"a frame must be a (height, width) or (height, width, 3) array, not {np.shape(frame) or frame!r}"
        )
    if pixels.dtype != np.uint8 or pixels.max() == 1:
        pixels = np.nan_to_num(pixels * (255.0 if pixels.max() <= 1 else 1.0)).clip(0, 255).astype(np.uint8)
    pixels = np.atleast_3d(pixels)[..., :3]
    zoom = -(-SMALLEST // max(pixels.shape[:2]))
    if zoom > 1:
        pixels = pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)
    return pixels.repeat(3, axis=2) if pixels.shape[2] == 1 else pixels


def captioned(frame: Any, step: int, reward: float | None, total: float) -> AnyArray:
    """The frame above a strip that shows the step, its reward and the return so far."""
    pixels = as_rgb(frame)
    strip = Canvas(pixels.shape[1], CAPTION, INK, detail=1)
    size = min(15, strip.width / 26)
    strip.text(10, CAPTION / 2, f"step {step:,}", PAPER, size)
    if reward is not None:
        strip.text(strip.width / 2, CAPTION / 2, f"reward {reward:+.3g}", PAPER, size, "mm")
    strip.text(strip.width - 10, CAPTION / 2, f"total {total:.5g}", PAPER, size, "rm")
    return np.concatenate([pixels, strip.pixels()])
