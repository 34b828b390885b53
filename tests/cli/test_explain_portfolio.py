import pandas as pd
import pytest

import offline
from offline.history.store import write_store
from offline.model.folder import Model
from offline.model.resizing import resized
from tests.portfolios import BASKET, SYMBOLS, trained


@pytest.fixture
def folder(tmp_path):
    for market in BASKET.markets:
        write_store(market.history, tmp_path / "history" / f"{market.symbol}_H1.parquet")
    (tmp_path / "model").mkdir()
    trained().model.write(tmp_path / "model")
    return tmp_path / "model"


def entries(symbol):
    deals = trained().backtest.by_symbol[symbol].deals
    return deals[deals["direction"] == "in"]


def with_rules(*nets, learned_from=()):
    """Each symbol gets, for each of its `nets`, a rule of that name which netted so many points a trade."""

    def member(model, own):
        findings = model.manifest.findings
        first = findings["rules"][0]
        rules = [
            first
            | {"text": name, "long": name, "short": None, "hold_bars": 1, "symbols": list(learned_from)}
            | {"training": first["training"] | {"net_points": net, "trades": 100, "held_bars": 400}}
            for name, net in own.items()
        ]
        return model.amended(findings=findings | {"rules": rules})

    return Model.of([member(*pair) for pair in zip(trained().model.members, nets, strict=True)])


def test_a_shared_rule_stands_once_and_the_strongest_first():
    model = with_rules({"all": 20, "euro": 5}, {"pound": 200, "all": 30}, {"all": 10})
    rules = offline.explain(model)["rules"]
    assert [(rule["text"], rule["symbols"]) for rule in rules] == [
        ("pound", ["GBPUSD"]),
        ("all", SYMBOLS),
        ("euro", ["EURUSD"]),
    ]
    assert rules[1]["training"] is None
    assert [own["training"]["net_points"] for own in rules[1]["by_symbol"].values()] == [20, 30, 10]


def test_a_rule_learned_together_is_one_whatever_its_levels_in_each_symbol():
    def own(level, morning_net):
        return {f"move(11) < {level} and 4 <= hour": morning_net, f"move(11) < {level} and 16 <= hour": 20}

    model = with_rules(own(-3.2, 50), own(-3.4, 10), own(-3.25, 50), learned_from=SYMBOLS)
    morning, evening = offline.explain(model)["rules"]
    assert [each["long"] for each in morning["by_symbol"].values()] == [
        f"move(11) < {level} and 4 <= hour" for level in (-3.2, -3.4, -3.25)
    ]
    assert (evening["symbols"], evening["worded_for"]) == (SYMBOLS, "EURUSD")
    assert len(offline.explain(with_rules(own(-3.2, 50), own(-3.4, 10), {}))["rules"]) == 4


def test_a_shared_rule_is_printed_with_a_row_for_each_symbol(goexplore, tmp_path):
    with_rules({"all": 20}, {"all": 30}, {"all": 10}).write(tmp_path)
    printed = goexplore("explain", tmp_path).out
    assert "Rule 1, on every symbol" in printed
    assert "Rule 2" not in printed
    assert [line.split()[-1] for line in printed.splitlines() if "(hindsight) " in line] == [
        "+20.0",
        "+30.0",
        "+10.0",
    ]
    assert "sized by risk" in printed


def test_a_symbol_can_be_picked(goexplore, folder):
    told = goexplore("explain", folder, "--symbol", "gbpusd", "--json").json
    assert told["rules"] == offline.explain(trained().model.members[1])["rules"] != []
    refused = goexplore("explain", folder, "--symbol", "XAUUSD")
    assert refused.code == 2
    assert "trades EURUSD, GBPUSD, AUDUSD, and not XAUUSD" in refused.err


def test_a_moment_has_every_symbols_position_in_the_held_out_test(goexplore, folder):
    time = entries("GBPUSD")["time"].iloc[10]
    told = goexplore("explain", folder, "--at", time, "--json").json
    for (symbol, moment), market in zip(told["at"]["symbols"].items(), BASKET.markets, strict=True):
        own_time = market.clock.times(BASKET.clock.trading_seconds([time]))[0]
        assert pd.Timestamp(moment["time"]) == own_time
        held = trained().backtest.by_symbol[symbol].equity.set_index("time").loc[own_time]
        assert (moment["long_lots"], moment["short_lots"]) == (held["long_lots"], held["short_lots"])
        assert all(symbol in told["rules"][cause["rule"] - 1]["symbols"] for cause in moment["causes"])
    assert told["at"]["symbols"]["GBPUSD"]["causes"]
    assert "AUDUSD has no bars then." in goexplore("explain", folder, "--at", BASKET.time(-1)).out


def test_a_picked_symbol_is_on_its_own_clock_and_sized_by_the_whole_account(goexplore, folder):
    entry = entries("AUDUSD").iloc[-1]
    options = ("--symbol", "AUDUSD", "--at", entry["time"])
    moment = goexplore("explain", folder, *options, "--json").json["at"]
    assert pd.Timestamp(moment["entry"]["time"]) == entry["time"]
    assert moment["size"]["lots"] == entry["volume"] == round(moment["size"]["wanted_lots"], 2)
    assert f"rounded to {entry['volume']:g}." in moment["size"]["text"]
    assert moment["notes"] == []

    alone = goexplore("explain", folder, *options, "--data", "history/AUDUSD_H1.parquet", "--json").json["at"]
    assert alone["size"]["funds"] != moment["size"]["funds"]
    assert "These bars lack EURUSD, GBPUSD" in alone["notes"][0]


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"deposit": 100.0}, "too far below the broker's least lot"),
        ({"leverage": 1}, "of the funds as margin"),
    ],
)
def test_a_size_says_what_kept_it_from_the_wanted_lots(changes, said):
    model = trained().model.changed(
        lambda manifest: manifest.replace(rules=manifest.rules.replace(**changes))
    )
    moment = offline.explain(model, BASKET, entries("EURUSD")["time"].iloc[0], symbols="EURUSD")["at"]
    assert said in moment["size"]["text"]


def test_fixed_lots_need_no_reason():
    model = resized(trained().model, max_position=0.05)
    told = offline.explain(model, BASKET, entries("EURUSD")["time"].iloc[0], symbols="EURUSD")
    assert (told["size"], told["at"]["size"]) == ("A position is 0.05 lots.", None)
