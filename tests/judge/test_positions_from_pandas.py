"""A trader's own positions: their timing, their look-ahead, and what can be done with the result."""

import numpy as np
import pandas as pd
import pytest

import offline
from offline.core.rules import Rules
from offline.judge.foresight import foresight
from offline.judge.runs import net_lots
from offline.tester.run import run_targets
from tests.markets import EURUSD, market_of, random_bars, random_market, with_opens_that_move

FIXED = offline.Settings(max_position=0.1)
MARKET = random_market(3000)
BARS = MARKET.bars.set_index("time")
POUND = market_of(
    random_bars(3000, seed=1).query("time.dt.hour != 12").reset_index(drop=True),
    EURUSD.replace(currency_base="GBP", currency_margin="GBP"),
    "GBPUSD",
)


def cross(bars):
    return np.sign(bars["close"].rolling(20).mean() - bars["close"].rolling(100).mean())


def coming(bars, count=1):
    return bars["close"].shift(-count) - bars["close"]


def asked(backtest):
    return (backtest.decisions["long_units"] - backtest.decisions["short_units"]).to_numpy() / 10


def slow_drift(moves, time):
    return 6 * np.sign(np.sin(len(moves) / 40))


@pytest.fixture(scope="module")
def drifting():
    """A true edge, of about the strength of the strongest planted ones, and the signal that knows it."""
    market = market_of(with_opens_that_move(random_bars(6000, edge=slow_drift)))
    return market, pd.Series(np.sign(np.sin(np.arange(1, 6001) / 40)), market.times)


def test_a_position_from_a_bars_close_is_taken_at_the_next_open_and_held_until_it_changes():
    positions = pd.Series(0.0, BARS.index)
    positions["2021-01-05 10:00":"2021-01-12 14:00"] = 0.5
    deals = offline.judge_positions(positions, MARKET).backtest.deals
    times = pd.to_datetime(["2021-01-05 11:00", "2021-01-12 16:00"])
    assert deals["time"].tolist() == times.tolist()
    assert deals["price"].tolist() == pytest.approx([BARS["open"][times[0]] + 12e-5, BARS["open"][times[1]]])
    assert deals["volume"].tolist() == [0.05, 0.05]


def test_a_function_and_its_series_in_any_spelling_are_one_trial():
    first = offline.judge_positions(cross, MARKET, FIXED, "2021-02-01", checked_bars=20)
    np.testing.assert_array_equal(asked(first.backtest), cross(BARS).shift()["2021-02-01":])
    in_tokyo = (BARS.index - pd.Timedelta(hours=7)).tz_localize("America/New_York").tz_convert("Asia/Tokyo")
    for positions in (
        cross(BARS).dropna()[::-1],
        cross(MARKET.bars),
        cross(BARS).set_axis(in_tokyo),
        cross(BARS).tz_localize("UTC"),
        cross(BARS).to_frame(),
    ):
        result = offline.judge_positions(positions, MARKET, FIXED, "2021-02-01")
        pd.testing.assert_frame_equal(result.backtest.deals, first.backtest.deals)
    assert result.judgement.trials == 1
    assert offline.judge_positions(-cross(BARS), MARKET, FIXED, "2021-02-01").judgement.trials > 1.5


def test_a_series_in_utc_that_has_every_hour_is_not_read_as_the_servers_time():
    """Both readings then fit every bar, and the server's would trade each position hours before it is known."""
    market = MARKET.between(None, "2021-04-01")
    in_utc = (BARS.index - pd.Timedelta(hours=7)).tz_localize("America/New_York").tz_convert("UTC")
    every_hour = cross(BARS).set_axis(in_utc).asfreq("h").ffill()["2021-02-03 10:00":]
    result = offline.judge_positions(every_hour, market, FIXED, "2021-02-04")
    np.testing.assert_array_equal(asked(result.backtest), cross(BARS).shift()["2021-02-04":"2021-03-31"])


def test_whole_positions_are_sized_by_risk_and_keep_the_stops_that_are_asked_for():
    plain = offline.judge_positions(cross(BARS), MARKET)
    assert 0.33 < plain.judgement.daily_move_percent < 0.75
    assert set(plain.backtest.deals["comment"]) <= {"", "end of test"}
    settings = offline.Settings(stop_loss_percent=0.2, lifetime_bars=5)
    stopped = offline.judge_positions(cross(BARS) > 0, MARKET, settings).backtest
    assert "sl" in set(stopped.deals["comment"])
    assert stopped.statistics["trades"] > 5 * plain.statistics["trades"]
    assert net_lots(stopped).min() == 0


def test_several_symbols_take_a_frame_a_dict_or_functions():
    series = {"GBPUSD": cross(POUND.bars.set_index("time")), "EURUSD": cross(BARS)}
    for positions in (
        pd.DataFrame(series),
        series,
        dict.fromkeys(series, cross),
        lambda bars: pd.DataFrame({symbol: cross(own) for symbol, own in bars.items()}),
    ):
        result = offline.judge_positions(positions, [MARKET, POUND], FIXED, checked_bars=10)
        for symbol, own in series.items():
            np.testing.assert_array_equal(asked(result.backtest.by_symbol[symbol]), own.shift().fillna(0))
    assert [share.symbol for share in result.judgement.symbols] == ["EURUSD", "GBPUSD"]


def busy(bars):
    return np.sign(bars["close"].diff())


LEAKS = {
    "the next bar": lambda bars: np.sign(coming(bars)),
    "a distant bar": lambda bars: coming(bars, 200) > 0,
    "a centred window": lambda bars: bars["close"].rolling(5, center=True).mean() > bars["close"],
    "the mean of all": lambda bars: np.sign(bars["close"].mean() - bars["close"]),
    "scaling by all": lambda bars: bars["close"].diff() / bars["close"].diff().abs().max(),
    "the day's close": lambda bars: bars["close"].groupby(bars.index.date).transform("last") > bars["open"],
    "one large move": lambda bars: busy(bars).mask(coming(bars) >= coming(BARS).max(), 0),
    "one bar in 500": lambda bars: cross(bars).mask(
        (np.arange(len(bars)) % 500 == 7) & (coming(bars) > 0), 1
    ),
    "staying in before a rise": lambda bars: busy(bars).mask(coming(bars) > 0.0025, busy(bars).shift()),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_function_that_looks_ahead_gets_no_backtest(name, own_ledger):
    with pytest.raises(offline.UserError, match="looks ahead"):
        offline.judge_positions(LEAKS[name], MARKET, checked_bars=150)
    assert not (own_ledger / "ledger.jsonl").exists()


def test_a_function_may_not_read_the_future_of_another_symbol():
    def leaky(bars):
        return {
            "EURUSD": (coming(bars["GBPUSD"]) > 0).reindex(bars["EURUSD"].index),
            "GBPUSD": busy(bars["GBPUSD"]),
        }

    with pytest.raises(offline.UserError, match=r"looks ahead\. Its position in EURUSD"):
        offline.judge_positions(leaky, [MARKET, POUND])


def test_a_function_may_fit_itself_on_the_bars_before_the_test():
    def fitted(bars):
        bars["level"] = bars["close"][:"2021-02-26"].mean()
        return np.where(bars["close"] > bars["level"], -1, 1)

    result = offline.judge_positions(fitted, MARKET, test_from="2021-03-01", checked_bars=40)
    assert "no look-ahead at 40 of 2,040 bars" in result.backtest.notes[0]
    with pytest.raises(offline.UserError, match="looks ahead"):
        offline.judge_positions(fitted, MARKET)


def test_a_true_edge_passes_and_its_function_is_then_checked_at_every_bar(drifting, monkeypatch):
    market, signal = drifting
    assert offline.judge_positions(signal, market).verdict == "edge"
    monkeypatch.setattr("offline.workflows.positions.FIRST_CUTS", 1)

    def leaks_once(bars):
        own = signal.to_numpy()[: len(bars)].copy()
        own[5000:-1][:1] = 0
        return own

    with pytest.raises(offline.UserError, match="looks ahead"):
        offline.judge_positions(leaks_once, market)


def test_a_series_that_knows_the_future_is_no_edge_in_any_market():
    share = market_of(with_opens_that_move(random_bars(6000)), symbol="ACME")
    leaky = np.sign(coming(share.bars, 24))
    for settings in (None, offline.Settings(profit_target_percent=8)):
        judgement = offline.judge_positions(leaky, share, settings).judgement
        assert judgement.verdict == "no edge"
        assert [each.name for each in judgement.requirements if not each.met] == ["no look-ahead"]


LONG = random_market(20_000, seed=2)


def large(bars):
    return coming(bars).abs() > 0.0028


@pytest.mark.parametrize(
    ("leak", "sign"),
    [
        (lambda bars: np.sign(coming(bars, 150)), "the bar 150 bars ahead"),
        (
            lambda bars: np.sign(bars["close"].rolling(101, center=True).mean().diff()),
            "the bar 50 bars ahead",
        ),
        (lambda bars: np.sign(coming(bars)) * (bars.index % 300 == 0), "the next bar"),
        (lambda bars: busy(bars).mask(large(bars), np.sign(coming(bars))), "largest moves"),
        (lambda bars: np.sign(coming(bars).groupby(bars.index // 240).transform("sum")), "positions gain"),
        (
            lambda bars: (
                busy(bars) * ((busy(bars) * coming(bars)).groupby(bars.index // 6).transform("sum") > 0)
            ),
            "Sharpe",
        ),
        (lambda bars: np.sign(bars["close"].rolling(601, center=True).mean() - bars["close"]), "correlation"),
        (busy, None),
        (cross, None),
        (lambda bars: np.sign(bars["close"].rolling(30).mean() - bars["close"]), None),
    ],
)
def test_each_kind_of_foresight_has_its_sign(leak, sign):
    shares = leak(LONG.bars).shift().fillna(0).to_numpy()
    rules = Rules.resolve(FIXED, LONG.specification, "H1")
    free = run_targets(LONG, rules, np.column_stack([shares, -shares]).clip(min=0))
    found = foresight(LONG, shares, free)
    assert sign in found if sign else found is None


def test_the_result_has_a_report_and_is_never_deployed(goexplore, tmp_path):
    result = offline.judge_positions(cross(BARS), MARKET).save("models/cross")
    report = (tmp_path / "models/cross/report.html").read_text("utf-8")
    assert "cannot be deployed" in report
    assert "trained up to" not in report
    assert "positions of your own" in goexplore("explain", "models/cross").out
    assert "cannot be deployed" in repr(result)
    with pytest.raises(offline.UserError, match="cannot be deployed"):
        offline.backtest(offline.Model.load("models/cross"), MARKET)
    for options in ([], ["--out", "ea"], ["--test"]):
        outcome = goexplore("deploy", "models/cross", *options)
        assert outcome.code != 0
        assert "cannot be deployed" in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["models"]


@pytest.mark.parametrize(
    ("positions", "message"),
    [
        (cross(BARS) * 2, "from -1"),
        (cross(BARS).astype(str) + "x", "must be numbers"),
        (cross(BARS).resample("D").last(), "known only at their close"),
        (cross(BARS).shift(freq="10000D"), "Only 0 of"),
        (cross(BARS).to_numpy()[1:], "have no times"),
        (BARS, "must be named EURUSD"),
        (1, "must be a pandas Series"),
        (lambda bars: bars["Close"] > 1, "KeyError: 'Close'.*columns open, high"),
        (lambda bars: cross(BARS), "the bars that it is given"),
        (lambda bars: np.random.default_rng().integers(0, 2, len(bars)), "each time"),
    ],
)
def test_positions_that_cannot_be_read_safely_are_refused(positions, message):
    with pytest.raises(offline.UserError, match=message):
        offline.judge_positions(positions, MARKET)


def test_the_package_lists_its_public_names():
    assert {"Result", "Market", "judge_positions"} <= set(dir(offline))
    assert all(getattr(offline, name).__name__ == name for name in dir(offline))
