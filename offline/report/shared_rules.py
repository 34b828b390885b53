"""The rules of all a model's symbols as one list, in which a rule that several share stands once."""

import dataclasses
import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from offline.core import contract
from offline.core.rules import LEAST_USUAL_POINTS
from offline.learn.shared.explanation import Explanation
from offline.model.folder import Model
from offline.report.explanation import explanation_of

Rule = Mapping[str, Any]
RECORDS = ("training", "held_out")
ORDERS = ("text", "kind", "long", "short", "hold_bars", "stop_moves", "target_moves", "obstacle")
"""What two rules must have in common to be one, unless their learner says that they are."""
LEVEL = re.compile(r"(?<=[<>] )-?\d[\d.e+-]*")
"""What a measure is compared with. Hours and days are compared with `<=` or `==`."""


class Listing(NamedTuple):
    explanation: Explanation
    numbers: dict[str, list[int]]
    """For each symbol: where each of its own rules stands in the list, from 1."""


def listing_of(members: Sequence[Model]) -> Listing:
    told = {each.manifest.symbol: explanation_of(each.manifest) for each in members}
    if len(told) == 1:
        ((symbol, only),) = told.items()
        return Listing(only, {symbol: list(range(1, len(only.rules) + 1))})
    scales = {each.manifest.symbol: _usual_points(each) for each in members}
    rules, numbers = _merged({symbol: own.rules for symbol, own in told.items()}, scales)
    candidates, _ = _merged({symbol: own.candidates for symbol, own in told.items()}, scales)
    summaries = _said_once({symbol: [own.summary] for symbol, own in told.items()})
    notes = _said_once({symbol: own.notes for symbol, own in told.items()})
    if len(summaries) > 1:
        summaries, notes = [_counted(rules, len(told))], notes + summaries
    return Listing(Explanation(summaries[0], rules, candidates, notes), numbers)


def _counted(rules: Sequence[Rule], symbol_count: int) -> str:
    if not rules:
        return f"It has no rule on any of its {symbol_count} symbols."
    ruled = len({symbol for rule in rules for symbol in rule["symbols"]})
    shared = sum(len(rule["symbols"]) > 1 for rule in rules)
    return (
        f"It has {len(rules)} rule{'s' * (len(rules) > 1)}, on {ruled} of its {symbol_count} symbols. "
        f"{shared or 'None'} of them {'are' if shared > 1 else 'is'} shared by several."
    )


def as_json(explanation: Explanation) -> dict[str, Any]:
    told = dataclasses.asdict(explanation)
    return told | {name: list(told[name]) for name in ("rules", "candidates", "notes")}


def symbols_in_words(rule: Rule, symbol_count: int) -> str:
    symbols = "every symbol" if len(rule["symbols"]) == symbol_count else ", ".join(rule["symbols"])
    example = rule["worded_for"]
    return f"{symbols}, with levels and exits of their own (here {example}'s)" if example else symbols


def _merged(
    by_symbol: Mapping[str, Sequence[Rule]], scales: Mapping[str, float]
) -> tuple[list[Rule], dict[str, list[int]]]:
    keys = {symbol: _keys(rules) for symbol, rules in by_symbol.items()}
    versions: dict[Hashable, dict[str, Rule]] = defaultdict(dict)
    for symbol, rules in by_symbol.items():
        for key, rule in zip(keys[symbol], rules, strict=True):
            versions[key][symbol] = rule

    def rank(key: Hashable) -> tuple[float, int, int]:
        """Rules without figures go by how many symbols have them, and then by their place in their own lists."""
        own = versions[key]
        return -_strength(own, scales), -len(own), min(keys[symbol].index(key) for symbol in own)

    ordered = sorted(versions, key=rank)
    places = {key: number for number, key in enumerate(ordered, 1)}
    numbers = {symbol: [places[key] for key in own] for symbol, own in keys.items()}
    return [_as_one(versions[key]) for key in ordered], numbers


def _keys(rules: Sequence[Rule]) -> list[Hashable]:
    """No two of one symbol's rules get the same key."""
    counts: Counter[Hashable] = Counter()
    keys: list[Hashable] = []
    for rule in rules:
        likeness = _shape(rule) if len(rule.get("symbols", ())) > 1 else _orders(rule)
        counts[likeness] += 1
        keys.append((likeness, counts[likeness]))
    return keys


def _orders(rule: Rule) -> Hashable:
    return tuple(rule.get(name) for name in ORDERS)


def _shape(rule: Rule) -> Hashable:
    """A rule that was learned from several `symbols` is worded for each with its own levels and exit."""
    return (
        rule.get("kind"),
        tuple(rule["symbols"]),
        *(LEVEL.sub("", rule[side] or "") for side in ("long", "short")),
    )


def _as_one(versions: Mapping[str, Rule]) -> Rule:
    """Points of different symbols do not add up, so a shared rule has its records only `by_symbol`."""
    symbol, first = next(iter(versions.items()))
    differs = len(set(map(_orders, versions.values()))) > 1
    common = {name: None if name in RECORDS and len(versions) > 1 else first[name] for name in first}
    return common | {
        "symbols": list(versions),
        "by_symbol": dict(versions),
        "worded_for": symbol if differs else None,
    }


def _strength(versions: Mapping[str, Rule], scales: Mapping[str, float]) -> float:
    """The net result in training for the bars that were held, in each symbol's usual moves."""
    strengths = [
        record["net_points"] * record["trades"] / math.sqrt(record["held_bars"]) / scales[symbol]
        for symbol, rule in versions.items()
        if (record := rule.get("training")) and record["trades"]
    ]
    return sum(strengths) if strengths else -math.inf


def _usual_points(member: Model) -> float:
    """From the only bars that a model keeps: those of its checks."""
    moves = [np.diff(np.array(check.bars)[:, contract.CLOSE]) for check in member.checks]
    sizes = np.abs(np.concatenate([[], *moves])) / member.manifest.specification.point
    return max(LEAST_USUAL_POINTS, float(sizes.sum()) / max(1, len(sizes)))


def _said_once(by_symbol: Mapping[str, Sequence[str]]) -> list[str]:
    """Each sentence after the symbols that it is true of, unless that is all of them. The commonest come first."""
    sayers: dict[str, list[str]] = defaultdict(list)
    for symbol, sentences in by_symbol.items():
        for sentence in dict.fromkeys(sentences):
            sayers[sentence].append(symbol)
    return [
        sentence if len(symbols) == len(by_symbol) else f"{', '.join(symbols)}: {sentence}"
        for sentence, symbols in sorted(sayers.items(), key=lambda each: -len(each[1]))
    ]
