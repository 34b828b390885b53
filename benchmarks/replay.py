"""`offline.replay` and Phase 1, beside the Rust engines of backtestingfx and vectorbt."""

import os
import time
from collections.abc import Callable

import numpy as np
import pandas as pd

import offline
from offline.explore.search import explore
from offline.tester.actions import BUY, CLOSE, SELL, WAIT
from tests.markets import random_market

os.environ["RAYON_NUM_THREADS"] = "1"
STEPS = 6_000_000
REPEATS = 3


def net_lots(actions: np.ndarray) -> np.ndarray:
    """The same trading as target positions, which is what the peers take."""
    held, lots = np.zeros((2, len(actions))), np.empty(actions.shape)
    for bar, action in enumerate(actions.T):
        held = np.minimum(held + np.stack([action == BUY, action == SELL]), 10) * (action != CLOSE)
        lots[:, bar] = 0.01 * (held[0] - held[1])
    return lots


def contenders(market: offline.Market, actions: np.ndarray) -> dict[str, Callable[[], object]]:
    """The peers' inputs are converted beforehand, so only their engines are timed."""
    import backtestingfx
    import vectorbt

    bars, lots = market.bars.set_index("time"), net_lots(actions)
    engine = backtestingfx.Backtest(bars, spread=0.00012)._engine(bars)
    signals, sizes = lots.tolist(), np.asfortranarray(lots.T * 100_000)
    return {
        "replay": lambda: offline.replay(market, actions, threads=1),
        "replay, all cores": lambda: offline.replay(market, actions),
        "backtestingfx": lambda: backtestingfx._backtestingfx.run_grid(engine, signals),
        "vectorbt": lambda: vectorbt.Portfolio.from_orders(
            bars["open"], sizes, size_type="targetamount", fees=5e-5, init_cash=1e6, engine="rust"
        ),
    }


def best_seconds(runs: dict[str, Callable[[], object]]) -> dict[str, float]:
    """They take turns, so that a busy moment hurts none in particular."""
    best = dict.fromkeys(runs, np.inf)
    for _ in range(REPEATS):
        for name, run in runs.items():
            run()  # so that none starts with another's data in the caches
            began = time.perf_counter()
            run()
            best[name] = min(best[name], time.perf_counter() - began)
    return best


def main() -> None:
    rng, rows = np.random.default_rng(0), []
    for count in (2_000, 30_000, 300_000):
        market = random_market(count, seed=count)
        for share in (1.0, 0.05):
            drawn = rng.integers(0, 4, (STEPS // count, count), dtype=np.int8)
            actions = np.where(rng.random(drawn.shape) < share, drawn, np.int8(WAIT))
            speeds = {
                name: actions.size / seconds / 1e6
                for name, seconds in best_seconds(contenders(market, actions)).items()
            }
            ratio = speeds["replay"] / max(speeds["backtestingfx"], speeds["vectorbt"])
            rows.append({"bars": count, "action drawn on": f"{share:.0%}", **speeds, "ratio": ratio})
    print("Million bar-steps a second", pd.DataFrame(rows).round(1).to_string(index=False), sep="\n")

    for count in (2_000, 30_000):
        market = random_market(count, seed=count)
        one, two = ([explore(market, threads=threads) for _ in range(3)] for threads in (1, 2))
        seconds = [min(found.seconds for found in runs) for runs in (one, two)]
        print(
            f"Phase 1, {count:,} bars: {seconds[0]:.2f} s on one core, {seconds[1]:.2f} s on two "
            f"({seconds[0] / seconds[1]:.2f}x), {one[0].best_profit / one[0].optimum:.2%} of the optimum, "
            f"same path: {np.array_equal(one[0].actions, two[0].actions)}"
        )


if __name__ == "__main__":
    main()
