"""The table's rules in words, as an explanation. It needs no torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from offline.learn.shared.explanation import Explanation

ONLY_WHEN_LIVELY = (
    "Follow the arrows of the report's table, but only while moves are larger, or costs lower, than was usual "
    "in training."
)


def explanation(findings: Mapping[str, Any]) -> Explanation:
    table = findings["qtable"]
    orders = [line for line in table["rules"] if line.startswith(("Buy", "Sell"))]
    notes = [line for line in table["rules"] if line not in orders]
    # Models of format 1 say "Stay out" of a table that trades only in a lively market.
    if np.any(table["signed_points"]) and table["rules"][0].startswith("Stay out"):
        notes = [ONLY_WHEN_LIVELY]
    rules = [{"long": None, "short": None, "hold_bars": 1, "text": line} for line in orders]
    return Explanation(
        f"It follows a table of {' and '.join(table['measures'])}, by weekday.", rules, notes=notes
    )
