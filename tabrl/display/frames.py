"""Turning whatever an environment draws into a picture fit for a screen."""

import math
from typing import Any

import numpy as np

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError
from tabrl.display.canvas import INK, PAPER, Canvas

SMALLEST, LARGEST = 320, 4096  # pixels across
CAPTION = 30


def as_rgb(frame: Any, scale: int | None = None, white: int = 1) -> AnyArray:
    """Grey or colour, enlarged `scale` times pixel for pixel; by default, only if it is tiny.

    Levels run from 0 to `white` or, where they go beyond it, to 2 (as in the rlTools course's games) or to 255.
    """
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
    brightest = pixels.max()
    top = white if brightest <= white else 2 if brightest <= 2 and pixels.ndim == 2 else 255
    if pixels.dtype != np.uint8 or top != 255:
        pixels = np.nan_to_num(pixels * (255 / top)).clip(0, 255).astype(np.uint8)
    pixels = np.atleast_3d(pixels)[..., :3]
    side = max(pixels.shape[:2])
    zoom = scale or -(-SMALLEST // side)
    if zoom > 1:
        if zoom * side > LARGEST:
            raise TabrlError(
                f"a scale of {zoom} makes frames {zoom * side:,} pixels across; use at most {max(LARGEST // side, 1)}"
            )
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


def stamped(pixels: AnyArray, words: str) -> AnyArray:
    """An RGB frame with a label over its bottom left corner."""
    height, width = pixels.shape[:2]
    size = min(width / 16, height / 4, max(15, width / 30))
    label = Canvas(min(width, math.ceil(size * (0.62 * len(words) + 0.6))), math.ceil(1.4 * size), INK, detail=1)
    label.text(0.4 * size, label.height / 2, words, PAPER, size)
    pixels = pixels.copy()
    pixels[-label.height :, : label.width] = label.pixels()
    return pixels
