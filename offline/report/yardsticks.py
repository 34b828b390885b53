"""The baselines and stresses that are quick enough for every backtest: no resampling, no scipy."""

import numpy as np

from offline.judge.verdict import Judgement
from offline.market import costs
from offline.market.market import Market
from offline.report.series import deal_bars
from offline.tester.rules import Rules
from offline.tester.run import Backtest, run_targets

LIMITS = ("stop_loss_percent", "take_profit_percent", "max_daily_loss_percent", "max_drawdown_percent")
HEADROOM = ("spread_points", "break_even_spread_points", "doubled_costs_profit", "delayed_profit")


def buy_and_hold(market: Market, rules: Rules) -> Backtest:
    """The largest allowed position, held throughout, after its costs."""
    free = rules.replace(lifetime_bars=len(market), close_before_weekend=False, **dict.fromkeys(LIMITS, 0.0))
    return run_targets(market, free, np.tile([rules.max_units, 0], (len(market), 1)))


def headroom(
    market: Market, rules: Rules, backtest: Backtest, judgement: Judgement | None
) -> dict[str, float]:
    """The `HEADROOM` fields of the judgement, measured here if there is none. The backtest has trades."""
    if judgement:
        return {name: getattr(judgement, name) for name in HEADROOM}
    exits = backtest.deals["direction"] == "out"
    entries = backtest.deals[~exits]
    bars, specification = deal_bars(market, entries), market.specification
    # A reversal's volume includes the position that it closes.
    held = (backtest.equity["long_lots"] + backtest.equity["short_lots"]).to_numpy()[bars]
    lots = np.where(entries["direction"] == "in/out", held, entries["volume"])
    point_values = (
        lots * specification.contract_size * specification.point * costs.profit_rates(market)[bars, 0]
    )
    spread = float(np.average(market.spread_points[bars], weights=point_values))
    targets = backtest.decisions[["long_units", "short_units"]]
    stressed = (
        run_targets(market.with_costs(2 * market.cost_factor), rules, targets.to_numpy()),
        run_targets(market, rules, targets.shift(fill_value=0).to_numpy()),
    )
    break_even = spread + backtest.statistics["net_profit"] / float(point_values.sum())
    profits = (run.statistics["net_profit"] for run in stressed)
    return dict(zip(HEADROOM, (spread, break_even, *profits), strict=True))
