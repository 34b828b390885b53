"""The report's size, the time to write it, and the time until Chromium has drawn every chart.

The policy is untrained and trades on most bars, which is the worst case for all three.
"""

import argparse
import statistics
import tempfile
import time
import tracemalloc
from pathlib import Path

from offline import Settings
from offline.market.basket import as_markets
from offline.model.backtest import backtest
from offline.model.folder import Model
from offline.report.page import write_report
from tests.markets import market_of, random_bars
from tests.policies import busy_model
from tests.report.browser import CHROMIUM, chromium, opened

UNLIMITED = Settings(deposit=1e6, max_daily_loss_percent=0, max_drawdown_percent=0)


def measure(bars: int, symbols: int, path: Path, repeats: int) -> str:
    names = ["EURUSD", *(f"STOCK{number}" for number in range(1, symbols))]
    markets = [
        market_of(random_bars(bars, seed, level=300_000), symbol=name) for seed, name in enumerate(names)
    ]
    model = Model.of([busy_model(each.slice(0, bars // 2), UNLIMITED) for each in markets])
    market = as_markets(markets)
    tested = backtest(model, market)

    def write() -> float:
        began = time.perf_counter()
        write_report(path, model, market, tested, name="benchmark")
        return time.perf_counter() - began

    writing = statistics.median(write() for _ in range(repeats))
    tracemalloc.start()
    write()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    openings = []
    with chromium() as browser:
        for _ in range(repeats):
            with opened(browser, path) as page:
                openings.append(page.evaluate("performance.now()") / 1000)
    size, opening = path.stat().st_size / 1e6, statistics.median(openings)
    return f"| {bars:,} | {len(tested.deals):,} | {size:.1f} | {writing:.2f} | {peak / 1e6:.0f} | {opening:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bars", nargs="*", type=int, default=[3_000, 30_000, 100_000, 300_000])
    parser.add_argument("--symbols", type=int, default=1, help="each has so many bars")
    parser.add_argument("--repeats", type=int, default=3, help="times are the median of so many")
    arguments = parser.parse_args()
    if not CHROMIUM:
        parser.error("there is no chromium on PATH")
    print(
        "| Bars | Deals | File, MB | Writing, s | Peak while writing, MB | Opening, s |\n" + "|---" * 6 + "|"
    )
    with tempfile.TemporaryDirectory() as folder:
        for bars in arguments.bars:
            print(
                measure(bars, arguments.symbols, Path(folder) / "report.html", arguments.repeats), flush=True
            )


if __name__ == "__main__":
    main()
