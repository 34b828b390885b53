"""A rule in words, with all else that can end its positions. It needs no torch."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from offline.learn.rule import search
from offline.learn.shared.explanation import Explanation

HELD_OVER = 0.5
"""The graph's score is the side where its condition holds, and this share of it where `hold_bars` keeps it."""
NOTABLE_UNTRADABLE_SHARE = 0.5


class Findings(TypedDict):
    long: str | None
    short: str | None
    hold_bars: int
    reopens: bool
    parameters: dict[str, int | float]
    lifetime_bars: int
    stop_loss_percent: float
    stop_is_given: bool
    take_profit_percent: float
    asking_bars: int
    """Of the bars before the test, those at which it asks for a position."""
    untradable_bars: int
    """Of those, the ones at which no order is placed."""


def explanation(findings: Mapping[str, Any]) -> Explanation:
    found: Findings = findings["rule"]
    rule = {"long": found["long"], "short": found["short"], "hold_bars": found["hold_bars"]}
    values = ", ".join(f"{name}={value}" for name, value in found["parameters"].items())
    opening = f"It trades your rule, with {values}." if values else "It trades your rule."
    notes = [*_exits(found), *_warnings(found)]
    if searched := findings.get("search"):
        if searched["trades"] == "nothing":
            return Explanation(search.summary(searched))
        opening, notes = search.summary(searched), [*search.changes(searched), *notes]
    return Explanation(opening, [rule | {"text": _text(found)}], notes=notes)


def _text(found: Findings) -> str:
    conditions = {"Long": found["long"], "Short": found["short"]}
    said = [f"{side} while {condition}." for side, condition in conditions.items() if condition]
    if found["hold_bars"] > 1:
        said.append(f"Leave {found['hold_bars']:,} bars after the last signal.")
    return " ".join(said)


def _exits(found: Findings) -> Iterator[str]:
    stop, target, lifetime = found["stop_loss_percent"], found["take_profit_percent"], found["lifetime_bars"]
    yield f"A position closes at {lifetime:,} bars old." if lifetime else "A position has no time limit."
    if not stop:
        yield "There is no stop loss, so nothing protects a position while the terminal is off."
    elif found["stop_is_given"]:
        yield f"The stop loss is {stop:g}% away."
    else:
        yield f"You gave no stop loss, so there is a distant one for emergencies, {stop:g}% away."
    if target:
        yield f"The take profit is {target:g}% away."
    if not found["reopens"]:
        yield "Once a position is closed, it waits for a new signal."
    elif lifetime or target or (stop and found["stop_is_given"]):
        yield "A closed position opens again if the rule still asks for it; --no-reopen waits for a new signal."


def _warnings(found: Findings) -> Iterator[str]:
    asking, untradable = found["asking_bars"], found["untradable_bars"]
    if not asking:
        yield "The rule never asks for a position on the training bars: check its conditions."
    elif untradable >= NOTABLE_UNTRADABLE_SHARE * asking:
        yield (
            f"{untradable / asking:.0%} of the bars that it asks for open around the rollover or outside the "
            "broker's sessions, where no order is placed."
        )


def reason(findings: Mapping[str, Any], score: float, asked: int) -> str:
    """Why the graph, with this score, asked for this side."""
    found: Findings = findings["rule"]
    if findings.get("search", {}).get("trades") == "nothing":
        return "It stays out: nothing improved the rule, which did not pay its costs."
    if not score:
        has_both = found["long"] and found["short"]
        cause = "neither of its sides applies, or both do" if has_both else "its condition does not hold"
        return f"The rule asked to be flat: {cause}."
    side, condition = ("long", found["long"]) if score > 0 else ("short", found["short"])
    if not asked:
        return f"The rule favours being {side}, but that signal is no longer new, so it waits for the next."
    when = f"within the last {found['hold_bars']:,} bars" if abs(score) == HELD_OVER else "at the last close"
    return f"The rule asked to be {side}, because {condition} held {when}."
