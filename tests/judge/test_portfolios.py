"""Several symbols through `train`, `validate` and `backtest`, sized by risk."""

import numpy as np
import pandas as pd
import pytest

import offline
from offline import Basket, Model, Settings, UserError
from offline.core.clock import Clock
from offline.judge.evidence import measure
from offline.judge.runs import ModelRun, bar_profits
from offline.learn.shared import fit as fitting
from offline.model import risk
from offline.tester.run import run_targets
from tests.baskets import major, random_basket, with_holes, write_folder
from tests.judge.follower import Follower
from tests.markets import market_of, momentum, random_bars, with_opens_that_move
from tests.policies import busy_model
from tests.tester.tables import rules_of


class Daytime(Follower):
    """Follows the last six bars with whole positions, in some hours."""

    def __init__(self, units, hours):
        super().__init__(units)
        self.hours = hours

    def forward(self, bars, account):
        hour = (bars[6:, 0] % 86400) / 3600
        return super().forward(bars, account) * ((hour >= 3) & (hour < 3 + self.hours)).float()[:, None, None]


@pytest.fixture
def following(monkeypatch):
    """Puts a rule in place of learning. Its `hours` can be set."""

    def policies(markets, settings, progress):
        for market in markets:
            units = rules_of(market, **fitting.in_units(settings, market).model_dump()).max_units
            yield Daytime(units, policies.hours)

    policies.hours = 18
    monkeypatch.setattr(fitting, "_policies", policies)
    return policies


def uneven():
    """The first starts late, the second has holes and another clock, and the third ends early."""
    holes = with_holes(random_bars(3000, 1))
    holes["time"] -= pd.Timedelta(hours=1)
    return Basket.of(
        [
            major("EUR", random_bars(3000)[1500:].reset_index(drop=True)),
            major("GBP", holes, clock="ny+6"),
            major("AUD", random_bars(3000, 2)[:2700]),
        ]
    )


@pytest.mark.parametrize("seeds", [(0,), (0, 1, 2, 3), (0, 0, 0, 0)])
@pytest.mark.parametrize("hours", [2, 18])
def test_the_daily_move_is_the_risk_whatever_the_hours_held_and_the_correlations(following, seeds, hours):
    following.hours = hours
    result = offline.train(random_basket(6000, seeds=seeds), Settings(risk_percent=0.3, deposit=100_000))
    assert result.judgement.daily_move_percent == pytest.approx(0.3, rel=0.25)


@pytest.mark.parametrize("kept", [slice(-600, None), slice(600)], ids=["joined late", "ended early"])
def test_symbols_with_a_short_history_add_their_whole_risk(following, monkeypatch, kept):
    monkeypatch.setattr(risk, "MEASURED_BARS", 3000)
    whole = random_basket(6000, seeds=(0, 0, 0, 0))
    first, *others = whole.markets
    short = Basket.of(
        [first, *(major(each.symbol[:3], each.bars[kept].reset_index(drop=True)) for each in others)]
    )
    expected, found = (fitting.fit(each, Settings()).manifest.rules.risk_moves for each in (whole, short))
    assert found == pytest.approx(expected, rel=0.25)


def test_a_model_that_never_traded_is_sized_for_its_symbols_correlations(following):
    following.hours = 0
    alone, apart, as_one = (
        fitting.fit(random_basket(1000, seeds=seeds), Settings()).manifest.rules.risk_moves
        for seeds in ((0,), (0, 1, 2, 3), (0, 0, 0, 0))
    )
    assert (apart, as_one) == pytest.approx((2 * alone, 4 * alone), rel=0.1)


def test_symbols_that_move_as_one_are_no_more_evidence_than_one(following):
    alone, fourfold = (
        offline.train(random_basket(3000, seeds=seeds), Settings(max_position=0.01)).judgement
        for seeds in ((5,), (5, 5, 5, 5))
    )
    assert fourfold.net_profit == pytest.approx(4 * alone.net_profit)
    assert (fourfold.timing_z, fourfold.daily_sharpe) == pytest.approx((alone.timing_z, alone.daily_sharpe))
    assert [each.correlation for each in fourfold.symbols] == [1] * 4


def test_the_symbols_parts_add_up_to_the_account(following):
    result = offline.train(uneven())
    shares, deals = result.judgement.symbols, result.backtest.deals
    booked = deals[["profit", "swap", "commission"]].sum(axis=1).groupby(deals["symbol"]).sum()
    assert {each.symbol: each.net_profit for each in shares} == pytest.approx(booked.to_dict())
    assert sum(each.risk_share for each in shares) == pytest.approx(1)
    parts = result.held_out.added_up(map(bar_profits, result.backtest.parts))
    assert parts.sum() == pytest.approx(result.statistics["net_profit"])
    assert all(each.trades and each.spread_cost > 0 for each in shares)


def test_each_symbol_trades_all_its_own_bars_as_it_would_alone(following):
    basket = uneven()
    model = fitting.fit(basket, Settings(max_position=0.01, max_daily_loss_percent=0))
    together = offline.backtest(model, basket)
    assert together.deals["time"].is_monotonic_increasing
    assert (
        together.equity["balance"].iloc[-1]
        == together.deals["balance"][together.deals["time"] <= basket.time(-1)].iloc[-1]
    )
    for market, part in zip(basket.markets, together.parts, strict=True):
        alone = offline.backtest(model, market)
        assert part.deals.equals(alone.deals)
        assert part.equity.equals(alone.equity)


def test_a_symbol_that_cannot_be_both_trained_and_tested_is_left_out_by_name(following):
    basket = uneven()
    for first, missing in ((1600, "EURUSD"), (2800, "AUDUSD")):
        result = offline.train(basket, test_from=basket.time(first))
        assert result.backtest.notes[0].startswith(f"{missing} is left out")
        assert set(result.model.manifest.symbols) == {"EURUSD", "GBPUSD", "AUDUSD"} - {missing}


@pytest.mark.parametrize("others", [[0], [0, 1]])
def test_a_symbol_that_the_dates_take_away_is_named(following, others):
    markets = random_basket(2000, 2).markets
    basket = Basket.of([*(markets[each] for each in others), major("AUD", random_bars(300))])
    later = basket.between(basket.time(400))
    for result in (offline.train(later), offline.validate(later, folds=2, seeds=1, workers=1)):
        assert result.backtest.notes[0].startswith("AUDUSD is left out")


def test_a_backtest_names_a_symbol_whose_bars_are_missing_or_end_early(following):
    basket = uneven()
    model = fitting.fit(basket.slice(0, 2200), Settings(max_position=0.01))
    whole, ending, without = (
        " ".join(offline.backtest(model, basket.slice(*span)).notes)
        for span in ((2200, 2700), (2200, None), (2800, None))
    )
    assert "AUDUSD" not in whole
    assert "The bars of AUDUSD end on" in ending
    assert "also trades AUDUSD" in without


def test_a_late_symbol_joins_the_walk_forward_once_it_can_be_trained_on(following, tmp_path):
    basket = uneven()
    result, again = (offline.validate(basket, folds=3, seeds=1, workers=1, cache=tmp_path) for _ in range(2))
    deals = result.backtest.deals
    assert deals.equals(again.backtest.deals)
    assert deals["time"][deals["symbol"] == "EURUSD"].min() >= result.judgement.folds[2].first_tested
    assert (
        list(result.backtest.by_symbol)
        == list(result.model.manifest.symbols)
        == ["EURUSD", "GBPUSD", "AUDUSD"]
    )
    assert [len(part.equity) for part in result.backtest.parts] == list(map(len, result.held_out.markets))
    assert sum(each.net_profit for each in result.judgement.symbols) == pytest.approx(
        result.judgement.net_profit
    )


def test_a_symbol_that_reaches_enough_bars_after_the_others_has_no_hole_in_its_test(following):
    basket = Basket.of([major("EUR", random_bars(1100)), major("GBP", with_holes(random_bars(1100, 1), 0.3))])
    result = offline.validate(basket, folds=3, seeds=1, workers=1)
    assert result.held_out.markets[1].time(0) >= result.judgement.folds[2].first_tested
    assert [len(part.equity) for part in result.backtest.parts] == list(map(len, result.held_out.markets))


def foresight(markets, rules, sighted):
    targets = []
    for market in markets.markets:
        sides = np.sign(market.bars["close"] - market.bars["open"]).to_numpy()
        if market.symbol not in sighted:
            sides = (
                np.random.default_rng(len(targets))
                .choice([1, -1], len(market) // 24 + 1)
                .repeat(24)[: len(market)]
            )
        targets.append(rules[0].max_units * np.column_stack([sides > 0, sides < 0]))
    tested = run_targets(markets, rules, *targets)
    return measure(markets, tested, [ModelRun.of(markets, rules, tested)])


def test_growing_lots_do_not_hide_a_result_that_is_too_good():
    market = market_of(with_opens_that_move(random_bars(9000)))
    rules = rules_of(market).replace(risk_percent=1.0, risk_moves=7.0)
    assert "beyond what this market gives" in " ".join(foresight(market, [rules], ["EURUSD"]).reasons)


def test_other_symbols_do_not_hide_one_whose_result_is_too_good():
    basket = Basket.of(
        [
            major(base, with_opens_that_move(random_bars(3000, seed)))
            for seed, base in enumerate(("EUR", "GBP"))
        ]
    )
    rules = [rules_of(basket.markets[0], lot=0.1), rules_of(basket.markets[1], lot=0.01)]
    judgement = foresight(basket, rules, ["GBPUSD"])
    assert judgement.sharpe_ratio < 10
    assert any("on GBPUSD is beyond" in reason for reason in judgement.reasons)


@pytest.mark.usefixtures("any_sharpe_ratio")
def test_a_true_edge_passes_and_growing_lots_are_not_taken_for_a_limit(following):
    result = offline.train(
        random_basket(6000, edge=momentum), Settings(profit_target_percent=0), "2021-06-01"
    )
    assert (result.verdict, result.judgement.without_limits) == ("edge", None)


def test_the_chance_of_a_target_is_given_for_a_portfolio_by_risk(following):
    settings = Settings(profit_target_percent=8, max_loss_percent=8, deposit=100_000)
    chances = offline.train(random_basket(4000), settings, "2021-03-01").judgement.challenge.chances
    assert [each.risk_percent for each in chances] == [0.25, 0.5, 1, 2]
    assert chances[0].without_edge < 0.05 < 0.25 < chances[-1].without_edge


def test_another_size_needs_no_training(following):
    basket, size = random_basket(2000, 2), {"max_position": 0.03, "max_drawdown_percent": 1}
    by_risk, fixed = offline.train(basket), offline.train(basket, Settings(**size))
    for result, other, changes in (
        (by_risk, fixed, size),
        (fixed, by_risk, {"risk_percent": 0.5, "max_drawdown_percent": 20}),
    ):
        again = offline.backtest(offline.resized(result.model, **changes), result.held_out)
        assert again.deals.equals(other.backtest.deals)
    assert set(offline.backtest(offline.resized(by_risk.model, lot=0.02), basket).deals["volume"]) == {0.2}


def test_what_cannot_be_resized_is_refused():
    model = busy_model(random_basket(300).markets[0])
    for changes, message in (
        ({"risk_percent": 1}, "a unit at a time"),
        ({"max_position": 0.03}, "from 10 orders"),
        ({"lifetime_bars": 5}, "without training again"),
        ({"risk_percent": 1, "lot": 0.1}, "only one kind"),
    ):
        with pytest.raises(UserError, match=message):
            offline.resized(model, **changes)


def test_a_deposit_too_small_for_the_least_lot_is_refused_with_one_that_will_do(following):
    basket = random_basket(2000, 2)
    with pytest.raises(UserError, match=r"deposit is too small.* of about 1,200,"):
        offline.train(basket, Settings(deposit=200))
    assert offline.train(basket, Settings(deposit=1200)).statistics["trades"]


def test_a_portfolio_folder_opens_whole_or_not_at_all(following, tmp_path):
    model = fitting.fit(random_basket(600), Settings())
    model.write(tmp_path)
    assert Model.load(tmp_path) == model
    with pytest.raises(UserError, match="one symbol of a portfolio"):
        Model.load(tmp_path / "symbols" / "2")
    (tmp_path / "symbols" / "3" / "policy.onnx").write_bytes(b"")
    with pytest.raises(UserError, match="damaged"):
        Model.load(tmp_path)


@pytest.mark.parametrize("clock", ["utc", "eu", "ny+7", "utc+3"])
def test_a_clocks_times_are_the_reverse_of_its_trading_seconds(clock):
    times = random_bars(9000)["time"].to_numpy("datetime64[s]")
    assert (Clock.parse(clock).times(Clock.parse(clock).trading_seconds(times)) == times).all()


def test_the_command_line_takes_a_folder_or_a_list(following, goexplore, tmp_path):
    folder = write_folder(tmp_path / "bars", uneven())
    (folder / "notes.txt").write_text("Synced in May", encoding="utf-8")
    for options, symbols in (
        ((), {"AUDUSD", "EURUSD", "GBPUSD"}),
        (("--symbol", "gbpusd, EURUSD,GBPUSD,"), {"GBPUSD", "EURUSD"}),
    ):
        trained = goexplore("train", "--data", folder, *options, "--json").json
        deals = pd.read_csv(tmp_path / trained["path"] / "test" / "deals.csv")
        assert set(deals["symbol"]) == symbols == {each["symbol"] for each in trained["judgement"]["symbols"]}
    same, fixed = (
        goexplore("backtest", trained["path"], "--data", folder, *size, "--json").json
        for size in ((), ("--max-position", "0.5"))
    )
    assert same["statistics"] == trained["statistics"]
    assert set(pd.read_csv(tmp_path / fixed["path"] / "deals.csv")["volume"]) == {0.5}


def test_a_folder_that_cannot_be_a_portfolio_gets_a_message(goexplore, tmp_path):
    folder = write_folder(tmp_path / "bars", random_basket(300, 2))

    def error(*options):
        return goexplore("train", "--data", folder, *options, "--json").json["error"]

    assert "no history of USDJPY" in error("--symbol", "EURUSD,USDJPY")
    assert "takes one symbol" in goexplore("explore", "--data", folder, "--json").json["error"]
    (tmp_path / "gold.toml").write_text("contract_size = 100", encoding="utf-8")
    assert "each has of its own: contract_size" in error("--spec", tmp_path / "gold.toml")
    (folder / "prices.csv.gz").write_text("", encoding="utf-8")
    assert "prices.csv.gz does not say which symbol" in error()
    (folder / "prices.csv.gz").rename(folder / "prices.csv")
    assert "prices.csv does not say which symbol" in error()
    (folder / "prices.csv").rename(folder / "USDCHF_H1.csv")
    assert "USDCHF_H1.csv" in error()
    for number in range(50):
        (folder / f"S{number}X_H1.csv").write_text("", encoding="utf-8")
    assert "at most 50 symbols" in error()
