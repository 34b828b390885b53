"""Several symbols on one account, recorded. Prices are in points above 1.10000, and the spread is 10."""

import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from offline.tester.run import Run
from tests.markets import EURUSD, market_of, random_bars
from tests.tester.tables import deals, rules_of, table_bars

GBPUSD = EURUSD.replace(currency_base="GBP", currency_margin="GBP")


def pair(first, second, second_times=None):
    return [market_of(table_bars(first)), market_of(table_bars(second, second_times), GBPUSD, "GBPUSD")]


def hold(markets, lots, **settings):
    run = Run(markets, rules_of(markets[0], **{"max_position": 1.0} | settings))
    run.play_lots(np.broadcast_to(lots, (len(run.portfolio), 2)), 0)
    return run.result()


def closing(result):
    """(moment, price, profit, symbol, comment)"""
    return [(deal[0], *deal[4:]) for deal in deals(result, "symbol", "comment") if deal[2] == "out"]


@pytest.mark.parametrize("account", ["hedging", "netting"])
def test_with_ample_margin_each_symbol_makes_the_deals_that_it_would_alone(account):
    random, gappy = np.random.default_rng(0), random_bars(300, seed=2)
    gappy = gappy[(random.random(300) < 0.7) | gappy.index.isin([0, 299])].reset_index(drop=True)
    markets = [market_of(random_bars(300)), market_of(gappy, GBPUSD, "GBPUSD")]
    rules = [rules_of(markets[0], account=account, lifetime_bars=bars) for bars in (7, 20)]
    lots = 0.01 * random.integers(0, 9, (2, 60, 2)).repeat(5, axis=1)
    orders = *lots, *random.integers(0, 400, (2, 300, 2))
    together = Run(markets, rules)
    for part in (slice(100), slice(100, None)):
        together.play_lots(*(values[part] for values in orders))
    result, profit = together.result(), 0
    for symbol, market in enumerate(markets):
        alone = Run(market, rules[symbol])
        alone.play_lots(*(values[together.portfolio.opens[:-1, symbol], symbol] for values in orders))
        expected = alone.result()
        columns = ["type", "direction", "volume", "price", "swap", "profit", "comment"]
        made = result.deals.loc[result.deals["symbol"] == market.symbol, columns]
        assert made.reset_index(drop=True).equals(expected.deals[columns])
        assert {"sl", "tp"} <= set(made["comment"])
        profit += expected.statistics["net_profit"]
    assert result.statistics["net_profit"] == pytest.approx(profit)
    assert result.deals["balance"].iloc[-1] == pytest.approx(10_000 + profit)


def test_equity_and_the_state_are_the_whole_accounts():
    markets = pair([0, 100, 100], [0, -30, -30])
    run = Run(markets, rules_of(markets[0], lot=0.1))
    run.play_lots([[0.1, 0.2]], 0)
    assert run.state().tolist() == [
        [1, 0, 1, 10_000, 10_001, 330.03, 9, 0],
        [2, 0, 1, 10_000, 10_001, 330.03, -8, 0],
    ]
    run.play_lots([[0.1, 0.2]] * 2, 0)
    assert run.result().equity["equity"].tolist() == [9997, 10_001, 10_001]


def test_margin_that_one_symbol_holds_is_not_free_for_another():
    result = hold(pair([0] * 3, [0] * 3), [[0.1, 0.1], [0.1, 0.1], [0, 0.1]], deposit=200)
    entries = [(deal[0], deal[-1]) for deal in deals(result, "symbol") if deal[2] == "in"]
    assert (entries, result.refused_orders) == ([(0, "EURUSD"), (2, "GBPUSD")], 2)


def test_a_stop_out_closes_every_symbol_and_ends_the_trading():
    result = hold(pair([0, (0, 0, -2000, 0), 0, 0], [0] * 4), 0.1, deposit=300)
    assert closing(result) == [(1, -2000, -201.0, "EURUSD", "so"), (1, 0, -1.0, "GBPUSD", "so")]
    assert (result.halted, len(result.deals)) == (True, 4)


def test_a_loss_limit_counts_every_symbols_loss_and_closes_them_all():
    markets = pair([0, (0, 0, -60, 0), 0, 0], [0, -50, -20, 0])
    assert closing(hold(markets, 1.0, max_daily_loss_percent=1.2))[:2] == [
        (1, -50, -60.0, "EURUSD", "loss limit"),
        (1, -50, -60.0, "GBPUSD", "loss limit"),
    ]


def test_adverse_extremes_come_together():
    dip = [0, (0, 0, -400, 0), 0]
    result = hold(pair(dip, dip), 1.0, max_daily_loss_percent=5)
    assert [deal[1:3] for deal in closing(result)] == [(-240, -250.0)] * 2
    deep = [0, (0, 0, -700, 0), 0]
    assert [deal[1:] for deal in closing(hold(pair(deep, deep), 0.2, deposit=480))] == [
        (-700, -142.0, symbol, "so") for symbol in ("EURUSD", "GBPUSD")
    ]


def test_a_longer_bars_extreme_may_come_with_that_of_any_bar_within_it():
    hourly = market_of(
        table_bars([(0, 0, -400, 0), 0, 0, 0], [f"2024-01-09 {hour}:00" for hour in range(12, 16)])
    )
    longer = market_of(table_bars([(0, 0, -400, 0)], ["2024-01-09 12:00"]), GBPUSD, "GBPUSD", timeframe="H4")
    assert hold([hourly, longer], 1.0, max_daily_loss_percent=5).statistics["net_profit"] == -500


def test_a_bar_that_has_yet_to_open_reaches_no_limit():
    times = ["2024-01-09 10:00", "2024-01-09 13:00"]
    markets = pair([0] * 4, [0, (0, 0, -900, 0)], times)
    result = hold(markets, [[1, 1]] * 3 + [[0, 0]], max_drawdown_percent=5)
    assert (result.statistics["net_profit"], result.halted) == (-20, False)


def test_a_position_split_over_identical_symbols_fares_as_it_does_in_one():
    seen = Counter()
    for seed in range(200):
        draw, bars = random.Random(seed), random_bars(80, seed)
        generator = np.random.default_rng(seed)
        gaps = generator.choice([0, -150, 150], 80, p=[0.9, 0.05, 0.05]).cumsum() / 1e5
        bars[["open", "high", "low", "close"]] += gaps[:, None]
        thin, count = draw.random() < 0.4, draw.choice([2, 3])
        settings = {
            "account": draw.choice(["hedging", "netting"]),
            "deposit": 3500 if thin else 30_000,
            "leverage": 500,
            "max_position": 18,
            "stop_loss_percent": draw.choice([0, 0.1, 0.3]),
            "take_profit_percent": draw.choice([0, 0.15]),
            "max_daily_loss_percent": draw.choice([0, 0, 40] if thin else [0, 3]),
            "max_drawdown_percent": draw.choice([0, 0, 70] if thin else [0, 8]),
        }
        longs, shorts = 6 * generator.integers(0, 2, (2, 16, 1)).repeat(5, axis=1) * [[[2]], [[1]]]
        results = []
        for symbols in (1, count):
            specification = EURUSD.replace(swap_mode="disabled")
            markets = [market_of(bars, specification, name) for name in "ABC"[:symbols]]
            run = Run(markets, rules_of(markets[0], **settings))
            run.play_lots(longs / symbols, shorts / symbols)
            results.append(run.result())
        whole, split = results
        # Part of a split order can find the margin that the whole lacks, so such runs differ by right.
        if whole.refused_orders or split.refused_orders:
            continue
        np.testing.assert_allclose(split.equity["equity"], whole.equity["equity"], atol=1, err_msg=str(seed))
        assert abs(split.statistics["net_profit"] - whole.statistics["net_profit"]) < 1, seed
        assert split.halted == whole.halted, seed
        seen.update({*whole.deals["comment"], "halt" if whole.halted else ""})
    assert min(seen[name] for name in ("loss limit", "so", "sl", "tp", "halt")) >= 5, seen


def test_a_limit_cannot_close_a_shut_market_before_its_gap():
    times = ["2024-01-09 10:00", "2024-01-09 13:00"]
    markets = pair([0, 0, (0, 0, -200, -200), -200], [0, -500], times)
    result = hold(markets, 1.0, max_drawdown_percent=1)
    assert closing(result)[1] == (3, -500, -510.0, "GBPUSD", "")
    assert result.notes == ("The drawdown limit ended trading at 2024-01-09 12:00:00.",)


@pytest.mark.parametrize("symbols", [1, 2])
def test_no_bar_is_skipped_in_the_hour_that_the_trading_clock_repeats(symbols):
    times = list(
        pd.date_range("2023-11-05 04:00", periods=5, freq="h")
    )  # 05:00 and 06:00 UTC are one hour there
    for falling in (1, 2):
        prices = [(0, 0, -100 * (bar == falling), 0) for bar in range(5)]
        markets = [market_of(table_bars(prices, times), symbol=name, clock="utc") for name in "AB"[:symbols]]
        run = Run(markets, rules_of(markets[0]))
        run.play_lots(np.full((len(run.portfolio), symbols), 0.01), 0, 50)
        assert (run.result().deals["comment"] == "sl").sum() == symbols


def test_the_tester_needs_neither_torch_nor_the_environment():
    code = "import sys, offline.tester.run; print({'torch', 'offline.environment'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
