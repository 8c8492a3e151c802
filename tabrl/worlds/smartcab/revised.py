from collections.abc import Sequence

from tabrl.learners import QLearning
from tabrl.worlds.smartcab.cab import SENSES
from tabrl.worlds.smartcab.classic import Classic
from tabrl.worlds.smartcab.traffic import LAWFUL, WAIT, offence
from tabrl.worlds.world import Preset


def breach(action: int, green: bool, oncoming: int) -> int:
    """The class of an action under the city rules, were no car to come from the side and waiting always lawful."""
    return LAWFUL if action == WAIT else offence(action, green, oncoming, WAIT, WAIT)


class Revised(Classic):
    """Smartcab under the rules of later 2016, in which a left turn must also give way to oncoming traffic.

    Reward: −1 for an illegal move, 0 for waiting, 2 for following the waypoint, −0.5 for any other move, and 10 more
        for arriving in time.
    """

    abandons = True
    pay_for_waiting, pay_off_route = 0.0, -0.5
    lawful_features = SENSES[:3]
    # Oncoming cars go unobserved, so a left turn on green is now and then fined. At this α the turn stays worth more
    # than waiting through several such fines in a row; once it fell below, it would never be tried again.
    preset = Preset(QLearning(alpha=0.3, gamma=0.0, epsilon=0.0, initial_q=1.0), episodes=100)

    def judge(self, action: int) -> int:
        return breach(action, self.traffic.green(self.spot()), self.traffic.sense(self.spot())[0])

    def lawful(self, observation: Sequence[int]) -> int:
        green, waypoint, oncoming = observation
        return waypoint if breach(waypoint, bool(green), oncoming) == LAWFUL else WAIT
