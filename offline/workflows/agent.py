"""An agent of the user's own, exported and judged as any learner's policy is."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from torch import nn

from offline.core.errors import UserError
from offline.environment.agent import AgentPolicy
from offline.environment.episodes import Episodes
from offline.environment.timetable import Timetable
from offline.history.catalogue import instrument
from offline.learn.shared.settings import Settings
from offline.market.basket import Markets, as_markets
from offline.market.market import Market
from offline.market.timeline import Timeline
from offline.model.backtest import all_rules_on
from offline.model.export import export
from offline.model.folder import Model
from offline.tester.portfolio import Portfolio
from offline.workflows.result import Result
from offline.workflows.train import judged

TRANSFORMING_WRAPPERS = (
    gymnasium.ObservationWrapper,
    gymnasium.ActionWrapper,
    gymnasium.vector.VectorObservationWrapper,
    gymnasium.vector.VectorActionWrapper,
)


def judge_agent(agent: Any, env: Any, held_out: Markets | Sequence[Market] | None = None) -> Result:
    """Export `agent`, which was trained in `env`, and give it a verdict. `save` then writes the model folder.

    `agent` is a stable-baselines3 model, or a torch module from a batch of observations to a score for each
    action. `held_out` is later bars than `env` has; by default, the rest of its history.
    """
    exported = exported_agent(agent, env)
    later = _held_out(exported.training, held_out)
    return judged(exported.model, later).noting(unusual_hours([(exported, later)])).counted()


class ExportedAgent(NamedTuple):
    model: Model
    training: Markets
    timetables: list[Timetable]
    """One for each symbol, among several."""


def exported_agent(agent: Any, env: Any) -> ExportedAgent:
    """A graph for each symbol. Each holds the whole agent, and gives its own symbol's part of the action."""
    episodes, network = _episodes_of(env), _network(agent)
    timeline, members, timetables = episodes.timeline, [], []
    training = as_markets(timeline.markets)
    for symbol, market in enumerate(training.markets):
        policy = AgentPolicy(network, episodes, symbol)
        policy.findings["agent"] = type(agent).__name__
        peers = [each for each in training.markets if each is not market]
        member = export(policy, market, Settings.of(timeline.settings[symbol]), peers)
        members.append(member.amended(rules=timeline.rules[symbol]))
        timetables += [policy.timetable] if policy.timetable else []
    model = Model.of(members).amended(
        first_trained=training.time(0), last_trained=training.time(-1), assumptions=training.assumptions
    )
    return ExportedAgent(model, training, timetables)


def unusual_hours(tests: Sequence[tuple[ExportedAgent, Markets]]) -> list[str]:
    """Where the agents, each on its bars, cannot have seen what the environment shows."""
    count = 0
    for agent, markets in tests:
        if agent.timetables:
            timeline = Portfolio(markets.markets, all_rules_on(markets, agent.model))
            count += len(
                np.unique(np.concatenate([each.unusual_moments(timeline) for each in agent.timetables]))
            )
    if not count:
        return []
    return [
        f"At {count:,} of {sum(len(markets) for _, markets in tests):,} moments the symbols that took orders were "
        "not the usual ones for that time of the week, as on a holiday or at a missing bar. An EA cannot know that "
        "in time, so the agent was shown the usual ones, and may have decided otherwise than in its environment."
    ]


def _held_out(training: Markets, given: Markets | Sequence[Market] | None) -> Markets:
    """In the environment's order and, as there, on the dates that all the symbols have."""
    last = training.seconds[-1]
    if given is None:
        later = [_after(market, last) for market in training.markets]
    else:
        later = _in_order(as_markets(given).markets, training.markets)
    if not all(len(market) and market.seconds[0] > last for market in later):
        raise UserError(
            f"A verdict needs bars that the agent has not seen, after {training.time(-1)}. Train in an environment "
            "made with data=market.between(None, DATE), or pass later bars as held_out."
        )
    return shared_dates(as_markets(later))


def shared_dates(markets: Markets) -> Markets:
    """From the first moment at which all the symbols have begun, until the first of them ends."""
    if len(markets.markets) == 1:
        return markets
    moments = Timeline(markets.markets, [0] * len(markets.markets)).seconds
    return markets.slice(*markets.seconds.searchsorted(moments[[0, -1]]))


def _after(market: Market, seconds: int) -> Market:
    later = market.history_seconds[market.stop :] > seconds
    first = market.stop + int(later.argmax()) if later.any() else len(market.history.bars)
    return dataclasses.replace(market, first=first, stop=len(market.history.bars))


def _in_order(given: Sequence[Market], trained: Sequence[Market]) -> list[Market]:
    if len(given) == len(trained) == 1:
        return list(given)
    by_name = {instrument(market.symbol).name.casefold(): market for market in given}
    names = [instrument(market.symbol).name.casefold() for market in trained]
    if by_name.keys() != set(names):
        wanted, found = (", ".join(market.symbol for market in each) for each in (trained, given))
        raise UserError(f"held_out must have the agent's symbols, {wanted}, and it has {found}.")
    return [by_name[name] for name in names]


def _episodes_of(env: Any) -> Episodes:
    episodes = getattr(getattr(env, "unwrapped", None), "episodes", None)
    if not isinstance(episodes, Episodes):
        raise UserError("env must be the offline:Trading-v0 environment that the agent was trained in.")
    while env is not None:
        if isinstance(env, TRANSFORMING_WRAPPERS):
            raise UserError(
                f"The EA would not apply the wrapper {type(env).__name__}. Move what it does into the network "
                "or the view, and train without it."
            )
        env = vars(env).get("env")
    return episodes


def _network(agent: Any) -> nn.Module:
    if isinstance(agent, nn.Module):
        return agent
    if not hasattr(agent, "get_vec_normalize_env"):
        raise UserError(
            f"agent must be a torch module or a stable-baselines3 model, not {type(agent).__name__}."
        )
    from offline.environment.sb3 import network_of

    return network_of(agent)
