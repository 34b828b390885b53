"""One EA makes the replica's deals in five symbols, in whatever order they tick."""

import dataclasses
import functools

import numpy as np
import pytest

from offline import Settings, judge_agent
from offline.core.settings import NO_LIMITS
from offline.market.basket import Basket
from offline.model.backtest import backtest
from offline.model.folder import Model
from tests.agents import LastMoves, network_for
from tests.baskets import BASES, major, with_holes
from tests.episodes import make
from tests.harness import assert_portfolio_matches_replica
from tests.markets import EURUSD, market_of, random_bars
from tests.policies import busy_model

WARM_UP, BARS = 60, 600
GOLD = {"digits": 2, "contract_size": 100, "calc_mode": "cfd_leverage", "currency_margin": "USD"}
# The chart's symbol comes first. One cross is converted by a symbol that is traded, and one by a pair that is not.
SYMBOLS = {
    "EURUSD": (110_000, {"commission_entry": 3.5, "commission_exit": 3.5}),
    "USDJPY": (140_000, {"digits": 3}),
    "EURJPY": (154_000, {"digits": 3}),
    "EURGBP": (86_000, {"volume_min": 0.1}),
    "XAUUSD": (190_000, GOLD),
    "GBPUSD": (127_000, {}),
}
CONTEXT = {"EURUSD": ("XAUUSD",), "XAUUSD": ("EURJPY", "GBPUSD")}


def history_of(symbol, bars, seed, has_range):
    """With gaps in the prices, some wide spreads, and missing bars. Gold is shut for two hours of each day."""
    level, changes = SYMBOLS[symbol]
    currencies = {"currency_base": symbol[:3], "currency_margin": symbol[:3], "currency_profit": symbol[3:]}
    specification, generator = EURUSD.replace(**currencies | changes), np.random.default_rng(seed)
    frame = random_bars(bars, seed, level=level, digits=specification.digits)
    frame["spread"] = generator.choice([8, 12, 70], bars, p=[0.55, 0.4, 0.05])
    gaps = generator.choice([0, -250, 250], bars, p=[0.94, 0.03, 0.03]).cumsum() * specification.point
    for name in ("open", "high", "low", "close"):
        frame[name] += gaps
    if not has_range:
        frame["high"] = frame["low"] = frame["close"] = frame["open"]
    missing = generator.random(bars) < 0.08
    if symbol == "XAUUSD":
        missing |= frame["time"].dt.hour.isin([11, 12]).to_numpy()
    missing[[0, -1]] = False
    return market_of(frame[~missing].reset_index(drop=True)).history, specification


@functools.cache
def basket_of(bars=BARS, seed=0, has_range=True):
    histories = []
    for number, symbol in enumerate(SYMBOLS):
        history, specification = history_of(symbol, WARM_UP + bars, 10 * seed + number, has_range)
        histories.append(dataclasses.replace(history, symbol=symbol, specification=specification))
    markets = [
        market_of(each.bars, each.specification, each.symbol, others=[h for h in histories if h is not each])
        for each in histories[:5]
    ]
    return Basket.of(markets).slice(WARM_UP)


@functools.cache
def model_of(reads_account=False):
    """Each symbol has rules of its own."""
    members = []
    for number, market in enumerate(basket_of().markets):
        settings = Settings(
            lot=0.1,
            max_position=0.1 * (3 + number % 2),
            deposit=200_000,
            lifetime_bars=5 + 4 * number,
            stop_loss_percent=0.1 + 0.05 * number,
            take_profit_percent=0.2 * (number % 2),
            close_before_weekend=number == 2,
        )
        context = CONTEXT.get(market.symbol, ())
        member = busy_model(market, settings, context=context, reads_account=reads_account)
        members.append(member.amended(max_spread_points=50))
    return Model.of(members)


def with_rules(model, **rules):
    return model.changed(lambda manifest: manifest.replace(rules=manifest.rules.replace(**rules)))


BY_RISK = {"risk_percent": 0.5, "risk_moves": 9.0, "risk_positions": 5, "least_move_percent": 0.05}


@pytest.mark.parametrize("sizing", [{}, BY_RISK], ids=["fixed lots", "by risk"])
@pytest.mark.parametrize("netting", [False, True], ids=["hedging", "netting"])
def test_five_symbols_have_the_replicas_deals(netting, sizing):
    model = with_rules(model_of(), netting=netting, **sizing)
    terminal = assert_portfolio_matches_replica(
        model,
        basket_of().slice(0, None if sizing else 400),
        least_trades=500,
        seed=netting,
        tester=netting == bool(sizing),
    )
    deals = [terminal.deals_in(symbol) for symbol in terminal.venues]
    assert all("sl" in set(each["reason"]) for each in deals)
    assert all(("in/out" in set(each["direction"])) == netting for each in deals)
    assert terminal.requests["quote_age"].max() <= 10
    if sizing:
        assert all(each.query("direction == 'in'")["volume"].nunique() > 1 for each in deals)


FUNDED = {"max_daily_loss_percent": 0.5, "max_loss_percent": 2, "day_reset_hour": 5, "day_reset_clock": "cet"}


@pytest.mark.parametrize(
    ("limits", "seed", "reasons"),
    [
        ({"max_daily_loss_percent": 0.5}, 0, {"daily loss limit"}),
        ({"max_drawdown_percent": 2}, 0, {"drawdown limit"}),
        (FUNDED, 1, {"daily loss limit", "maximum loss limit"}),
        ({"profit_target_percent": 0.2}, 2, {"profit target"}),
    ],
    ids=["daily", "drawdown", "funded", "target"],
)
def test_the_limits_and_the_target_close_every_symbol_as_in_the_replica(limits, seed, reasons):
    model = with_rules(model_of(), **BY_RISK | NO_LIMITS | limits, netting=seed == 1)
    basket = basket_of(150, seed, has_range=False)
    terminal = assert_portfolio_matches_replica(model, basket, delays=(), tester=seed < 2)
    assert all(reasons <= set(terminal.log_of(symbol)["comment"]) for symbol in terminal.venues)


def test_the_margin_and_the_largest_order_cap_a_size_as_in_the_replica():
    model, basket = with_rules(model_of(), **BY_RISK | {"risk_positions": 150}), basket_of().slice(0, 100)
    capped = [basket.markets[0].with_terms(volume_max=0.3), *basket.markets[1:]]
    terminal = assert_portfolio_matches_replica(model, basket.holding(capped))
    assert terminal.deals_in("EURUSD")["volume"].max() == 0.3
    uncapped = backtest(with_rules(model, risk_positions=5), basket).parts[1].deals
    assert terminal.deals_in("USDJPY")["volume"].max() < uncapped["volume"].min()


def test_a_model_that_reads_the_account_sees_it_once_all_have_opened_and_before_any_order():
    assert_portfolio_matches_replica(
        model_of(reads_account=True), basket_of().slice(0, 150), least_trades=200, delays=(0, 1, 2)
    )


def test_an_agent_that_watches_its_peers_has_the_replicas_deals():
    basket = Basket.of(
        [major(base, with_holes(random_bars(500, seed), seed=seed)) for seed, base in enumerate(BASES)]
    )
    env = make(basket.slice(0, 350), settings=Settings(**NO_LIMITS), view=LastMoves())
    judged = judge_agent(network_for(env), env, basket.slice(350))
    assert all(member.manifest.peers for member in judged.model.members)
    assert_portfolio_matches_replica(judged.model, basket.slice(350), least_trades=100, delays=(0, 1, 2))


def test_a_brokers_own_names_change_no_deal():
    model, basket = with_rules(model_of(), **BY_RISK), basket_of().slice(0, 100)
    names = {
        "suffix": ".r",
        "renamed": {"XAUUSD": "GOLD"},
        "InpSymbol": "XAUUSD = GOLD",
        "InpServerClock": "ny+7",
    }
    terminal = assert_portfolio_matches_replica(model, basket, **names)
    assert list(terminal.venues)[-2:] == ["EURGBP.r", "GOLD"]


def compare_large_sizes(edit=None):
    """So large that a slip of a tenth of a percent changes the lots."""
    model = with_rules(model_of(), **BY_RISK | {"risk_percent": 1.0, "deposit": 2_000_000})
    assert_portfolio_matches_replica(model, basket_of().slice(0, 100), edit=edit)


def test_large_sizes_are_the_replicas():
    compare_large_sizes()


@pytest.mark.parametrize(
    "edit",
    [
        ("GoExplore.mq5", "IsPortfolio() || !InTester()", "!InTester()"),
        ("Members.mqh", "MEMBER_LIFETIME_BARS[index]", "MEMBER_LIFETIME_BARS[0]"),
        ("GraphInput.mqh", "within[at].close", "within[count - 1].close"),
        ("Sizing.mqh", "balance -= BalanceChange(deal)", "balance -= 0.0"),
        ("Sizing.mqh", "MODEL_TIMEFRAME, 1, moves", "MODEL_TIMEFRAME, 0, moves"),
        ("Sizing.mqh", "? closed : terminals", "? terminals : closed"),
    ],
    ids=[
        "no timer",
        "another symbol's rules",
        "a later context bar",
        "funds after others' deals",
        "sized by the forming bar",
        "sized by the present rate",
    ],
)
def test_a_broken_ea_fails_the_comparison(edit):
    with pytest.raises(AssertionError, match="EA and replica differ"):
        compare_large_sizes(edit)
