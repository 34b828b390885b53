import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline.core.specification import CALC_MODES, SWAP_MODES, Specification
from offline.history.catalogue import PRICES, conversion_symbols, instrument, specification_for
from tests.bar_files import hourly

BARS = hourly(500)
SYMBOLS = {
    "EURUSD": ("EURUSD", "forex", "USD"),
    "eurusd.pro": ("EURUSD", "forex", "USD"),
    "#GBPJPYm": ("GBPJPY", "forex", "JPY"),
    "EURUSDc": ("EURUSD", "forex", "USD"),
    "USDTRY": ("USDTRY", "exotic", "TRY"),
    "GOLDmicro": ("XAUUSD", "metal", "USD"),
    "XAGEUR": ("XAGEUR", "metal", "EUR"),
    "GER40.cash": ("GER40", "index", "EUR"),
    "US500m": ("US500", "index", "USD"),
    "XTIUSD": ("XTIUSD", "energy", "USD"),
    "BTCUSDT": ("BTCUSDT", "crypto", "USD"),
    "BTCUSDc": ("BTCUSD", "crypto", "USD"),
    "DEUIDXEUR": ("DEUIDXEUR", "index", "EUR"),
    "USA30IDXUSD": ("USA30IDXUSD", "index", "USD"),
    "SPXUSD": ("SPX", "index", "USD"),
    "JPXJPY": ("JPXJPY", "index", "JPY"),
    "UK100GBP": ("UK100", "index", "GBP"),
    "BRENTCMDUSD": ("BRENTCMD", "energy", "USD"),
    "PEPEUSDT": ("PEPEUSDT", "crypto", "USD"),
    "NEARBTC": ("NEARBTC", "crypto", "BTC"),
    "USDKZT": ("USDKZT", "exotic", "KZT"),
    "GBTC": ("GBTC", "stock", "USD"),
    "COCOAGBP": ("COCOAGBP", "stock", "GBP"),
    "GOLDMAN": ("GOLDMAN", "stock", "USD"),
}


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_a_symbol_is_known_through_the_brokers_affixes(symbol):
    known = instrument(symbol)
    assert (known.name, known.kind, known.quote) == SYMBOLS[symbol]


@pytest.mark.parametrize("symbol", SYMBOLS)
def test_built_in_values_are_assumed_modelled_and_never_flatter(symbol):
    specification = specification_for(symbol, BARS)
    assert set(specification.assumed) == set(Specification.model_fields) - {"assumed"}
    assert specification.calc_mode in CALC_MODES
    assert specification.swap_mode in SWAP_MODES
    assert max(specification.swap_long, specification.swap_short) < 0
    assert specification.commission_entry is None


@given(st.floats(-6, 5.5), st.sampled_from(["ACME", "DOGEUSDT", "PEPEUSDT"]))
def test_the_smallest_order_of_a_share_or_a_coin_is_a_sum_that_can_be_traded(exponent, symbol):
    bars = BARS[PRICES] * 10**exponent
    specification = specification_for(symbol, bars)
    assert 9 < bars.close[0] * specification.contract_size * specification.volume_min < 5500


def test_points_scale_with_the_files_digits():
    five, four = (specification_for("EURUSD", bars) for bars in (BARS, BARS.round(dict.fromkeys(PRICES, 4))))
    assert (five.digits, five.typical_cost_points, five.swap_long) == (5, 10, -7)
    assert (four.digits, four.typical_cost_points, four.swap_long) == (4, 1, -0.7)


@pytest.mark.parametrize(
    ("symbol", "level", "digits"),
    [
        ("EURUSD", 110_000, 5),
        ("USDJPY", 150_000, 3),
        ("XAUUSD", 200_000, 2),
        ("XAUUSD", 2_000_000, 3),
        ("DE40", 180_000, 1),
    ],
)
def test_float_noise_adds_no_digits(symbol, level, digits):
    bars = hourly(500, level=level, digits=digits)[PRICES]
    assert specification_for(symbol, bars).digits == digits
    assert specification_for(symbol, bars.astype("float32").astype(float)).digits == digits


@given(
    st.floats(0.3, 3), st.sampled_from([("EURUSD", 110_000, 5), ("XAUUSD", 200_000, 2), ("AAPL", 20_000, 2)])
)
def test_late_prices_and_spreads_change_nothing(factor, market):
    symbol, level, digits = market
    bars = hourly(500, level=level, digits=digits)
    late = bars.copy()
    late.loc[400:, PRICES] *= factor * 1.000123457
    late.loc[400:, "spread"] = 500
    assert specification_for(symbol, late) == specification_for(symbol, bars)


@pytest.mark.parametrize(
    ("symbol", "deposit", "pairs"),
    [
        ("EURUSD", "USD", ()),
        ("USDJPY", "USD", ()),
        ("GBPCAD", "USD", ("USDCAD", "CADUSD")),
        ("EURGBP", "USD", ("GBPUSD", "USDGBP")),
        ("EURJPY", "USD", ("USDJPY", "JPYUSD")),
        ("ETCBTC", "USD", ("BTCUSD", "BTCUSDT")),
        ("ETCBTC", "EUR", ("BTCEUR", "EURBTC")),
        ("XAUUSD", "EUR", ("EURUSD", "USDEUR")),
    ],
)
def test_only_a_cross_needs_a_conversion_pair(symbol, deposit, pairs):
    assert conversion_symbols(specification_for(symbol, BARS).replace(deposit_currency=deposit)) == pairs
