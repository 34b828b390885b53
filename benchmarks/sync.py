"""How long `goexplore sync --file` takes on the terminal's export format, start-up included.

python benchmarks/sync.py [BARS ...]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.csv

PROGRAM = "import sys; from bridge.cli.main import main; sys.exit(main())"
MINUTES_A_DAY, REPEATS = 1440, 3


def write_export(path: Path, count: int) -> None:
    """M1 bars of a random walk, Monday to Friday."""
    rng, rows = np.random.default_rng(0), np.arange(count)
    days = pd.bdate_range("1998-01-05", periods=count // MINUTES_A_DAY + 1).strftime("%Y.%m.%d")
    minutes = pd.date_range("2000", periods=MINUTES_A_DAY, freq="min").strftime("%H:%M:%S")
    walk = 150_000 + rng.integers(-10, 11, count + 1).cumsum()
    opens, closes, wicks = walk[:-1], walk[1:], rng.integers(0, 8, count)
    prices = [opens, np.maximum(opens, closes) + wicks, np.minimum(opens, closes) - wicks, closes]
    columns = [
        pa.array(list(days)).take(rows // MINUTES_A_DAY),
        pa.array(list(minutes)).take(rows % MINUTES_A_DAY),
        *(points / 1e5 for points in prices),
        rng.integers(1, 300, count),
        np.zeros(count, int),
        rng.integers(5, 15, count),
    ]
    names = [
        f"<{name}>" for name in ("DATE", "TIME", "OPEN", "HIGH", "LOW", "CLOSE", "TICKVOL", "VOL", "SPREAD")
    ]
    options = pyarrow.csv.WriteOptions(include_header=False, delimiter="\t", quoting_style="none")
    with path.open("wb") as file:
        file.write(("\t".join(names) + "\n").encode())
        pyarrow.csv.write_csv(pa.table(columns, names), file, options)


def measure(file: Path, out: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of CPU, and peak megabytes, the last two sampled every 20 ms."""
    started, cpu, peak = time.perf_counter(), 0.0, 0
    command = [sys.executable, "-c", PROGRAM, "sync", "--file", str(file), "--out", str(out)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        cpu, peak = sum(process.cpu_times()[:2]), max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit("sync failed")
    return time.perf_counter() - started, cpu, peak / 1e6


def main() -> None:
    print(f"{'bars':>12} {'seconds':>8} {'CPU s':>8} {'peak MB':>8}   (best of {REPEATS})")
    for count in map(int, sys.argv[1:] or (1_000_000, 10_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "EURUSD_M1.csv")
            write_export(file, count)
            seconds, cpu, peak = min(measure(file, Path(folder, str(run))) for run in range(REPEATS))
        print(f"{count:>12,} {seconds:>8.2f} {cpu:>8.2f} {peak:>8.0f}")


if __name__ == "__main__":
    main()
