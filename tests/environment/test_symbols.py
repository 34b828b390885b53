"""Several symbols on one account."""

import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env

import offline
from tests.episodes import FLAT, LONG, WARM_UP, make, play
from tests.markets import EURUSD, market_of, random_bars

START, END = "2021-03-01 10:00", "2021-03-10 16:00"
PRICES = ["open", "high", "low", "close"]
GBPUSD = EURUSD.replace(currency_base="GBP", currency_margin="GBP")
STOCK = EURUSD.replace(
    digits=2, contract_size=100, currency_base="USD", currency_margin="USD", calc_mode="cfd_leverage"
)


def stock_bars(minutes=0):
    bars = random_bars(1200, seed=3, level=20_000, digits=2)
    bars = bars[bars["time"].dt.hour.between(15, 22)].reset_index(drop=True)
    return bars.assign(time=bars["time"] + pd.Timedelta(minutes=minutes))


def level_bars(*falls):
    """At 1.1, but for each (time, fall): the bar at that time closes lower by it, and prices stay there."""
    bars = random_bars(1200).assign(**dict.fromkeys(PRICES, 1.1))
    for time, fall in falls:
        bars.loc[bars["time"] >= time, ["low", "close"]] -= fall
        bars.loc[bars["time"] > time, ["open", "high"]] -= fall
    return bars


def pair(first, second):
    return [market_of(first).between(START, END), market_of(second, GBPUSD, "GBPUSD").between(START, END)]


@pytest.mark.parametrize("account", ["hedging", "netting"])
@pytest.mark.parametrize("minutes", [0, 30])
def test_with_ample_margin_each_symbol_trades_as_it_would_alone(account, minutes):
    markets = [
        market_of(random_bars(1200)).between(START, "2021-03-11 05:00"),
        market_of(stock_bars(minutes), STOCK, "ACME").between(START),
    ]
    settings = offline.Settings(account=account, lifetime_bars=11, stop_loss_percent=0.3)
    env = make(markets, settings=settings, actions="article")
    times = env.unwrapped.timeline.times[:-1]
    actions = np.random.default_rng(0).choice(4, (len(times), 2), p=[0.45, 0.3, 0.05, 0.2])
    steps = play(env, actions)
    alone = 0
    for market, column in zip(markets, actions.T, strict=True):
        shared = market.between(times[0], "2021-03-11 05:00")
        alone += offline.replay(shared, column[None, times.searchsorted(shared.times)], settings)[0]
    assert steps["reward"].sum() == pytest.approx(alone)
    assert env.unwrapped.orders()["balance"].iloc[-1] == pytest.approx(10_000 + alone)


def test_a_shut_market_takes_no_order_and_hides_its_coming_gap():
    stock = market_of(stock_bars(), STOCK, "ACME").between(START, END)
    env = make([market_of(level_bars()), stock])
    steps = play(env, [(FLAT, LONG)] * 8 + [(FLAT, FLAT)] * 17).set_index("time")
    night = steps.loc["2021-03-01 23:00":"2021-03-02 14:00"]
    assert night["equity"].nunique() == 1
    assert night["equity"].iloc[0] == pytest.approx(
        10_000 + 10 * (stock.bars["close"][7] - stock.bars["open"][0] - 0.12)
    )
    assert steps["equity"]["2021-03-02 15:00"] != night["equity"].iloc[0]
    assert [seen[-1] for seen in steps["observation"]] == [1] * 7 + [0] * 16 + [1] * 2
    assert env.unwrapped.orders()["time"].dt.strftime("%d %H").tolist() == ["01 15", "02 15"]


def test_feeds_on_different_clocks_meet_at_the_same_instant():
    bars = random_bars(1200)
    in_utc = market_of(bars.assign(time=bars["time"] - pd.Timedelta(hours=2)), GBPUSD, "GBPUSD", clock="utc")
    env = make([market_of(bars).between(START, END), in_utc])
    play(env, [(FLAT, FLAT)] * 30)
    curve = env.unwrapped.curve()
    assert curve["EURUSD"].equals(curve["GBPUSD"])
    assert curve["time"][0] == pd.Timestamp(START)


def test_margin_that_one_symbol_holds_is_not_free_for_another():
    env = make(pair(level_bars(), level_bars()), settings=offline.Settings(deposit=200))
    steps = play(env, [(LONG, LONG), (FLAT, LONG)])
    assert env.unwrapped.orders()[["symbol", "direction"]].to_numpy().tolist() == [
        ["EURUSD", "in"],
        ["EURUSD", "out"],
        ["GBPUSD", "in"],
    ]
    assert steps["margin"].tolist() == [110.01, 110.01]


@pytest.mark.parametrize(
    ("falls", "stopped"), [((0.02, 0), True), ((0, 0.02), True), ((0.01, 0.01), True), ((0.01, 0), False)]
)
def test_a_stop_out_counts_all_losses_and_closes_every_symbol(falls, stopped):
    markets = pair(*(level_bars(("2021-03-01 12:00", fall)) for fall in falls))
    env = make(markets, settings=offline.Settings(deposit=300, stop_loss_percent=0))
    steps = play(env, [(LONG, LONG)] * 5)
    last = steps.iloc[-1]
    assert (len(steps), last["terminated"], last["margin"] == 0) == (3 if stopped else 5, stopped, stopped)
    assert last["equity"] == pytest.approx(300 - 2.4 - 10_000 * sum(falls))
    assert (env.unwrapped.orders()["comment"] == "so").sum() == 2 * stopped


def test_each_symbol_may_have_settings_of_its_own():
    settings = [offline.Settings(deposit=5000, lot=0.02), offline.Settings(max_position=0.03)]
    env = make(pair(level_bars(), level_bars()), settings=settings)
    assert play(env, [(LONG, LONG)])["balance"][0] == 5000
    assert env.unwrapped.orders()["volume"].tolist() == [0.2, 0.03]


def test_symbols_that_cannot_share_an_account_are_refused():
    first = market_of(random_bars(WARM_UP + 50))
    with pytest.raises(offline.UserError, match="no dates in common"):
        make([first, market_of(random_bars(WARM_UP + 50, start="2022-01-03"), GBPUSD, "GBPUSD")])
    with pytest.raises(offline.UserError, match="one currency"):
        make([first, market_of(first.bars, GBPUSD.replace(deposit_currency="GBP"), "GBPUSD")])


def test_a_real_account_of_forex_an_index_and_bitcoin_keeps_its_books(reference_data):
    names = ("GBPCAD_H1", "EURUSD_H1_vantage", "USDJPY_H1_xm", "US500_H1", "BTCUSD_H1")
    markets = [
        offline.Market.load(reference_data / "history" / f"{name}.csv").between("2023-10-01", "2023-12-01")
        for name in names
    ]
    for chosen in (markets[:3], markets):
        env = make(chosen)
        env.action_space.seed(0)
        steps, orders = play(env, (env.action_space.sample() for _ in range(2000))), env.unwrapped.orders()
        assert steps["truncated"].iloc[-1]
        assert set(orders["symbol"]) == {market.symbol for market in chosen}
        assert 10_000 + steps["reward"].sum() == pytest.approx(steps["equity"].iloc[-1])
        assert orders["balance"].iloc[-1] == pytest.approx(steps["equity"].iloc[-1])
    check_env(env.unwrapped, skip_render_check=True)
