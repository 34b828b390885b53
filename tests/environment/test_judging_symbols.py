"""An agent of several symbols, from the environment to a portfolio."""

import re

import numpy as np
import pandas as pd
import pytest
import torch

import offline
from tests.agents import LastMoves, network_for
from tests.episodes import make
from tests.markets import EURUSD, market_of, random_bars

GBPUSD = EURUSD.replace(currency_base="GBP", currency_margin="GBP")
AUDUSD = EURUSD.replace(currency_base="AUD", currency_margin="AUD")
NO_LIMITS = offline.Settings(max_daily_loss_percent=0, max_drawdown_percent=0)
BARS, CUT, END = 1250, "2021-03-08 10:00", "2021-03-16 18:00"


class LongerMoves(LastMoves):
    window = 6

    def forward(self, bars):
        return super().forward(bars)[2:] - super().forward(bars)[:-2] / 2


def basket(missing_share=0.0):
    """EURUSD trades all day, GBPUSD from 09:00 to 19:00, and AUDUSD's bars are on another clock."""
    bars = [random_bars(BARS, seed) for seed in range(3)]
    bars[1] = bars[1][bars[1]["time"].dt.hour.between(9, 18)]
    bars[2] = bars[2].assign(time=bars[2]["time"] - pd.Timedelta(hours=1))
    random = np.random.default_rng(0)
    bars = [each[random.random(len(each)) >= missing_share].reset_index(drop=True) for each in bars]
    return offline.Basket.of(
        [
            market_of(bars[0]),
            market_of(bars[1], GBPUSD, "GBPUSD"),
            market_of(bars[2], AUDUSD, "AUDUSD", clock="ny+6"),
        ]
    ).between(None, END)


def best_actions(network, env):
    choices = env.unwrapped.episodes.choices.tolist()
    return lambda seen: [int(each.argmax()) for each in network(torch.from_numpy(seen)).split(choices)]


def orders_in_the_environment(result, choose, env, **options):
    later = make(result.held_out, view=env.unwrapped.views, **options)
    (observation, _), over = later.reset(), False
    while not over:
        observation, _, _, over, _ = later.step(choose(observation))
    return later.unwrapped.orders()


def assert_same_deals(orders, deals):
    """A symbol's test ends at its own last close, and the episode at the last of all."""
    orders, deals = (each[each["comment"] != "end of test"] for each in (orders, deals))
    pd.testing.assert_frame_equal(orders, deals, check_dtype=False)
    assert orders.groupby("symbol").size().min() > 5
    assert orders["symbol"].nunique() == 3


@pytest.fixture(scope="module")
def judged():
    env = make(basket().between(None, CUT), settings=NO_LIMITS, view=LastMoves())
    return offline.judge_agent(network_for(env), env, basket().between(CUT).markets[::-1])


@pytest.mark.parametrize(
    ("actions", "account", "view"),
    [
        ("target", "hedging", "compact"),
        ("units", "netting", [LastMoves(), LongerMoves(), LastMoves()]),
        ("article", "hedging", LastMoves()),
    ],
)
def test_with_different_sessions_the_portfolio_trades_as_the_network_does(actions, account, view):
    sizes = [{"account": account, "max_position": 0.03}, {"max_position": 0.02}, {"lifetime_bars": 5}]
    options = {"actions": actions, "settings": [NO_LIMITS.replace(**each) for each in sizes]}
    env = make(basket().between(None, CUT), view=view, **options)
    network = network_for(env)
    result = offline.judge_agent(network, env)
    orders = orders_in_the_environment(result, best_actions(network, env), env, **options)
    assert_same_deals(orders, result.backtest.deals)
    assert result.statistics["net_profit"] == pytest.approx(orders["balance"].iloc[-1] - 10_000)
    assert not any("usual ones" in note for note in result.backtest.notes)
    assert {member.manifest.rules.netting for member in result.model.members} == {account == "netting"}


def test_with_missing_bars_only_the_flags_differ_and_the_result_says_how_often():
    env = make(basket(missing_share=0.05).between(None, CUT), settings=NO_LIMITS, view=LastMoves())
    network = network_for(env)
    heeding_flags = offline.judge_agent(network, env)
    network[0].weight.data[:, 4::5] = 0
    result = offline.judge_agent(network, env)
    orders = orders_in_the_environment(result, best_actions(network, env), env, settings=NO_LIMITS)
    assert_same_deals(orders, result.backtest.deals)

    (note,) = (note for note in heeding_flags.backtest.notes if "usual ones" in note)
    hours = result.held_out.seconds // 3600 % 24
    bars = result.held_out.added_up(np.ones(len(market)) for market in result.held_out.markets)
    lacking = (hours >= 2) & (bars < np.where((hours >= 9) & (hours <= 18), 3, 2))
    assert int(re.match(r"At (\d+) ", note)[1]) == pytest.approx(lacking.sum(), abs=3)
    assert lacking.sum() > 10


def test_whether_a_peer_opens_a_bar_now_changes_no_decision_of_this_moment(judged):
    first, second, third = judged.held_out.markets
    moment = first.time(30)
    without = third.history.bars[third.history_seconds != first.seconds[30]].reset_index(drop=True)
    gapped = market_of(without, AUDUSD, "AUDUSD", clock="ny+6").between(third.time(0), third.time(-1))
    decisions = offline.backtest(judged.model, [first, second, gapped]).parts[0].decisions.set_index("time")
    before = judged.backtest.parts[0].decisions.set_index("time")
    pd.testing.assert_frame_equal(decisions[:moment], before[:moment])
    assert not decisions.equals(before)


def test_a_stable_baselines3_agent_of_several_symbols_trades_as_it_predicts():
    from stable_baselines3 import PPO

    options = {"settings": NO_LIMITS}
    env = make(basket().between(None, CUT), view=LastMoves(), **options)
    agent = PPO("MlpPolicy", env, seed=0)
    result = offline.judge_agent(agent, env)
    orders = orders_in_the_environment(
        result, lambda seen: agent.predict(seen, deterministic=True)[0], env, **options
    )
    assert_same_deals(orders, result.backtest.deals)


def test_the_portfolio_is_saved_loaded_and_tested_in_any_order_but_only_whole(judged, tmp_path):
    judged.save(tmp_path / "agent")
    model = offline.Model.load(tmp_path / "agent")
    assert [member.manifest.peers for member in model.members][1] == ("EURUSD", "AUDUSD")
    assert [each.symbol for each in judged.judgement.symbols] == ["EURUSD", "GBPUSD", "AUDUSD"]
    again = offline.backtest(model, judged.held_out.markets[::-1])
    for symbol, part in judged.backtest.by_symbol.items():
        pd.testing.assert_frame_equal(again.by_symbol[symbol].decisions, part.decisions)
    with pytest.raises(offline.UserError, match="no bars of AUDUSD"):
        offline.backtest(model, judged.held_out.markets[:2])


def test_no_symbol_may_be_held_out_on_dates_that_another_was_trained_on():
    first, second, third = basket().markets
    trained = [first.between(None, CUT), second.between(None, "2021-03-11"), third.between(None, CUT)]
    env = make(trained, view=LastMoves())
    assert offline.judge_agent(network_for(env), env).held_out.time(0) > trained[1].time(-1)
    later = [first.between(CUT), second.between("2021-03-11"), third.between(CUT)]
    for held_out, message in ((later, "has not seen"), (later[:2], "the agent's symbols")):
        with pytest.raises(offline.UserError, match=message):
            offline.judge_agent(network_for(env), env, held_out)


def test_a_peer_whose_clock_gives_away_the_future_is_refused():
    bars = random_bars(BARS)
    early = market_of(bars.assign(time=bars["time"] - pd.Timedelta(hours=1)), GBPUSD, "GBPUSD")
    env = make(
        [market_of(bars).between(None, "2021-02-01"), early.between(None, "2021-02-01")], view=LastMoves()
    )
    with pytest.raises(offline.UserError, match="give away"):
        offline.judge_agent(network_for(env), env)
