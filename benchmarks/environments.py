"""Steps a second of our environments, gym-mtsim's and gym-anytrading's, with observations and info.

The peers need pandas 2.0.3, so they get a virtual environment in the cache folder (made on first use, from
Python 3.11) and run this same file there. Every contender comes from `gymnasium.make` or `make_vec` with its
default wrappers and takes random actions drawn beforehand. Resets count. Times are CPU time on one thread.
"""

import json
import os
import subprocess
import sys
import time
import venv
from pathlib import Path
from typing import Any

import gymnasium

PEER_PACKAGES = ("gym-mtsim==2.0.0", "gym-anytrading==2.0.0", "pandas==2.0.3", "numpy<2")
ROUNDS, SECONDS, DRAWN_ACTIONS = 3, 1.0, 500
VECTOR_SIZES = (64, 256, 1024)
THREE_SYMBOLS = ("GBPCAD_H1.csv", "EURUSD_H1_vantage.csv", "USDJPY_H1_xm.csv")


def steps_a_second(env: Any) -> float:
    vector = isinstance(env, gymnasium.vector.VectorEnv)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(DRAWN_ACTIONS)]
    env.reset(seed=0)
    env.step(actions[0])
    steps, began = 0, time.process_time()
    while (spent := time.process_time() - began) < SECONDS:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if not vector and (terminated or truncated):
                env.reset()
        steps += len(actions)
    return steps * (env.num_envs if vector else 1) / spent


def peers() -> dict[str, Any]:
    return {
        "gym-mtsim, one symbol": gymnasium.make("gym_mtsim:forex-hedge-v0", trading_symbols=["EURUSD"]),
        "gym-mtsim, three symbols": gymnasium.make("gym_mtsim:forex-hedge-v0"),
        "gym-anytrading": gymnasium.make("gym_anytrading:forex-v0"),
    }


def ours() -> dict[str, tuple[Any, str]]:
    """Each with the peer that it is compared to. The bundled sample is gym-anytrading's own data."""
    from benchmarks.markets import reference_data

    name = "offline:Trading-v0"
    envs = {"Trading-v0, one symbol": (gymnasium.make(name), "gym-mtsim, one symbol")}
    if os.environ.get("GOEXPLORE_REFERENCE_DATA"):
        paths = [reference_data() / "history" / file for file in THREE_SYMBOLS]
        envs["Trading-v0, three symbols"] = gymnasium.make(name, data=paths), "gym-mtsim, three symbols"
    for size in VECTOR_SIZES:
        vector = gymnasium.make_vec(name, size, episode_bars=(1000, 2000))
        envs[f"Trading-v0, vector of {size}"] = vector, "gym-anytrading"
    return envs


def peer_python() -> Path:
    from benchmarks.markets import CACHE

    folder = CACHE / "gym-peers"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (ready := folder / "ready").exists():
        venv.create(folder, with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
        ready.touch()
    return python


def main() -> None:
    import pandas as pd

    # -I keeps this folder's modules and our packages out of the peers' imports.
    command, envs, rounds = [peer_python(), "-I", "-W", "ignore", __file__, "--peers"], ours(), []
    for _ in range(ROUNDS):
        theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        rounds.append(theirs | {name: steps_a_second(env) for name, (env, _) in envs.items()})
    best = pd.DataFrame(rounds).max()
    for name, speed in best.items():
        ratio = f"{speed / best[envs[name][1]]:6.1f}x {envs[name][1]}" if name in envs else ""
        print(f"{name:28} {speed:12,.0f} steps a second {ratio}")


if __name__ == "__main__":
    if sys.argv[1:] == ["--peers"]:
        print(json.dumps({name: steps_a_second(env) for name, env in peers().items()}))
    else:
        main()
