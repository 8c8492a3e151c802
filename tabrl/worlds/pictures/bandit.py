from tabrl.core.arrays import AnyArray
from tabrl.display.canvas import ACCENT, GOOD, INK, MUTED, PAPER, Canvas
from tabrl.worlds.bandit import Bandit

WIDTH, HEIGHT = 480, 320


def draw(world: Bandit) -> AnyArray:
    """A bar for each arm's value, the best in green, and a coin at what the last pull paid."""
    canvas, width = Canvas(WIDTH, HEIGHT, PAPER), WIDTH / len(world.values)
    low, high = min(0, world.values.min() - 3 * world.noise), max(0, world.best + 3 * world.noise)

    def y(amount: float) -> float:
        return float(10 + (HEIGHT - 20) * (high - amount) / (high - low or 1))

    for arm, value in enumerate(world.values):
        top, bottom = sorted((y(value), y(0)))
        canvas.box((arm + 0.15) * width, top, 0.7 * width, bottom - top, GOOD if value == world.best else MUTED)
    canvas.line([(0, y(0)), (WIDTH, y(0))], INK, 1)
    if world.pulled >= 0:
        for radius, colour in (9, INK), (7, ACCENT):
            canvas.disc((world.pulled + 0.5) * width, y(min(max(world.paid, low), high)), radius, colour)
    return canvas.pixels()
