"""Runs of the article's actions under the loss limits, one at a time, by the steps of a recorded run."""

import numpy as np

from offline.tester.actions import action_target
from offline.tester.compiled import outlined
from offline.tester.deals import new_journal
from offline.tester.limits import new_limits
from offline.tester.portfolio import Portfolio
from offline.tester.shared_account import act_within_limits, advance_all, finish_all, new_targets


def profits_within_limits(portfolio: Portfolio, actions: np.ndarray) -> np.ndarray:
    """`portfolio` has one symbol, and `actions` is (runs, bars)."""
    places, bars, terms = portfolio.places, portfolio.bars, portfolio.terms
    targets, journals = new_targets((1,)), new_journal(len(portfolio))[None]
    balances_cents = np.empty(len(actions))
    for run, own_actions in enumerate(actions):
        accounts = portfolio.new_account()
        _run(accounts, new_limits(0.0), places, bars, terms, own_actions, targets, journals)
        balances_cents[run] = accounts["balance_cents"][0]
    return (balances_cents - terms["deposit_cents"]) / 100


@outlined
def _run(
    accounts: np.ndarray,
    limits: np.ndarray,
    places: np.ndarray,
    bars: np.ndarray,
    terms: np.ndarray,
    actions: np.ndarray,
    targets: np.ndarray,
    journals: np.ndarray,
) -> None:
    target = targets[0]
    for now in range(len(actions)):
        target.longs, target.shorts = action_target(accounts[0], actions[now])
        act_within_limits(accounts, limits, places[now], bars, terms, targets, journals)
        advance_all(accounts, limits, places[now], places[now + 1], bars, terms, journals)
    finish_all(accounts, places[-1], bars, terms, journals)
