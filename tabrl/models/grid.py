"""Maps typed as text."""

import re
from collections.abc import Sequence

import numpy as np

from tabrl.core.errors import TabrlError, number
from tabrl.models.outcomes import Outcomes

ACTIONS = "left", "down", "right", "up"  # as in FrozenLake
CELLS = "SGH#.F"
MAX_CELLS = 10_000_000

_SEPARATORS = " \t,;|"
_SEPARATED = re.compile(rf"[^{_SEPARATORS}](?:(?:[ \t]+| *[,;|] *)[^{_SEPARATORS}])+")


def parse(text: str | Sequence[str]) -> list[str]:
    """The rows of a map. Letter case, indentation, blank lines, a title, and separators between cells do not matter."""
    if not isinstance(text, str | Sequence) or not all(isinstance(row, str) for row in text[:1000]):
        raise TabrlError(f"a grid must be text or a list of rows, not a {type(text).__name__}")
    lines = (text if isinstance(text, str) else "\n".join(map(str, text))).removeprefix("\ufeff").splitlines()
    rows = {number: line.strip().rstrip(_SEPARATORS) for number, line in enumerate(lines, 1)}
    rows = {number: row for number, row in rows.items() if row}
    if not rows:
        raise TabrlError("the grid is empty")
    if _SEPARATED.fullmatch(rows[max(rows)]):
        joined = str.maketrans("", "", _SEPARATORS)
        rows = {number: row.translate(joined) if _SEPARATED.fullmatch(row) else row for number, row in rows.items()}
    for line in list(rows)[:-1]:
        if not _is_title(rows[line]):
            break
        del rows[line]
    first = min(rows)
    for line, row in rows.items():
        if strange := re.search(f"[^{CELLS}{CELLS.lower()}]", row):
            raise TabrlError(
                f"line {line} of the grid has {strange[0]!r}; use S start, G goal, H hole, # wall, and . or F for floor"
            )
        if len(row) != len(rows[first]):
            raise TabrlError(
                f"the grid is ragged: line {line} has {len(row)} cells, but line {first} has {len(rows[first])}"
            )
    cells = [row.upper() for row in rows.values()]
    if len(cells) * len(cells[0]) > MAX_CELLS:
        raise TabrlError(f"the grid has {len(cells) * len(cells[0]):,} cells; the limit is {MAX_CELLS:,}")
    if not any("S" in row for row in cells):
        raise TabrlError("the grid has no start; mark one cell with S")
    return cells


def _is_title(row: str) -> bool:
    """Words, as against a row with a slip in it or walls drawn with another letter."""
    strange = [letter for letter in row.upper() if letter.isalpha() and letter not in CELLS]
    return len(set(strange)) >= 3 and 3 * len(strange) > len(row.replace(" ", ""))


def moves(rows: Sequence[str], slip: float, goal_reward: float, hole_reward: float, step_reward: float) -> Outcomes:
    cells = np.frombuffer("".join(rows).encode(), "S1")
    height, width = len(rows), len(rows[0])
    slip = number("slip", slip, 0, 1)
    pay = np.full(len(cells), number("step_reward", step_reward))
    pay[cells == b"G"], pay[cells == b"H"] = number("goal_reward", goal_reward), number("hole_reward", hole_reward)
    final = np.isin(cells, [b"G", b"H", b"#"])

    here = np.arange(len(cells), dtype=np.uint32)
    y, x = np.divmod(here.astype(np.int32), width)
    reached = np.empty((len(cells), 4), np.uint32)
    for action, (down, right) in enumerate([(0, -1), (1, 0), (0, 1), (-1, 0)]):
        there = np.clip(y + down, 0, height - 1) * width + np.clip(x + right, 0, width - 1)
        reached[:, action] = np.where(final | (cells[there] == b"#"), here, there)

    chances = {turn: chance for turn, chance in {-1: slip / 2, 0: 1 - slip, 1: slip / 2}.items() if chance}
    after = reached[:, [(action + turn) % 4 for action in range(4) for turn in chances]]
    reward = pay[after]
    reward[final] = 0
    pair = np.repeat(np.arange(4 * len(cells), dtype=np.uint32), len(chances))
    probability = np.tile(list(chances.values()), 4 * len(cells))
    start = (cells == b"S") / np.count_nonzero(cells == b"S")
    return Outcomes(len(cells), 4, pair, after.ravel(), reward.ravel(), probability, final[after].ravel(), start)
