import numpy as np
import pytest

from offline.core.settings import NO_LIMITS
from offline.judge.evidence import measure
from offline.judge.runs import ModelRun
from offline.report.page import write_report
from offline.tester.run import run_targets
from tests.markets import EURUSD, market_of, random_bars, random_market
from tests.policies import busy_model

TRAINED_BARS = 1000
UNLIMITED = {**NO_LIMITS, "stop_loss_percent": 0.0, "lifetime_bars": 100_000}


def market_along(points):
    """Its opens, from Monday 03:00 on, and then its last close, are so many points above 1.1."""
    path = 1.1 + 1e-5 * np.append([0, 0, 0], points)
    opens, closes = path[:-1], path[1:]
    prices = {
        "open": opens,
        "high": np.maximum(opens, closes),
        "low": np.minimum(opens, closes),
        "close": closes,
    }
    return market_of(random_bars(len(opens), spread=1).assign(**prices)).slice(3)


def rising_market():
    """Five bars that rise by 6 and 20 points in turn, at a spread of 1 and a commission of 7 and 2."""
    path = 1.1 + 1e-5 * np.cumsum([0] + [20, 6] * 5)
    bars = random_bars(10, spread=1).assign(open=path[:-1], low=path[:-1], high=path[1:], close=path[1:])
    return market_of(bars, EURUSD.replace(commission_entry=7.0, commission_exit=2.0)).slice(5)


@pytest.fixture(scope="session")
def market():
    return random_market(3000)


@pytest.fixture(scope="session")
def model(market):
    return busy_model(market.slice(0, TRAINED_BARS))


@pytest.fixture(scope="session")
def manifest(model):
    return model.manifest


@pytest.fixture(scope="session")
def trade(manifest):
    """Backtests random targets, each kept for some bars, or `targets`."""

    def run(market, targets=None, **rules):
        if targets is None:
            targets = (
                np.random.default_rng(0).integers(0, 4, (len(market), 2)).repeat(5, axis=0)[: len(market)]
            )
        return run_targets(market, manifest.rules.replace(**rules), targets)

    return run


@pytest.fixture(scope="session")
def held_out(market, manifest, trade):
    """The market, backtest and judgement of a test after the trained bars."""
    later = market.slice(TRAINED_BARS)
    tested = trade(later)
    return later, tested, measure(later, tested, [ModelRun(later, manifest.rules, tested)])


@pytest.fixture
def report(tmp_path, model, manifest):
    """Writes a report and gives its path; `changes` are to the manifest."""

    def write(market, backtest, judgement=None, name="model", learner=None, **changes):
        if learner:
            changes["settings"] = manifest.settings.replace(learner=learner)
        path = tmp_path / "a folder" / "report.html"
        write_report(path, model.amended(**changes), market, backtest, judgement, name=name)
        return path

    return write
