import shutil

import pytest

from offline import Settings, train
from tests.markets import market_of
from tests.upkeep.edges import RULE, TESTED_UNTIL, bars_with_edge


@pytest.fixture(scope="session")
def saved_rule(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "rule"
    market = market_of(bars_with_edge()).between(None, TESTED_UNTIL)
    result = train(market, Settings(**RULE), "2021-02-01", ledger=folder.parent).save(folder)
    assert result.verdict == "edge"
    return folder


@pytest.fixture
def model(saved_rule, goexplore, tmp_path):
    """A rule with an edge, in models/ of the working folder."""
    return shutil.copytree(saved_rule, tmp_path / "models" / "rule")
