"""Bars that only look as if they had an edge, beside the true edges that they resemble."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from offline import Market, UserError
from offline.history.audit import audit
from offline.history.resample import resample
from offline.judge import evidence
from offline.judge.runs import ModelRun
from offline.market.dips import dip_points
from offline.tester.run import run_targets
from tests.judge.positions import follow_momentum, judge, run_of, with_one_bar_edge
from tests.markets import market_of, momentum, random_bars, random_market, with_opens_that_move, with_prices

PRICES = ["open", "high", "low", "close"]
DIGITS = dict.fromkeys(PRICES, 5)
BARS = with_opens_that_move(random_bars(8000, 3))
HOURS = BARS["time"].dt.hour.to_numpy()


@pytest.fixture(autouse=True)
def fewer_resamples(monkeypatch):
    monkeypatch.setattr(evidence, "RESAMPLES", 200)


def failed(judgement):
    assert judgement.profit_interval[0] > 0, "the backtest must look good"
    return [each.name for each in judgement.requirements if not each.met]


def opened_at(bars, opens):
    bars = bars.assign(open=opens.fillna(bars["open"]))
    return bars.assign(high=bars[PRICES].max(axis=1), low=bars[PRICES].min(axis=1)).round(DIGITS)


def last_moves(bars):
    return bars["close"].diff().shift().fillna(0).to_numpy() * 1e5


def heikin_ashi(bars):
    bars = bars.assign(close=bars[PRICES].mean(axis=1))
    return opened_at(bars, bars["close"].shift().ewm(alpha=0.5, adjust=False).mean())


def moving_averages(bars):
    return bars.assign(**bars[PRICES].ewm(alpha=0.5).mean()).round(DIGITS)


def smoothed_closes(bars):
    closes = bars["close"].ewm(alpha=0.5).mean().round(5)
    opens = closes.shift().bfill()
    return bars.assign(
        open=opens, close=closes, high=np.maximum(opens, closes), low=np.minimum(opens, closes)
    )


@pytest.mark.parametrize(
    ("smooth", "cause"),
    [(heikin_ashi, "Heikin-Ashi"), (moving_averages, "closes trail"), (smoothed_closes, "hardly any wicks")],
)
def test_smoothed_bars_are_refused(smooth, cause):
    with pytest.raises(UserError, match=cause):
        market_of(smooth(BARS))


def test_the_audit_and_the_assumptions_say_what_is_wrong_with_the_opens():
    copied, sound = market_of(random_bars(500)), market_of(BARS)
    for said in (audit(copied.history), copied.assumptions):
        assert any("only copy the last close" in each for each in said)
    assert not any("prove no fill" in each for each in sound.assumptions)
    assert any("Heikin-Ashi" in each for each in audit(replace(sound.history, bars=heikin_ashi(BARS))))


def test_smoothing_in_the_held_out_bars_alone_is_no_edge(any_sharpe_ratio):
    bars = random_bars(30_000, 3)
    bars = pd.concat([bars[:27_000], moving_averages(bars)[27_000:]])
    judgement = judge(market_of(bars).slice(27_000), np.sign(last_moves(bars))[27_000:])
    assert "traded prices" in failed(judgement)


def test_an_edge_of_one_bar_counts_on_real_opens_and_not_on_copied_ones():
    bars, sides = with_one_bar_edge()
    assert judge(market_of(with_opens_that_move(bars)), sides).verdict == "edge"
    assert failed(judge(market_of(bars), sides)) == ["a later fill"]


@pytest.mark.parametrize("echo", [0.25, -0.25], ids=["averaged", "bouncing"])
def test_a_move_that_only_echoes_the_last_is_no_edge_although_the_opens_move(echo, any_sharpe_ratio):
    closes = BARS["close"] + echo * BARS["close"].shift().bfill() - echo * 1.1
    bars = with_opens_that_move(with_prices(BARS, closes.shift().bfill(), closes))
    moves = last_moves(bars)
    judgement = judge(market_of(bars), np.sign(echo * moves) * (np.abs(moves) > 100))
    assert failed(judgement) == ["a later fill"]


def test_fading_rare_bad_ticks_is_no_edge():
    spikes = np.zeros(len(BARS))
    spikes[5::150] = np.random.default_rng(0).choice([-1, 1], len(spikes[5::150])) * 400e-5
    closes = BARS["close"] + spikes
    bars = with_opens_that_move(with_prices(BARS, closes.shift().bfill(), closes))
    moves = last_moves(bars)
    assert failed(judge(market_of(bars), -np.sign(moves) * (np.abs(moves) > 250))) == ["timing"]


def test_a_fill_at_a_stale_open_is_no_edge():
    stale = np.random.default_rng(0).random(len(BARS)) < 0.04
    bars = opened_at(BARS, BARS["open"].mask(stale, BARS["open"].shift()))
    assert failed(judge(market_of(bars), np.sign(last_moves(BARS)) * stale)) == ["timing"]


def test_holding_through_the_gaps_between_two_joined_feeds_is_no_edge():
    other_feed = (np.random.default_rng(0).random(len(BARS) // 3 + 1) < 0.05).repeat(3)[: len(BARS)]
    bars = BARS.assign(**{name: BARS[name] + 200e-5 * other_feed for name in PRICES})
    seen_and_lasting = other_feed & np.roll(other_feed, 1)
    assert failed(judge(market_of(bars), -1 * seen_and_lasting)) == ["timing"]


def test_a_take_profit_that_bad_ticks_fill_is_no_edge():
    spikes = np.random.default_rng(0).random((2, len(BARS))) < 0.03
    bars = BARS.assign(high=BARS["high"] + 0.01 * spikes[0], low=BARS["low"] - 0.01 * spikes[1])
    sides = np.random.default_rng(1).choice([-1, 1], len(BARS) // 24 + 1).repeat(24)[: len(BARS)]
    assert failed(judge(market_of(bars), sides, take_profit_percent=0.6)) == ["timing"]


def test_buying_as_a_wide_spread_ends_is_no_edge():
    wide = np.random.default_rng(0).random(len(BARS)) < 0.04
    after = np.roll(wide, 1) & ~wide
    bars = shifted(BARS, -60 * after).assign(spread=np.where(wide, 130, 12))
    assert failed(judge(market_of(bars), after)) == ["timing"]


def shifted(bars, open_points):
    """Each open, and the close before it, moved by so much."""
    moved = open_points * 1e-5
    return with_prices(bars, bars["open"] + moved, bars["close"] + np.append(moved[1:], 0))


def by_hour(points):
    return np.array([points.get(hour, 0) for hour in range(24)])[HOURS]


def ride(open_points):
    return np.sign(np.diff(open_points, append=0))


@pytest.mark.parametrize(
    "points",
    [
        pytest.param({14: -50}, id="one open"),
        pytest.param({20: -50, 21: -50}, id="the rollover on a wrong clock"),
        pytest.param(dict.fromkeys(range(5, 15), -60), id="ten hours"),
        pytest.param({10: 50, 11: 50}, id="a bump in ask prices"),
        pytest.param(
            dict(
                zip((21, 22, 23, 0, 1, 2, 3, 4, 5), -30 * np.array([1, 2, 3, 4, 5, 4, 3, 2, 1]), strict=True)
            ),
            id="gradual, at night",
        ),
    ],
)
def test_a_daily_dip_is_no_edge_at_any_hour(points):
    dips = by_hour(points)
    assert "timing" in failed(judge(market_of(shifted(BARS, dips)), ride(dips)))


def test_a_gradual_dip_by_day_is_an_edge_unless_the_market_sleeps_then(any_sharpe_ratio):
    dips = by_hour({hour: -25 * (5 - abs(hour - 13)) for hour in range(8, 19)})
    bars = shifted(BARS, dips)
    assert judge(market_of(bars), ride(dips)).verdict == "edge"
    asleep = bars.assign(tick_volume=bars["tick_volume"] // np.where(dips < 0, 4, 1))
    assert failed(judge(market_of(asleep), ride(dips))) == ["timing"]


def test_a_dip_on_one_day_of_the_week_is_no_edge():
    dips = -150 * ((HOURS == 15) & (BARS["time"].dt.day_of_week == 2)).to_numpy()
    assert failed(judge(market_of(shifted(BARS, dips)), ride(dips))) == ["timing"]


def test_a_dip_is_measured_at_its_depth_and_followed_through_summer_time():
    in_london = BARS["time"].dt.tz_localize("UTC").dt.tz_convert("Europe/London").dt.hour.to_numpy()
    found = dip_points(market_of(shifted(BARS, -80 * (in_london == 15)), clock="utc"))
    assert found[in_london == 15].mean() == pytest.approx(80, rel=0.15)
    assert np.abs(found[in_london != 15]).mean() < 1


def test_earlier_bars_show_a_dip_that_is_too_faint_for_the_held_out_ones():
    held_out = market_of(shifted(BARS, by_hour({14: -30}))).slice(-1200)
    assert dip_points(held_out)[HOURS[-1200:] == 14].mean() > 15


@pytest.mark.parametrize("seed", range(10))
def test_noise_and_trends_have_no_dip(seed):
    assert not dip_points(random_market(3000, seed, momentum if seed % 2 else None)).any()


def test_a_result_beyond_what_currencies_give_is_no_edge_but_a_coins_may_be():
    bars = random_bars(6000, 1, momentum)
    sides = follow_momentum(market_of(bars))
    for symbol in ("EURUSD", "BTCUSD"):
        assert failed(judge(market_of(bars, symbol=symbol), sides)) == ["traded prices"]
    assert judge(market_of(bars, symbol="DOGEUSD"), sides).verdict == "edge"


def reversing(after, strength=1.0):
    return random_market(
        6000, 2, lambda moves, time: momentum(moves, time) * (1 if len(moves) < after else -strength)
    )


def test_a_halt_does_not_hide_the_losses_after_it(any_sharpe_ratio):
    market = reversing(3000, 2)
    judgement = judge(market, follow_momentum(market), max_drawdown_percent=1)
    assert "without the limits" in failed(judgement)
    assert judgement.without_limits.net_profit < 0 < judgement.net_profit


def test_an_edge_that_has_turned_into_a_loss_is_no_edge(any_sharpe_ratio):
    market = reversing(5000, 2)
    assert failed(judge(market, follow_momentum(market))) == ["the latest days"]


def test_a_spread_limit_does_not_hide_the_losses_either(any_sharpe_ratio):
    bars = reversing(3000, 2).bars
    market = market_of(bars.assign(spread=np.where(bars.index < 3000, 12, 70)))
    rules = run_of(market, 0).rules.replace(max_spread_points=60)
    sides = follow_momentum(market)
    tested = run_targets(market, rules, np.column_stack([sides > 0, sides < 0]).astype(int))
    assert "without the limits" in failed(evidence.measure(market, tested, [ModelRun(market, rules, tested)]))


def with_later_prices(bars, share):
    """The highs and lows hold `share` of the next three moves."""
    ahead = share * (bars["close"].shift(-3).ffill() - bars["close"])
    highs, lows = bars["high"] + ahead.clip(lower=0), bars["low"] + ahead.clip(upper=0)
    return bars.assign(high=highs, low=lows).round(DIGITS)


def test_highs_and_lows_that_plainly_hold_later_prices_are_refused():
    with pytest.raises(UserError, match="hold later prices"):
        market_of(with_later_prices(BARS, 0.5))


def test_highs_and_lows_that_faintly_hold_later_prices_are_no_edge(any_sharpe_ratio):
    bars = with_later_prices(BARS, 0.065).assign(spread=2)
    lean = (bars["high"] + bars["low"] - bars["open"] - bars["close"]).shift().fillna(0).to_numpy()
    assert failed(judge(market_of(bars), np.sign(lean))) == ["a later fill"]


def test_daily_bars_that_jump_and_come_back_are_no_edge():
    bars = BARS[:3000].assign(time=pd.bdate_range("2005-01-03", periods=3000))
    other_feed = (np.random.default_rng(0).random(750) < 0.08).repeat(4)
    bars = bars.assign(**{name: bars[name] - 280e-5 * other_feed for name in PRICES})
    judgement = judge(market_of(bars, timeframe="D1"), other_feed & np.roll(other_feed, 2))
    assert failed(judgement) == ["timing"]


def test_a_night_of_wide_spreads_is_no_edge_on_longer_bars():
    dips = by_hour(dict.fromkeys([*range(18, 24), *range(5)], -80))
    market = Market.of(resample(market_of(shifted(BARS, dips)).history, "H4"))
    hours = market.bars["time"].dt.hour.to_numpy()
    assert failed(judge(market, 1 * (hours == 4) - (hours == 16))) == ["timing"]


def test_a_weekend_of_wide_spreads_is_no_edge():
    bars = BARS.assign(time=pd.date_range("2021-01-04", periods=len(BARS), freq="h"))
    dips = -150 * ((bars["time"] + pd.Timedelta(hours=9)).dt.day_of_week > 4).to_numpy()
    assert failed(judge(market_of(shifted(bars, dips)), ride(dips))) == ["timing"]
