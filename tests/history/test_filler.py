import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from offline.core.clock import TRADING_CLOCK
from offline.history import History, read, usable
from offline.history.catalogue import PRICES
from offline.history.resample import resample
from tests.bar_files import hourly
from tests.markets import EURUSD

HOURS = hourly(2400)
DAYS = resample(History("EURUSD", "H1", HOURS, EURUSD, TRADING_CLOCK), "D1").bars
MARKETS = {
    "weekends": (HOURS, "h"),
    "days": (DAYS, "D"),
    "nights": (HOURS[HOURS.time.dt.hour > 0], "h"),
    "holes": (HOURS[np.random.default_rng(0).random(len(HOURS)) > 0.1], "h"),
}


def flat_at(grid, prices):
    return grid.fillna(dict.fromkeys(PRICES, prices))


FILLS = {
    "forward": lambda grid: grid.ffill(),
    "backward": lambda grid: grid.bfill(),
    "line": lambda grid: grid.interpolate(),
    "rounded line": lambda grid: grid.interpolate().round(5),
    "mean of neighbours": lambda grid: (grid.ffill() + grid.bfill()) / 2,
    "line of closes": lambda grid: flat_at(grid, grid.close.interpolate().round(5)),
    "last close": lambda grid: flat_at(grid, grid.close.ffill()),
    "next close": lambda grid: flat_at(grid, grid.close.bfill()),
}
VOLUMES = {
    "copied": lambda volumes: volumes.ffill(),
    "zero": lambda volumes: volumes.fillna(0),
    "one": lambda volumes: volumes.fillna(1),
    "none at all": lambda volumes: 0,
}


def kept(bars, timeframe="H1"):
    return usable(History("EURUSD", timeframe, bars.reset_index(drop=True), EURUSD, TRADING_CLOCK)).bars


@pytest.mark.parametrize("market", MARKETS)
@pytest.mark.parametrize("fill", FILLS)
def test_exactly_the_bars_that_a_program_filled_in_are_left_out(market, fill):
    bars, frequency = MARKETS[market]
    grid = bars.set_index("time").asfreq(frequency)
    for name, volume in VOLUMES.items():
        filled = FILLS[fill](grid[PRICES]).assign(tick_volume=volume(grid.tick_volume), spread=12)
        times = kept(filled.reset_index(), "D1" if frequency == "D" else "H1").time
        assert list(times) == list(bars.time), name


@pytest.mark.parametrize("fill", ["forward", "backward"])
@pytest.mark.parametrize(("frequency", "timeframe"), [("4h", "H4"), ("D", "D1")])
def test_weekends_that_were_filled_before_resampling_are_left_out(fill, frequency, timeframe):
    merge = dict(zip(PRICES, ("first", "max", "min", "last"), strict=True)) | {"tick_volume": "sum"}
    bars = FILLS[fill](HOURS.set_index("time").asfreq("h")).resample(frequency).agg(merge).reset_index()
    assert list(kept(bars.assign(spread=12), timeframe).time) == list(bars.time[bars.time.dt.day_of_week < 5])


@pytest.mark.parametrize("tick_points", [1, 25])
@pytest.mark.parametrize("has_volume", [True, False])
def test_a_quiet_market_keeps_its_flat_repeated_and_halfway_bars(tick_points, has_volume):
    rng = np.random.default_rng(0)
    ticks = (110_000 + tick_points * rng.choice([-1, 0, 0, 1], 160_000).cumsum()).reshape(-1, 8) / 1e5
    bars = pd.DataFrame(
        {"time": pd.date_range("2021-01-04", periods=len(ticks), freq="min", unit="s")}
        | dict(zip(PRICES, (ticks[:, 0], ticks.max(1), ticks.min(1), ticks[:, -1]), strict=True))
        | {"tick_volume": rng.integers(1, 9, len(ticks)) * has_volume, "spread": 12}
    )
    assert (bars[PRICES].diff() == 0).all(axis=1).sum() > 100
    assert_frame_equal(kept(bars, "M1"), bars)


@pytest.mark.parametrize("fill", FILLS)
def test_filled_weekends_do_not_hide_the_clock(tmp_path, fill):
    bars = hourly(2400).set_index("time")
    bars[PRICES] += 0.001 * (np.arange(len(bars)) // 120 % 2)[:, None]  # each week opens with a gap
    bars.index = pd.DatetimeIndex(bars.index - pd.Timedelta(hours=7)).tz_localize("America/New_York")
    grid = bars.tz_convert(None).asfreq("h")
    FILLS[fill](grid[PRICES]).to_csv(tmp_path / "EURUSD_H1.csv")
    history = read(tmp_path / "EURUSD_H1.csv")
    assert (str(history.clock), history.clock_assumed) == ("utc", False)


def test_real_quiet_bars_are_kept(reference_data):
    quiet = ["history/EURUSD_M5.csv", "indicators/eurusd_m1_rsi14_5000.csv", "basket/EURGBP_H1.parquet"]
    for name in quiet:
        history = read(reference_data / name)
        assert len(usable(history).bars) == len(history.bars), name
