"""Which exits a search tries, and how likely each is."""

import math
from collections.abc import Iterable

from offline.explore.setups import prior
from offline.explore.setups.setup import HOLDS, Exit, Setup

FIRST_HOLDS = (1, 3, 8)
PRIOR_OF_THE_TYPED_HOLD = 0.5


class Exits:
    """Any hold, stop and target."""

    def __init__(self) -> None:
        self.holds: tuple[int, ...] = HOLDS
        self.first = list(map(Exit, FIRST_HOLDS))

    def near(self, exit: Exit) -> Iterable[Exit]:
        return exit.neighbours()

    def of_children(self, exit: Exit, nearest_only: bool) -> Iterable[Exit]:
        place = self.holds.index(exit.hold)
        holds = self.holds[max(0, place - 1) : place + 2] if nearest_only else self.holds
        return dict.fromkeys([exit, *map(Exit, holds)])

    def log_prior(self, exit: Exit) -> float:
        return prior.log_prior_of_exit(exit)

    def log_prior_of_setup(self, setup: Setup) -> float:
        return prior.log_prior_of_conditions(setup) + self.log_prior(setup.exit)


class RuleExits(Exits):
    """Only holds, since a rule has no others, and none beyond `longest`. The `typed` one is the likeliest."""

    def __init__(self, typed: int, longest: int) -> None:
        holds = {*HOLDS, math.ceil(typed / 2), 2 * typed}
        self.typed, self.holds = typed, tuple(sorted({typed, *(each for each in holds if each <= longest)}))
        self.first = [Exit(each) for each in self.holds if each in (typed, *FIRST_HOLDS)]

    def near(self, exit: Exit) -> Iterable[Exit]:
        return map(Exit, self.holds)

    def log_prior(self, exit: Exit) -> float:
        if exit.hold == self.typed:
            return math.log(PRIOR_OF_THE_TYPED_HOLD)
        return math.log((1 - PRIOR_OF_THE_TYPED_HOLD) / (len(self.holds) - 1))


ANY_EXIT = Exits()
