"""What is wrong with a history: what refuses it, what training leaves out, and what is only reported."""

import weakref
from dataclasses import replace

import numpy as np
import pandas as pd

from offline.core.errors import UserError
from offline.core.timeframe import DAY, HOUR, SECONDS
from offline.history.catalogue import usual_price
from offline.history.clock_changes import misfit
from offline.history.filler import find_filler
from offline.history.history import History, prices_of, seconds_of
from offline.history.misplaced import require_bars_in_place
from offline.history.opens import findings_on_opens
from offline.history.runs import run_lengths

WILD_RATIO = 7.0
"""No market moves by this factor in a bar, and a misplaced decimal mark moves a price by more."""
ROUNDING = 1e-9
REEXPORT = "Export the bars again, and do not save them from a spreadsheet."

Unusable = tuple[np.ndarray, list[str]]
"""Which bars training leaves out, and a sentence for each reason."""
_searched: dict[tuple[int, str, float], tuple[pd.DataFrame, Unusable]] = {}
"""The bars as they were when searched, and what was found."""


def _apart(one: np.ndarray, other: np.ndarray | float, ratio: float = WILD_RATIO) -> np.ndarray:
    return (one > 0) & (other > 0) & ((one > ratio * other) | (other > ratio * one))


def _disordered(bars: pd.DataFrame) -> np.ndarray:
    opens, highs, lows, closes = prices_of(bars)
    highest, lowest = highs * (1 + ROUNDING), lows * (1 - ROUNDING)
    in_order = (highest >= opens) & (highest >= closes) & (lowest <= opens) & (lowest <= closes)
    return ~(in_order & (lows > 0))


def _wild(bars: pd.DataFrame) -> np.ndarray:
    opens, highs, lows, closes = prices_of(bars)
    highest = max(prices.max() for prices in (opens, highs, lows, closes))
    lowest = min(prices.min() for prices in (opens, highs, lows, closes))
    if highest <= WILD_RATIO * lowest:
        return np.zeros(len(bars), bool)
    jumps = _apart(closes[1:], closes[:-1])
    lone = np.append(False, jumps) & np.append(jumps, False)
    return lone | _apart(highs, lows) | _apart(opens, closes) | _apart(opens, highs)


def _usual_gap(ends: np.ndarray, starts: np.ndarray) -> float:
    """From one bar's end to the next one's start."""
    return float(np.median(abs(starts[1:] - ends[:-1])))


def require_sound_prices(bars: pd.DataFrame, symbol: str) -> None:
    """Refuse prices that are wrong throughout, where leaving some bars out would mend nothing."""
    opens, _, _, closes = prices_of(bars)
    usual = usual_price(symbol)
    if usual and (off := _apart(closes, usual)).mean() > 0.02:
        example = f"{closes[off.argmax()]:g} at {bars.time.iloc[off.argmax()]}, where {symbol} trades near {usual:.4g}"
        in_points = off.all() and abs(closes - np.rint(closes)).max() < 1e-6 and not _wild(bars).any()
        cause = (
            f"are in whole points: {example}. Put the decimal mark back, by dividing them by a power of ten."
            if in_points
            else f"look mangled: {example}. A spreadsheet may have moved the decimal mark. {REEXPORT}"
        )
        raise UserError(f"Its prices {cause} If they are another symbol's, name it.")
    if (wild := _wild(bars)).sum() > max(0.01 * len(bars), 2):
        raise UserError(
            f"Its prices look mangled: {wild.sum():,} bars jump about tenfold or more, the first at "
            f"{bars.time.iloc[wild.argmax()]}, as when a decimal mark is moved or columns are shifted. {REEXPORT}"
        )
    if _disordered(bars).mean() > 0.3:
        raise UserError(
            "Many of its bars are impossible, with a high below or a low above the other prices. Check the "
            "names and order of the columns (open, high, low, close), and that the rows are bars, not ticks."
        )
    if len(bars) > 50 and _usual_gap(closes, opens) > 5 * _usual_gap(opens, closes):
        raise UserError("Its open and close columns look swapped. Give the columns their right names.")


def _coarse(bars: pd.DataFrame, step: int) -> np.ndarray:
    """Daily or hourly bars, which the terminal serves where it has nothing finer."""
    seconds, coarse = seconds_of(bars), np.zeros(len(bars), bool)
    pause = np.diff(seconds, append=seconds[-1] + step)
    if step >= DAY:
        return coarse
    midnight = seconds % DAY == 0
    coarse |= run_lengths((pause >= 23 * HOUR) & (midnight | (step <= HOUR))) >= 3
    if step < HOUR:
        coarse |= run_lengths((pause >= HOUR) & (seconds % HOUR == 0)) >= 12
    follows_daily = np.append(False, coarse[:-1]) & midnight & (pause > step)
    return coarse | follows_daily | _whole_days(bars, step)


def _whole_days(bars: pd.DataFrame, step: int) -> np.ndarray:
    """Midnight bars that carry the whole day's volume and range, and so give away its later prices."""
    seconds, whole, suspects = seconds_of(bars), np.zeros(len(bars), bool), []
    (_, highs, lows, _), volumes = prices_of(bars), bars.tick_volume.to_numpy()
    rows = np.flatnonzero((seconds[:-1] % DAY == 0) & (volumes[:-1] > 2 * volumes[1:]))
    for row, stop in zip(rows, np.searchsorted(seconds, seconds[rows] + DAY), strict=True):
        rest = slice(row + 1, stop)
        if stop - row <= 4:
            continue
        busiest_of_rest = volumes[rest].max()
        if busiest_of_rest == 0 or volumes[row] <= 2 * busiest_of_rest:
            continue
        high, low = highs[rest].max(), lows[rest].min()
        if seconds[row + 1] - seconds[row] > max(step, HOUR):
            whole[row] = True
        elif min(highs[row], high) - max(lows[row], low) > 0.7 * (high - low):
            suspects.append(row)
            names_extreme = min(abs(highs[row] - high), abs(lows[row] - low)) <= 0.05 * (high - low)
            whole[row] = names_extreme and volumes[row] >= 0.8 * volumes[rest].sum()
    # News at midnight makes one wide, busy bar too. A feed's fault comes back within days.
    later, earlier = np.array(suspects[1:], int), np.array(suspects[:-1], int)
    recurs = seconds[later] - seconds[earlier] <= 4 * DAY
    whole[later[recurs]] = whole[earlier[recurs]] = True
    return whole


def _find_unusable(bars: pd.DataFrame, timeframe: str, point: float) -> Unusable:
    step = SECONDS[timeframe]
    flat, repeated, interpolated = find_filler(bars, step, point)
    impossible = _disordered(bars) | _wild(bars)
    faults = {
        "Impossible bars: {} have prices out of order, not positive or wildly off": impossible,
        f"Daily bars inside {timeframe} history: {{}} span more than their timeframe": _coarse(bars, step),
        "Filler: {} flat bars stand where nothing was traded": flat,
        "Repeated bars: {} are copies of a neighbour, at prices that were not on offer then": repeated,
        "Interpolated bars: {} lie on the line between their neighbours and give away the next": interpolated,
    }
    notes = [
        f"{text.format(f'{rows.sum():,}')}, {_period(bars, rows)}. Training leaves them out."
        for text, rows in faults.items()
        if rows.any()
    ]
    return np.logical_or.reduce(list(faults.values())), notes


def unusable(history: History) -> Unusable:
    """Reading needs this for the clock, and the audit needs it again, so it is kept as long as the bars are."""
    bars, timeframe, point = history.bars, history.timeframe, history.specification.point
    key = (id(bars), timeframe, point)
    if key not in _searched or not _searched[key][0].equals(bars):
        _searched[key] = bars.copy(deep=False), _find_unusable(bars, timeframe, point)
        weakref.finalize(bars, _searched.pop, key, None)
    return _searched[key][1]


def usable(history: History) -> History:
    """`history` without the bars that training cannot use; its `notes` say which."""
    if history.bars.empty:
        return history
    dropped, notes = unusable(history)
    if dropped.all():
        raise UserError(
            f"None of the {history.symbol} bars can be used. {' '.join(notes)} Export them again."
        )
    if notes:
        kept = history.bars[~dropped].reset_index(drop=True)
        history = replace(history, bars=kept, notes=(*history.notes, *notes))
    require_bars_in_place(history)
    return history


def _period(bars: pd.DataFrame, rows: np.ndarray) -> str:
    first, last = (f"{time:%Y-%m-%d}" for time in bars.time.iloc[np.flatnonzero(rows)[[0, -1]]])
    return f"on {first}" if first == last else f"from {first} to {last}"


def _spares_weekdays(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Whether each pause has its middle in a weekend, and covers no weekday whole or nearly, on any clock."""
    a_day_in = starts + DAY - HOUR
    first, stop, middle = (
        (seconds // DAY).astype("datetime64[D]")
        for seconds in (a_day_in, np.maximum(ends, a_day_in), (starts + ends) // 2)
    )
    return (np.busday_count(first, stop) == 0) & ~np.is_busday(middle)


def _gaps(bars: pd.DataFrame, step: int) -> list[str]:
    """Pauses of over an hour that do not recur, as weekends and nightly closes do."""
    seconds = seconds_of(bars)
    rows = np.flatnonzero(np.diff(seconds) - step > HOUR)
    starts, ends = seconds[rows] + step, seconds[rows + 1]
    weekend = (ends - starts >= DAY) & _spares_weekdays(starts, ends)
    pauses = pd.DataFrame({"hour": starts % DAY // HOUR, "length": (ends - starts) // HOUR})
    alike = pauses.groupby(["hour", "length"]).hour.transform("size").to_numpy()
    months = (seconds[-1] - seconds[0]) / DAY / 30
    nightly = (ends - starts < DAY) & (alike > max(months, 3))
    odd = np.flatnonzero(~weekend & ~nightly)
    if not len(odd):
        return []
    longest = odd[(ends - starts)[odd].argmax()]
    return [
        f"Gaps: {len(odd):,} besides weekends and regular closes, holidays included. The longest is "
        f"{(ends - starts)[longest] / HOUR:,.0f} hours, after {bars.time.iloc[rows[longest]]}."
    ]


def _spreads(bars: pd.DataFrame, step: int) -> list[str]:
    spreads, findings = bars.spread.to_numpy(), []
    if (zero := spreads <= 0).any():
        findings.append(
            f"Zero or missing spread: {zero.sum():,} of {len(bars):,} bars, {_period(bars, zero)}. "
            "They are charged an assumed cost; trading is never free."
        )
    steady = run_lengths(np.append(False, np.diff(spreads) == 0) & ~zero) + 1
    twenty_days_or_all = min(20 * DAY // step, len(bars))
    if (stuck := steady >= max(twenty_days_or_all, 50)).any():
        findings.append(
            f"Fixed or placeholder spread: it never changes over {stuck.sum():,} bars, {_period(bars, stuck)}. "
            "Real costs may have been different."
        )
    return findings


def _clock(history: History) -> list[str]:
    changes = misfit(history.bars.time, history.symbol, history.timeframe, history.clock)
    findings = [changes.finding] if changes else []
    if changes and changes.unsettles:
        status = " is assumed. Give the right one with --clock, or keep to one clock's bars with --from"
    elif history.clock_assumed:
        status = " is assumed, as the bars do not settle it. Set it with --clock"
    else:
        status = ", outside those weeks" if changes else ""
    return [*findings, f"Clock: {history.clock}{status}."]


def audit(history: History) -> list[str]:
    """Everything that a trader should know about these bars, a sentence or two each."""
    sound, step = usable(history), SECONDS[history.timeframe]
    bars = sound.bars
    findings = [*sound.notes, *_gaps(bars, step), *_spreads(bars, step), *findings_on_opens(sound)]
    if step < DAY:
        phases = pd.Series(seconds_of(bars) % min(step, HOUR))
        if (off := (phases != phases.mode()[0]).to_numpy()).any():
            findings.append(
                f"Off the {history.timeframe} grid: {off.sum():,} bars, {_period(bars, off)}. They are kept."
            )
    opens, _, _, closes = prices_of(bars)
    if (jumps := np.append(False, _apart(opens[1:], closes[:-1], 1.4))).any():
        findings.append(
            f"Jumps: {jumps.sum():,} bars open over 40% away from the last close, {_period(bars, jumps)}. "
            "If that is a split or a change of contract, train on one side of it."
        )
    return findings + _clock(sound)
