"""What a learner declares about itself.

`--help` and `backtest` import every declaration, and must not wait for torch. So a learner of one file imports
torch inside its `learn`, and a folder keeps its declaration in `__init__.py` and names `learn` as text.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from offline.core.progress import Progress
from offline.core.settings import CommonSettings

if TYPE_CHECKING:
    from offline.market.market import Market
    from offline.model.policy import Policy


@dataclass(frozen=True)
class Plot:
    x_title: str
    y_title: str
    series: Mapping[str, tuple[Sequence[Any], Sequence[float]]]
    """Each label's x and y values."""
    kind: Literal["lines", "bars"] = "lines"


@dataclass(frozen=True)
class Section:
    """A learner's part of the report."""

    template: str | Path
    """Jinja, as text or a file. It sees `findings`, `settings`, `currency` and the macros of `parts.jinja`."""
    charts: Callable[[Any], Sequence[Plot]] | None = None
    """From the findings to the charts that follow the template."""


@dataclass(frozen=True)
class Learner:
    summary: str
    """One line for `--help`."""
    learn: "Callable[[Market, Any, Progress], Policy] | str"
    """`learn(market, settings, progress)`, or its place as "module:function"."""
    settings: type[CommonSettings] = CommonSettings
    """What `learn` is given. Any other setting is refused with this learner."""
    learn_together: str = ""
    """The place of `learn_together(markets, settings, progress)`, which learns from several symbols at once and gives
    a policy for each. Without it, a portfolio is learned a symbol at a time."""
    section: Section | None = None
    explanation: str = ""
    """The place, as "module:function", of what makes an `Explanation` of its findings. It may not import torch."""
    expectation: str = ""
    """Likewise, of what gives the `Expectation` of a model at some bars of a market."""
    reason: str = ""
    """Likewise, for a learner without that: `reason(findings, score, asked_side)` gives a sentence on one bar."""
    sweep: str = ""
    """The place of `sweep(markets, variants, known, marks, progress)`, which gives every variant's profit between
    marked moments with no fit. `validate` then fits only the variants that it chooses."""
    names: tuple[str, ...] = ()
    """Its values of `--learner`; by default the name of its file or folder."""
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """Values of `--preset` that choose this learner, each with the settings that it starts from."""
    is_default: bool = False
    is_the_rule: bool = False
    """Whether it trades `--long` and `--short` as they are, and so is chosen by them."""
    has_seed: bool = True
    needs_lifetime: bool = True
    """If not, its positions have none unless one is given."""
    has_seedless_work: bool = False
    """Whether it calls `seedless`. Then `validate` fits all the seeds of a fold in one place."""
    opens_single_units: bool = False
    """Whether it adds one unit at a time, and so can trade without the margin for a full position."""
