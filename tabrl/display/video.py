"""Video files, written a frame at a time."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError, number, require
from tabrl.core.files import FilePath, replacing
from tabrl.display.frames import as_rgb, captioned

CODECS = {".mp4": ("libx264", "yuv420p", {"preset": "veryfast"}), ".gif": ("gif", "pal8", {})}


def write_video(path: FilePath, frames: Iterable[Any], totals: Iterable[float] | None = None, fps: float = 10) -> int:
    """Write frames to an .mp4 or .gif file, and return how many there were.

    frames: grey or colour arrays, with levels from 0 to 1 or to 255. Tiny ones are enlarged.
    totals: the return so far at each frame, as `rlTools.runEpisode` gives it. With these, a strip under each frame
        shows its step, reward and total.
    fps: frames a second.

    >>> import numpy as np
    >>> tabrl.write_video("blink.gif", [np.eye(4), 1 - np.eye(4)], fps=2)
    2
    """
    count = 0
    with recording(path, fps) as add:
        for pixels in map(as_rgb, frames) if totals is None else _captioned(frames, totals):
            add(pixels)
            count += 1
    return count


def with_totals(frames: Iterable[Any], totals: Iterable[float]) -> Iterator[tuple[Any, float]]:
    running = iter(totals)
    for frame in frames:
        if (total := next(running, None)) is None:
            raise TabrlError("there are fewer totals than frames")
        yield frame, total


def _captioned(frames: Iterable[Any], totals: Iterable[float]) -> Iterator[AnyArray]:
    before = None
    for step, (frame, total) in enumerate(with_totals(frames, totals)):
        yield captioned(frame, step, None if before is None else total - before, total)
        before = total


@contextlib.contextmanager
def recording(path: FilePath, fps: float) -> Iterator[Callable[[AnyArray], None]]:
    """Yields a function that takes each RGB frame. The file appears when it is complete."""
    suffix = Path(path).suffix.lower()
    if suffix not in CODECS:
        raise TabrlError(f"cannot tell what kind of video {path} is; end its name with .mp4 or .gif")
    av, (codec, pixel_format, options) = require("av", "video"), CODECS[suffix]
    rate = Fraction(number("fps", fps, 0.1, 1000)).limit_denominator(100)
    rate = min(rate, Fraction(50)) if codec == "gif" else rate  # a GIF plays no faster
    with replacing(path) as temporary, av.open(str(temporary), "w", suffix[1:]) as container:
        stream: Any = None
        size = 0, 0

        def add(pixels: AnyArray) -> None:
            nonlocal stream, size
            even = [(0, pixels.shape[0] % 2), (0, pixels.shape[1] % 2), (0, 0)]  # as H.264 needs
            image = Image.fromarray(np.pad(pixels, even, "edge"))
            if stream is None:
                size = image.size
                stream = container.add_stream(codec, rate, options, width=size[0], height=size[1], pix_fmt=pixel_format)
            image = image.resize(size)
            container.mux(stream.encode(_paletted(av, image) if codec == "gif" else av.VideoFrame.from_image(image)))

        yield add
        if stream is None:
            raise TabrlError("there are no frames to write")
        container.mux(stream.encode())


def _paletted(av: Any, image: Image.Image) -> Any:
    indexed = image.quantize(255, Image.Quantize.FASTOCTREE)  # the encoder keeps one entry for "unchanged"
    colours = np.reshape(indexed.getpalette() or [], (-1, 3))[:255]
    palette = np.zeros((256, 4), np.uint8)
    palette[: len(colours), 0], palette[: len(colours), 1:] = 255, colours
    return av.VideoFrame.from_ndarray((np.asarray(indexed), palette), "pal8")
