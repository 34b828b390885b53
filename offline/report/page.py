"""The report: one HTML file that needs no network."""

from pathlib import Path
from typing import Any

import jinja2

from offline.atomic import replacing_file
from offline.market.market import Market
from offline.model.folder import Manifest
from offline.tester.run import Backtest


def write_report(
    path: Path, manifest: Manifest, market: Market, backtest: Backtest, judgement: Any = None, *, name: str
) -> None:
    """`market` is the bars that `backtest` covers."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True)
    page = templates.get_template("page.jinja").render(
        name=name, manifest=manifest, market=market, backtest=backtest
    )
    with replacing_file(path) as draft:
        draft.write_text(page, encoding="utf-8")
