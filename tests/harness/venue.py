"""A market in the terminal's own terms: its properties, sessions and bars."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from offline.core.clock import ZONES
from offline.core.specification import WEEKDAYS
from offline.core.timeframe import DAY, SECONDS
from offline.market import costs

RATES = np.dtype(
    {
        "names": ["time", "open", "high", "low", "close", "tick_volume", "spread", "real_volume"],
        "formats": ["i8", "f8", "f8", "f8", "f8", "i8", "i4", "i8"],
    },
    align=True,
)
ACCOUNT_NUMBER = 51_234_567
DEFAULTS = {
    "MQL_OPTIMIZATION": False,
    "MQL_VISUAL_MODE": False,
    "MQL_TRADE_ALLOWED": True,
    "TERMINAL_CONNECTED": True,
    "TERMINAL_TRADE_ALLOWED": True,
    "TERMINAL_NOTIFICATIONS_ENABLED": True,
    "TERMINAL_MAXBARS": 1_000_000,
    "TERMINAL_DATA_PATH": "C:\\Terminal",
    "SERIES_SYNCHRONIZED": True,
    "ACCOUNT_LOGIN": ACCOUNT_NUMBER,
    "ACCOUNT_SERVER": "Harness-Demo",
    "ACCOUNT_TRADE_MODE": "ACCOUNT_TRADE_MODE_DEMO",
    "ACCOUNT_CURRENCY_DIGITS": 2,
    "ACCOUNT_MARGIN_SO_MODE": "ACCOUNT_STOPOUT_MODE_PERCENT",
    "SYMBOL_TRADE_EXEMODE": "SYMBOL_TRADE_EXECUTION_MARKET",
    "SYMBOL_FILLING_MODE": 2,
    "SYMBOL_TRADE_STOPS_LEVEL": 0,
    "closed": False,
    "conversion_factor": 1,  # on the rates at which the broker converts a cross
    "has_no_quote": False,
    "trade_is_disabled": False,
    "valuation_fails": False,  # OrderCalcProfit and OrderCalcMargin
    "disk_full": False,
    "account_is_loading": False,
    "positions_are_loading": False,
    "drops_stops": False,  # those that come with an order
    "refuses_stops_with_orders": False,
    "refuses_stops_later": False,
    "withheld_bars": 0,  # the oldest bars, not downloaded yet; each Sleep halves their number
    "withheld_ticks": 0,  # how many requests for ticks time out
    "withheld_deals": 0,  # the newest deals, not in the history yet
    "history_fails": False,  # that of deals
    "history_ends": 2**40,  # no bar that opens later is served
    "computer_clock_error": 0,
    "ACCOUNT_CREDIT": 0,
}


@dataclass(frozen=True)
class Venue:
    symbol: str
    period: str
    digits: int
    deposit: float
    first: int
    stop: int
    settings: dict
    series: dict
    terms: np.ndarray

    @classmethod
    def of(cls, market, rules, suffix="", others=(), renamed=None):
        """`suffix` goes on every symbol's name that is not `renamed`. `others` are more histories to serve."""

        def named(history):
            return (renamed or {}).get(history.symbol, history.symbol + suffix)

        specification, symbol = market.specification, named(market.history)
        histories = [market.history, *market.others.values(), *others]
        settings = (
            DEFAULTS | _symbol(specification) | _account(specification, rules) | _sessions(specification)
        )
        settings["symbols"] = "\n".join(dict.fromkeys(map(named, histories)))
        series = {}
        for history in histories:
            name = named(history)
            series[f"{name} PERIOD_{history.timeframe}"] = bars = rates_of(history)
            for longer in ("H1", "H4"):
                if SECONDS[history.timeframe] < SECONDS[longer]:
                    series.setdefault(f"{name} PERIOD_{longer}", _first_bars(bars, SECONDS[longer]))
            if name != symbol:
                settings |= {f"{name} {key}": value for key, value in _symbol(history.specification).items()}
        place = (symbol, f"PERIOD_{market.timeframe}", specification.digits, rules.deposit)
        return cls(*place, market.first, market.stop, settings, series, _terms(market))

    def joined(self, others):
        """This chart's venue, with the terms and bars of the `others` that are traded beside it."""
        settings, series = dict(self.settings), dict(self.series)
        traded = {self.symbol, *(other.symbol for other in others)}
        for other in others:
            names = other.settings["symbols"].split("\n")
            for key, value in other.settings.items():
                if key.split()[0] in names:
                    if key.split()[0] not in traded:
                        settings[key] = value
                elif key not in DEFAULTS:
                    settings[f"{other.symbol} {key}"] = value
            settings["symbols"] = "\n".join(dict.fromkeys([*settings["symbols"].split("\n"), *names]))
            series |= other.series
        return replace(self, settings=settings, series=series)

    @property
    def times(self):
        return self.series[f"{self.symbol} {self.period}"]["time"]

    def session_starts(self, bar, bar_seconds):
        """Seconds into a bar at which a trading session starts."""
        opens = int(self.times[bar]) + 4 * DAY
        starts = (
            int(key.split()[1]) * DAY + value for key, value in self.settings.items() if key.endswith(" from")
        )
        return sorted(wait for start in starts if 0 < (wait := (start - opens) % (7 * DAY)) < bar_seconds)


def rates_of(history):
    rates = np.zeros(len(history.bars), RATES)
    rates["time"] = history.bars["time"].to_numpy("datetime64[s]").astype(np.int64)
    for name in ("open", "high", "low", "close"):
        rates[name] = history.bars[name].round(history.specification.digits)
    for name in ("tick_volume", "spread"):
        rates[name] = history.bars[name].clip(lower=0).round()
    return rates


def _first_bars(bars, seconds):
    """A longer timeframe, of which only the times and opens are right."""
    times, firsts = np.unique(bars["time"] // seconds * seconds, return_index=True)
    longer = bars[firsts]
    longer["time"] = times
    return longer


def _terms(market):
    """What trading costs on each bar is an input to the broker, as it is to the replica."""
    whole = replace(market, first=0, stop=len(market.history.bars))
    wall = pd.DatetimeIndex(whole.times) - pd.Timedelta(hours=market.clock.hours)
    aware = wall.tz_localize(ZONES[market.clock.zone], ambiguous=False, nonexistent="shift_forward")
    offset = (pd.DatetimeIndex(whole.times) - aware.tz_convert(None)).total_seconds()
    columns = (
        whole.spread_points,
        whole.seconds // DAY,
        offset,
        costs.shortfall_points(whole),
        costs.profit_rates(whole),
    )
    return np.ascontiguousarray(np.column_stack(columns), np.float64)


def _symbol(specification):
    calc_mode = specification.calc_mode.upper().replace("CFD_", "CFD")
    every_day = specification.swap_triple_day == "none"
    same_names = ("volume_min", "volume_max", "volume_step", "swap_long", "swap_short", "margin_initial")
    same_names += (
        "margin_hedged",
        "margin_hedged_use_leg",
        "currency_base",
        "currency_profit",
        "currency_margin",
    )
    return {f"SYMBOL_{name.upper()}": getattr(specification, name) for name in same_names} | {
        "SYMBOL_TRADE_CONTRACT_SIZE": specification.contract_size,
        "SYMBOL_DIGITS": specification.digits,
        "SYMBOL_POINT": specification.point,
        "SYMBOL_TRADE_TICK_SIZE": specification.point,
        "SYMBOL_TRADE_TICK_VALUE": specification.point * specification.tick_value_ratio,
        "SYMBOL_TRADE_CALC_MODE": f"SYMBOL_CALC_MODE_{calc_mode}",
        "SYMBOL_SWAP_MODE": f"SYMBOL_SWAP_MODE_{specification.swap_mode.upper()}",
        "SYMBOL_SWAP_ROLLOVER3DAYS": "SUNDAY" if every_day else specification.swap_triple_day.upper(),
        "SYMBOL_SWAP_SATURDAY": every_day,
        "SYMBOL_SWAP_SUNDAY": every_day,
    }


def _account(specification, rules):
    return {
        "ACCOUNT_CURRENCY": specification.deposit_currency,
        "ACCOUNT_LEVERAGE": rules.leverage,
        "ACCOUNT_MARGIN_MODE": f"ACCOUNT_MARGIN_MODE_RETAIL_{'NETTING' if rules.netting else 'HEDGING'}",
        "ACCOUNT_MARGIN_SO_SO": specification.stop_out_percent,
        "slippage_points": rules.slippage_points,  # booked with the commission, as in the replica
        "margin_rate": specification.margin_rate,
        "commission_entry": specification.commission_entry or 0.0,
        "commission_exit": specification.commission_exit,
        "commission_is_percent": specification.commission_unit == "percent",
    }


def _sessions(specification):
    settings, counts = {"has_sessions": bool(specification.sessions)}, [0] * 7
    for session in specification.sessions:
        name, hours = session.split()
        day = (WEEKDAYS.index(name) + 1) % 7
        for end, time in zip(("from", "to"), hours.split("-"), strict=True):
            settings[f"session {day} {counts[day]} {end}"] = pd.Timedelta(f"{time}:00").total_seconds()
        counts[day] += 1
    return settings
