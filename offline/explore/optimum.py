"""The yardstick of Phase 1: the best profit that the article's four actions can make, by dynamic programming.

Our orders do not move prices, so (long units, short units, age) is the whole state. Margin and stops are left
aside. The result is exact to the cent where no deal is rounded or converted, and close otherwise.
"""

import numpy as np

from offline.core.rules import Rules
from offline.market.market import Market
from offline.tester.compiled import kernel
from offline.tester.deals import exit_charge_cents
from offline.tester.money import whole_cents
from offline.tester.pricing import LONG, SHORT, price_market


def optimum(market: Market, rules: Rules) -> float:
    return round(_best_cents(*price_market(market, rules))) / 100


@kernel
def _best_cents(bars: np.ndarray, all_terms: np.ndarray) -> float:
    terms = all_terms[0]
    most, ages = terms.max_units, terms.lifetime_bars
    # What is still to be made: `arriving` before acting at a bar, `holding` after. The last age has expired.
    arriving, holding = np.zeros((most + 1, most + 1, ages + 1)), np.zeros((most + 1, most + 1, ages + 1))
    opening, closing, gain = np.zeros(2), np.zeros(2), np.zeros(2)
    for now in range(len(bars) - 1, -1, -1):
        bar, ended = bars[now], now == len(bars) - 1
        for side in range(2):
            quote, following = bar.sides[side], bars[now + 1 - ended].sides[side]
            value = terms.cents_per_point * quote.rate
            swap = following.swap_cents * (abs(quote.exit) if terms.swap_on_entry_price else 1.0)
            gain[side] = (following.exit - quote.exit) * value + (
                swap if terms.netting else whole_cents(swap)
            )
            opening[side] = (quote.entry - quote.exit) * value + whole_cents(quote.commission_cents)
            closing[side] = whole_cents(exit_charge_cents(terms, quote.exit, quote.rate))
        for longs in range(most + 1):
            for shorts in range(1 if terms.netting and longs else most + 1):
                made = longs * gain[LONG] + shorts * gain[SHORT]
                for age in range(ages):
                    holding[longs, shorts, age] = arriving[longs, shorts, age + 1] + made
                holding[longs, shorts, ages] = holding[longs, shorts, ages - 1]
        for longs in range(most + 1):
            for shorts in range(1 if terms.netting and longs else most + 1):
                close = holding[0, 0, 0] - longs * closing[LONG] - shorts * closing[SHORT]
                # Where buying and selling lead, and at what cost; beyond a limit they are a wait.
                wait, room = (longs, shorts, 0.0), 0 if bar.wide else most
                buy = (longs + 1, shorts, opening[LONG]) if longs < room else wait
                sell = (longs, shorts + 1, opening[SHORT]) if shorts < room else wait
                if terms.netting and shorts:
                    buy = (0, shorts - 1, closing[SHORT])
                if terms.netting and longs:
                    sell = (longs - 1, 0, closing[LONG])
                best, waited = arriving[longs, shorts], holding[longs, shorts]
                bought, sold = holding[buy[0], buy[1]], holding[sell[0], sell[1]]
                if ended or (bar.tradable and bar.weekend):
                    best[:] = close
                elif not bar.tradable:
                    for age in range(ages + 1):
                        best[age] = waited[age]
                elif longs + shorts == 0:
                    best[:] = max(close, bought[0] - buy[2], sold[0] - sell[2])
                else:
                    for age in range(ages):
                        best[age] = max(
                            max(close, waited[age]), max(bought[age] - buy[2], sold[age] - sell[2])
                        )
                    best[ages] = close
    return arriving[0, 0, 0]
