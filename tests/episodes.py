"""Making the Gymnasium environment and playing through it."""

import gymnasium
import pandas as pd

from offline.environment.view import View

SHORT, FLAT, LONG = range(3)
WARM_UP = View.window


def make(data, **options):
    return gymnasium.make("offline:Trading-v0", data=data, **options)


def play(env, actions, seed=0):
    """Reset, then a row for each step until the actions or the episode end."""
    env.reset(seed=seed)
    rows = []
    for action in actions:
        *outcome, info = env.step(action)
        rows.append(
            dict(zip(("observation", "reward", "terminated", "truncated"), outcome, strict=True)) | info
        )
        if any(outcome[2:]):
            break
    return pd.DataFrame(rows)
