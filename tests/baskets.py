"""Small synthetic portfolios."""

import numpy as np

from offline.market.basket import Basket
from tests.markets import EURUSD, market_of, random_bars

BASES = ("EUR", "GBP", "AUD", "NZD")


def major(base, bars, **reading):
    return market_of(bars, EURUSD.replace(currency_base=base, currency_margin=base), f"{base}USD", **reading)


def random_basket(count, symbols=3, edge=None, seeds=None):
    """Symbols with one seed move as one."""
    seeds = seeds or range(symbols)
    return Basket.of(
        [major(base, random_bars(count, seed, edge)) for base, seed in zip(BASES, seeds, strict=False)]
    )


def with_holes(bars, share=0.1, seed=0):
    return bars[np.random.default_rng(seed).random(len(bars)) > share].reset_index(drop=True)


def write_folder(folder, basket):
    folder.mkdir()
    for market in basket.markets:
        market.bars.to_csv(folder / f"{market.symbol}_H1.csv", index=False, float_format="%.5f")
        (folder / f"{market.symbol}_H1.toml").write_text(f'clock = "{market.clock}"\n', encoding="utf-8")
    return folder
