"""Properties that hold for any market, terms and actions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import offline
from offline import Settings
from offline.core.errors import UserError
from offline.core.rules import Rules
from offline.tester.account import ACCOUNT, MAX_POSITIONS, NO_FLOOR, copy_account
from offline.tester.actions import BUY, CLOSE, SELL, WAIT
from offline.tester.pricing import TERMS
from offline.tester.run import Run, run_targets
from tests.markets import EURUSD, random_market

BARS = 150
seeds = st.integers(0, 10_000)
terms = st.sampled_from(
    [
        {},
        {"commission_entry": 3.5, "commission_exit": 3.5, "margin_hedged": 50_000},
        {"currency_base": "USD", "currency_margin": "USD", "currency_profit": "CHF"},
        {"calc_mode": "cfd_leverage", "contract_size": 33_333, "swap_mode": "interest_open"},
    ]
)
settings = st.builds(
    Settings,
    account=st.sampled_from(["hedging", "netting"]),
    deposit=st.sampled_from([25.0, 60.0, 10_000.0]),
    lifetime_bars=st.sampled_from([3, 48]),
    stop_loss_percent=st.sampled_from([0.0, 0.15, None]),
    take_profit_percent=st.sampled_from([0.0, 0.2]),
    close_before_weekend=st.booleans(),
    max_daily_loss_percent=st.just(0.0),
    max_drawdown_percent=st.just(0.0),
)


def arrange(seed, terms, settings):
    market = random_market(BARS, seed, **terms)
    targets = np.random.default_rng(seed).integers(0, 8, (BARS // 5, 2)).repeat(5, axis=0)
    return market, Rules.resolve(settings, market.specification, "H1"), targets


def as_decisions(targets):
    return np.column_stack([targets, np.zeros(len(targets))])[:, None]


def recorded_profit(market, rules, actions):
    run = Run(market, rules)
    for action in actions:
        held = run.state()[0, :2] + [action == BUY, action == SELL]
        run.play(as_decisions([held * (action != CLOSE)]))
    return run.result().statistics["net_profit"]


@given(seeds, terms, settings)
def test_balance_is_the_deposit_plus_all_deal_results(seed, terms, settings):
    deals = run_targets(*arrange(seed, terms, settings)).deals
    results = deals[["profit", "swap", "commission"]].sum(axis=1)
    np.testing.assert_allclose(deals["balance"], settings.deposit + results.cumsum(), atol=1e-6)
    assert np.where(deals["type"] == "buy", 1, -1) @ deals["volume"] == pytest.approx(0, abs=1e-9)


@given(seeds, settings)
def test_equity_is_the_balance_plus_floating_profit(seed, settings):
    market, rules, targets = arrange(seed, {"swap_mode": "disabled"}, settings.replace(account="hedging"))
    result = run_targets(market, rules, targets)
    deals = result.deals.assign(
        side=np.where((result.deals["type"] == "buy") == (result.deals["direction"] == "in"), 1, -1)
    )
    entries = deals[deals["direction"] == "in"].set_index("position")
    for bar in range(0, BARS, 13):
        time, bid = market.bars.loc[bar, ["time", "open"]]
        done = deals[(deals["time"] < time) | ((deals["time"] == time) & (deals["comment"] == ""))]
        lots = (done["volume"] * np.where(done["direction"] == "in", 1, -1)).groupby(done["position"]).sum()
        held = entries.loc[lots.index]
        floating = (
            held["side"] * (bid + 0.00012 * (held["side"] < 0) - held["price"]) * lots * 100_000
        ).sum()
        assert result.equity["equity"][bar] == pytest.approx(
            result.equity["balance"][bar] + floating, abs=1e-6
        )


@given(seeds, terms, settings, st.integers(1, BARS - 1))
def test_a_restored_account_continues_identically(seed, terms, settings, bar):
    market, rules, targets = arrange(seed, terms, settings)
    whole, restored = Run(market, rules), Run(market, rules)
    whole.play(as_decisions(targets[:bar]))
    restored.accounts[:], restored.now = whole.accounts, bar
    for run in (whole, restored):
        run.play(as_decisions(targets[bar:]))
    assert restored.curve[bar:].tobytes() == whole.curve[bar:].tobytes()


@given(seeds, terms, settings)
def test_skipping_checks_while_calm_changes_nothing(seed, terms, settings):
    market, rules, targets = arrange(seed, terms, settings)
    wary = Run(market, rules)
    wary.portfolio.bars = wary.portfolio.bars.copy()
    wary.portfolio.bars["sides"]["lowest"] = NO_FLOOR
    wary.play(as_decisions(targets))
    assert wary.result().deals.equals(run_targets(market, rules, targets).deals)


@given(seeds, terms, settings)
def test_replay_gives_the_profit_of_the_recorded_run(seed, terms, settings):
    market, rules, _ = arrange(seed, terms, settings)
    actions = np.random.default_rng(seed).choice(4, (70, BARS), p=[0.3, 0.2, 0.05, 0.45]).astype(np.int8)
    profits = offline.replay(market, actions, settings)
    assert profits[-1] == pytest.approx(recorded_profit(market, rules, actions[-1]), abs=1e-9)
    assert np.array_equal(profits, offline.replay(market, actions, settings, threads=1))


@given(seeds, terms, settings, st.sampled_from([(0.3, 0.0), (0.0, 0.6), (5.0, 20.0)]))
def test_replay_obeys_the_loss_limits_that_it_is_given(seed, terms, settings, limits):
    settings = settings.replace(max_daily_loss_percent=limits[0], max_drawdown_percent=limits[1])
    market, rules, _ = arrange(seed, terms, settings)
    actions = np.random.default_rng(seed).choice(4, (3, BARS), p=[0.4, 0.1, 0.05, 0.45])
    profits = offline.replay(market, actions, settings, threads=1)
    assert profits[-1] == pytest.approx(recorded_profit(market, rules, actions[-1]), abs=1e-9)


def test_replay_has_loss_limits_only_once_one_is_named():
    market = random_market(300, edge=lambda moves, time: -30)
    actions, plain = np.full((1, len(market)), BUY), Settings(deposit=1000)

    def profit(settings):
        return offline.replay(market, actions, settings)[0]

    unlimited = profit(plain.replace(max_daily_loss_percent=0, max_drawdown_percent=0))
    assert profit(plain) == profit(plain.replace(seed=1)) == unlimited < -500
    assert -210 < profit(Settings(deposit=1000, max_drawdown_percent=plain.max_drawdown_percent)) < -150


@pytest.mark.parametrize(
    "actions",
    [np.zeros((2, 9), int), np.zeros(10, int), np.zeros((2, 10)), np.full((2, 10), 4), np.full((2, 10), 256)],
)
def test_replay_refuses_what_are_not_actions(actions):
    with pytest.raises(UserError, match="actions must be"):
        offline.replay(random_market(10), actions)


@pytest.mark.parametrize(
    ("given", "size"),
    [
        ({}, (0.01, 10)),
        ({"lot": 0.1}, (0.1, 10)),
        ({"max_position": 0.01}, (0.01, 1)),
        ({"max_position": 1.0}, (0.05, 20)),
        ({"max_position": 0.29}, (0.29, 1)),
    ],
)
def test_the_unit_and_the_cap_follow_from_each_other(given, size):
    rules = Rules.resolve(Settings(**given), EURUSD, "H1")
    assert (rules.lot, rules.max_units) == size


@pytest.mark.parametrize(
    "given", [{"lot": 0.015}, {"lot": 0.001}, {"lot": 0.1, "max_position": 0.05}, {"lot": 50}]
)
def test_a_size_that_cannot_be_traded_is_refused(given):
    with pytest.raises(UserError, match="--lot"):
        Rules.resolve(Settings(**given), EURUSD, "H1")


@pytest.mark.parametrize("share", [1.0, 0.05])
@pytest.mark.parametrize(
    "given",
    [
        {"stop_loss_percent": 0.3, "lifetime_bars": 9},
        {"take_profit_percent": 0.3, "close_before_weekend": True},
        {"deposit": 14.0, "leverage": 500, "stop_loss_percent": 0},
    ],
)
def test_a_bar_that_replay_skips_for_a_batch_would_have_changed_no_run(given, share):
    market, random = random_market(300, 1), np.random.default_rng(0)
    drawn = random.choice(3, (4, len(market)), p=[0.5, 0.4, 0.1])
    actions = np.where(random.random(drawn.shape) < share, drawn, WAIT)
    settings = Settings(max_daily_loss_percent=0, max_drawdown_percent=0, **given)
    rules = Rules.resolve(settings, EURUSD, "H1")
    recorded = [recorded_profit(market, rules, row) for row in actions]
    assert offline.replay(market, actions, settings, threads=1) == pytest.approx(recorded, abs=1e-9)


def test_a_copied_account_lacks_no_field():
    noise = np.random.default_rng(0).integers(1, 64, ACCOUNT.itemsize, dtype=np.uint8)
    source, copy = noise.view(ACCOUNT), np.zeros(1, ACCOUNT)
    terms = np.zeros(1, TERMS)
    terms["max_units"] = MAX_POSITIONS
    copy_account(source[0], copy[0], terms[0])
    assert copy.tobytes() == source.tobytes()
