"""How often the verdict is right: python -m benchmarks.verdicts [PART ...]

positions  given positions on synthetic markets, with and without an edge; no training
luck       random positions over one year: 400 runs alone, and 400 times the best of 20 on 20 symbols
refresh    a model that is trained again each month
none       20 markets without an edge: planted.py's `none`, and real EURUSD with its bars shuffled
rollover   a market whose only pattern is a bid dip at the rollover, on two clocks and a wrong one
planted    planted.py's six markets with an edge
"""

import functools
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import offline
from benchmarks.markets import PLANTED, planted, planted_tool, reference_data
from offline import history
from offline.core.rules import Rules
from offline.judge.evidence import measure
from offline.judge.runs import ModelRun
from offline.judge.trials import Trial, effective_count
from offline.judge.verdict import Judgement
from offline.tester.run import run_targets

SETTINGS = offline.Settings(max_position=0.01)
PRICES = ["open", "high", "low", "close"]
BARS_FILE = "EURUSD_H1.csv"
RUNS, LUCK_RUNS, SYMBOLS = 100, 400, 20


def with_moves(bars: pd.DataFrame, shapes: np.ndarray) -> pd.DataFrame:
    """`shapes` has each bar's four prices as ratios to the close before."""
    closes = bars["open"].iloc[0] * np.concatenate([[1], shapes[:-1, -1].cumprod()])
    return bars.assign(**dict(zip(PRICES, (shapes * closes[:, None]).round(5).T, strict=True)))


def shuffled(bars: pd.DataFrame, seed: int) -> pd.DataFrame:
    shapes = bars[PRICES].div(bars["close"].shift().fillna(bars["open"]), axis=0).to_numpy()
    return with_moves(bars, np.random.default_rng(seed).permutation(shapes))


def with_rollover_dip(bars: pd.DataFrame, dip: float = 0.0006) -> pd.DataFrame:
    """On the usual server clock: the bid drops just before midnight and is back by 02:00."""
    hours = bars["time"].dt.hour
    opens, closes = bars["open"] - dip * hours.isin([0, 1]), bars["close"] - dip * hours.isin([23, 0])
    low = np.minimum(bars["low"], np.minimum(opens, closes))
    high = bars["high"] - dip * (hours == 0)
    return bars.assign(open=opens, high=high, low=low, close=closes).round(dict.fromkeys(PRICES, 5))


def in_utc(bars: pd.DataFrame) -> pd.DataFrame:
    new_york = (bars["time"] - pd.Timedelta(hours=7)).dt.tz_localize("America/New_York")
    return bars.assign(time=new_york.dt.tz_convert(None))


def planted_bars(kind: str, seed: int) -> pd.DataFrame:
    return offline.Market.load(planted(kind, seed) / BARS_FILE).bars


def verdict(name: str, bars: pd.DataFrame, test_from: str | None = None, clock: str | None = None) -> str:
    """Through a file, so that the clock is inferred as it is for a user."""
    with tempfile.TemporaryDirectory() as folder:
        bars.to_csv(Path(folder) / BARS_FILE, index=False)
        market = offline.Market.load(Path(folder) / BARS_FILE, clock=clock)
        judgement = offline.train(market, SETTINGS, test_from, ledger=folder).judgement
    print(
        f"  {name:<28}{judgement.verdict:<16}{judgement.trades:>6} trades {judgement.net_profit:>10.2f} USD"
        f"  Sharpe {judgement.sharpe_ratio:5.2f}",
        flush=True,
    )
    return judgement.verdict


def tally(name: str, verdicts: Iterable[str]) -> None:
    counts = Counter(verdicts)
    print(f"{name}: edge on {counts['edge']} of {counts.total()}", flush=True)


@functools.cache
def the_sample() -> history.History:
    return history.sample()


def traded(seed: int, years: int, sharpe: float = 0, drift: float = 0) -> ModelRun:
    """Daily bars, nearly free to trade. Positions are random, mostly long, and earn the annual `sharpe`.

    The opens do not copy the closes, so no test of a later fill stands in luck's way.
    """
    rng, days = np.random.default_rng(seed), 261 * years
    sides = rng.choice([-1, 1], days, p=[0.3, 0.7] if drift else None).repeat(3)[:days]
    returns = 0.004 * (rng.standard_t(5, days) * 0.6**0.5 + (sharpe * sides + drift) / 261**0.5)
    times = pd.bdate_range("2010-01-04", periods=days) + pd.Timedelta(hours=12)
    gaps, (above, below) = rng.normal(0, 2e-5, days), np.abs(rng.normal(0, 0.002, (2, days)))
    highs, lows = np.maximum(gaps, returns) + above, np.minimum(gaps, returns) - below
    shapes = 1 + np.column_stack([gaps, highs, lows, returns])
    bars = with_moves(pd.DataFrame({"time": times, "open": 1.1, "tick_volume": 1, "spread": 1}), shapes)
    sample = the_sample()
    terms = sample.specification.replace(swap_long=0.0, swap_short=0.0, commission_entry=0.0)
    market = offline.Market.of(history.History("EURUSD", "D1", bars, terms, sample.clock))
    rules = Rules.resolve(SETTINGS, terms, "D1")
    backtest = run_targets(market, rules, np.column_stack([sides > 0, sides < 0]).astype(int))
    return ModelRun(market, rules, backtest)


def judged(run: ModelRun) -> Judgement:
    return measure(run.market, run.backtest, [run])


def one_after_another(seed: int) -> list[Judgement]:
    """Each run as it is judged when it is made, with the runs before it in the ledger."""
    runs = [traded(LUCK_RUNS + SYMBOLS * seed + symbol, 1) for symbol in range(SYMBOLS)]
    trials = [Trial.of(run.market, run.backtest) for run in runs]
    # A run below this Sharpe ratio cannot pass in a year, and judging takes time.
    return [
        replace(judged(run), trials=effective_count(trials[:count]))
        for count, run in enumerate(runs, 1)
        if run.backtest.statistics["our_sharpe_ratio"] > 1
    ]


def luck() -> None:
    tally("Random positions", (judged(traded(seed, 1)).verdict for seed in range(LUCK_RUNS)))
    series = [one_after_another(seed) for seed in range(LUCK_RUNS)]
    best = (
        max(each, key=lambda judgement: judgement.sharpe_ratio).verdict if each else "" for each in series
    )
    tally(f"The best of {SYMBOLS} on {SYMBOLS} symbols", best)
    passed = (any(judgement.verdict == "edge" for judgement in each) for each in series)
    tally(f"Any of the {SYMBOLS}", ("edge" if one else "" for one in passed))


def refresh() -> None:
    markets = {kind: planted(kind, 1) / BARS_FILE for kind in ("faint", "regime")}
    for name, path in (markets | {"GBPCAD": reference_data() / "history" / "GBPCAD_H1.csv"}).items():
        market = offline.Market.load(path)
        with tempfile.TemporaryDirectory() as folder:
            for months_ago in range(5, -1, -1):
                so_far = market.between(None, market.time(-1) - pd.Timedelta(days=30 * months_ago))
                judgement = offline.train(so_far, SETTINGS, ledger=folder).judgement
                print(
                    f"  {name}, to {so_far.time(-1):%Y-%m}: {judgement.verdict}, {judgement.trials:g} trials"
                )


def positions() -> None:
    for years, sharpe, drift in ((8, 0, 0), (8, 0, 1.5), (8, 1, 0), (1, 1, 0), (1, 3, 0)):
        name = f"{years} years, Sharpe {sharpe}, the market's own Sharpe {drift}"
        tally(name, (judged(traded(seed, years, sharpe, drift)).verdict for seed in range(RUNS)))


def none() -> None:
    split = planted_tool().SPLIT
    verdicts = [verdict(f"none {seed}", planted_bars("none", seed), split) for seed in range(1, 11)]
    for feed in ("raw", "vantage"):
        bars = offline.Market.load(reference_data() / "history" / f"EURUSD_H1_{feed}.csv").bars
        verdicts += [verdict(f"shuffled {feed} {seed}", shuffled(bars, seed)) for seed in range(1, 6)]
    tally("Without an edge", verdicts)


def rollover() -> None:
    bars, split = with_rollover_dip(planted_bars("none", 1)), planted_tool().SPLIT
    cases = (("server clock", bars, None), ("UTC", in_utc(bars), None), ("UTC as ny+7", in_utc(bars), "ny+7"))
    tally("A rollover dip", [verdict(name, each, split, clock) for name, each, clock in cases])


def with_an_edge() -> None:
    tally("With an edge", [verdict(kind, planted_bars(kind, 1), planted_tool().SPLIT) for kind in PLANTED])


if __name__ == "__main__":
    parts = {
        "positions": positions,
        "luck": luck,
        "refresh": refresh,
        "none": none,
        "rollover": rollover,
        "planted": with_an_edge,
    }
    if set(sys.argv[1:]) - set(parts):
        raise SystemExit(__doc__)
    for part in sys.argv[1:] or parts:
        parts[part]()
