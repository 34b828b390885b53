"""A small portfolio for the tests of the report and `explain`: three symbols with other clocks and histories."""

import functools

import offline
from offline.core.clock import Clock
from tests.markets import EURUSD, market_of, momentum, random_bars

BARS, SPLIT = 3000, 2200
LATE_BARS = 1300
"""So many fewer has GBPUSD, which starts late."""


def _markets():
    late = random_bars(BARS, seed=1, edge=momentum, level=130_000)[LATE_BARS:].reset_index(drop=True)
    in_utc = random_bars(BARS - 100, seed=2, edge=momentum, level=70_000)
    in_utc["time"] = Clock.parse("utc").times(Clock.parse("ny+7").trading_seconds(in_utc["time"]))
    pound, aussie = (EURUSD.replace(currency_base=base, currency_margin=base) for base in ("GBP", "AUD"))
    return [
        market_of(random_bars(BARS, edge=momentum)),
        market_of(late, pound.replace(commission_entry=3.5, swap_long=-1.25), "GBPUSD"),
        market_of(in_utc, aussie, "AUDUSD", clock="utc"),
    ]


BASKET = offline.Basket.of(_markets())
SYMBOLS = [market.symbol for market in BASKET.markets]


@functools.cache
def trained():
    """Sized by risk."""
    return offline.train(BASKET, offline.Settings(phases="rewards"), BASKET.time(SPLIT))
