from tabrl.core.arrays import AnyArray
from tabrl.display.canvas import ACCENT, BAD, GOOD, MUTED, PAPER, Canvas
from tabrl.worlds.minipong import Minipong, about_to_bounce

SIDE = 390


def draw(world: Minipong) -> AnyArray:
    x, y, _, dy, paddle, moved = world.state
    canvas, unit = Canvas(SIDE, SIDE, MUTED), SIDE / (3 * world.size)
    canvas.box(unit, unit, SIDE - 2 * unit, SIDE, "#16344f")
    canvas.box(0, SIDE - unit, SIDE, unit, "#102638")

    def centre(back: float) -> tuple[float, float]:
        return (x - back * moved + 0.5) * unit, SIDE - (y - back * dy + 0.5) * unit

    for back, colour in (0.95, "#3b5358"), (0.65, "#6b7254"), (0.35, "#a89a48"):
        canvas.disc(*centre(back), unit * (0.48 - back / 4), colour)
    canvas.disc(*centre(0), unit * 0.48, BAD if y == 1 else ACCENT)
    canvas.box(
        3 * paddle * unit,
        SIDE - unit,
        3 * unit,
        0.8 * unit,
        GOOD if about_to_bounce(x, y, dy, paddle) else PAPER,
        unit / 3,
    )
    return canvas.pixels()
