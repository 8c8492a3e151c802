"""Which column of a table is which: as the user says, or else by the usual headings."""

import difflib
import re
from collections.abc import Mapping, Sequence
from typing import Any

from tabrl.core.errors import TabrlError, unknown

_STATE, _ID = "(?:state|obs|observation)s?", "(?:id|idx|index|name|no|num|number)?"
_BEFORE, _AFTER = "(?:current|curr|cur|from|start|source|src|old|prev|previous)", "(?:next|new|to|end|target|dest|dst)"
# Each is matched against a heading in lower case, without spaces, punctuation or a unit in brackets.
USUAL = {
    "action": f"(?:id|chosen)?(?:action|decision|choice)s?(?:taken|t)?{_ID}|a|act|at",
    "reward": "(?:immediate|expected|step)?(?:reward|payoff|profit)s?t?|r|rew|rt",
    "cost": "(?:immediate|expected|step)?costs?",
    "next_state": f"(?:{_AFTER}|destination|resulting|successor){_STATE}{_ID}"
    f"|(?:(?:id)?{_STATE}|s)(?:next|new|to|prime|t1|tp1)|sp|s2|nexts|ns|next|to|target|destination|successor",
    "state": f"(?:id)?{_BEFORE}?{_STATE}(?:from|t)?{_ID}|s|st|from|source",
    "probability": "(?:trans|transition)?(?:probability|probabilities|prob|probs|proba)|p|pr|chance|likelihood",
    "count": "counts?|freq|frequency|occurrences",
    "terminated": "(?:is)?(?:terminated|terminal|termination|term|absorbing)s?(?:state|flag)?",
    "truncated": "(?:is|timelimit)?(?:truncated|truncation|trunc|timeout|timedout)s?(?:flag)?",
    "done": "(?:is|episode)?(?:done|ended|finished)s?(?:flag)?|is(?:end|final)|(?:episode|game)(?:end|over)",
    "episode": f"(?:episode|ep|trajectory|traj|rollout|trial|session){_ID}",
    "order": f"(?:time)?steps?{_ID}|t|time|timestamp|datetime|date|period|hour|day|week|month|year",
}
ENDING = "^(?:is)?(?:end|final|last|over|stop)(?:row|step|state)?$|^done|termin|finish"  # may mark one, or may not
OPTIONS = [role for role in USUAL if role != "done"]
SEVERAL = "state", "next_state", "episode", "order"  # may take several columns
PAY = "reward", "cost"


def word(heading: str) -> str:
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", re.sub("['’′_]$", "prime", heading.strip().casefold()))


def score(row: Sequence[str], named: Mapping[str, Any]) -> int:
    """How many of the columns that every table needs are in this row."""
    words = {word(cell) for cell in row}

    def has(role: str) -> bool:
        if named.get(role) is not None:
            return any(word(name) in words for name in _names(named[role], row))
        return any(re.fullmatch(USUAL[role], one) for one in words)

    points = has("state") + has("action") + any(map(has, PAY))
    return points if points > 1 else 0


def _names(given: Any, headings: Sequence[str]) -> list[str]:
    if isinstance(given, list | tuple) or hasattr(given, "tolist"):
        return [*map(str, given)]
    if given is False:
        return []
    return [str(given)] if str(given) in headings else [name.strip() for name in str(given).split(",")]


class Roles(dict[str, list[int]]):
    """The positions of each role's columns: none if the table lacks it. A role that is named False is not sought."""

    def __init__(self, headings: list[str], named: Mapping[str, Any]) -> None:
        self.headings, self.words = headings, [*map(word, headings)]
        self.named = {role for role in named if named[role] is not None}
        for role in self.named:
            self[role] = [*map(self._position, _names(named[role], headings))]
            if len(self[role]) > 1 and role not in SEVERAL:
                raise TabrlError(f"{role}= takes one column; join these into one first")
        self._find_pay()
        if "terminated" in self.named:
            self["done"] = []
        self._find_states()
        for role in USUAL:
            if role not in self:
                self[role] = self._usual(role, self.unused())
        for role in "state", "action", "cost" if self["cost"] else "reward":
            if not self[role]:
                raise TabrlError(
                    f"no header with the column {role} was found; say which it is with {role}="
                    f"{' or cost=' * (role == 'reward')} (the columns are {listed(headings)})"
                )
        if len(self["next_state"]) not in (0, len(self["state"])):
            raise TabrlError("the next state must have one column for each of the state's; name them with next_state=")

    def unused(self) -> list[int]:
        taken = {at for columns in self.values() for at in columns}
        return [at for at, heading in enumerate(self.headings) if heading and at not in taken]

    def names(self, role: str) -> list[str]:
        return [self.headings[at] for at in self[role]]

    def lacks(self, role: str) -> bool:
        return not self[role] and role not in self.named and not (role == "terminated" and self["done"])

    def refuse_slips(self, roles: Sequence[str]) -> None:
        """A column that is passed over for being misspelt would change the answer without a word."""
        for at in self.unused():
            if meant := difflib.get_close_matches(self.words[at], [*filter(self.lacks, roles)], 1, 0.75):
                raise self.unsure(at, meant[0])

    def refuse_more_state(self) -> None:
        """So would the rest of a state, as in the columns state, month, next_state and next_month."""
        for at in [] if "state" in self.named else self.unused() + self["order"]:
            if (partners := self._partners([at])) and partners[0] in self.unused():
                raise TabrlError(
                    f"{self.headings[at]!r} and {self.headings[partners[0]]!r} look like a part of the state; "
                    "name all its columns with state="
                )

    def unsure(self, at: int, role: str) -> TabrlError:
        heading = self.headings[at]
        return TabrlError(
            f"there is a column {heading!r}; call it {role!r} or give {role}={heading!r} if it is that, "
            f"and {role}=False if not"
        )

    def _position(self, name: str) -> int:
        found = [at for at, heading in enumerate(self.headings) if heading == name]
        found = found or [at for at, one in enumerate(self.words) if one == word(name) != ""]
        if len(found) > 1:
            raise TabrlError(f"there are two columns called {name!r}; rename one")
        if not found:
            raise unknown("column", name, self.headings)
        return found[0]

    def _usual(self, role: str, among: Sequence[int]) -> list[int]:
        found = [at for at in among if re.fullmatch(USUAL[role], self.words[at])]
        found = [at for at in found if self.words[at] == word(role)] or found
        if len(found) > 1 and role != "order":
            first, second = (self.headings[at] for at in found[:2])
            raise TabrlError(f"there are two {role} columns, {first!r} and {second!r}; say which with {role}=")
        return found

    def _find_pay(self) -> None:
        if not any(self.get(role) for role in PAY):
            self.update({role: self._usual(role, self.unused()) for role in PAY if role not in self})
            if "reward" in map(word, self.names("reward")):
                self["cost"] = []
        self.update({role: self.get(role, []) for role in PAY})
        if self["reward"] and self["cost"]:
            both = " and ".join(repr(self.names(role)[0]) for role in PAY)
            raise TabrlError(f"only one of {both} can be counted; give either reward= or cost=")

    def _find_states(self) -> None:
        """A state over several columns shows by partners, as in x and next_x, or by a prefix, as in obs_x."""
        if "state" not in self:
            free = [at for at in self.unused() if not any(re.fullmatch(USUAL[role], self.words[at]) for role in PAY)]
            free = [at for at in free if not re.fullmatch(USUAL["action"], self.words[at])]
            prefixed = [at for at in free if re.match(rf"{_STATE}(?:[\W_]|\d)", self.headings[at].casefold())]
            self["state"] = self._usual("state", free) or [
                at for at in free if self._partners([at]) or (at in prefixed and not self._is_partner(at))
            ]
        if "next_state" not in self:
            alone = len(self["state"]) == 1
            self["next_state"] = self._partners(self["state"]) or self._usual("next_state", self.unused() * alone)

    def _is_partner(self, at: int) -> bool:
        return any(self._partners([other]) == [at] for other in range(len(self.words)))

    def _partners(self, columns: Sequence[int]) -> list[int]:
        partners = []
        for at in columns:
            stem = re.escape(re.sub(f"^{_BEFORE}(?=.)|(?<=.)(?:from|before)$", "", self.words[at]))
            pattern = f"{_AFTER}{stem}|{stem}(?:next|new|to|prime|after)"
            found = [other for other, one in enumerate(self.words) if stem and re.fullmatch(pattern, one)]
            partners += found * (len(found) == 1)
        return partners if len(partners) == len(columns) else []


def listed(values: Sequence[Any], most: int = 8) -> str:
    more = f" and {len(values) - most:,} more" * (len(values) > most)
    return (", ".join(repr(value)[:60] for value in values[:most]) or "none") + more
