from collections.abc import Sequence
from typing import ClassVar

from tabrl.learners import QLearning
from tabrl.worlds.smartcab.cab import Smartcab
from tabrl.worlds.smartcab.traffic import FORWARD, LAWFUL, LEFT, MAJOR_VIOLATION, WAIT
from tabrl.worlds.world import Preset


def runs_the_light(action: int, green: bool) -> bool:
    return not green and (action == FORWARD or action == LEFT)


class Classic(Smartcab):
    """Smartcab under the rules of early 2016, in which only the lights make a move illegal.

    Reward: −1 for forward or left on red, 1 for waiting, 2 for following the waypoint, 0.5 for any other move, and
        10 more for arriving in time.
    """

    wraps = False
    grace = 1
    abandons = False
    pay_for_waiting, pay_off_route = 1.0, 0.5
    lawful_features: ClassVar[Sequence[str]] = "light", "waypoint"
    # Waiting pays, so a far-sighted learner stops driving. A start value just under 2 tries actions until one earns 2.
    preset = Preset(QLearning(alpha=1.0, gamma=0.0, epsilon=0.0, initial_q=1.9), episodes=100)

    def __init__(
        self,
        grid: Sequence[int] = (8, 6),
        cars: int = 3,
        features: Sequence[str] | str = lawful_features,
        enforce_deadline: bool = True,
    ) -> None:
        super().__init__(grid, cars, features, enforce_deadline)

    def set_up_traffic(self) -> None:
        self.traffic.draw_lights(self.rng, 3)
        self.traffic.scatter(self.rng, False)
        self.others()

    def others(self) -> None:
        self.traffic.tick_lights()
        self.traffic.drive_others(self.rng, True)

    def judge(self, action: int) -> int:
        return MAJOR_VIOLATION if runs_the_light(action, self.traffic.green(self.spot())) else LAWFUL

    def reward(self, action: int, waypoint: int, offence: int, green: bool) -> float:
        if offence != LAWFUL:
            return -1.0
        bonus = 10.0 if self.arrived and self.time_left() >= 0 else 0.0
        return bonus + (self.pay_for_waiting if action == WAIT else 2.0 if action == waypoint else self.pay_off_route)

    def measure(self) -> tuple[float, ...]:
        return self.trial_metrics()

    def lawful(self, observation: Sequence[int]) -> int:
        green, waypoint = observation
        return WAIT if runs_the_light(waypoint, bool(green)) else waypoint
