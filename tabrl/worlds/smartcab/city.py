from collections.abc import Mapping, Sequence

from tabrl.learners import QLearning
from tabrl.learners.schedules import Linear, VisitCount
from tabrl.worlds.smartcab.cab import SENSES, Smartcab
from tabrl.worlds.smartcab.traffic import FORWARD, LAWFUL, RIGHT, WAIT, offence
from tabrl.worlds.world import Preset

PENALTIES = 0.0, -5.0, -10.0, -20.0, -40.0
OFFENCES = "minor_violations", "major_violations", "minor_accidents", "major_accidents"


class City(Smartcab):
    """Smartcab under the rules of 2017, with right of way.

    Reward: noise in −1…1, plus PENALTIES for the class of an offence; or else 2 for following the waypoint or waiting
        on red for it, and 1 for any other lawful action, less up to 1 as the deadline nears.
    """

    wraps = True
    grace = 0
    abandons = True
    lawful_features = SENSES[:5]
    metrics = *Smartcab.metrics, *OFFENCES
    # The reward says all there is to know, so the task is to average out its noise, in rare traffic too.
    preset = Preset(QLearning(VisitCount(), 0.0, Linear(1.0, 0.0, share=0.9), 0.0), steps=600_000)

    def __init__(
        self,
        grid: Sequence[int] = (8, 6),
        cars: int = 100,
        features: Sequence[str] | str = lawful_features,
        enforce_deadline: bool = True,
    ) -> None:
        super().__init__(grid, cars, features, enforce_deadline)

    def room(self, intersections: int) -> int:
        return 4 * intersections  # each starts on a spot of its own

    def set_up_traffic(self) -> None:
        self.traffic.draw_lights(self.rng, 2)
        self.traffic.scatter(self.rng, True)

    def others(self) -> None:
        self.traffic.drive_others(self.rng, False)
        self.traffic.tick_lights()

    def judge(self, action: int) -> int:
        oncoming, left, right = self.traffic.sense(self.spot())
        return offence(action, self.traffic.green(self.spot()), oncoming, left, right)

    def reward(self, action: int, waypoint: int, offence: int, green: bool) -> float:
        noise = self.rng.uniform(-1.0, 1.0)
        if offence != LAWFUL:
            return noise + PENALTIES[offence]
        hurry = (10 ** (self.time / self.deadline) - 1) / 9 if self.enforce_deadline else 0.0
        on_course = action == waypoint or (action == WAIT and not green and waypoint != RIGHT)
        return noise + (2.0 if on_course else 1.0) - hurry

    def measure(self) -> tuple[float, ...]:
        counts = self.offences
        return self.trial_metrics() + (1.0 * counts[1], 1.0 * counts[2], 1.0 * counts[3], 1.0 * counts[4])  # noqa: RUF005

    def lawful(self, observation: Sequence[int]) -> int:
        green, waypoint, oncoming, left, right = observation
        if offence(waypoint, bool(green), oncoming, left, right) == LAWFUL:
            return waypoint
        return FORWARD if green else WAIT

    def grades(self, metrics: Mapping[str, float]) -> dict[str, str]:
        minor, *graver = (metrics[name] for name in OFFENCES)
        safety = [*zip("FDC", reversed(graver), strict=True), ("B", minor >= 0.5), ("A", minor), ("A+", True)]
        reliability = zip(["A+", "A", "B", "C", "D", "F"], [1, 0.9, 0.8, 0.7, 0.6, 0], strict=True)
        return {
            "safety": next(grade for grade, earned in safety if earned),
            "reliability": next(grade for grade, share in reliability if metrics["success"] >= share),
        }
