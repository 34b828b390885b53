"""Small findings of every learner, with `text` wherever they have words."""

from offline.learn.fqf import Losses
from offline.learn.meta.findings import Confusion, Meta, MetaHeldOut
from offline.learn.qtable.findings import QTable, QTableOnline


def findings(text="text"):
    def run(net_profit):
        return {
            "net_profit": net_profit,
            "equity_drawdown_maximal": 9.0,
            "our_sharpe_ratio": 0.5,
            "trades": 7,
        }

    confusion = Confusion(
        labels=["down", "neither", "up"],
        counts=[[11, 2, 3], [4, 5, 6], [7, 8, 19]],
        precision=0.6,
        base_rate=0.35,
    )
    silent = confusion | {
        "counts": [[0, 16, 0], [0, 15, 0], [0, 34, 0]],
        "precision": None,
        "base_rate": None,
    }
    return {
        "exploration": {
            "best_profit": 87654.0,
            "optimum": 98765.0,
            "cells": 1000,
            "steps": 5000,
            "times": ["2021-01-04T00:00", "2021-02-04T00:00"],
            "coverage": [0.3, 0.5],
            "profit": [0.0, 87654.0],
        },
        "qtable": QTable(
            update="sarsa",
            passes=10,
            measures=[text, "volatility"],
            states=[text, "calm"],
            weekdays=["Monday", "Tuesday"],
            long_points=[[40.0, -9.0], [0.0, -1.0]],
            short_points=[[-40.0, 10.0], [0.0, -1.0]],
            signed_points=[[40.0, -10.0], [0.0, 0.0]],
            visits=[[50, 50], [0, 50]],
            trades=[[1, 0], [0, 0]],
            cost_points=12.0,
            rules=[f"Buy when {text}."],
        ),
        "qtable_online": QTableOnline(frozen=run(101.0), online=run(202.0)),
        "meta": Meta(
            horizon_bars=20,
            threshold_points=300.0,
            long_only=False,
            out_of_fold=confusion,
            importance={text: 1.0},
            context=[text],
            heeded=[],
        ),
        "meta_held_out": MetaHeldOut(
            confusion=confusion,
            supervised_confusion=silent,
            with_supervisor=run(303.0),
            without_supervisor=run(-404.0),
        ),
        "fqf": [Losses(phase=text, updates=[1, 2, 3], quantile_loss=[3.0, 2.0, 1.5])],
    }
