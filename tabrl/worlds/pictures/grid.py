import functools

from tabrl.core.arrays import AnyArray
from tabrl.display.canvas import ACCENT, GOOD, INK, PAPER, Canvas
from tabrl.worlds.table_world import TableWorld

COLOURS = {"#": "#4a5361", "H": "#27527a", "G": GOOD, "S": "#d9e4f0"}


@functools.lru_cache(maxsize=2)
def _map(rows: tuple[str, ...]) -> Canvas:
    unit = max(1, min(64, 640 // max(len(rows), len(rows[0]))))
    canvas, gap = Canvas(unit * len(rows[0]), unit * len(rows), "#d5d0c2", 2 if unit > 4 else 1), unit // 16 / 2
    for y, row in enumerate(rows):
        for x, cell in enumerate(row):
            canvas.box(x * unit + gap, y * unit + gap, unit - 2 * gap, unit - 2 * gap, COLOURS.get(cell, PAPER))
            if cell in "SGH" and unit >= 16:
                canvas.text(
                    (x + 0.5) * unit, (y + 0.5) * unit, cell, PAPER if cell == "H" else INK, unit / 2.5, "mm", True
                )
    return canvas


def draw(world: TableWorld) -> AnyArray:
    rows = tuple(world.mdp.grid)
    canvas = _map(rows).copy()
    unit, (y, x) = canvas.height / len(rows), divmod(world.state, len(rows[0]))
    for radius, colour in (0.36, INK), (0.3, ACCENT):
        canvas.disc((x + 0.5) * unit, (y + 0.5) * unit, radius * max(unit, 12), colour)
    return canvas.pixels()
