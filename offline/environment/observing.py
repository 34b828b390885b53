"""A view's values for a whole market, and the checks that a user's own view must pass."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from offline.core.errors import UserError, briefly
from offline.environment.view import View
from offline.features.market_state import CHUNK_ROWS
from offline.market.market import Market
from offline.model.peers import closed_bars

CHECKED_WINDOWS = 16
TOLERANCE = 0.01  # of a value's deviation
CONTRACT = "A view must turn (rows, 7) bars into (rows - window + 1, values) finite numbers"


@torch.no_grad()
def features_of(market: Market, view: Any) -> np.ndarray:
    """A row for each open that has a full window before it, and one for after the last close."""
    bars = closed_bars(market, view.window)
    starts = range(0, len(bars) - view.window + 1, CHUNK_ROWS)
    values = torch.cat([_values(view, bars[row : row + CHUNK_ROWS + view.window - 1]) for row in starts])
    if not isinstance(view, View):
        _require_own_window(view, bars, values)
    return values.contiguous().numpy()


def _values(view: Any, bars: np.ndarray) -> Tensor:
    try:
        values = view(torch.tensor(bars))
    except UserError:
        raise
    except Exception as error:
        hint = " The bars are doubles: give a layer bars.float()." if "dtype" in str(error) else ""
        raise UserError(f"{CONTRACT}. On {len(bars):,} rows it failed ({briefly(error)}).{hint}") from error
    if not isinstance(values, Tensor):
        raise UserError(f"{CONTRACT}, as a torch tensor. It gave {type(values).__name__}.")
    if values.ndim != 2 or len(values) != len(bars) - view.window + 1:
        raise UserError(
            f"{CONTRACT}. From {len(bars):,} rows, with a window of {view.window}, it gave {tuple(values.shape)}."
        )
    if not (finite := values.float().isfinite().all(0)).all():
        raise UserError(
            f"{CONTRACT}. Its column {finite.tolist().index(False)} has NaN or infinity: look for a division by 0."
        )
    return values.float()


def _require_own_window(view: Any, bars: np.ndarray, values: Tensor) -> None:
    """Found here, a view that reads the future costs no training."""
    rows = np.linspace(0, len(values) - 1, CHECKED_WINDOWS).astype(int)
    alone = torch.cat([_values(view, bars[row : row + view.window]) for row in rows])
    allowed = TOLERANCE * values.std(0) + 1e-5 * alone.abs()
    # Rounding can tip a comparison once.
    if (differs := ((alone - values[rows]).abs() > allowed).sum(0) > 1).any():
        raise UserError(
            f"Column {differs.tolist().index(True)} of the view changes when its {view.window} bars are given alone, "
            "as the EA gives them. Row i may read rows i to i + window - 1 only: no mean or sum over all the rows, "
            "and nothing random."
        )
