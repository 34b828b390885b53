"""The tester's summary block, recomputed from deals. Names and signs are the terminal's; nothing is rounded
but money. Where the terminal prints 0 for a figure that is undefined, so do we."""

import math

import numpy as np
import pandas as pd

Statistics = dict[str, float]

CLOSING_DIRECTIONS = ("out", "in/out", "out by")
TRANSFER_TYPES = ("balance", "credit")  # money paid in or taken out, which is no result
DAYS_A_YEAR = 365.25
HIGHEST_Z_PROBABILITY_PERCENT = 99.74


def summarise(
    deals: pd.DataFrame, deposit: float, equity: pd.DataFrame | None = None, *, money_digits: int = 2
) -> Statistics:
    """`deals` has no deposit row. The figures that need `equity` come only with it.

    Its columns are `day`, on the trading clock, `equity` at each open, and, where lots follow the equity, the `growth`
    of their size, which the Sharpe ratio leaves out.
    """
    scale = 10**money_digits  # sums are taken in whole cents, so that they are exact
    changes = np.rint(deals[["profit", "swap", "commission"]].to_numpy(float) * scale).sum(axis=1)
    transfers = deals["type"].isin(TRANSFER_TYPES).to_numpy()
    results = np.where(transfers, 0, changes)
    balances = np.rint(deposit * scale) + np.concatenate([[0], results.cumsum()])
    # A trade is one closing deal. It leaves out the entry's commission, which is a gross loss all the same.
    closing = deals["direction"].isin(CLOSING_DIRECTIONS).to_numpy()
    trades, closes_long = results[closing], (deals["type"] == "sell").to_numpy(bool)[closing]
    net_profit = results.sum() / scale
    gross_profit, gross_loss = results[results > 0].sum() / scale, results[results < 0].sum() / scale
    figures = {
        "initial_deposit": float(deposit),
        "net_profit": net_profit,
        "gross_profit": gross_profit,
        "gross_loss": gross_loss,
        "profit_factor": _ratio(gross_profit, abs(gross_loss)),
        "expected_payoff": _ratio(net_profit, len(trades)),
        **_drawdowns("balance", balances, scale),
        "trades": len(trades),
        "deals": int(deals["type"].isin(("buy", "sell")).sum()),
        **_wins_and_losses(trades, closes_long, gross_profit, scale),
        **_streaks(trades, scale),
        **_growth(balances[np.concatenate([[True], closing])] / scale),
    }
    if equity is not None:
        curve = np.concatenate(
            [balances[:1], np.rint(equity["equity"].to_numpy(float) * scale), balances[-1:]]
        )
        figures |= _drawdowns("equity", curve, scale)
        figures["recovery_factor"] = _ratio(net_profit, figures["equity_drawdown_maximal"])
        days = equity["day"].to_numpy()
        daily_cents = by_day(days, open_to_open(curve[0], curve[1:-1], curve[-1]) / equity.get("growth", 1))
        days_a_year = len(daily_cents) * DAYS_A_YEAR / (days[-1] - days[0] + 1)  # those that have bars
        figures["our_sharpe_ratio"] = daily_sharpe_ratio(daily_cents) * math.sqrt(days_a_year)
    return {name: value if isinstance(value, int) else float(value) + 0.0 for name, value in figures.items()}


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def _drawdowns(name: str, cents: np.ndarray, scale: int) -> Statistics:
    peaks = np.maximum.accumulate(cents)
    falls = peaks - cents
    percents = 100 * falls / np.maximum(peaks, 1)
    maximal, relative = falls.argmax(), percents.argmax()
    return {
        f"{name}_drawdown_absolute": (cents[0] - cents.min()) / scale,
        f"{name}_drawdown_maximal": falls[maximal] / scale,
        f"{name}_drawdown_maximal_percent": percents[maximal],
        f"{name}_drawdown_relative": falls[relative] / scale,
        f"{name}_drawdown_relative_percent": percents[relative],
    }


def _wins_and_losses(
    trades: np.ndarray, closes_long: np.ndarray, gross_profit: float, scale: int
) -> Statistics:
    won = trades >= 0  # the terminal counts zero as a win
    wins, losses, longs, shorts = (int(mask.sum()) for mask in (won, ~won, closes_long, ~closes_long))
    return {
        "short_trades": shorts,
        "short_trades_won_percent": _ratio(100 * won[~closes_long].sum(), shorts),
        "long_trades": longs,
        "long_trades_won_percent": _ratio(100 * won[closes_long].sum(), longs),
        "profit_trades": wins,
        "profit_trades_percent": _ratio(100 * wins, len(trades)),
        "loss_trades": losses,
        "loss_trades_percent": _ratio(100 * losses, len(trades)),
        "largest_profit_trade": trades.max(initial=0) / scale,
        "largest_loss_trade": trades.min(initial=0) / scale,
        "average_profit_trade": _ratio(gross_profit, wins),
        "average_loss_trade": _ratio(trades[~won].sum() / scale, losses),
    }


def _streaks(trades: np.ndarray, scale: int) -> Statistics:
    won = trades >= 0
    starts = np.flatnonzero(np.diff(won.astype(np.int8), prepend=-1))
    lengths, amounts = np.diff(starts, append=len(trades)), np.add.reduceat(trades, starts)
    figures: Statistics = {}
    for plural, noun, chosen in (("wins", "profit", won[starts]), ("losses", "loss", ~won[starts])):
        length, amount = np.append(lengths[chosen], 0), np.append(amounts[chosen], 0)
        # Of equally long streaks, the terminal shows the one with more money in it.
        longest, largest = np.where(length == length.max(), abs(amount), -1).argmax(), abs(amount).argmax()
        figures |= {
            f"maximum_consecutive_{plural}": int(length[longest]),
            f"maximum_consecutive_{plural}_money": amount[longest] / scale,
            f"maximal_consecutive_{noun}": amount[largest] / scale,
            f"maximal_consecutive_{noun}_count": int(length[largest]),
            f"average_consecutive_{plural}": math.floor(_ratio(length.sum(), chosen.sum()) + 0.5),
        }
    count, pairs = len(trades), 2 * int(won.sum()) * int((~won).sum())
    z_score = 0.0
    if pairs > count:
        z_score = (count * (len(starts) - 0.5) - pairs) / math.sqrt(pairs * (pairs - count) / (count - 1))
    probability = 100 * math.erf(abs(round(z_score, 2)) / math.sqrt(2))
    return figures | {"z_score": z_score, "z_score_percent": min(probability, HIGHEST_Z_PROBABILITY_PERCENT)}


def _growth(balances: np.ndarray) -> Statistics:
    """`balances` are the deposit, then the balance after each trade."""
    count = len(balances) - 1
    ratios = np.divide(balances[1:], balances[:-1], out=np.zeros(count), where=balances[:-1] != 0)
    figures = {
        "ahpr": _ratio(ratios.sum(), count),
        # The terminal takes a final balance that is not positive as 1.
        "ghpr": ((balances[-1] if balances[-1] > 0 else 1) / max(balances[0], 1e-8)) ** (1 / count)
        if count
        else 0.0,
        "lr_correlation": 0.0,
        "lr_standard_error": 0.0,
    }
    if count > 1 and np.ptp(balances):
        steps, centred = np.arange(count + 1), balances - balances.mean()
        residuals = centred - np.polyval(np.polyfit(steps, centred, 1), steps)
        figures["lr_standard_error"] = math.sqrt(residuals @ residuals / (count - 1))
        # The terminal puts the deposit and the first trade at the same step here, and only here.
        figures["lr_correlation"] = np.corrcoef(np.maximum(steps - 1, 0), centred)[0, 1]
    return figures


def open_to_open(deposit: float, equity: np.ndarray, final_balance: float) -> np.ndarray:
    """Each bar's profit, open positions included, from the `equity` at each open. They add up to the net profit."""
    return np.diff(equity[1:], prepend=deposit, append=final_balance)


def by_day(days: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The sum of the bars' `amounts` on each of the `days` that has a bar."""
    return np.bincount(np.unique(days, return_inverse=True)[1], amounts)


def daily_sharpe_ratio(daily_profits: np.ndarray) -> float:
    """Mean over deviation."""
    return _ratio(daily_profits.mean(), daily_profits.std(ddof=1)) if len(daily_profits) > 1 else 0.0
