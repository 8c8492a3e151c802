"""Blackjack from an endless deck, by the rules of Sutton & Barto's example 5.1."""

from collections.abc import Sequence
from typing import Any

from tabrl.learners import QLearning
from tabrl.learners.schedules import VisitCount
from tabrl.worlds.twins import Twin
from tabrl.worlds.world import Preset

Hand = tuple[int, int, int]  # the sum with aces as 1, whether there is an ace, and the number of cards up to 3
EMPTY = 0, 0, 0
DEALER_STANDS = 17


def dealt(hand: Hand, rank: int) -> Hand:
    return hand[0] + min(rank, 10), int(hand[1] or rank == 1), min(hand[2] + 1, 3)


def is_soft(hand: Hand) -> bool:
    return bool(hand[1]) and hand[0] <= 11


def total(hand: Hand) -> int:
    return hand[0] + 10 * is_soft(hand)


def is_natural(hand: Hand) -> bool:
    return hand[2] == 2 and total(hand) == 21


def payout(player: Hand, dealer: Hand) -> float:
    if total(dealer) > 21 or total(player) > total(dealer) or (is_natural(player) and not is_natural(dealer)):
        return 1.0
    return -1.0 if total(player) < total(dealer) else 0.0


def seen(player: Hand, showing: int) -> tuple[int, int, int]:
    return total(player), showing, int(is_soft(player))


class Blackjack(Twin):
    assumes = {"sab": True}
    action_names = "stick", "hit"
    observed = "player", "dealer", "usable ace"
    level_names = {"dealer": ("", "A"), "usable ace": ("no", "yes")}
    preset = Preset(QLearning(VisitCount(), 1.0, 1.0, 0.0), steps=30_000_000)
    state = 0, 0, 0, 0  # the player's hand, and the dealer's open card

    def card(self) -> int:
        return self.rng.integers(1, 14)

    def reset(self) -> Any:
        player, showing = dealt(dealt(EMPTY, self.card()), self.card()), min(self.card(), 10)
        self.state = player[0], player[1], player[2], showing
        return seen(player, showing)

    def step(self, action: int) -> tuple[Any, float, bool]:
        player, showing = self.state[:3], self.state[3]
        if action:
            player = dealt(player, self.card())
            self.state = player[0], player[1], player[2], showing
            return seen(player, showing), -1.0 if total(player) > 21 else 0.0, total(player) > 21
        dealer = dealt(EMPTY, showing)  # the hidden card can as well be drawn now
        while total(dealer) < DEALER_STANDS:
            dealer = dealt(dealer, self.card())
        return seen(player, showing), payout(player, dealer), True

    def describe(self, observation: Sequence[int]) -> str:
        points, showing, soft = observation
        return f"{'soft' if soft else 'hard'} {points} against {'an ace' if showing == 1 else showing}"
