"""What `reconcile` finds in a report or a log, for a program and for a person."""

import dataclasses
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.reconcile.books import check_books
from bridge.reconcile.cells import require_small, shown_name
from bridge.reconcile.log import Log, is_log, joined, read_log
from bridge.reconcile.mismatch import Mismatch
from bridge.reconcile.report import EMPTY_THOUGH_TRADED, REMEDY, Report, read_report
from bridge.reconcile.summary import compare_summary, printed_value
from offline.core.errors import UserError
from offline.tester.statistics import Statistics, summarise

if TYPE_CHECKING:
    from bridge.reconcile.comparison import Comparison
    from offline.market.basket import Markets
    from offline.model.folder import Model

MISMATCHES_SHOWN = 20
HEADLINE = (
    "trades",
    "profit_trades_percent",
    "net_profit",
    "gross_profit",
    "gross_loss",
    "profit_factor",
    "balance_drawdown_maximal",
)
# Figures for which no real report shows what the terminal does with transfers or separately booked charges.
UNCONFIRMED = ("balance_drawdown", "ahpr", "ghpr", "lr_", "deals", "recovery_factor")
UNCONFIRMED_WITH_CHARGES = (*UNCONFIRMED, "gross_", "profit_factor", "average_profit")


@dataclass(frozen=True)
class Reconciliation:
    source: str
    """What was read, in words."""
    statistics: Statistics
    mismatches: list[Mismatch] = field(default_factory=list)
    checked: list[str] = field(default_factory=list)
    """The printed figures that equal the recomputed ones."""
    notes: list[str] = field(default_factory=list)
    comparison: "Comparison | None" = None

    @property
    def outcome(self) -> str:
        if self.mismatches:
            return "mismatch"
        if self.comparison:
            return self.comparison.outcome
        return "consistent" if self.checked and self.statistics["deals"] else "nothing compared"

    def as_json(self) -> dict[str, Any]:
        result: dict[str, Any] = {"outcome": self.outcome} | dataclasses.asdict(self)
        if comparison := result["comparison"]:
            differences = comparison.pop("differences")
            result["mismatches"] += differences
            comparison["first_divergence"] = differences[0] if differences else None
            for own in comparison["symbols"].values():  # both are in the portfolio's lists
                del own["differences"], own["notes"], own["symbols"]
            result["notes"] += comparison.pop("notes")
        return result

    def lines(self) -> Iterator[str]:
        yield f"{self.source}, recomputed from its deals:"
        yield from (f"  {name:<26}{round(self.statistics[name], 2):>14,}" for name in HEADLINE)
        if self.mismatches:
            yield f"Mismatches: {len(self.mismatches):,}."
            yield from (f"  {mismatch.message}" for mismatch in self.mismatches[:MISMATCHES_SHOWN])
            if len(self.mismatches) > MISMATCHES_SHOWN:
                yield "  --json lists the rest."
        elif not self.statistics["deals"]:
            yield "There are no deals." if self.comparison else "There are no deals: nothing compared."
        elif self.checked:
            yield f"No mismatch: {len(self.checked)} printed figures follow from the deals, and the deals add up."
        elif not self.comparison:
            yield "Nothing compared. With --model, these deals are compared with the replica's."
        yield from self.notes
        if self.comparison:
            yield from _comparison_lines(self.comparison)


def read(path: Path) -> Report | Log:
    # Errors name the file here, because its path can hold the account number.
    try:
        require_small(path, path.stat().st_size)
        return read_log(path) if is_log(path) else read_report(path)
    except OSError as error:
        raise UserError(f"Cannot read {shown_name(path)}: {error.strerror}. {REMEDY}") from None


def reconcile(source: Report | Log | Sequence[Log]) -> Reconciliation:
    """Several logs are those of one account's symbols."""
    if not isinstance(source, Report):
        logs = _as_logs(source)
        log, title = joined(logs), f"The EA's {len(logs)} logs" if len(logs) > 1 else "The EA's log"
        notes = [*log.notes, *_idle_notes(log)]
        return Reconciliation(title, summarise(log.events("deal"), log.deposit), notes=notes)
    statistics = summarise(source.deals, source.deposit, money_digits=source.money_digits)
    if (drawdown := printed_value(source.printed.get("equity_drawdown_maximal", "0"))) > 0:
        statistics["recovery_factor"] = statistics["net_profit"] / drawdown  # the drawdown itself needs ticks
    checked, of_summary = compare_summary(source.printed, statistics, source.money_digits)
    mismatches, notes = check_books(source)
    if source.summary_has_trades and not source.deals["type"].isin(("buy", "sell")).any():
        mismatches.insert(0, Mismatch("deals", f"The report {EMPTY_THOUGH_TRADED}. Save it again."))
    if others := set(source.deals["type"]) - {"buy", "sell"}:
        unconfirmed = UNCONFIRMED if others == {"balance"} else UNCONFIRMED_WITH_CHARGES
        if doubtful := [mismatch.name for mismatch in of_summary if mismatch.name.startswith(unconfirmed)]:
            of_summary = [mismatch for mismatch in of_summary if mismatch.name not in doubtful]
            notes.append(
                f"Not checked, because how the terminal counts {' and '.join(sorted(others))} deals in them is not "
                f"known: {', '.join(doubtful)}."
            )
    if unread := [name for name in HEADLINE if name not in source.printed]:
        notes.append(f"Not checked, because they were not found in the summary: {', '.join(unread)}.")
    others = set(source.deals["symbol"]) - {"", source.symbol}
    symbols = f"{source.symbol} and {len(others)} more" if others else source.symbol
    title = f"Tester report of {symbols} {source.timeframe}, {source.start:%Y-%m-%d} to {source.end:%Y-%m-%d}"
    return Reconciliation(title, statistics, mismatches + of_summary, checked, notes)


def _idle_notes(log: Log) -> list[str]:
    """For a log without a deal: whether the EA wanted one."""
    decisions, reasons = log.events("decision"), log.events("refusal")["comment"]
    wanted = int((decisions["long_units"] + decisions["short_units"] > 0).sum())
    if len(log.events("deal")) or not wanted:
        return []
    decided = f"The EA decided to trade in {wanted:,} of {len(decisions):,} bars"
    if len(reasons):
        return [f"{decided} and made no deal. The reason that it logged most often: {reasons.mode()[0]}."]
    return [f"{decided} and sent no order. It logged no reason; the terminal's Experts tab may have one."]


def _as_logs(given: Log | Sequence[Log] | None) -> list[Log]:
    return [given] if isinstance(given, Log) else list(given or ())


def reconcile_with(
    source: Report | Log | Sequence[Log],
    model: "Model",
    market: "Markets",
    log: Log | Sequence[Log] | None = None,
) -> Reconciliation:
    """Also compare with the replica. `log` is what the EA wrote during the test that `source` reports.

    A portfolio has a log for each symbol.
    """
    from bridge.reconcile.comparison import compare
    from bridge.reconcile.terminal_run import logs_by_symbol

    if isinstance(source, Report):
        return dataclasses.replace(
            reconcile(source), comparison=compare(model, market, source, _as_logs(log))
        )
    if not (logs := list(logs_by_symbol(model, market, _as_logs(source)).values())):
        return reconcile(source)
    return dataclasses.replace(reconcile(logs), comparison=compare(model, market, None, logs))


def _comparison_lines(comparison: "Comparison") -> Iterator[str]:
    deals, decisions = comparison.deals, comparison.decisions
    yield ""
    yield f"Against the replica, {comparison.first} to {comparison.last}: {comparison.outcome.upper()}."
    yield f"  {'':<12}{'terminal':>14}{'replica':>14}"
    yield f"  {'deals':<12}{deals['terminal']:>14,}{deals['replica']:>14,}   ({deals['both']:,} in both)"
    for name, amount in comparison.money["terminal"].items():
        yield f"  {name:<12}{amount:>14,.2f}{comparison.money['replica'][name]:>14,.2f}"
    if decisions["compared"]:
        yield f"{decisions['same']:,} of {decisions['compared']:,} logged decisions are the replica's."
    width = max(map(len, comparison.symbols), default=0)
    for symbol, own in comparison.symbols.items():
        counts = "{terminal:,} deals, the replica {replica:,}, {both:,} in both".format_map(own.deals)
        yield f"  {symbol:<{width}}  {own.outcome}: {counts}"
    for number, difference in enumerate(comparison.differences[:MISMATCHES_SHOWN]):
        heading = "Also" if number else "First divergence"
        yield f"{heading} (likely cause: {difference.name}; {difference.count:,} in all). {difference.message}"
    if len(comparison.differences) > MISMATCHES_SHOWN:
        yield "--json lists the rest."
    for symbol, own in comparison.symbols.items():
        if own.specification or any(own.slippage.values()):
            yield f"{symbol}:"
            yield from (
                f"  {line}" for line in _cost_lines(own, f"the file of {symbol}'s terms, beside its bars")
            )
    if not comparison.symbols:
        yield from _cost_lines(comparison, "the file that --spec names")
    yield from comparison.notes


def _cost_lines(comparison: "Comparison", terms_file: str) -> Iterator[str]:
    if slippage := comparison.slippage:
        yield (
            f"Slippage against the replica: {slippage['mean_points']:g} points a deal, {slippage['worst_points']:g} "
            f"at worst, {slippage['cost']:,.2f} in all ({slippage['cost_per_lot']:,.2f} a lot in and out)."
        )
    if comparison.specification:
        yield f"To make the costs agree, put these lines in {terms_file}:"
        yield from (f"  {name} = {json.dumps(value)}" for name, value in comparison.specification.items())
    points = slippage.get("points_to_charge", 0)
    if points > 0 and "typical_cost_points" not in comparison.specification:
        yield (
            f"To charge the slippage in backtests too, put `slippage_points = {points:g}` in {terms_file}, or give "
            f"train and validate --slippage-points {points:g}."
        )
