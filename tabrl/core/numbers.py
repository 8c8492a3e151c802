"""Numbers with the digits that they deserve."""

import math

DIGITS = 6  # of a number that is exact


def figure(value: float, error: float = 0.0, digits: int = DIGITS) -> str:
    """Rounded to the second digit of its error, and with at most so many digits in all."""
    if not math.isfinite(value) or not value:
        return f"{value + 0.0:g}"
    places = digits - 1 - math.floor(math.log10(abs(value)))
    if 0 < error < math.inf:
        places = min(places, 1 - math.floor(math.log10(error)))
    if not 1e-5 <= abs(value) < 1e15:
        return f"{round(value, places) + 0.0:.{digits}g}"
    text = f"{round(value, places) + 0.0:,.{max(places, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text and not error else text


def with_interval(value: float, low: float, high: float) -> str:
    error = (high - low) / 2
    if not 1e-12 * abs(value) < error < math.inf:
        return figure(value)
    return f"{figure(value, error)} (95% interval {figure(low, error)} to {figure(high, error)})"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def percent(share: float) -> str:
    """Two digits, so that a small share does not read as none."""
    return f"{figure(100 * share, digits=2 if abs(share) < 0.99 else 3)}%"
