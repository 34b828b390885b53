"""What was measured on held-out bars, and the verdict that follows from it. Money is in `currency`."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from typing import Any

from offline.judge.sharpe import NORMAL, deflated_sharpe, expected_maximum
from offline.model.folder import VerdictName

CONFIDENCE = 0.95  # one-sided, so the intervals below hold 90%
NEEDED = f"({CONFIDENCE:.0%} is needed)"
FEWEST_DAYS = 60
FEWEST_ENTRY_DAYS = 30
HIGHEST_SHARPE = 10  # annual; more than twice what the strongest planted edges give
SURE_LOSS_Z = -3.0  # many stretches of latest days are tried, so the mark is a strict one


@dataclass(frozen=True)
class Fold:
    """One step of a walk-forward. `choice` has the varied settings, as chosen on earlier bars."""

    last_trained: datetime
    first_tested: datetime
    last_tested: datetime
    net_profit: float
    trades: int
    choice: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Share:
    """One symbol's part in a portfolio's result."""

    symbol: str
    net_profit: float
    trades: int
    sharpe_ratio: float
    risk_share: float
    """Of the variance of the account's days. The symbols' shares add up to 1, and a hedge has a negative one."""
    spread_cost: float
    commission: float
    """Both are costs, and so positive. This one includes slippage."""
    swap: float
    spread_points: float | None
    break_even_spread_points: float | None
    correlation: float | None
    """Of its days with those of all the others together. None if either never traded."""
    correlations: tuple[float | None, ...]
    """With each symbol's."""
    deep_market: bool


@dataclass(frozen=True)
class Rerun:
    """The same model under other conditions."""

    net_profit: float
    timing_z: float


@dataclass(frozen=True)
class AsTyped:
    """The rule that a search started from, on the same bars."""

    net_profit: float
    trades: int
    sharpe_ratio: float


@dataclass(frozen=True)
class LatestDays:
    days: int
    net_profit: float
    z_score: float


@dataclass(frozen=True)
class Chance:
    """Shares of the attempts at one size, which is a multiple of the tested one."""

    size: float
    max_position: float | None
    risk_percent: float | None
    """Whichever of the two sets the size."""
    target_first: float
    limit_first: float
    at_low_profit: float
    """`target_first` if the mean profit is at the low end of its confidence interval; and, below, if it is 0."""
    without_edge: float


@dataclass(frozen=True)
class Challenge:
    """Attempts to reach the profit target before a loss limit, made of the held-out `days`."""

    target_percent: float
    horizon_days: int
    days: int
    chances: tuple[Chance, ...]


@dataclass(frozen=True)
class Requirement:
    """One thing that `edge` needs, and a sentence on how it came out."""

    name: str
    met: bool
    finding: str


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """`verdict`, `reasons`, `requirements`, `cautions` and the two confidences follow from the fields."""

    currency: str
    first_tested: datetime
    last_tested: datetime
    bars: int
    days: int
    """Days with bars, on the trading clock."""
    entry_days: int
    """Days on which a position was opened."""
    trades: int

    net_profit: float
    """Staying flat earns 0."""
    profit_interval: tuple[float, float]
    """The 5th and 95th percentiles of a block bootstrap of the days."""
    sharpe_ratio: float
    """Annual; `daily_sharpe`, `skewness` and the raw `kurtosis` are those of the days' profits."""
    daily_sharpe: float
    skewness: float
    kurtosis: float

    buy_and_hold_profit: float
    """The largest allowed position, held throughout, after its costs."""
    shifted_profit: float
    """The mean over the same positions shifted in time by every number of bars, at the same costs."""
    shifted_interval: tuple[float, float]
    shifted_share: float
    """The share of those shifts that earn at least as much."""
    timing_profit: float
    """Net profit, less swap earned, `doubtful_profit` and what the average position made from the drift."""
    doubtful_profit: float = 0.0
    """What was gained from prices that were not on offer, as far as the bars show."""
    timing_z: float

    spread_points: float | None
    """The mean spread paid, and the one at which the profit would be zero. None without trades."""
    break_even_spread_points: float | None
    doubled_costs_profit: float
    delayed_profit: float
    """With every decision carried out one bar late."""

    refused_orders: int = 0
    """Opening orders that lacked the margin."""
    held_back_orders: int = 0
    """Opening orders that met a spread over the limit."""
    undersized_orders: int = 0
    """Opening orders for which the broker's least lot was too much risk, and the deposit that all of them needed."""
    needed_deposit: float = 0.0
    daily_move_percent: float | None = None
    """The deviation of the days with positions, which `risk_percent` aims at."""
    symbols: tuple[Share, ...] = ()
    """For a portfolio."""
    smoothing: str | None = None
    """Why the held-out bars must be averages, if they are."""
    foresight: str | None = None
    """What betrays look-ahead, in a trader's own positions."""
    deep_market: bool = False
    """Currencies, metals, indices, energy, bitcoin or ether, where no edge is as good as `HIGHEST_SHARPE`."""
    doubt_about_opens: str | None = None
    later_fill: Rerun | None = None
    """Where there is such a doubt: every decision carried out late, without the limits."""
    without_limits: Rerun | None = None
    """None if no limit and no lack of margin changed a deal."""
    worst_latest_days: LatestDays | None = None
    """Without the limits."""
    without_target: "Judgement | None" = None
    """If the profit target ended trading: the same test without it, which alone decides the verdict."""
    challenge: Challenge | None = None

    trials: float = 1
    """The effective number of runs on these dates, this one included."""
    seen_bars: int = 0
    """Tested bars within the training period of the model that this one started from."""
    scratch_profit: float | None = None
    """With `init`: the same settings trained from scratch, on the same bars."""
    scratch_sharpe_ratio: float | None = None
    as_typed: AsTyped | None = None

    folds: tuple[Fold, ...] = ()
    """This and the rest are for a walk-forward only."""
    seed_profits: dict[int, float] = field(default_factory=dict)
    overfitting_probability: float | None = None
    """With varied settings: how often the best of them on half the days is in the worse half on the rest."""

    @property
    def deflated_sharpe(self) -> float:
        """A confidence from 0 to 1. Trials are taken to vary as independent runs without an edge would."""
        if self.days < 2 or not self.daily_sharpe:
            return 0.0
        luck = 1 / (self.days - 1)
        return deflated_sharpe(self.daily_sharpe, self.days, self.skewness, self.kurtosis, self.trials, luck)

    @property
    def timing_confidence(self) -> float:
        return self._confidence(self.timing_z) if self.trades else 0.0

    def _in_this_run(self, other: "Judgement") -> "Judgement":
        """With what is known of the run, and not measured on its deals."""
        known = ("trials", "seen_bars", "seed_profits", "foresight")
        return replace(other, **{name: getattr(self, name) for name in known})

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        if self.without_target:
            return self._in_this_run(self.without_target).requirements
        low, high = self.profit_interval
        runs = "" if self.trials == 1 else f", counting {self.trials:g} independent runs on these dates,"
        unearned = "the market's drift and earned swap"
        if self.doubtful_profit:
            unearned += (
                f", and the {self._money(self.doubtful_profit)} from fills where bars hide the real spread "
                "or show a price that may not have been on offer,"
            )
        found = [
            Requirement(
                "profit",
                low > 0,
                f"It {'made' if self.net_profit >= 0 else 'lost'} {self._money(abs(self.net_profit))} after "
                f"costs. The 90% confidence interval is {low:,.2f} to {self._money(high)}"
                + (", all better than staying flat." if low > 0 else ", so staying flat may be better."),
            ),
            Requirement(
                "deflated Sharpe ratio",
                self.deflated_sharpe >= CONFIDENCE,
                f"The confidence that its Sharpe ratio of {self.sharpe_ratio:.2f} is more than luck{runs} is "
                f"{_percent(self.deflated_sharpe)} {NEEDED}.",
            ),
            Requirement(
                "timing",
                self.timing_confidence >= CONFIDENCE,
                f"Without {unearned} its result is {self._money(self.timing_profit)}. "
                f"The confidence that its timing pays is {_percent(self.timing_confidence)} {NEEDED}.",
            ),
            *self._defences(),
        ]
        if (seeds := len(self.seed_profits)) > 1:
            gains = sum(profit > 0 for profit in self.seed_profits.values())
            found.append(Requirement("seeds", 2 * gains > seeds, f"{gains} of {seeds} seeds made a profit."))
        return tuple(found)

    def _defences(self) -> Iterator[Requirement]:
        """Each appears only where the bars or the test give cause for it."""
        if self.foresight:
            yield Requirement(
                "no look-ahead",
                False,
                f"The positions seem to know the future: {self.foresight}. Compute each from its own bar and "
                "earlier ones only. A rule given to `train --long` cannot look ahead.",
            )
        if self.smoothing:
            finding = f"The held-out bars are smoothed or averaged: {self.smoothing}. Export plain bid bars."
            yield Requirement("traded prices", False, finding)
        ratios = {f" on {each.symbol}": each.sharpe_ratio for each in self.symbols if each.deep_market}
        for place, ratio in (ratios | {"": self.sharpe_ratio} if self.deep_market else ratios).items():
            if ratio - self._sharpe_ratio_margin > HIGHEST_SHARPE:
                yield Requirement(
                    "traded prices",
                    False,
                    f"A Sharpe ratio of {ratio:.1f}{place} is beyond what this market gives, so the bars give away "
                    "their own future or hold prices that were not on offer. Sync them from a terminal.",
                )
                break
        if self.timing_confidence < CONFIDENCE:
            return  # the rest would only say again that there is nothing to defend
        if self.later_fill:
            lead = f"A fill at these opens proves nothing, since {self.doubt_about_opens}. Filled later"
            yield self._rerun("a later fill", lead, self.later_fill)
        if self.without_limits:
            lead = "A loss limit, the spread limit or a lack of funds held it back. Without them"
            yield self._rerun("without the limits", lead, self.without_limits)
        if (latest := self.worst_latest_days) and latest.z_score < SURE_LOSS_Z:
            free = " without the limits" if self.without_limits else ""
            yield Requirement(
                "the latest days",
                False,
                f"On the latest {latest.days:,} days it lost {self._money(-latest.net_profit)}{free}, more than "
                "bad luck explains. Whatever worked before has stopped.",
            )

    def _rerun(self, name: str, lead: str, rerun: Rerun) -> Requirement:
        confidence = self._confidence(rerun.timing_z)
        return Requirement(
            name,
            confidence >= CONFIDENCE,
            f"{lead} its result is {self._money(rerun.net_profit)}, and the confidence that its timing pays is "
            f"{_percent(confidence)} {NEEDED}.",
        )

    def _confidence(self, z_score: float) -> float:
        return NORMAL.cdf(z_score - expected_maximum(self.trials))

    @property
    def _sharpe_ratio_margin(self) -> float:
        """From an annual Sharpe ratio on these days down to the lower end of its confidence interval."""
        z_score = self.daily_sharpe * math.sqrt(self.days)
        return self.sharpe_ratio * NORMAL.inv_cdf(CONFIDENCE) / z_score if z_score else math.inf

    @property
    def cautions(self) -> tuple[str, ...]:
        """Weaknesses of a profit that do not change the verdict."""
        if self.without_target:
            return self.without_target.cautions
        if self.net_profit <= 0:
            return ()
        said = []
        if self.doubled_costs_profit <= 0:
            said.append("Doubled costs wipe out the profit: check your broker's spread and commission.")
        if self.delayed_profit <= 0:
            said.append("One bar of delay wipes out the profit: it depends on prompt fills.")
        if self.buy_and_hold_profit > self.net_profit:
            said.append(f"Buying and holding made more: {self._money(self.buy_and_hold_profit)}.")
        return tuple(said)

    @property
    def verdict(self) -> VerdictName:
        return self._ruling()[0]

    @property
    def reasons(self) -> tuple[str, ...]:
        return tuple(self._ruling()[1])

    def summary(self) -> dict[str, Any]:
        """The fields and all that follows from them."""
        derived = ("verdict", "reasons", "cautions", "deflated_sharpe", "timing_confidence")
        judged = self._in_this_run(self.without_target).summary() if self.without_target else None
        return {name: getattr(self, name) for name in derived} | asdict(self) | {"without_target": judged}

    def _ruling(self) -> tuple[VerdictName, list[str]]:
        if self.without_target:
            verdict, reasons = self._in_this_run(self.without_target)._ruling()
            return verdict, [
                "Stopping while ahead proves nothing, so it is judged without its target.",
                *reasons,
            ]
        if self.seen_bars:
            return "too little data", [
                f"{self.seen_bars:,} of the {self.bars:,} tested bars are within the training period of the "
                "--init model, so they are not held out. Test on later bars."
            ]
        if not self.trades and (self.refused_orders or self.held_back_orders or self.undersized_orders):
            return "too little data", [self._why_no_order()]
        if self.days < FEWEST_DAYS:
            return "too little data", [
                f"Telling an edge from luck takes at least {FEWEST_DAYS} trading days of held-out bars, and "
                f"there are {self.days}. Sync more history, or give an earlier --test-from."
            ]
        if not self.trades:
            return "no edge", [f"The policy stayed out of the market on all {self.days:,} held-out days."]
        if failed := [each.finding for each in self.requirements if not each.met]:
            return "no edge", failed
        if self.entry_days < FEWEST_ENTRY_DAYS:
            return "too little data", [
                f"It made a profit, but opened positions on only {self.entry_days} days, and "
                f"{FEWEST_ENTRY_DAYS} are needed to rule out luck. Test on more bars."
            ]
        return "edge", [*(each.finding for each in self.requirements), *self.cautions]

    def _why_no_order(self) -> str:
        if self.undersized_orders:
            cause = (
                f"were too small for the broker's least lot. Give a --deposit of {self.needed_deposit:,.0f}"
            )
        elif self.refused_orders:
            cause = "lacked the margin. Give a larger --deposit or a smaller --max-position"
        else:
            cause = "met a spread over the model's limit. Train on bars with spreads like these"
        orders = self.undersized_orders or self.refused_orders or self.held_back_orders
        return f"No order was possible, so the policy is untested: {orders:,} of its orders {cause}."

    def _money(self, amount: float) -> str:
        return f"{amount:,.2f} {self.currency}"


def _percent(share: float) -> str:
    """Rounded down, so that a near miss never reads as the mark, nor anything as certain."""
    return f"{min(int(share * 1000), 999) / 10:g}%"
