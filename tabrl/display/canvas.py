"""Simple smooth drawing into an array. It needs no display."""

import functools
import importlib.util
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from tabrl.core.arrays import AnyArray

Point = tuple[float, float]

INK, PAPER, MUTED = "#1d2733", "#f4f1e8", "#93a1b1"
GOOD, BAD, ACCENT = "#3ecf72", "#f0524a", "#ffc933"


@functools.cache
def _font(size: int, bold: bool) -> Any:
    """DejaVu Sans ships with Matplotlib, which need not be imported to find it."""
    spec: Any = importlib.util.find_spec("matplotlib")
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(str(Path(spec.origin).parent / "mpl-data/fonts/ttf" / name), size)


class Canvas:
    """Draws `detail` times larger than asked, and scales down to smooth the edges."""

    def __init__(self, width: int, height: int, background: str, detail: int = 2) -> None:
        self.width, self.height, self.detail = width, height, detail
        self.image = Image.new("RGB", (width * detail, height * detail), background)
        self.pen = ImageDraw.Draw(self.image)

    def copy(self) -> "Canvas":
        twin = Canvas(self.width, self.height, INK, self.detail)
        twin.image.paste(self.image)
        return twin

    def _scaled(self, points: Sequence[Point]) -> list[Point]:
        return [(x * self.detail, y * self.detail) for x, y in points]

    def box(self, left: float, top: float, width: float, height: float, colour: str, radius: float = 0) -> None:
        corners = self._scaled([(left, top), (left + width, top + height)])
        self.pen.rounded_rectangle(corners, radius * self.detail, colour)

    def disc(self, x: float, y: float, radius: float, colour: str) -> None:
        self.pen.ellipse(self._scaled([(x - radius, y - radius), (x + radius, y + radius)]), colour)

    def shape(self, points: Sequence[Point], colour: str) -> None:
        self.pen.polygon(self._scaled(points), colour)

    def line(self, points: Sequence[Point], colour: str, width: float) -> None:
        self.pen.line(self._scaled(points), colour, max(1, round(width * self.detail)), "curve")

    def arrow(self, points: Sequence[Point], colour: str, width: float) -> None:
        """A line with a head beyond its last point."""
        (from_x, from_y), (x, y) = points[-2:]
        scale = width / math.hypot(x - from_x, y - from_y)
        along_x, along_y = (x - from_x) * scale, (y - from_y) * scale
        self.line(points, colour, width)
        tip = x + 2.2 * along_x, y + 2.2 * along_y
        self.shape([(x - 1.5 * along_y, y + 1.5 * along_x), tip, (x + 1.5 * along_y, y - 1.5 * along_x)], colour)

    def text(
        self, x: float, y: float, words: str, colour: str, size: float = 15, anchor: str = "lm", bold: bool = False
    ) -> None:
        self.pen.text(self._scaled([(x, y)])[0], words, colour, _font(max(1, round(size * self.detail)), bold), anchor)

    def pixels(self) -> AnyArray:
        return np.array(self.image.reduce(self.detail) if self.detail > 1 else self.image)
