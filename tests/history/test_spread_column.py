from dataclasses import replace

import numpy as np
import pytest

from offline.core.errors import UserError
from offline.history import read, usable
from offline.history.catalogue import PRICES
from offline.history.store import read_store, write_store
from tests.bar_files import export_table, hourly, write_export

COUNT = 1000
# The price in points, its digits, the usual spread in points and the points in a pip.
MARKETS = {
    "EURUSD": (110_000, 5, 45, 10),
    "GBPUSD": (130_000, 5, 12, 10),
    "USDJPY": (150_000, 3, 17, 10),
    "XAUUSD": (200_000, 2, 45, 10),
    "US500": (500_000, 2, 64, 100),
}


def market(symbol):
    level, digits, spread, _ = MARKETS[symbol]
    spreads = np.random.default_rng(0).integers(spread - 3, spread + 4, COUNT)
    return hourly(COUNT, level=level, digits=digits, spread=spreads)


def spelled(symbol, unit):
    bars, (_, digits, _, pip) = market(symbol), MARKETS[symbol]
    difference = (bars.spread / 10**digits).round(digits)
    return {
        "points": bars.spread,
        "pips": bars.spread / pip,
        "price": difference,
        "percent": difference / bars.open * 100,
        "bps": difference / bars.open * 10_000,
    }[unit]


@pytest.fixture
def reading(tmp_path):
    def read_back(symbol, column, name="spread", bars=None, sidecar=None):
        bars = (market(symbol) if bars is None else bars).drop(columns="spread")
        bars.assign(**{name: column}).to_csv(path := tmp_path / f"{symbol}_H1.csv", index=False)
        if sidecar:
            path.with_suffix(".toml").write_text(sidecar)
        return read(path)

    return read_back


@pytest.mark.parametrize("symbol", MARKETS)
@pytest.mark.parametrize("unit", ["points", "pips", "price"])
def test_an_unnamed_unit_is_found_and_the_finding_names_it(reading, symbol, unit):
    history = reading(symbol, spelled(symbol, unit))
    assert list(history.bars.spread) == list(market(symbol).spread)
    assert [note[:12] for note in history.notes] == ([] if unit == "points" else ["Spread unit:"])


@pytest.mark.parametrize("symbol", MARKETS)
@pytest.mark.parametrize("unit", ["percent", "bps"])
def test_an_unnamed_share_of_the_price_is_never_read_cheaper(reading, symbol, unit):
    assert (reading(symbol, spelled(symbol, unit)).bars.spread >= market(symbol).spread).all()


@pytest.mark.parametrize("symbol", MARKETS)
@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("Spread (pips)", "pips"),
        ("avgSpreadPips", "pips"),
        ("spread_in_points", "points"),
        ("Bid-Ask Spread", "price"),
        ("mean_spread", "points"),
        ("Spread %", "percent"),
        ("spread_bps", "bps"),
        ("Спред", "points"),
    ],
)
def test_a_spread_is_found_under_any_usual_name(reading, symbol, name, unit):
    assert list(reading(symbol, spelled(symbol, unit), name).bars.spread) == list(market(symbol).spread)


def test_an_indicator_named_after_the_spread_is_no_spread(reading):
    assert not reading("EURUSD", 2.5, "spread_zscore").bars.spread.any()


@pytest.mark.parametrize(
    ("symbol", "name", "value", "points"),
    [
        ("EURUSD", "spread_pips", 4, 40),
        ("EURUSD", "spread", 4, 40),
        ("EURUSD", "spread", 7, 7),
        ("EURUSD", "spread_points", 4, 4),
        ("EURUSD", "spread_points", 15.3, 16),
        ("EURUSD", "spread_pips", 15.3, 153),
        ("US500", "spread", 30, 30),
        ("EURUSD", "spread_points", 4.5, 5),
        ("US500", "spread", 1, 100),
        ("US500", "spread_points", 0.6, 60),
    ],
)
def test_the_dearest_credible_reading_is_taken(reading, symbol, name, value, points):
    assert set(reading(symbol, value, name).bars.spread) == {points}


WHOLE_PIPS = np.random.default_rng(1).integers(4, 6, COUNT)


@pytest.mark.parametrize("sidecar", [None, "commission_entry = 3.5"])
@pytest.mark.parametrize("symbol", ["EURUSD", "GBPUSD", "USDJPY", "XAUUSD"])
def test_whole_numbers_far_below_the_typical_cost_are_pips(reading, symbol, sidecar):
    history = reading(symbol, WHOLE_PIPS, sidecar=sidecar)
    assert list(history.bars.spread) == list(10 * WHOLE_PIPS)
    assert "read as pips" in history.notes[0]
    assert "spread_unit" in history.notes[0]


def test_neither_given_digits_nor_months_without_a_spread_make_points_of_whole_pips(reading):
    pips = WHOLE_PIPS * (np.arange(COUNT) > 300)
    assert list(reading("EURUSD", pips, sidecar="digits = 5").bars.spread) == list(10 * pips)


@pytest.mark.parametrize("cut", [130, 811])
def test_whole_pips_may_follow_points(reading, cut):
    column = np.where(np.arange(COUNT) < cut, 10 * WHOLE_PIPS, WHOLE_PIPS)
    assert list(reading("EURUSD", column).bars.spread) == list(10 * WHOLE_PIPS)


def test_narrow_whole_numbers_are_points_from_a_terminal_or_a_raw_account(reading, tmp_path):
    bars = market("EURUSD").assign(spread=WHOLE_PIPS)
    export_table(bars).to_csv(headless := tmp_path / "EURUSD_headless.csv", header=False, index=False)
    for history in (
        read(write_export(tmp_path / "EURUSD_export.csv", bars)),
        read(headless),
        reading("EURUSD", WHOLE_PIPS, bars=bars.assign(real_volume=0)),
    ):
        assert (list(history.bars.spread), history.notes) == (list(WHOLE_PIPS), ())
    raw = WHOLE_PIPS * (np.arange(COUNT) % 20 > 0)
    assert list(reading("EURUSD", raw).bars.spread) == list(raw)


@pytest.mark.parametrize(
    ("sidecar", "points_in_one"),
    [
        (None, 10),
        ('server = "Demo"', 1),
        ("commission_entry = 3.5", 1),
        (
            'digits = 5\ncalc_mode = "forex"\nswap_mode = "disabled"\n'
            "contract_size = 1e5\nvolume_min = 0.01\nvolume_step = 0.01",
            1,
        ),
    ],
)
def test_a_sidecar_can_show_that_a_narrow_floating_spread_is_in_points(reading, sidecar, points_in_one):
    column = 2 + np.arange(COUNT) % 5
    assert list(reading("EURUSD", column, sidecar=sidecar).bars.spread) == list(points_in_one * column)


@pytest.mark.parametrize(
    ("symbol", "value", "unit", "points"),
    [
        ("EURUSD", 13.5, "pips", 135),
        ("EURUSD", 13.4567, "pips", 135),
        ("EURUSD", 60.5, "pips", 605),
        ("EURUSD", 0.00135, "price", 135),
        ("XAUUSD", 3.05, "price", 305),
        ("XAUUSD", 45.5, "pips", 455),
    ],
)
def test_a_very_wide_spread_is_never_taken_for_a_narrow_one(reading, symbol, value, unit, points):
    with pytest.raises(UserError, match=f'ambiguous.* {points} points if .*spread_unit = "{unit}"'):
        reading(symbol, value)
    assert set(reading(symbol, value, sidecar=f'spread_unit = "{unit}"').bars.spread) == {points}


@pytest.mark.parametrize("cut", [130, 500, 811])
@pytest.mark.parametrize(
    "units", [("points", "pips"), ("pips", "points"), ("pips", "price"), ("price", "points")]
)
@pytest.mark.parametrize("symbol", ["EURUSD", "USDJPY"])
def test_the_unit_may_change_within_the_file(reading, symbol, units, cut):
    early, late = (spelled(symbol, unit) for unit in units)
    history = reading(symbol, early.where(early.index < cut, late))
    assert list(history.bars.spread) == list(market(symbol).spread)
    assert "in part" in history.notes[0]


def test_the_fractions_of_interpolated_bars_do_not_make_pips_of_points(reading):
    bars = market("EURUSD")
    filled = bars.set_index("time").asfreq("h").interpolate().reset_index().assign(real_volume=0)
    assert list(usable(reading("EURUSD", filled.spread - 40, bars=filled)).bars.spread) == list(
        bars.spread - 40
    )


def test_a_run_of_fixed_whole_pips_in_a_raw_accounts_file_stays_pips(reading):
    pips = np.where(np.arange(COUNT) < 480, 2.0, 0.2)
    assert list(reading("EURUSD", pips).bars.spread) == list(np.rint(pips * 10))


def test_points_may_have_other_digits_than_the_prices(reading):
    finer_gold = hourly(COUNT, level=2_000_000, digits=3)
    assert set(reading("XAUUSD", 25, bars=finer_gold).bars.spread) == {250}
    assert set(reading("XAUUSD", 200, bars=finer_gold).bars.spread) == {200}
    rounded = market("EURUSD").round(dict.fromkeys(PRICES, 4))
    assert set(reading("EURUSD", 45, bars=rounded).bars.spread) == {5}
    assert set(reading("EURUSD", 2, bars=rounded, sidecar="digits = 5").bars.spread) == {20}


def test_years_of_four_digits_keep_their_spread_in_pips(reading):
    bars, early = market("EURUSD"), np.arange(COUNT) < 480
    bars.loc[early, PRICES] = bars[PRICES].round(4)
    assert set(reading("EURUSD", np.where(early, 2, 20), bars=bars).bars.spread) == {20}


@pytest.mark.parametrize(("unit", "points"), [('"points"', 5), ('"pips"', 45), ("0.001", 450)])
def test_the_sidecar_states_the_unit(reading, unit, points):
    history = reading("EURUSD", 4.5, sidecar=f"spread_unit = {unit}")
    assert set(history.bars.spread) == {points}
    assert len(history.notes) == 1
    assert "as spread_unit states" in history.notes[0]


def test_an_unknown_unit_lists_the_known_ones(reading):
    with pytest.raises(UserError, match="points, pips"):
        reading("EURUSD", 4.5, sidecar='spread_unit = "ticks"')


def test_syncing_again_mends_a_store_that_took_pips_for_points(goexplore, reading, tmp_path):
    history = reading("EURUSD", spelled("EURUSD", "pips"))
    (store := tmp_path / "history/EURUSD_H1.parquet").parent.mkdir()
    write_store(replace(history, bars=history.bars.assign(spread=5), notes=()), store)
    assert goexplore("sync", "--file", "EURUSD_H1.csv").code == 0
    assert list(read_store(store).bars.spread) == list(market("EURUSD").spread)


def test_a_stores_spread_keeps_its_worth_under_other_digits_and_its_unit_cannot_be_set(reading, tmp_path):
    history = reading("EURUSD", 2, bars=market("EURUSD").round(dict.fromkeys(PRICES, 4)))
    write_store(history, store := tmp_path / "store.parquet")
    store.with_suffix(".toml").write_text('digits = 5\nspread_unit = "pips"')
    assert set(read(store).bars.spread) == {20}
    assert "spread_unit is not applied" in read(store).notes[0]


def test_stored_spreads_keep_their_worth_when_finer_prices_are_added(goexplore, reading, tmp_path):
    bars, early = market("EURUSD"), np.arange(COUNT) < 480
    bars.loc[early, PRICES] = bars[PRICES].round(4)
    reading("EURUSD", 2, bars=bars[early])
    assert goexplore("sync", "--file", "EURUSD_H1.csv").code == 0
    reading("EURUSD", 2.0 + bars.index[400:] // 480 * 0.1, "spread_pips", bars=bars[400:])
    assert goexplore("sync", "--file", "EURUSD_H1.csv").code == 0
    assert set(read_store(tmp_path / "history/EURUSD_H1.parquet").bars.spread[:480]) == {20}
