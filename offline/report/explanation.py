"""What a model does, as `explain` and the report tell it."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from offline.learn.shared.explanation import Explanation
from offline.learn.shared.installed import learners_by_name
from offline.learn.shared.learner import Learner
from offline.model.folder import Manifest

TRADED_ALONE = (
    "The figures are of the printed rule traded alone in the replica, with the model's stops, lifetime and costs "
    "but no loss limits, in points a trade."
)
HINDSIGHT = (
    "Training figures are hindsight: a rule was picked because it did well on those bars, and the best rule of pure "
    "noise does too. They are not what the policy earns."
)
NEVER_HELD_OUT = (
    "This model was fitted on all the bars, so its rules have no held-out figures. A walk-forward's verdict comes "
    "from each fold's own model."
)
SEEN_BY_ANCESTOR = (
    "The model that it started from was trained on the tested bars, so its rules have no held-out figures."
)


def learner_of(manifest: Manifest) -> Learner | None:
    """None for a user's own agent, and for a learner that is not installed. An improved rule reads as any rule."""
    if "search" in manifest.findings and "rule" in manifest.findings:
        return next(each for each in learners_by_name().values() if each.is_the_rule)
    return None if "agent" in manifest.findings else learners_by_name().get(manifest.settings.learner)


def explanation_of(manifest: Manifest) -> Explanation:
    learner = learner_of(manifest)
    if learner is None or not learner.explanation:
        return Explanation(_no_rules(manifest), notes=_features(manifest))
    told: Explanation = pkgutil.resolve_name(learner.explanation)(manifest.findings)
    rules = [
        {**rule, "held_out": _held_out(rule, manifest)} if "training" in rule else rule for rule in told.rules
    ]
    notes = []
    if any(each.get("training") for each in (*rules, *told.candidates)):
        notes += [TRADED_ALONE, HINDSIGHT]
    if any(rule.get("training") and not rule["held_out"] for rule in rules):
        notes.append(SEEN_BY_ANCESTOR if manifest.first_tested else NEVER_HELD_OUT)
    return dataclasses.replace(told, rules=rules, notes=[*notes, *told.notes, *_features(manifest)])


def _features(manifest: Manifest) -> list[str]:
    own = getattr(manifest.settings, "feature", ())
    return [f"The learner was also given: {'; '.join(own)}."] if own else []


def _no_rules(manifest: Manifest) -> str:
    name = manifest.settings.learner
    if not manifest.has_graph:
        return "These are positions of your own, from pandas. They have no rules to print."
    if "agent" in manifest.findings or not name:
        return "This model is an agent of your own, and has no rules to print."
    if name not in learners_by_name():
        return f"The learner {name} is not installed, so its rules cannot be printed."
    return f"The learner {name} does not put its policy as rules. The default learner does."


def _held_out(rule: Mapping[str, Any], manifest: Manifest) -> Mapping[str, Any] | None:
    """With `--init`, bars that this run held out may have trained the model that it started from."""
    record = rule.get("held_out")
    return record if record and datetime.fromisoformat(record["first"]) > manifest.last_trained else None


def records_of(rule: Mapping[str, Any]) -> list[tuple[str, bool, Mapping[str, Any]]]:
    """The held-out record first. Each has its label, and whether it is hindsight."""
    kinds = (("held_out", "Held out", False), ("training", "Training (hindsight)", True))
    return [(label, hindsight, rule[key]) for key, label, hindsight in kinds if rule.get(key)]


RECORD_COLUMNS = ("Trades", "Bars held", "Gain", "Cost", "Net")


def record_cells(record: Mapping[str, Any]) -> list[str]:
    """Of a record or one of its years, under `RECORD_COLUMNS`."""
    counts = [f"{record['trades']:,}", f"{record['held_bars'] / record['bars']:.1%}"]
    if not record["trades"]:
        return [*counts, "-", "-", "-"]
    return [
        *counts,
        f"{record['gain_points']:z,.1f}",
        f"{record['cost_points']:z,.1f}",
        f"{record['net_points']:+z,.1f}",
    ]
