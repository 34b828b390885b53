"""What `train`, `validate`, `backtest` and `demo` share: where a run goes, and how its result reads."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from bridge.cli.help import option
from bridge.cli.output import emit, quoted
from offline.core import atomic
from offline.learn.shared.settings import Settings
from offline.model.folder import REPORT_FILE

if TYPE_CHECKING:
    from offline.core.rules import Rules
    from offline.judge.verdict import Judgement
    from offline.market.basket import Markets
    from offline.tester.run import Backtest
    from offline.workflows.result import Result

MODELS = Path("models")
SHOWN_RULES = 2
ModelOut = Annotated[Path | None, option("A new folder for the model", "an unused name in models/")]


def check_out(out: Path | None, home: Path) -> Path:
    """Refuse a bad --out before the work, not after it. Gives the folder that the new one will be in."""
    if out:
        atomic.require_vacant(out)
    parent = out.resolve().parent if out else home
    atomic.require_writable(parent)
    return parent


@contextmanager
def destination(out: Path | None, home: Path, market: "Markets") -> Iterator[Path]:
    """`out`, or an unused name in `home`, which is given up again if nothing gets written there."""
    folder = out or _claim(home, market)
    try:
        yield folder
    finally:
        if not out:
            with suppress(OSError):
                folder.rmdir()


def _claim(home: Path, market: "Markets") -> Path:
    """An unused name, claimed as an empty folder so that runs that end together do not both take it."""
    while True:
        folder = atomic.unused(
            home / re.sub(r"[^\w-]", "_", f"{market.symbol.replace(', ', ' ')}_{market.timeframe}")
        )
        try:
            folder.mkdir(parents=True)
        except FileExistsError:
            if not folder.exists():
                raise
        else:
            return folder


def check_model_out(out: Path | None) -> Path:
    """Gives the folder that will hold the model's."""
    from offline.judge import ledger

    home = check_out(out, MODELS)
    ledger.require_usable(None, [home])
    return home


def period(market: "Markets") -> str:
    dates = f"{market.time(0):%Y-%m-%d} to {market.time(-1):%Y-%m-%d}"
    return f"{len(market):,} bars of {market.symbol} {market.timeframe}, {dates}"


def table(rows: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (f"  {name:<22}{value}" for name, value in rows)


def figures(statistics: dict[str, Any], currency: str) -> Iterator[tuple[str, str]]:
    yield "Net profit", f"{statistics['net_profit']:,.2f} {currency}"
    yield "Trades", f"{statistics['trades']:,}"
    if statistics["trades"]:
        yield (
            "Profit factor",
            f"{statistics['profit_factor']:.2f}" if statistics["gross_loss"] else "no losses",
        )
        yield "Sharpe ratio", f"{statistics['our_sharpe_ratio']:.2f}"
        yield "Equity drawdown", f"{statistics['equity_drawdown_maximal']:,.2f} {currency}"


def _comparisons(judgement: "Judgement") -> Iterator[tuple[str, str]]:
    if typed := judgement.as_typed:
        sharpe = f", Sharpe ratio {typed.sharpe_ratio:.2f}" if typed.trades else ""
        yield (
            "Your rule as typed",
            f"{typed.net_profit:,.2f} {judgement.currency}, {typed.trades:,} trades{sharpe}",
        )
    amounts = {"From scratch": judgement.scratch_profit, "Buy and hold": judgement.buy_and_hold_profit}
    if judgement.trades:
        amounts |= {
            "Shifted in time": judgement.shifted_profit,
            "Doubled costs": judgement.doubled_costs_profit,
            "One bar late": judgement.delayed_profit,
        }
    if judgement.without_limits:
        amounts["Without the limits"] = judgement.without_limits.net_profit
    amounts |= {f"Seed {seed}": profit for seed, profit in judgement.seed_profits.items()}
    for name, amount in amounts.items():
        if amount is not None:
            yield name, f"{amount:,.2f} {judgement.currency}"
    if (spread := judgement.break_even_spread_points) is not None:
        paid = f"{judgement.spread_points:.1f}"
        yield "Break-even spread", f"{spread:.1f} points; {paid} paid" if spread > 0 else "loses even at 0"
    if judgement.overfitting_probability is not None:
        yield "Overfitting chance", f"{judgement.overfitting_probability:.0%}"
    yield "Runs on these dates", f"{judgement.trials:g}"


def account_lines(market: "Markets", backtest: "Backtest", rules: "Rules") -> Iterator[str]:
    """Of unseen bars: each symbol's part, the size if it is by risk, and a profit that has faded."""
    from offline.judge.shares import daily_move_percent, shares
    from offline.report import cautions, size
    from offline.report.shares import lines

    yield from lines(shares(market, backtest))
    risk = size.risk_in_words(rules, daily_move_percent(market, backtest), market.currency)
    yield from filter(None, (risk, cautions.faded(market, backtest)))


def _choice(settings: dict[str, Any]) -> str:
    return "".join(f", {name}={value}" for name, value in settings.items())


def _rule_lines(result: "Result", folder: Path) -> Iterator[str]:
    from offline.report.explanation import learner_of
    from offline.report.shared_rules import listing_of, symbols_in_words

    members = result.model.members
    told = listing_of(members).explanation
    if told.rules or told.candidates or result.judgement.as_typed:
        yield f"{'After the refit: ' * bool(result.judgement.folds)}{told.summary}"
        for number, rule in enumerate(told.rules[:SHOWN_RULES], 1):
            on = f"On {symbols_in_words(rule, len(members))}: " if len(members) > 1 else ""
            yield f"  {number}. {on}{rule['text']}"
        learner = learner_of(result.model.manifest)
        if learner and learner.is_the_rule:  # what else ends its positions, which the trader did not type
            yield from (f"  {note}" for note in told.notes)
        yield f"  More: goexplore explain {quoted(folder)}"


def result_lines(result: "Result", folder: Path) -> Iterator[str]:
    from offline.report import challenge

    judgement, manifest = result.judgement, result.model.manifest
    yield f"Verdict: {result.verdict.upper()}"
    yield from (f"  {reason}" for reason in (*judgement.reasons, *result.backtest.notes))
    yield f"{'Tested' if judgement.seen_bars else 'Held out'}: {period(result.held_out)}"
    yield from table([*figures(result.statistics, judgement.currency), *_comparisons(judgement)])
    for number, fold in enumerate(judgement.folds, 1):
        dates = f"{fold.first_tested:%Y-%m-%d} to {fold.last_tested:%Y-%m-%d}"
        outcome = f"{fold.net_profit:,.2f} {judgement.currency}, {fold.trades:,} trades"
        yield from table([(f"Fold {number}", f"{dates}: {outcome}{_choice(fold.choice)}")])
    if judgement.folds:
        refit = Settings.of(manifest.settings)
        varied = [name for fold in judgement.folds for name in fold.choice]
        final = _choice(refit.values_of(varied))
        yield from table([("Refit", f"on all bars{final}")])
    yield from account_lines(result.held_out, result.backtest, manifest.rules)
    yield from challenge.lines(judgement, manifest.rules.profit_target_percent)
    yield from _rule_lines(result, folder)
    yield f"The model, trained up to {manifest.last_trained:%Y-%m-%d}, is in {folder}"
    yield f"The report, with {len(manifest.assumptions)} assumptions to check, is {folder / REPORT_FILE}"


def next_step(result: "Result", folder: Path) -> str:
    """Only a model that has shown an edge is sent on to `deploy`."""
    from offline.report.explanation import learner_of

    if result.model.manifest.practice:
        return "These bars are made up, so it never trades a real account. Next: goexplore sync EURUSD"
    if result.verdict == "too little data":
        return "Do not trade it: it is untested. Next: do what the verdict says above, and run this again."
    if result.verdict == "edge":
        if result.judgement.folds:
            return f"Try it on a demo account first. Next: goexplore deploy {quoted(folder)}"
        return (
            "Next: the same command with `validate` in place of `train`, which tests more bars and ends with a model "
            f"that is trained up to the last one. To try this one on a demo account: goexplore deploy {quoted(folder)}"
        )
    lead = "Do not trade it." if result.judgement.trades else "There is nothing to trade."
    more = "more history" if len(result.held_out.markets) > 1 else "several symbols with --symbol A,B,C"
    learner, idea = learner_of(result.model.manifest), "test an idea of your own with --long"
    if learner and learner.is_the_rule:
        idea = "try another rule" if result.judgement.folds else "let `validate --vary` choose its numbers"
    return f"{lead} Next: give {more}, or {idea}. Each try on these dates raises the bar."


def result_json(result: "Result", folder: Path) -> dict[str, Any]:
    return {
        "verdict": result.verdict,
        "reasons": result.judgement.reasons,
        "statistics": result.statistics,
        "judgement": result.judgement.summary(),
        "notes": result.backtest.notes,
        "assumptions": result.model.manifest.assumptions,
        "path": folder,
        "report": folder / REPORT_FILE,
    }


def save_and_show(result: "Result", out: Path | None, as_json: bool) -> None:
    with destination(out, MODELS, result.held_out) as folder:
        saved = result.save(folder)
    emit(as_json, result_json(saved, folder), [*result_lines(saved, folder), next_step(saved, folder)])
