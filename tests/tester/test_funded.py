"""A funded account's rules in a backtest. The deposit is 100, and a point costs a unit one cent."""

import numpy as np
import pandas as pd
import pytest

import offline
from offline import Settings, UserError
from offline.core.clock import Clock
from offline.tester.run import run_targets
from tests.markets import market_of
from tests.tester.tables import FLAT, rules_of, table_bars, trade
from tests.tester.test_limits import LONG, SHORT, closes
from tests.tester.test_portfolio import closing, hold, pair

TARGET = {"deposit": 100, "profit_target_percent": 8}
FUNDED = {"deposit": 100, "max_loss_percent": 20, "max_daily_loss_percent": 4}
NO_SWAP = {"swap_mode": "disabled"}
TWO_DAYS = ["2024-01-09 10:00", "2024-01-09 11:00", "2024-01-10 10:00", "2024-01-10 11:00"]


def test_the_maximum_loss_counts_from_the_starting_balance_and_not_from_the_peak():
    prices = [0, 2010, (0, 0, -2000, 0), 0]
    result = trade(prices, [LONG] * 4, TWO_DAYS, terms=NO_SWAP, deposit=100, max_loss_percent=10)
    assert closes(result) == [(2, -990, -10, "loss limit")]
    assert result.notes == ("The maximum loss limit ended trading at 2024-01-10 10:00:00.",)


@pytest.mark.parametrize(("target", "bar"), [(LONG, (0, 2000, 0, 0)), (SHORT, (0, 0, -2000, 0))])
def test_the_target_closes_within_the_bar_with_a_cushion_and_is_final(target, bar):
    result = trade([0, bar, 0, 0], [target] * 4, TWO_DAYS, **TARGET)
    assert [deal[2:] for deal in closes(result)] == [(8.1, "profit target")]
    assert result.halted and "profit target ended" in result.notes[0]


def test_closed_profit_needs_no_cushion():
    result = trade([0, 810, 810], [LONG, FLAT, LONG], **TARGET)
    assert (len(result.deals), result.halted) == (2, True)


def test_a_bar_that_reaches_a_limit_or_a_stop_as_well_does_not_reach_the_target():
    wide = [(0, 2000, -2000, 0)]
    assert closes(trade(wide, [LONG], max_loss_percent=10, **TARGET))[0][2:] == (-10, "loss limit")
    assert closes(trade(wide, [LONG], stop_loss_percent=0.2, **TARGET))[0][3] == "sl"


def test_a_take_profit_beyond_the_target_is_never_reached():
    assert closes(trade([(0, 2000, 0, 0)], [LONG], take_profit_percent=1, **TARGET))[0][2] == 8.1


def test_several_symbols_reach_the_target_only_on_the_way_to_their_closes():
    spike, rise = [(0, 300, 0, 0), 0], [(0, 300, 0, 300), 300]
    assert not hold(pair(spike, spike), 1.0, profit_target_percent=4).halted
    result = hold(pair(rise, rise), 1.0, profit_target_percent=4)
    assert [deal[2::2] for deal in closing(result)] == [(205, "profit target")] * 2


@pytest.mark.parametrize(
    ("reset", "resumes"),
    [({}, None), ({"day_reset_hour": 13}, 3), ({"day_reset_hour": 13, "day_reset_clock": "cet"}, 4)],
)
def test_the_daily_limit_starts_afresh_at_the_hour_on_its_clock(reset, resumes):
    result = trade([0] + [-500] * 5, [LONG] * 6, deposit=100, max_daily_loss_percent=4, **reset)
    held = np.flatnonzero(result.equity["long_lots"])[1:]
    assert next(iter(held), None) == resumes


def test_midnight_in_prague_follows_european_summer_time():
    noons = pd.to_datetime(["2024-03-05 12:00", "2024-03-19 12:00", "2024-04-02 12:00"]).as_unit("s")
    starts = Clock.parse("cet").day_starts(noons.to_numpy().astype(np.int64), 0)
    assert pd.to_datetime(starts, unit="s").hour.tolist() == [1, 2, 1]


def test_a_funded_days_allowance_does_not_grow_with_the_account():
    prices = [0, 5010, 5010, (5010, 5010, 4000, 4000)]
    assert closes(trade(prices, [LONG] * 4, TWO_DAYS, terms=NO_SWAP, **FUNDED))[0][1] == 4610


def test_a_funded_day_counts_a_floating_loss_or_a_gapped_stop_from_the_balance():
    prices, targets = [0, -290, -290, (-290, -290, -900, -900)], [LONG] * 4
    assert closes(trade(prices, targets, TWO_DAYS, terms=NO_SWAP, **FUNDED))[0][2] == -4
    gapped = trade([0, 0, -500, -500], targets, TWO_DAYS, terms=NO_SWAP, stop_loss_percent=0.2, **FUNDED)
    assert gapped.equity["long_lots"].tolist() == [0.01, 0.01, 0, 0]


def test_an_account_that_has_traded_before_keeps_its_starting_balance():
    market = market_of(table_bars([(0, 0, -2000, 0)]))
    rules = rules_of(market, deposit=94, max_loss_percent=10).replace(starting_balance=100)
    assert run_targets(market, rules, np.array([LONG])).statistics["net_profit"] == -4


def test_a_reset_within_a_bar_is_noted():
    times = [f"2024-01-09 {hour:02}:00" for hour in (4, 8, 12)]
    for hour, noted in ((8, False), (9, True)):
        result = trade([0] * 3, [LONG] * 3, times, timeframe="H4", day_reset_hour=hour, **FUNDED)
        assert any("within a bar" in note for note in result.notes) == noted


def test_replay_obeys_a_target():
    market = market_of(table_bars([(0, 2000, 0, 0), 0]))
    assert offline.replay(market, np.array([[0, 3]]), Settings(**TARGET)).tolist() == [8.1]


def test_an_unknown_clock_is_refused_by_name():
    with pytest.raises(UserError, match="'prague' is not a clock rule"):
        trade([0], [LONG], day_reset_clock="prague")
