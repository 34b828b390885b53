import dataclasses

import numpy as np
import pytest
import torch

from offline import Settings
from offline.core.contract import LONG_UNITS, SHORT_UNITS
from offline.core.rules import Rules
from offline.explore.search import explore
from offline.learn.fqf import learning
from offline.learn.fqf.actors import Actors
from offline.learn.fqf.designs import DESIGNS
from offline.learn.fqf.quantiles import QuantileHead, optimiser_for
from offline.learn.shared.experience import experience
from offline.learn.shared.fit import fit
from offline.model.backtest import backtest
from offline.tester.actions import BUY, CLOSE, SELL, WAIT
from offline.tester.run import run_targets
from tests.markets import market_of, momentum, random_bars, random_market


def staircase_distance(law, widths):
    """The 1-Wasserstein distance, which the fraction loss is to lower."""
    fine, ends = (torch.arange(10_000) + 0.5) / 10_000, widths.cumsum(0)
    return (law.icdf(fine) - law.icdf(ends - widths / 2)[torch.searchsorted(ends, fine)]).abs().mean()


def test_the_head_recovers_the_quantiles_of_known_distributions():
    torch.manual_seed(0)
    head, state = QuantileHead(16, 2, hidden=64), torch.ones(1, 16)
    laws = [torch.distributions.Normal(5.0, 20.0), torch.distributions.Exponential(1 / 20)]
    optimiser = optimiser_for(head, head, 3e-2)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, 600)
    for _ in range(600):
        optimiser.zero_grad()
        returns = torch.stack([law.sample((1, 256)) for law in laws], 2)
        sum(head.losses(state, returns, torch.full_like(returns, 1 / 256))).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        widths, midpoints = head.fractions(state)
        errors = head.quantiles(state, midpoints) - torch.stack([law.icdf(midpoints) for law in laws], 2)
        assert errors.abs().mean() < 1
        assert head(state)[0].tolist() == pytest.approx([5, 20], abs=1)
    equal = torch.full_like(widths[0], 1 / widths.shape[1])
    assert all(staircase_distance(law, widths[0]) < staircase_distance(law, equal) for law in laws)


def test_the_quantile_loss_weighs_each_return_by_its_chance():
    torch.manual_seed(0)
    head, state = QuantileHead(16, 1, hidden=8), torch.ones(1, 16)
    weighted, _ = head.losses(state, torch.tensor([[[-3.0], [5.0]]]), torch.tensor([[[0.75], [0.25]]]))
    repeated, _ = head.losses(state, torch.tensor([[[-3.0]] * 3 + [[5.0]]]), torch.full((1, 4, 1), 0.25))
    assert weighted.item() == pytest.approx(repeated.item())


def test_the_target_distribution_has_the_best_actions_value():
    torch.manual_seed(0)
    head, states = QuantileHead(16, 4, hidden=8), torch.randn(20, 16)
    torch.nn.init.normal_(head.proposal.weight)
    quantiles, chances = head.best_outcomes(states)
    torch.testing.assert_close((quantiles * chances).sum(1), head(states).amax(1))


def one_actor(market, design):
    rules = Rules.resolve(Settings(preset="article"), market.specification, market.timeframe)
    steps = experience(market, rules, 5)
    actors = Actors(market, rules, steps, dataclasses.replace(DESIGNS[design], actors=1), seed=0)
    actors.rows[:], actors.rows_left[:] = 0, 10
    return actors, rules, steps


@pytest.mark.parametrize(("design", "shares"), [("article", [0.5, 0.5]), ("compact", [1, 0])])
def test_the_articles_reward_keeps_half_of_a_profit_until_the_position_closes(design, shares):
    market = random_market(200)
    actors, rules, steps = one_actor(market, design)
    rewards = [actors.play(np.array([action]), 0.0)["rewards"][0, action] for action in (BUY, CLOSE)]
    targets = np.zeros((len(market), 2))
    targets[steps.bars[0], 0] = 1
    profit = run_targets(market, rules, targets).statistics["net_profit"]
    assert profit != 0
    assert rewards == pytest.approx([profit * share for share in shares])


@pytest.mark.parametrize(("design", "units"), [("article", [2, 1]), ("compact", [1, 0])])
def test_only_the_articles_design_holds_both_sides(design, units):
    actors, *_ = one_actor(random_market(200), design)
    for action in (BUY, BUY, SELL):
        actors.play(np.array([action]), 0.0)
    assert actors.states()[0, [LONG_UNITS, SHORT_UNITS]].tolist() == units


@pytest.mark.parametrize(
    ("held", "wanted", "action"),
    [(0, 0, WAIT), (2, 2, WAIT), (0, 3, BUY), (-3, -1, BUY), (0, -1, SELL), (2, 0, CLOSE), (-2, 1, CLOSE)],
)
def test_the_imitated_action_leads_to_the_paths_position(held, wanted, action):
    assert learning.actions_towards(np.array([wanted]), np.array([held])).tolist() == [action]


@pytest.mark.parametrize(("phases", "updates"), [("all", [2, 4]), ("archive", [6]), ("rewards", [6])])
def test_phases_share_the_steps(phases, updates):
    findings = fit(
        random_market(400), Settings(preset="article", phases=phases, steps=6, rollouts=8)
    ).manifest.findings
    assert [curve["updates"][-1] for curve in findings["fqf"]] == updates
    assert ("exploration" in findings) == (phases != "rewards")


def test_the_article_preset_learns_a_strong_edge():
    market = random_market(2500, edge=lambda moves, time: 120 if time.hour < 12 else -120)
    model = fit(market.slice(0, 2000), Settings(preset="article", steps=300, rollouts=16))
    assert backtest(model, market.slice(2000)).statistics["profit_factor"] > 2


def test_the_preset_keeps_the_articles_values_unless_they_are_given():
    preset, changed = Settings(preset="article"), Settings(preset="article", fqf_discount=0.9)
    assert (preset.fqf_design, preset.fqf_discount) == ("article", 0.3)
    assert (changed.fqf_design, changed.fqf_discount) == ("article", 0.9)


def held_out(market, **settings):
    """Statistics on the second half, of a model trained on the first."""
    half = len(market) // 2
    model = fit(market.slice(0, half), Settings(learner="fqf", max_position=0.01, **settings))
    return backtest(model, market.slice(half)).statistics


def test_it_takes_a_discount_to_learn_an_edge_that_no_single_bar_pays_for():
    """A bar's expected move is 35 points and a trade costs 60, but each move lasts half a day."""
    bars = random_bars(8000, edge=lambda moves, time: 35 if 2 <= time.hour < 14 else -35, spread=60)
    market = market_of(bars)
    best_profit = 4000 / 24 * (24 * 35 - 2 * 60) / 100
    assert held_out(market, steps=600)["net_profit"] > 0.6 * best_profit
    assert held_out(market, steps=600, fqf_discount=0)["net_profit"] < 0.2 * best_profit


def test_it_learns_a_planted_trend():
    assert held_out(random_market(8000, edge=momentum), steps=600)["profit_factor"] > 1.5


def test_phase_2_trades_as_the_archive_taught_it(monkeypatch):
    def mirrored(*arguments):
        path = explore(*arguments)
        actions = np.select([path.actions == BUY, path.actions == SELL], [SELL, BUY], path.actions)
        return dataclasses.replace(path, actions=actions, units=path.units[:, ::-1])

    market = random_market(8000, edge=momentum)
    taught = held_out(market, phases="archive", steps=200)["net_profit"]
    monkeypatch.setattr(learning, "explore", mirrored)
    assert held_out(market, phases="archive", steps=200)["net_profit"] < 0.2 * taught
    assert taught > 0
