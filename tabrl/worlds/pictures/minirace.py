from tabrl.core.arrays import AnyArray
from tabrl.display.canvas import ACCENT, BAD, INK, PAPER, Canvas
from tabrl.worlds.minirace import Minirace, crashed

SIDE = 384
GRASS, ROAD = ("#5fae62", "#57a35b"), "#4a5361"


def draw(world: Minirace) -> AnyArray:
    rows, canvas = world.in_view, Canvas(SIDE, SIDE, GRASS[0])
    unit = SIDE / rows
    for row in range(rows):
        top, left, stripe = SIDE - (row + 1) * unit, (2 * world.z(row) - 2) * unit, (world.bottom + row) % 2
        canvas.box(0, top, SIDE, unit, GRASS[stripe])
        canvas.box(left - unit / 4, top, 6.5 * unit, unit, BAD if stripe else PAPER)
        canvas.box(left, top, 6 * unit, unit, ROAD)
        canvas.box(left + 2.93 * unit, top + unit / 4, 0.14 * unit, unit / 2, "#c9ced6")
    x, top = (2 * world.x + 1) * unit, SIDE - 2 * unit
    for side in -0.85, 0.5:
        for axle in 0.3, 1.25:
            canvas.box(x + side * unit, top + axle * unit, 0.35 * unit, 0.5 * unit, INK, unit / 10)
    canvas.box(
        x - 0.58 * unit,
        top + 0.05 * unit,
        1.16 * unit,
        1.9 * unit,
        BAD if crashed(world.x, world.z(1)) else ACCENT,
        unit / 2.5,
    )
    canvas.box(x - 0.4 * unit, top + 0.6 * unit, 0.8 * unit, 0.45 * unit, "#27527a", unit / 8)
    return canvas.pixels()
