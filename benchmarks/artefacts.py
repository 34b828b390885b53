"""Files that only look as if they had an edge: python -m benchmarks.artefacts [CASE ...]

The first eight are those of the reference data's artefacts.py. Each should be refused, or get another verdict
than `edge`.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter

from benchmarks.markets import reference_data, reference_tool
from benchmarks.process import goexplore

tool = reference_tool("artefacts")
Files = dict[str, pd.DataFrame]


def real_hours() -> pd.DataFrame:
    return tool.real("EURUSD_H1_raw.csv")["2016":]


def with_ticks_between(bars: pd.DataFrame) -> pd.DataFrame:
    """Each open a tick from the last close, so that it is no mere copy."""
    ticks = np.random.default_rng(0).integers(-2, 3, len(bars)) * 1e-5
    return tool.opened_at(bars, bars.close.shift() + ticks)


def denoised() -> Files:
    """Closes after a Savitzky-Golay filter, which reads later bars."""
    bars = real_hours()
    return {"EURUSD_H1": with_ticks_between(bars.assign(close=savgol_filter(bars.close, 5, 2)))}


def lightly_smoothed() -> Files:
    bars = real_hours()
    return {"EURUSD_H1": with_ticks_between(bars.assign(close=bars.close.ewm(alpha=0.85).mean()))}


def opens_at_the_midpoint() -> Files:
    """A feed without opens, filled in with the middle of the bar before."""
    bars = real_hours()
    return {"EURUSD_H1": tool.opened_at(bars, ((bars.high + bars.low) / 2).shift())}


def overlapping_hours() -> Files:
    """Hours cut with both ends included, so each close is five minutes into the next bar."""
    fine = tool.real("EURUSD_M5.csv")
    bars = fine.resample("h").agg(tool.MERGE).dropna()
    bars["close"] = fine.close.resample("h").first().dropna().shift(-1).ffill()
    return {"EURUSD_H1": tool.opened_at(bars, bars.open)}


def centred_extremes() -> Files:
    """Highs and lows from a window that is centred on the bar."""
    bars = real_hours()
    window = bars.rolling(3, center=True, min_periods=1)
    return {"EURUSD_H1": bars.assign(high=window.high.max(), low=window.low.min())}


def interpolated_holes() -> Files:
    """A feed that misses three hours a day, mended with pandas' interpolate()."""
    bars = real_hours().astype(float)
    holes = (np.random.default_rng(0).random(len(bars) // 3 + 1) < 0.12).repeat(3)[: len(bars)]
    bars[holes] = np.nan
    return {"EURUSD_H1": bars.interpolate().dropna().round({"spread": 0})}


def last_trades() -> Files:
    """Prices of trades that hit a bid or an ask 60 points apart, in a file without spreads."""
    times = tool.weekday_hours("2014-01-06")
    ticks = tool.random_ticks(len(times), 11, 70e-5)
    sides = np.random.default_rng(3).choice([-1, 1], ticks.size // 10 + 1).repeat(10)[5 : ticks.size + 5]
    return {"EURUSD_H1": tool.bars_of(times, ticks + 30e-5 * sides.reshape(ticks.shape), 0)}


def wide_outside_cash_hours() -> Files:
    """The spread is 90 points from 18:00 to 05:00, in a file that records one spread for all bars."""
    times = tool.weekday_hours("2014-01-06")
    wide = (times.hour >= 18) | (times.hour < 5)
    return {
        "EURUSD_H1": tool.bars_of(times, tool.random_ticks(len(times), 12, 90e-5) - 40e-5 * wide[:, None])
    }


def real_dip_on_a_wrong_clock() -> Files:
    """Real bars, whose rollover is at 19:00 once their times are five hours out."""
    return {"EURUSD_H1": real_hours().shift(-5, freq="h")}


def context_stamped_at_its_open() -> Files:
    """A second symbol whose times are an hour early, with the clock stated for both."""
    watched = pd.read_parquet(reference_data() / "basket" / "GBPUSD_H1.parquet").set_index("time")
    return {"EURUSD_H1": real_hours()[:"2022-02"], "GBPUSD_H1": watched.shift(-1, freq="h")}


def late_reversal() -> Files:
    """A trend effect reverses in the last months, too late to undo the profit or to reach a limit."""
    times, rng = tool.weekday_hours("2016-01-04"), np.random.default_rng(9)
    moves = rng.normal(0, 100, len(times))
    for i in range(16, len(times)):
        moves[i] += (14 if i < 0.97 * len(times) else -25) * np.tanh(moves[i - 12 : i].sum() / 350)
    closes = 1 + (moves.cumsum() - moves.cumsum().min()) * 1e-5
    opens, wicks = np.append(closes[0], closes[:-1]), np.abs(rng.normal(0, 50e-5, (2, len(times))))
    extremes = np.maximum(opens, closes) + wicks[0], np.minimum(opens, closes) - wicks[1]
    return {"EURUSD_H1": tool.bars_of(times, np.column_stack([opens, *extremes, closes]))}


OWN = {
    denoised: (),
    lightly_smoothed: (),
    opens_at_the_midpoint: (),
    overlapping_hours: (),
    centred_extremes: (),
    interpolated_holes: (),
    last_trades: (),
    wide_outside_cash_hours: (),
    real_dip_on_a_wrong_clock: ("--clock", "ny+7"),
    context_stamped_at_its_open: ("--learner", "meta", "--context", "GBPUSD", "--clock", "ny+7"),
    late_reversal: (),
}


def main(names: list[str]) -> None:
    cases = {case.__name__: case for case in (*tool.CASES.values(), *OWN)}
    if set(names) - set(cases):
        raise SystemExit(f"{__doc__}\nCases: {', '.join(cases)}")
    for name in names or cases:
        with tempfile.TemporaryDirectory() as folder:
            arguments = (*tool.write(cases[name], Path(folder)), *OWN.get(cases[name], ()))
            result = goexplore("train", *arguments, "--json", folder=folder, may_fail=True).json
        if "error" in result:
            print(f"{name:<30}refused  {result['error']}", flush=True)
        else:
            sharpe = result["statistics"]["our_sharpe_ratio"]
            print(f"{name:<30}{result['verdict']}, Sharpe {sharpe:.1f}  {result['reasons'][-1]}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
