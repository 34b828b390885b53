"""The report: one HTML file that needs no network."""

import calendar
import functools
import importlib.resources
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from offline.core.atomic import replacing_file
from offline.judge.runs import LOTS, ModelRun, bar_profits, buy_and_hold, headroom, rules_from_the_start
from offline.judge.shares import daily_move_percent
from offline.judge.shares import shares as shares_of
from offline.judge.split import ancestor_of, trained_span
from offline.judge.verdict import Judgement
from offline.market.basket import Markets
from offline.model.backtest import all_rules_on, members_on
from offline.model.folder import Manifest, Model
from offline.report import cautions, challenge, series, size, tables, trades
from offline.report.causes import deal_causes
from offline.report.drawdowns import worst_drawdowns
from offline.report.explanation import RECORD_COLUMNS, learner_of, record_cells, records_of
from offline.report.shared_rules import listing_of, symbols_in_words
from offline.report.shares import cells as share_cells
from offline.report.shares import most_alike
from offline.report.symbols import symbol_parts
from offline.report.unseen import PartedBacktest
from offline.tester.run import Backtest

FOLDER = Path(__file__).parent
SCRIPTS = (
    importlib.resources.files("plotly") / "package_data" / "plotly.min.js",
    *(FOLDER / f"{name}.js" for name in ("packed", "charts", "phone", "equity", "deals", "candles", "page")),
)


def write_report(
    path: Path,
    model: Model,
    market: Markets,
    backtest: Backtest,
    judgement: Judgement | None = None,
    *,
    name: str,
    parted: PartedBacktest | None = None,
    runs: Sequence[ModelRun] = (),
) -> None:
    """`market` is the bars that `backtest` covers. Without a `judgement` the verdict is the model's.

    `parted` says which runs the backtest is made of, if it is not one. The models of its parts, or else of `runs`,
    tell what caused each deal.
    """
    members, all_rules = members_on(model, market), all_rules_on(market, model)
    manifests, rules = [each.manifest for each in members], all_rules[0]
    parts = parted.parts if parted else (ModelRun.of(market, all_rules, backtest),)
    span = _seen_span(model.manifest, market, judgement)
    holding = buy_and_hold(market, rules_from_the_start(market, runs) if runs else all_rules)
    symbols, common_assumptions = symbol_parts(market, manifests, all_rules, backtest, templates())
    listing, declared = listing_of(members), learner_of(model.manifest)
    causes = deal_causes(parts if parted else runs, None if judgement and judgement.folds else listing)
    shares = judgement.symbols if judgement else shares_of(market, backtest)
    moved_percent = judgement.daily_move_percent if judgement else daily_move_percent(market, backtest)
    drawdowns, results = worst_drawdowns(market, backtest), [each.results for each in symbols]
    figures = {
        "equity": {
            "curves": series.equity_curves(market, backtest, holding),
            "deposit": backtest.deposit,
            "seen": [span.start, span.stop] if span else None,
            "folds": [market.index(fold.first_tested) for fold in judgement.folds[1:]] if judgement else [],
            "drawdowns": [(each.peak, each.trough, each.worst_symbol) for each in drawdowns],
        },
        "habits": series.habits(market, backtest, results) if backtest.statistics["trades"] else {},
        "symbols": [each.symbol for each in market.markets],
        "busiest": int(np.argmax([len(each.deals) for each in backtest.parts])),
        "correlations": [each.correlations for each in shares],
    }
    page = templates().get_template("page.jinja")
    pieces = page.generate(
        name=name,
        manifest=model.manifest,
        market=market,
        symbols=symbols,
        shares=shares,
        judgement=judgement,
        notes=backtest.notes,
        currency=market.currency,
        rules=rules,
        statistics=backtest.statistics,
        compounds=backtest.compounds,
        holding=holding.statistics,
        drawdowns=drawdowns,
        risk_in_words=size.risk_in_words(rules, moved_percent, market.currency),
        won_share=trades.won_share(pd.concat(each.deals for each in backtest.parts), np.concatenate(results)),
        against_limit=cautions.drawdown_against_limit(backtest, [part.backtest for part in parts], rules),
        faded=_faded(market, backtest, parted, span),
        holding_cut_short=cautions.holding_cut_short(holding),
        held_share=(
            market.added_up(own.equity[LOTS].to_numpy().any(axis=1) for own in backtest.parts) > 0
        ).mean(),
        wanted_a_position=cautions.wanted_a_position(backtest),
        charges=backtest.deals[["commission", "swap"]].sum().to_dict(),
        headroom=judgement or headroom(market, backtest, parts),
        statistics_tables=tables.statistics_tables(backtest.statistics),
        common_assumptions=common_assumptions,
        explanation=listing.explanation if declared and declared.explanation else None,
        has_causes=bool(causes),
        figures=figures,
        own_figures=(each.figures(market, backtest, causes.get(each.market.symbol)) for each in symbols),
        style=(FOLDER / "report.css").read_text(encoding="utf-8"),
        scripts=[script.read_text(encoding="utf-8") for script in SCRIPTS],
        **_results_by_period(market, [part.backtest for part in parts], parted, span),
    )
    with replacing_file(path) as draft, draft.open("w", encoding="utf-8", errors="replace") as file:
        file.writelines(pieces)


def _seen_span(manifest: Manifest, market: Markets, judgement: Judgement | None) -> range:
    """The bars that what traded them was trained on. A walk-forward's final model traded none."""
    if judgement is None:
        return trained_span(market, manifest)
    return trained_span(market, ancestor_of(manifest.settings)) if judgement.seen_bars else range(0)


def _results_by_period(
    market: Markets, parts: Sequence[Backtest], parted: PartedBacktest | None, span: range
) -> dict[str, Any]:
    seen = np.zeros(len(market), bool)
    seen[span.start : span.stop] = True
    profits = np.concatenate([bar_profits(part) for part in parts])
    unseen = {"bars": len(market) - len(span), "profit": profits[~seen].sum()}
    if parted:
        tested = parted.unseen
        unseen = {
            "bars": len(tested.market) if tested else 0,
            "profit": tested.backtest.statistics["net_profit"] if tested else 0.0,
        }
    months = series.by_period(market, parts, seen, "M")
    return {
        "seen": {"bars": len(span), "profit": profits[seen].sum()},
        "unseen": unseen,
        "months": months,
        "years": series.by_period(market, parts, seen, "Y"),
        "marked_months": series.best_and_worst(months),
    }


def _faded(market: Markets, backtest: Backtest, parted: PartedBacktest | None, span: range) -> str | None:
    if parted and parted.unseen:
        return cautions.faded(parted.unseen.market, parted.unseen.backtest)
    return None if span else cautions.faded(market, backtest)


@functools.cache
def templates() -> jinja2.Environment:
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
        "month_names": calendar.month_abbr[1:],
        "record_columns": RECORD_COLUMNS,
        "record_cells": record_cells,
        "records_of": records_of,
        "share_cells": share_cells,
        "symbols_in_words": symbols_in_words,
        "most_alike": most_alike,
        "shifts_against_timing": cautions.shifts_against_timing,
    }
    return environment
