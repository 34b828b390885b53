"""What the page shows of one symbol at a time: its bars, deals, causes, terms and learner."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

from offline.core.rules import Rules
from offline.market.basket import Markets
from offline.market.market import Market
from offline.model.folder import Manifest
from offline.report import series, tables, trades
from offline.report.learner import LearnerPart, learner_part
from offline.report.terms import Term, cost_terms
from offline.tester.run import Backtest


@dataclass(frozen=True)
class SymbolPart:
    market: Market
    manifest: Manifest
    backtest: Backtest
    results: np.ndarray
    """The `net_results` of its deals."""
    learner: LearnerPart
    terms: list[Term]
    rules_table: dict[str, str]
    assumptions: list[str]
    """Those that do not hold for every symbol."""

    @property
    def archive(self) -> dict[str, Any] | None:
        findings = self.manifest.findings
        if "noise_archive" not in findings or not findings["archive"]["cells"]:
            return None
        searches = {"searched": findings["archive"], "noise": findings["noise_archive"]}
        return searches | {"needed_evidence": findings["needed_evidence"]}

    @property
    def exploration(self) -> dict[str, Any] | None:
        return self.manifest.findings.get("exploration")

    def figures(
        self, markets: Markets, account: Backtest, causes: Mapping[str, Any] | None
    ) -> dict[str, Any]:
        """The page reads these only when the symbol is chosen."""
        is_own = account.deals["symbol"] == self.market.symbol if account.by_symbol else slice(None)
        moments, profit = markets.moments_of(self.market), series.profit_curve(self.backtest)
        return {
            "candles": series.candles(
                self.market, self.backtest, self.results, moments, account.deals["position"][is_own]
            ),
            "profit": series.packed(profit, 0.01) if len(markets.markets) > 1 else None,
            "causes": causes and series.deflated(json.dumps(causes).encode()),
            "learner": self.learner.charts,
            "exploration": self.exploration,
            "archive": self.archive,
        }


def symbol_parts(
    markets: Markets,
    manifests: Sequence[Manifest],
    all_rules: Sequence[Rules],
    backtest: Backtest,
    templates: jinja2.Environment,
) -> tuple[list[SymbolPart], list[str]]:
    """Also gives the assumptions that hold for all of them."""
    assumptions = [market.assumptions for market in markets.markets]
    counts = Counter(sentence for own in assumptions for sentence in dict.fromkeys(own))
    common = [sentence for sentence, count in counts.items() if count == len(assumptions)]
    parts = [
        SymbolPart(
            market,
            manifest,
            own,
            trades.net_results(market, rules, own.deals),
            learner_part(manifest, templates),
            cost_terms(market, rules),
            tables.rules_table(rules, market.currency),
            [sentence for sentence in said if sentence not in common],
        )
        for market, manifest, rules, own, said in zip(
            markets.markets, manifests, all_rules, backtest.parts, assumptions, strict=True
        )
    ]
    return parts, common
