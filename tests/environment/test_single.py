import copy

import gymnasium
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

import offline
from offline.environment import view
from offline.market.graph_input import graph_bars
from offline.tester.run import run_targets
from tests.episodes import FLAT, LONG, SHORT, WARM_UP, make, play
from tests.markets import market_of, random_bars, random_market

MARKET = random_market(WARM_UP + 150).slice(WARM_UP)
VIEW = view.View(MARKET, "compact")
NO_LIMITS = {"max_daily_loss_percent": 0, "max_drawdown_percent": 0}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"actions": "article", "view": "full", "episode_bars": (5, 50)}])
def test_gymnasiums_checker_passes_without_a_warning(options):
    check_env(make(MARKET, **options).unwrapped)


def test_data_may_be_a_path_or_left_out(tmp_path):
    path = tmp_path / "EURUSD_H1.csv"
    random_bars(400).to_csv(path, index=False)
    assert len(make(str(path)).unwrapped.timeline) == 400 - WARM_UP
    assert gymnasium.make("offline:Trading-v0").reset()[1]["equity"] == 10_000


@given(st.integers(0, 2**31), st.sampled_from(["hedging", "netting"]), st.sampled_from([0, 0.2]))
def test_rewards_sum_to_the_change_in_equity_and_to_the_replays_profit(seed, account, stop):
    settings = offline.Settings(account=account, stop_loss_percent=stop, lifetime_bars=12)
    actions = np.random.default_rng(seed).choice(4, len(MARKET), p=[0.4, 0.3, 0.1, 0.2])
    steps = play(make(MARKET, settings=settings, actions="article", view=VIEW), actions)
    assert np.allclose(steps["reward"].cumsum(), steps["equity"] - 10_000)
    assert steps["reward"].sum() == pytest.approx(offline.replay(MARKET, actions[None], settings)[0])
    assert steps["truncated"].tolist() == [False] * (len(MARKET) - 1) + [True]


@pytest.mark.parametrize("account", ["hedging", "netting"])
@pytest.mark.parametrize(("actions", "nets"), [("target", [-10, 0, 10]), ("units", range(-10, 11))])
def test_orders_are_the_deals_of_a_backtest_of_the_same_targets(account, actions, nets):
    settings = offline.Settings(account=account, take_profit_percent=0.2, **NO_LIMITS)
    env = make(MARKET, settings=settings, actions=actions, view=VIEW)
    chosen = np.random.default_rng(0).integers(len(nets), size=len(MARKET))
    play(env, chosen)
    net = np.array(nets)[chosen]
    tested = run_targets(MARKET, env.unwrapped.timeline.rules[0], np.column_stack([net, -net]).clip(min=0))
    orders = env.unwrapped.orders()
    pd.testing.assert_frame_equal(orders, tested.deals, check_dtype=False)
    assert len(orders) > 50


def test_info_has_the_terminals_account_figures():
    market = MARKET.between("2021-01-20 10:00")
    first = play(make(market, view=VIEW), [LONG]).iloc[0]
    ask, bid = market.bars["open"][0] + 0.00012, market.bars["open"][1]
    equity, margin = 10_000 + (bid - ask) * 10_000, round(ask * 100, 2)
    names = ["balance", "equity", "margin", "free_margin", "margin_level"]
    assert list(first[names]) == pytest.approx(
        [10_000, equity, margin, equity - margin, 100 * equity / margin]
    )
    assert first["time"] == market.time(1)
    assert first["observation"][-2:].tolist() == [1, 0]


def test_an_observation_reads_only_bars_that_have_closed():
    bars = random_bars(WARM_UP + 150)
    changed = bars.copy()
    changed.loc[WARM_UP + 60 :, ["open", "high", "low", "close", "spread", "tick_volume"]] *= 2
    seen = [
        np.stack(play(make(market_of(one), view=VIEW), [FLAT] * 61)["observation"]) for one in (bars, changed)
    ]
    # The 60th step arrives at the open of the first changed bar.
    assert np.array_equal(seen[0][:60], seen[1][:60])
    assert not np.allclose(seen[0][60], seen[1][60])


def test_the_compact_view_is_moves_activity_and_the_hour():
    bars = random_bars(WARM_UP + 150)
    values = VIEW(torch.from_numpy(graph_bars(market_of(bars), WARM_UP))).numpy().T
    past = bars["close"].shift()
    expected = [past.diff(span) for span in (1, 2, 4, 8, 12, 16, 24, 32, 48, 96)]
    expected += [past.diff().abs().rolling(span).mean() for span in (8, 32)]
    expected.append(np.sin(bars["time"].dt.hour.shift() * np.pi / 12))
    for column, measure in zip(values, expected, strict=False):
        assert np.corrcoef(column, measure[WARM_UP:])[0, 1] > 0.95


def test_a_reused_view_scales_the_same_bars_alike():
    whole = make(MARKET)
    later = make(MARKET.slice(100), view=whole.unwrapped.views)
    assert np.allclose(later.reset()[0], play(whole, [FLAT] * 100)["observation"].iloc[-1], atol=1e-4)


def test_later_steps_leave_an_observation_alone():
    env = make(MARKET, view=VIEW)
    first, _ = env.reset()
    kept = first.copy()
    assert not np.array_equal(env.step(SHORT)[0], kept)
    assert np.array_equal(first, kept)


def test_a_copy_goes_on_by_itself():
    env = make(MARKET, view=VIEW)
    play(env, [LONG] * 20)
    twin = copy.deepcopy(env)
    assert [twin.step(SHORT)[4] for _ in range(9)] == [env.step(SHORT)[4] for _ in range(9)]


def test_episodes_take_every_allowed_start_and_length():
    env, found = make(MARKET.slice(0, 5), view=VIEW, episode_bars=(3, 4)), set()
    for seed in range(40):
        steps = play(env, [FLAT] * 5, seed)
        found.add((MARKET.index(env.unwrapped.curve()["time"][0]), len(steps)))
    assert found == {(0, 3), (1, 3), (2, 3), (0, 4), (1, 4)}


def test_both_charts_show_every_order():
    env = make(MARKET, view=VIEW, render_mode="rgb_array")
    env.reset()
    before = env.render()
    play(env, [LONG] * 9 + [SHORT] * 9)
    picture, traces = env.render(), {trace.name: trace for trace in env.unwrapped.chart().data}
    assert picture.shape == before.shape == (480, 960, 3)
    red = [(image == (0xCC, 0x33, 0x33)).all(2).sum() for image in (before, picture)]
    assert red[1] > red[0]
    assert len(traces["buy"].x) + len(traces["sell"].x) == len(env.unwrapped.orders()) == 3
    assert len(traces["equity"].y) == 19


@pytest.mark.parametrize("action", [3, -1, 1.5, None, [1, 1], 2**70])
def test_a_bad_action_is_refused_and_moves_nothing(action):
    env = make(MARKET, view=VIEW).unwrapped
    env.reset()
    with pytest.raises(offline.UserError, match="Discrete"):
        env.step(action)
    assert env.step(FLAT)[4]["time"] == MARKET.times[1]


def test_a_step_after_the_end_asks_for_a_reset():
    env = make(MARKET, view=VIEW, episode_bars=2)
    play(env, [LONG] * 2)
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(LONG)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": random_market(WARM_UP)}, "too few bars"),
        ({"data": []}, "data must be"),
        ({"data": random_bars(5)}, "data must be"),
        ({"data": [MARKET, MARKET]}, "twice"),
        ({"episode_bars": 151}, "from 1 to 150"),
        ({"episode_bars": (9, 3)}, "episode_bars"),
        ({"actions": "lots"}, "actions must be"),
        ({"view": "wide"}, "view must be"),
        ({"view": torch.nn.Identity()}, "window"),
        ({"settings": {"lot": 1}}, "offline.Settings"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(offline.UserError, match=message):
        make(**{"data": MARKET} | options)
