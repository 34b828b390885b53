"""An agent of one's own, from the environment to a model folder."""

import re
from pathlib import Path

import gymnasium
import pandas as pd
import pytest
import torch
from torch import nn

import offline
from offline.environment.agent import AgentPolicy
from offline.market.graph_input import graph_bars
from tests.agents import LastMoves, network_for
from tests.episodes import WARM_UP, make
from tests.markets import random_market

MARKET = random_market(WARM_UP + 700)
TRAINING, LATER = MARKET.slice(0, -300), MARKET.slice(-300)
NO_LIMITS = offline.Settings(max_daily_loss_percent=0, max_drawdown_percent=0)


def assert_model_trades_as_the_agent_does(result, choose, env, **options):
    later = make(LATER, view=env.unwrapped.views, **options)
    (observation, _), over = later.reset(), False
    while not over:
        observation, _, _, over, _ = later.step(choose(observation))
    orders = later.unwrapped.orders()
    pd.testing.assert_frame_equal(orders, result.backtest.deals, check_dtype=False)
    assert len(orders) > 20


@pytest.mark.parametrize(
    ("actions", "account", "view"),
    [
        ("target", "hedging", "compact"),
        ("units", "netting", "full"),
        ("article", "hedging", LastMoves()),
        ("article", "netting", LastMoves()),
    ],
)
def test_the_exported_model_trades_as_the_network_does_in_the_environment(actions, account, view):
    options = {"actions": actions, "settings": NO_LIMITS.replace(account=account)}
    env = make(TRAINING, view=view, **options)
    network = network_for(env)
    result = offline.judge_agent(network, env)
    assert result.model.manifest.first_tested == LATER.time(0)
    assert network.training
    assert_model_trades_as_the_agent_does(
        result, lambda seen: network(torch.from_numpy(seen)).argmax().item(), env, **options
    )


def test_an_agents_vec_normalize_goes_into_the_graph():
    from stable_baselines3 import A2C
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    env = make(TRAINING, settings=NO_LIMITS)
    wrapped = VecNormalize(DummyVecEnv([lambda: env]))
    agent = A2C("MlpPolicy", wrapped, seed=0, learning_rate=1e-6)
    agent.set_logger(Logger(None, []))
    result = offline.judge_agent(agent.learn(100), env)
    assert_model_trades_as_the_agent_does(
        result,
        lambda seen: agent.predict(wrapped.normalize_obs(seen), deterministic=True)[0],
        env,
        settings=NO_LIMITS,
    )


def test_bars_that_the_agent_has_seen_get_no_verdict():
    env = make(MARKET)
    for held_out in (None, LATER):
        with pytest.raises(offline.UserError, match="has not seen"):
            offline.judge_agent(network_for(env), env, held_out)


def test_what_the_ea_could_not_repeat_is_refused():
    env = make(TRAINING)
    network = network_for(env)
    for agent, trained_in, message in [
        (network, gymnasium.wrappers.NormalizeObservation(env), "NormalizeObservation"),
        (network, None, "env must be"),
        (network[:2], env, "3. scores"),
        (nn.Linear(4, 3), env, "It failed"),
        (max, env, "torch module"),
    ]:
        with pytest.raises(offline.UserError, match=message):
            offline.judge_agent(agent, trained_in)


def test_the_manuals_examples_run_in_an_empty_folder(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {"__name__": "manual"})
    assert offline.Model.load("models/my-agent").manifest.first_tested
    assert (tmp_path / "models" / "my-agent" / "report.html").exists()


def test_an_agent_trained_at_one_size_holds_the_largest_position_of_another():
    market = random_market(400)
    episodes = make(market, settings=offline.Settings(max_position=0.01)).unwrapped.episodes
    network = torch.nn.Linear(episodes.shape[-1], 3)
    network.bias.data[2] = 1e6  # always long
    policy = AgentPolicy(network, episodes)
    policy.max_units = 7
    decisions = policy(torch.from_numpy(graph_bars(market, policy.window)), torch.zeros(1, 8))
    assert decisions[:, 0, :2].unique(dim=0).tolist() == [[7, 0]]
