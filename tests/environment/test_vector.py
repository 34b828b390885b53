import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

import offline
from offline.environment.vector import TradingVectorEnv
from offline.environment.view import View
from tests.episodes import LONG, WARM_UP
from tests.markets import market_of, random_bars, random_market

MARKET = random_market(WARM_UP + 40)
VIEW = View(MARKET, "compact")


def make_vec(count=3, data=MARKET, **options):
    return gymnasium.make_vec("offline:Trading-v0", count, data=data, view=VIEW, **options)


def assert_same_info(native, synced, where=...):
    assert native.keys() == synced.keys()
    for name in ("balance", "equity", "margin", "free_margin", "margin_level"):
        assert np.array_equal(native[name][where], synced[name][where])
        assert np.array_equal(native[f"_{name}"], synced[f"_{name}"])


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("symbols", [1, 2])
def test_it_behaves_as_gymnasiums_own_vector_of_single_environments(mode, symbols):
    data = [MARKET, market_of(random_bars(WARM_UP + 40, seed=1), symbol="GBPUSD")][:symbols]
    # A deposit so small that stop-outs end the episodes at different steps.
    options = {"data": data, "settings": offline.Settings(deposit=25 * symbols, leverage=500)}
    native = make_vec(4, autoreset_mode=mode, **options)
    synced = make_vec(4, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **options)
    assert isinstance(native, TradingVectorEnv)
    assert (native.observation_space, native.action_space) == (synced.observation_space, synced.action_space)
    assert np.array_equal(native.reset(seed=0)[0], synced.reset(seed=0)[0])
    native.action_space.seed(0)
    endings = np.zeros(2)
    for _ in range(200):
        actions = native.action_space.sample()
        (*ours, info), (*theirs, their_info) = native.step(actions), synced.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        assert_same_info(info, their_info)
        over = ours[2] | ours[3]
        endings += ours[2].sum(), ours[3].sum()
        if "final_obs" in info:
            assert np.array_equal(np.stack(info["final_obs"][over]), np.stack(their_info["final_obs"][over]))
            assert_same_info(info["final_info"], their_info["final_info"], over)
        if mode is AutoresetMode.DISABLED and over.any():
            with pytest.raises(gymnasium.error.ResetNeeded):
                native.step(actions)
            seen = [env.reset(options={"reset_mask": over})[0] for env in (native, synced)]
            assert np.array_equal(*seen)
    assert endings.all()


def test_a_seed_fixes_episodes_that_differ_between_environments():
    def run(seed):
        envs = make_vec(8, episode_bars=(3, 9))
        envs.reset(seed=seed)
        return np.array([envs.step([LONG] * 8)[4]["time"] for _ in range(30)])

    assert np.array_equal(run(1), run(1))
    assert not np.array_equal(run(1), run(2))
    assert np.unique(run(1), axis=1).shape[1] == 8


def test_later_steps_leave_what_a_step_returned_alone():
    envs = make_vec()
    envs.reset()
    observations, rewards, *_, info = envs.step([LONG] * 3)
    kept = [array.copy() for array in (observations, rewards, info["equity"])]
    for _ in range(9):
        envs.step([LONG] * 3)
    assert data_equivalence(kept, [observations, rewards, info["equity"]], exact=True)


@pytest.mark.parametrize("actions", [[0, 1, 3], [0, 1], [0.5, 1, 1], 1])
def test_bad_actions_are_refused_before_any_account_moves(actions):
    envs = make_vec()
    envs.reset()
    with pytest.raises(offline.UserError, match="whole numbers"):
        envs.step(actions)
    assert (envs.step([1, 1, 1])[4]["time"] == MARKET.times[WARM_UP + 1]).all()
