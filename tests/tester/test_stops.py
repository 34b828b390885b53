from offline import Settings
from offline.core.rules import Rules
from tests.markets import EURUSD
from tests.tester.tables import FLAT, deals, trade

LONG, SHORT = (1, 0), (0, 1)
LEVELS = {"stop_loss_percent": 0.1, "take_profit_percent": 0.2}  # 110 and 220 points


def closing(prices, targets, **settings):
    return [
        (deal[0], *deal[4:])
        for deal in deals(trade(prices, targets, **settings), "comment")
        if deal[2] == "out"
    ]


def test_a_longs_stop_fills_at_its_level_when_the_bid_reaches_it():
    assert closing([(0, 0, -99, 0), (0, 0, -100, 0), 0], [LONG, LONG, FLAT], **LEVELS) == [
        (1, -100, -1.1, "sl")
    ]


def test_a_shorts_stop_is_reached_by_the_ask():
    assert closing([(0, 99, 0, 0), (0, 100, 0, 0), 0], [SHORT, SHORT, FLAT], **LEVELS) == [
        (1, 110, -1.1, "sl")
    ]


def test_a_take_profit_fills_at_its_level_in_the_bar_of_entry_too():
    assert closing([(0, 500, 0, 0), 0], [LONG, FLAT], **LEVELS) == [(0, 230, 2.2, "tp")]


def test_a_bar_that_reaches_both_levels_hits_the_stop():
    assert closing([(0, 500, -500, 400), 400], [LONG, FLAT], **LEVELS) == [(0, -100, -1.1, "sl")]


def test_a_gap_through_a_stop_fills_at_the_open():
    assert closing([0, -400], [LONG, FLAT], **LEVELS) == [(1, -400, -4.1, "sl")]


def test_a_gap_through_a_take_profit_fills_at_the_level():
    assert closing([0, 400], [LONG, FLAT], **LEVELS) == [(1, 230, 2.2, "tp")]


def test_each_hedging_position_has_its_own_stop():
    assert closing([0, (50, 50, -60, 0), 0], [LONG, (2, 0), FLAT], **LEVELS) == [
        (1, -50, -1.1, "sl"),
        (2, 0, -0.1, ""),
    ]


def test_adding_to_a_netting_position_moves_its_stop():
    assert closing([0, (50, 50, -60, 0), 0], [LONG, (2, 0), FLAT], account="netting", **LEVELS) == [
        (1, -50, -1.7, "sl")
    ]


def test_positions_have_a_wide_stop_by_default_and_none_under_the_article_preset():
    def stop(**settings):
        return Rules.resolve(Settings(**settings), EURUSD, "H1").stop_loss_percent

    assert (stop(), stop(preset="article")) == (2.2, 0)


def test_a_stop_out_closes_at_the_worst_price_and_ends_the_test():
    # The margin is 11.00, so half of it is left after a loss of 14.50.
    prices = [(0, 0, -1439, 0), (0, 0, -1440, 0), 0, 0]
    result = trade(prices, [LONG] * 4, deposit=20, terms={"stop_out_percent": 50})
    assert deals(result, "comment")[1:] == [(1, "sell", "out", 0.01, -1440, -14.5, "so")]
    assert "stop-out" in result.notes[0]


def test_a_stop_loss_that_comes_first_prevents_the_stop_out():
    assert closing([(0, 0, -1900, 0), 0], [LONG, FLAT], deposit=20, **LEVELS) == [(0, -100, -1.1, "sl")]
