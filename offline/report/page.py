"""The report: one HTML file that needs no network."""

import calendar
import functools
import importlib.resources
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from offline.core.atomic import replacing_file
from offline.judge.runs import ModelRun, bar_profits, buy_and_hold, headroom
from offline.judge.split import ancestor_of, trained_span
from offline.judge.verdict import Judgement
from offline.market.basket import Basket, Markets
from offline.market.market import Market
from offline.model.backtest import rules_on
from offline.model.folder import Manifest
from offline.report import cautions, challenge, series, tables, trades
from offline.report.causes import deal_causes
from offline.report.explanation import RECORD_COLUMNS, explanation_of, learner_of, record_cells, records_of
from offline.report.learner import learner_part
from offline.report.unseen import PartedBacktest
from offline.tester.run import Backtest

FOLDER = Path(__file__).parent
SCRIPTS = (
    importlib.resources.files("plotly") / "package_data" / "plotly.min.js",
    FOLDER / "charts.js",
    FOLDER / "candles.js",
)


def write_report(
    path: Path,
    manifest: Manifest,
    market: Markets,
    backtest: Backtest,
    judgement: Judgement | None = None,
    *,
    name: str,
    parted: PartedBacktest | None = None,
    runs: Sequence[ModelRun] = (),
) -> None:
    """`market` is the bars that `backtest` covers. Without a `judgement` the verdict is the manifest's.

    `parted` says which runs the backtest is made of, if it is not one. The models of its parts, or else of `runs`,
    tell what caused each deal.
    """
    if isinstance(market, Basket):  # so far, the report shows a portfolio's first symbol
        market, backtest, parted, runs, judgement = market.markets[0], backtest.parts[0], None, (), None
    rules, statistics = rules_on(market, manifest), backtest.statistics
    span = _seen_span(manifest, market, judgement)
    seen = np.zeros(len(market), bool)
    seen[span.start : span.stop] = True
    parts = parted.parts if parted else (ModelRun(market, rules, backtest),)
    profits = np.concatenate([bar_profits(part.backtest) for part in parts])
    unseen = {"bars": len(market) - len(span), "profit": profits[~seen].sum()}
    if parted:
        tested = parted.unseen
        unseen = {
            "bars": len(tested.market) if tested else 0,
            "profit": tested.backtest.statistics["net_profit"] if tested else 0.0,
        }
    holding, results = buy_and_hold(market, rules), trades.net_results(market, rules, backtest.deals)
    learner = learner_part(manifest, _templates())
    causes, declared = deal_causes(parted.parts if parted else runs), learner_of(manifest)
    figures = {
        "equity": _equity_figure(market, backtest, holding, span, judgement),
        "candles": series.candles(market, backtest, results),
        "habits": series.habits(market, backtest, results) if statistics["trades"] else {},
        "exploration": manifest.findings.get("exploration"),
        "archive": _archive_figure(manifest.findings),
        "causes": causes and series.deflated(json.dumps(causes).encode()),
        "learner": learner.charts,
    }
    currency = market.specification.deposit_currency
    pieces = (
        _templates()
        .get_template("page.jinja")
        .generate(
            name=name,
            manifest=manifest,
            market=market,
            judgement=judgement,
            notes=backtest.notes,
            currency=currency,
            statistics=statistics,
            holding=holding.statistics,
            seen={"bars": len(span), "profit": profits[seen].sum()},
            unseen=unseen,
            won_share=trades.won_share(backtest.deals, results),
            against_limit=cautions.drawdown_against_limit(backtest, [part.backtest for part in parts], rules),
            wanted_a_position=cautions.wanted_a_position(backtest),
            holding_cut_short=cautions.holding_cut_short(holding),
            held_share=backtest.equity[["long_lots", "short_lots"]].to_numpy().any(axis=1).mean(),
            charges=backtest.deals[["commission", "swap"]].sum().to_dict(),
            headroom=judgement or headroom(market, backtest, parts),
            years=series.monthly(market, profits, seen),
            month_names=calendar.month_abbr[1:],
            statistics_tables=tables.statistics_tables(statistics),
            rules_table=tables.rules_table(rules, currency),
            explanation=explanation_of(manifest) if declared and declared.explanation else None,
            learner_html=learner.html,
            figures=figures,
            style=(FOLDER / "report.css").read_text(encoding="utf-8"),
            scripts=[script.read_text(encoding="utf-8") for script in SCRIPTS],
        )
    )
    with replacing_file(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pieces)


def _seen_span(manifest: Manifest, market: Market, judgement: Judgement | None) -> range:
    """The bars that what traded them was trained on. A walk-forward's final model traded none."""
    if judgement is None:
        return trained_span(market, manifest)
    return trained_span(market, ancestor_of(manifest.settings)) if judgement.seen_bars else range(0)


def _archive_figure(findings: dict[str, Any]) -> dict[str, Any] | None:
    if "noise_archive" not in findings or not findings["archive"]["cells"]:
        return None
    searches = {"searched": findings["archive"], "noise": findings["noise_archive"]}
    return searches | {"needed_evidence": findings["needed_evidence"]}


def _equity_figure(
    market: Market, backtest: Backtest, holding: Backtest, span: range, judgement: Judgement | None
) -> dict[str, Any]:
    times = np.append(market.times, market.times[-1] + np.timedelta64(market.bar_seconds, "s"))
    equity, ends = series.closed_equity(backtest), [span.start, span.stop]
    folds = judgement.folds[1:] if judgement else ()
    return series.curves(
        times,
        policy=equity - backtest.deposit,
        holding=series.closed_equity(holding) - holding.deposit,
        drawdown=series.drawdown_percent(equity, backtest.deposit),
    ) | {
        "seen": {"bars": ends, "times": series.milliseconds(times[ends]).tolist()} if span else None,
        "folds": series.milliseconds([fold.first_tested for fold in folds]).tolist(),
    }


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "money": "{:z,.2f}".format,
        "signed": lambda amount: f"{amount:+,.2f}" if round(amount, 2) else "0.00",
        "share": lambda share: "none" if share is None else f"{share:.1%}",
        "day": "{:%Y-%m-%d}".format,
    }
    environment.globals |= {
        "challenge": challenge,
        "record_columns": RECORD_COLUMNS,
        "record_cells": record_cells,
        "records_of": records_of,
    }
    return environment
