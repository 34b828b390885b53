"""What an agent sees of a market. The same module fills the environment and runs inside the exported graph."""

from torch import Tensor, nn

from offline.core.errors import UserError
from offline.features import market_state, table
from offline.market.market import Market

VIEWS = {
    "compact": (table.COMPACT_MEASURES, [*table.COMPACT_CALENDAR, "cost"]),
    "full": (market_state.STANDARDISED, [*market_state.CALENDAR, "cost"]),
}
"""The features that each standardises, and those that it takes as they are."""


class View(nn.Module):
    """Closed bars to a row of values for each decision, scaled to the market that it is made with."""

    window = market_state.WINDOW
    limit = market_state.LIMIT

    def __init__(self, market: Market, name: str) -> None:
        super().__init__()
        if not isinstance(name, str) or name not in VIEWS:
            raise UserError(f"view must be 'compact', 'full' or a torch module, not {name!r}.")
        self.state = market_state.MarketState(market, *VIEWS[name])

    def forward(self, bars: Tensor) -> Tensor:
        return self.state(bars).values
