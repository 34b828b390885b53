"""A setup: conditions on closed bars, and an exit. It buys where they hold, and sells on their mirror image."""

from typing import NamedTuple

from offline.explore.setups.families import SIDE, Family

LONG, SHORT = 1, -1
SIDES = (LONG, SHORT)

HOLDS = (1, 2, 3, 4, 6, 8, 12, 24)
DISTANCES = (0, 1, 2, 4)
"""Of stops and targets, in usual moves; 0 for none."""


class Measure(NamedTuple):
    family: Family
    span: int

    def text(self, side: int) -> str:
        return self._filled(self.family.mirror if side == SHORT and self.family.mirror else self.family.text)

    def words(self, side: int) -> str:
        family = self.family
        return self._filled(family.mirror_words if side == SHORT and family.mirror else family.words)

    def sign(self, side: int) -> int:
        """What the text's value is multiplied by before it is compared with a threshold."""
        return side if self.family.flips else 1

    def _filled(self, pattern: str) -> str:
        return pattern.format(n=self.span, n2=2 * self.span, n4=4 * self.span)


class Condition(NamedTuple):
    measure: Measure
    above: bool
    threshold: float


class Exit(NamedTuple):
    """A signal lasts `hold` bars, or until a close is `stop` against it or `target` in its favour."""

    hold: int = 1
    stop: int = 0
    target: int = 0

    def neighbours(self) -> list["Exit"]:
        """Itself, and those that differ in one part."""
        others = [self._replace(hold=hold) for hold in HOLDS]
        others += [self._replace(**{part: size}) for part in ("stop", "target") for size in DISTANCES]
        # Nothing closes within a single bar.
        return list(dict.fromkeys(each if each.hold > 1 else Exit() for each in others))


class Setup(NamedTuple):
    conditions: tuple[Condition, ...] = ()
    exit: Exit = Exit()

    def adding(self, condition: Condition) -> "Setup":
        return Setup(tuple(sorted((*self.conditions, condition), key=_order)), self.exit)

    def dropping(self, condition: Condition) -> "Setup":
        return Setup(tuple(each for each in self.conditions if each != condition), self.exit)

    @property
    def measures(self) -> list[Measure]:
        return [condition.measure for condition in self.conditions]

    @property
    def sides(self) -> tuple[int, ...]:
        for condition in self.conditions:
            if condition.measure.family is SIDE:
                return (LONG,) if condition.above else (SHORT,)
        return SIDES


def _order(condition: Condition) -> tuple[bool, str, int, bool, float]:
    family, span = condition.measure
    return not family.is_cycle, family.name, span, condition.above, condition.threshold
