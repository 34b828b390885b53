"""A model backtested on bars that are not from the store it was trained on."""

import pytest

from offline import Settings
from offline.core.errors import UserError
from offline.model.backtest import backtest, rules_on
from tests.markets import EURUSD, market_of, random_bars
from tests.policies import busy_model

BARS = random_bars(300, 1)


@pytest.fixture(scope="module")
def model():
    return busy_model(market_of(random_bars(100, start="2020-01-06")))


def feed(symbol="EURUSD", **changes):
    return market_of(BARS, EURUSD.replace(**changes), symbol)


def renamed(model, symbol, base):
    return model.amended(symbol=symbol, specification=EURUSD.replace(currency_base=base))


def test_gold_is_gold_whatever_a_broker_calls_it_and_its_base(model):
    assert (
        backtest(
            renamed(model, "GOLD", "USD"), feed("XAUUSD.m", currency_base="XAU", currency_margin="USD")
        ).notes
        == ()
    )


def test_gold_is_not_an_index_although_both_are_in_dollars(model):
    with pytest.raises(UserError, match="trades GOLD and these bars are US500"):
        backtest(renamed(model, "GOLD", "USD"), feed("US500", currency_base="USD", currency_margin="USD"))


def test_another_name_that_may_be_the_same_market_is_pointed_out(model):
    tested = backtest(
        renamed(model, "US500", "USD"), feed("US30", currency_base="USD", currency_margin="USD")
    )
    assert tested.notes == ("The model was trained on US500. US30 is taken for the same market.",)


@pytest.mark.parametrize(
    ("changes", "said"),
    [({"deposit_currency": "EUR"}, "deposit_currency is EUR"), ({"volume_min": 0.1}, "smallest order")],
)
def test_other_terms_are_pointed_out(model, changes, said):
    assert said in backtest(model, feed(**changes)).notes[0]


def test_the_account_of_the_bars_applies_unless_it_is_assumed_or_the_settings_chose_one(model):
    def reverses(model, **changes):
        return (backtest(model, feed(netting=True, **changes)).deals["direction"] == "in/out").any()

    assert reverses(model)
    assert not reverses(model, assumed=("netting",))
    assert not reverses(model.amended(settings=Settings(account="hedging")))


def test_the_spread_limit_keeps_its_worth_on_a_feed_with_other_digits(model):
    manifest = model.amended(max_spread_points=55).manifest
    assert [rules_on(feed(digits=digits), manifest).max_spread_points for digits in (4, 5, 6)] == [6, 55, 550]
