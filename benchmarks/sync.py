"""How long `goexplore sync --file` takes on the terminal's export format, start-up included.

python -m benchmarks.sync [BARS ...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.process import goexplore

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


def main() -> None:
    print(f"{'bars':>12} {'seconds':>8} {'peak MB':>8}   (best of {REPEATS})")
    for count in map(int, sys.argv[1:] or (1_000_000, 10_000_000)):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "EURUSD_M1.csv")
            write_export(file, count)
            runs = (goexplore("sync", "--file", file, "--out", run, folder=folder) for run in range(REPEATS))
            best = min(runs)
        print(f"{count:>12,} {best.seconds:>8.2f} {best.peak_megabytes:>8.0f}")


if __name__ == "__main__":
    main()
