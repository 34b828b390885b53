import numpy as np
import pandas as pd
import pytest

from offline.core.clock import TRADING_CLOCK
from offline.core.errors import UserError
from offline.history import History, usable
from offline.history.catalogue import PRICES, specification_for
from tests.bar_files import write_export


def walk(days, step="D", seed=0, gap=0.0, every_day=False):
    """Bars that move 0.5% a day, and `gap` times that overnight, with heavy tails."""
    rng = np.random.default_rng(seed)
    times = pd.date_range("2019-01-01", pd.Timestamp("2019-01-01") + pd.Timedelta(days=days), freq=step)
    times = times[every_day | (times.day_of_week < 5)].as_unit("s")
    size = 0.005 * np.sqrt((times.hour == 0).mean())
    bodies = rng.normal(0, size, len(times))
    gaps = 0.005 * gap * rng.standard_t(4, len(times)) * (times.hour == 0)
    closes = 1.2 * np.exp((gaps + bodies).cumsum())
    opens, wicks = closes / np.exp(bodies), np.exp(abs(rng.normal(0, size / 2, (2, len(times)))))
    prices = [opens, np.maximum(opens, closes) * wicks[0], np.minimum(opens, closes) / wicks[1], closes]
    columns = dict(zip(PRICES, np.round(prices, 5), strict=True))
    return pd.DataFrame({"time": times, **columns, "tick_volume": 100, "spread": 12})


def swapped(bars, years=range(2019, 2030)):
    times = [
        time.replace(month=time.day, day=time.month) if time.day <= 12 and time.year in years else time
        for time in bars.time
    ]
    return bars.assign(time=pd.to_datetime(times).as_unit("s")).sort_values("time", ignore_index=True)


def checked(bars, timeframe="D1"):
    return usable(History("EURUSD", timeframe, bars, specification_for("EURUSD", bars), TRADING_CLOCK))


@pytest.mark.parametrize("options", [{}, {"gap": 0.7}, {"every_day": True}])
@pytest.mark.parametrize(("step", "timeframe"), [("D", "D1"), ("4h", "H4"), ("h", "H1")])
def test_swapped_days_and_months_are_refused(step, timeframe, options):
    with pytest.raises(UserError, match="in 2019: day and month look swapped"):
        checked(swapped(walk(360, step, **options)), timeframe)


def test_one_swapped_year_among_sound_ones_is_named():
    with pytest.raises(UserError, match="in 2021: day and month"):
        checked(swapped(walk(1500), years=[2021]))


def test_a_swap_is_found_though_the_opens_were_rebuilt_from_the_closes():
    bars = swapped(walk(360, every_day=True))
    opens = bars.close.shift().bfill()
    bars = bars.assign(open=opens, high=np.maximum(bars.high, opens), low=np.minimum(bars.low, opens))
    with pytest.raises(UserError, match="day and month"):
        checked(bars)


def test_saturdays_show_a_swap_where_the_price_goes_nowhere():
    bars = walk(360)
    bars[PRICES] = bars[PRICES].div(bars.close, axis=0).mul(1.2 + bars.index % 7 / 1000, axis=0)
    assert len(checked(bars).bars) == len(bars)
    with pytest.raises(UserError, match="day and month"):
        checked(swapped(bars))


def test_holes_filled_from_another_feed_are_refused():
    bars = walk(3000, gap=0.4)
    bars.loc[bars.index % 27 < 4, PRICES] *= 0.95
    with pytest.raises(UserError, match=r"jumps back.*another feed"):
        checked(bars)


def test_stretches_in_the_wrong_order_are_refused():
    bars = walk(3000)
    places = np.random.default_rng(0).permutation(len(bars))[bars.index // 3]
    with pytest.raises(UserError, match="wrong dates"):
        checked(bars.iloc[np.argsort(places, kind="stable")].assign(time=bars.time.to_numpy()))


@pytest.mark.parametrize("seed", range(30))
def test_a_shares_gaps_and_splits_are_in_place(seed):
    step, timeframe = [("D", "D1"), ("4h", "H4")][seed % 2]
    bars = walk([10, 40, 400, 3000, 100][seed % 5], step, seed, gap=[0.5, 2, 4][seed % 3])
    bars.loc[len(bars) // 2 :, PRICES] /= 2
    assert len(checked(bars, timeframe).bars) == len(bars)


def test_a_bid_that_steps_down_each_night_is_in_place():
    bars = walk(100, "5min")
    bars[PRICES] = 1.2 + (bars[PRICES] - 1.2) / 4
    bars.loc[bars.time.dt.hour == 0, PRICES] -= 0.0008
    assert len(checked(bars, "M5").bars) == len(bars)


def test_sync_stores_no_swapped_bars(goexplore, tmp_path):
    outcome = goexplore("sync", "--file", write_export(tmp_path / "EURUSD_D1.csv", swapped(walk(700))))
    assert outcome.code == 2
    assert "day and month look swapped" in outcome.err
    assert not list(tmp_path.rglob("*.parquet"))
