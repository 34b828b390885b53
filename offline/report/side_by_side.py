"""Several runs on one page: their equity in one chart, and their figures in one table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from offline.core.atomic import replacing_file
from offline.report import series
from offline.report.page import FOLDER, SCRIPTS, templates


@dataclass(frozen=True)
class Column:
    label: str
    cells: dict[str, str]
    profit: pd.Series | None
    """So far, by time. None if it cannot be read, and `problem` says why."""
    problem: str = ""


def write_side_by_side(path: Path, columns: Sequence[Column]) -> None:
    plotly = SCRIPTS[0]
    scripts = plotly, FOLDER / "charts.js", FOLDER / "side_by_side.js"
    pieces = (
        templates()
        .get_template("side_by_side.jinja")
        .generate(
            columns=columns,
            figures=[_curve(each.label, each.profit) for each in columns if each.profit is not None],
            style=(FOLDER / "report.css").read_text(encoding="utf-8"),
            scripts=[script.read_text(encoding="utf-8") for script in scripts],
        )
    )
    with replacing_file(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pieces)


def _curve(label: str, profit: pd.Series) -> dict[str, Any]:
    """At each day's end, so that one hover reads runs of any timeframe."""
    kept = profit.groupby(profit.index.normalize()).last()
    return {"label": label, "x": series.milliseconds(kept.index).tolist(), "y": kept.round(2).tolist()}
