import numpy as np
import pytest
import torch

from offline import Settings
from offline.core.rules import Rules
from offline.learn.fqf.actors import Actors
from offline.learn.fqf.quantiles import QuantileHead, optimiser_for
from offline.learn.shared.experience import experience
from offline.learn.shared.fit import fit
from offline.model.backtest import backtest
from offline.tester.actions import BUY, CLOSE
from offline.tester.run import run_targets
from tests.markets import random_market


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
        sum(head.losses(state, torch.stack([law.sample((1, 256)) for law in laws], 2))).backward()
        optimiser.step()
        schedule.step()
    with torch.no_grad():
        widths, midpoints = head.fractions(state)
        errors = head.quantiles(state, midpoints) - torch.stack([law.icdf(midpoints) for law in laws], 2)
        assert errors.abs().mean() < 1
        assert head(state)[0].tolist() == pytest.approx([5, 20], abs=1)
    equal = torch.full_like(widths[0], 1 / widths.shape[1])
    assert all(staircase_distance(law, widths[0]) < staircase_distance(law, equal) for law in laws)


def test_each_actions_reward_is_the_mean_of_the_equity_and_balance_changes():
    market = random_market(200)
    rules = Rules.resolve(Settings(preset="article"), market.specification, market.timeframe)
    steps = experience(market, rules, 5)
    actors = Actors(market, rules, steps, 1, seed=0)
    actors.rows[:], actors.rows_left[:] = 0, 10
    rewards = [actors.play(np.array([action]), 0.0)["rewards"][0, action] for action in (BUY, CLOSE)]
    targets = np.zeros((len(market), 2))
    targets[steps.bars[0], 0] = 1
    profit = run_targets(market, rules, targets).statistics["net_profit"]
    assert profit != 0
    assert rewards == pytest.approx([profit / 2, profit / 2])


@pytest.mark.parametrize(("phases", "updates"), [("all", [2, 4]), ("archive", [6]), ("rewards", [6])])
def test_phases_share_the_steps(phases, updates):
    findings = fit(
        random_market(400), Settings(preset="article", phases=phases, steps=6, rollouts=8)
    ).manifest.findings
    assert [curve["updates"][-1] for curve in findings["fqf"]] == updates
    assert ("exploration" in findings) == (phases != "rewards")


def test_it_learns_a_strong_edge():
    market = random_market(2500, edge=lambda moves, time: 120 if time.hour < 12 else -120)
    model = fit(market.slice(0, 2000), Settings(preset="article", steps=300, rollouts=16))
    assert backtest(model, market.slice(2000)).statistics["profit_factor"] > 2
