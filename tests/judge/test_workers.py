"""Real fits, in real processes."""

import socket
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import offline
from offline import Settings
from offline.workflows import workers
from offline.workflows.jobs import Job, batches
from tests.markets import momentum, random_market

MARKET = random_market(1500, 31, momentum)
PLAN = {"folds": 1, "seeds": 2}

SCRIPT = f"""
import sys
sys.path.insert(0, {str(Path(__file__).parents[2])!r})
import offline
from tests.markets import momentum, random_market
print("started")
result = offline.validate(random_market(1500, 31, momentum), workers=2, **{PLAN})
print(result.model.manifest.graph_hash, result.judgement.seed_profits)
"""


@pytest.fixture(scope="module")
def local():
    result = offline.validate(MARKET, workers=1, **PLAN)
    assert result.statistics["trades"] > 20
    return result


def test_processes_give_the_local_result_from_a_script_without_a_main_guard(local, tmp_path):
    script = tmp_path / "my script.py"
    script.write_text(SCRIPT, encoding="utf-8")
    printed = subprocess.check_output([sys.executable, script], text=True, cwd=tmp_path)
    assert printed.splitlines() == [
        "started",
        f"{local.model.manifest.graph_hash} {local.judgement.seed_profits}",
    ]


def test_a_cluster_that_loses_a_worker_midway_gives_the_local_result(local, tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, memory_limit=0, **loopback) as cluster:
        interrupted = []

        def stop_a_worker(stage, done, total):
            if done == 1:
                busy = max(cluster.scheduler.workers.values(), key=lambda worker: len(worker.processing))
                interrupted.extend(busy.processing)
                cluster.sync(cluster.workers[busy.name].close)

        result = offline.validate(MARKET, scheduler=cluster.scheduler_address, progress=stop_a_worker, **PLAN)
        assert interrupted
        assert len(cluster.scheduler.workers) == 1
    assert result.model.graph == local.model.graph
    assert result.judgement.seed_profits == local.judgement.seed_profits
    pd.testing.assert_frame_equal(result.backtest.deals, local.backtest.deals)


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(offline.UserError, match=address):
            offline.validate(MARKET, scheduler=address)


def test_only_the_seeds_of_one_fold_of_a_learner_that_shares_work_run_together():
    settings = [
        Settings(seed=seed, **other)
        for other in ({}, {"phases": "archive"}, {"learner": "ppo"})
        for seed in (0, 1)
    ]
    jobs = [Job(each, bars) for bars in (100, 200) for each in settings]
    assert [len(batch) for batch in batches(jobs)] == [2, 2, 1, 1] * 2
