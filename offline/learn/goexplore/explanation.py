"""The default learner's findings as an explanation. It needs no torch."""

from collections.abc import Mapping
from typing import Any

from offline.learn.shared.explanation import Explanation

INTERNAL = ("column", "weights")
APPROXIMATE = (
    "A printed rule stands for many close variants, which the policy weighs together and against the cost. So the "
    "policy's deals are not quite the rule's."
)


def explanation(findings: Mapping[str, Any]) -> Explanation:
    if "rules" not in findings:
        return Explanation("An earlier version made this model, and kept no rules. Train again to see them.")
    rules = [{key: rule[key] for key in rule if key not in INTERNAL} for rule in findings["rules"]]
    candidates = [
        each | {"reason": _reason(each, findings["needed_evidence"])} for each in findings["candidates"]
    ]
    unwatched = [
        f"It does not watch {symbol}. {why}" for symbol, why in findings.get("unwatched", {}).items()
    ]
    return Explanation(_summary(findings), rules, candidates, [APPROXIMATE] * bool(rules) + unwatched)


def _summary(findings: Mapping[str, Any]) -> str:
    kinds = [rule["kind"] for rule in findings["rules"]]
    counts = {"setup": kinds.count("setup"), "smooth effect": kinds.count("effect")}
    names = [f"{count} {name}{'s' * (count > 1)}" for name, count in counts.items() if count]
    found = " and ".join(names + ["the effects of the model that it started from"] * ("inherited" in kinds))
    if findings["opens"]:
        return f"It trades {found}."
    if found:
        return (
            f"It stays out, because of costs. It found {found}, but at no training bar did it expect a position "
            "to pay for itself. It can still trade where moves are larger or costs lower."
        )
    if findings.get("only_sells"):
        return "It stays out, because of --long-only: all that it found is reasons to sell."
    if any(each["obstacle"] == "costs" for each in findings["candidates"]):
        return "It stays out, because of costs: the best setups that it found are not expected to pay for their trades."
    # `--phases archive` fits no effects, and `--phases rewards` searches for no setups.
    said = ["It stays out, for lack of evidence."]
    if "archive" in findings:
        said.append(f"Of {findings['archive']['setups_tried']:,} setups tried, none stood out from noise.")
    else:
        said.append(
            "It did not search for setups, which takes more bars, other --phases or no --freeze-layers."
        )
    return " ".join(said + ["No smooth effect was probable enough."] * ("effects" in findings))


def _reason(candidate: Mapping[str, Any], needed_evidence: float) -> str:
    if candidate["obstacle"] == "costs":
        return (
            f"Stopped by costs: it is expected to gain {candidate['expected_points']:g} points a trade, "
            f"and to cost {candidate['expected_cost_points']:g}."
        )
    return (
        f"Stopped by evidence: it has {candidate['evidence']:g}, and needs more than {needed_evidence:g} "
        "to stand out from noise."
    )
