import pytest

from offline import history
from offline.market.market import Market
from tests.policies import busy_model


@pytest.fixture(scope="session")
def sample():
    """Real EURUSD H1 bars of 2017, in UTC."""
    return Market.of(history.sample())


@pytest.fixture(scope="session")
def sample_model(sample):
    return busy_model(sample)
