"""`validate` on ten real symbols: together, together without the night, and each alone. Never tune on this.

python -m benchmarks.real_basket [together] [alone] [--seeds N]
"""

import argparse
import dataclasses
import os
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

import offline
from offline.core.timeframe import DAY, HOUR
from offline.judge.evidence import measure
from offline.judge.runs import ModelRun, decisions_of, on_one_account, stitch
from offline.judge.verdict import Judgement
from offline.market.basket import Markets
from offline.tester.run import run_decisions

NIGHT_START, NIGHT_END = 22, 4
PARTS = ("together", "alone")


def validated(markets: Markets, seeds: int) -> offline.Result:
    with tempfile.TemporaryDirectory() as ledger:
        return offline.validate(markets, seeds=seeds, ledger=ledger)


def without_the_night(result: offline.Result) -> Judgement:
    """The same decisions, but flat in the hours around the rollover, whose real spreads these bars do not show."""
    runs = []
    for run in result.runs:
        hours = (market.seconds % DAY // HOUR for market in run.market.markets)
        by_day = [
            decisions * ((hour >= NIGHT_END) & (hour < NIGHT_START))[:, None]
            for decisions, hour in zip(decisions_of(run.unlimited.backtest), hours, strict=True)
        ]
        rules = run.all_rules(deposit=result.backtest.deposit)
        runs.append(ModelRun.of(run.market, rules, run_decisions(run.market, rules, by_day)))
    chained = on_one_account(runs)
    return measure(
        result.held_out, stitch(chained, result.held_out), chained, [each.unlimited for each in runs]
    )


def row(name: str, judgement: Judgement) -> dict[str, Any]:
    figures = {
        "": name,
        "verdict": judgement.verdict,
        "net profit": round(judgement.net_profit),
        "trades": judgement.trades,
        "Sharpe ratio": round(judgement.sharpe_ratio, 2),
        "doubled costs": round(judgement.doubled_costs_profit),
        "daily move, %": judgement.daily_move_percent and round(judgement.daily_move_percent, 2),
    }
    print(figures, flush=True)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=PARTS)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    basket, rows = offline.Basket.load(Path(os.environ["GOEXPLORE_REFERENCE_DATA"], "basket")), []
    if "together" in arguments.parts:
        result = validated(basket, arguments.seeds)
        judgement = result.judgement
        print(
            f"{judgement.first_tested} to {judgement.last_tested}",
            *judgement.reasons,
            *result.backtest.notes,
            sep="\n",
        )
        print("Folds:", [round(fold.net_profit) for fold in judgement.folds])
        print("Symbols:", {each.symbol: round(each.net_profit) for each in judgement.symbols})
        rows += [row("Together", judgement), row("Without the night", without_the_night(result))]
    if "alone" in arguments.parts:
        rows += [
            row(market.symbol, validated(market, arguments.seeds).judgement) for market in _alone(basket)
        ]
    print(pd.DataFrame(rows).to_string(index=False))


def _alone(basket: offline.Basket) -> list[offline.Market]:
    return [dataclasses.replace(market, others={}) for market in basket.markets]


if __name__ == "__main__":
    main()
