import csv
import gzip
import re
import zipfile

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from offline.core.errors import UserError
from offline.history import read, sample, table
from tests.bar_files import export_table, hourly, write_export

BARS = hourly(300)
PRICES = ["open", "high", "low", "close"]
SPELLINGS = [
    "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M:%S.000", "%d/%m/%Y %H:%M",
    "%m/%d/%Y %I:%M %p", "%d-%m-%y %H:%M", "%m/%d/%y %H:%M", "%y.%m.%d %H:%M", "%d-%b-%Y %H:%M", "%d-%b-%y %H:%M",
    "%b %d, %Y %H:%M", "%A, %d %B %Y %I:%M:%S %p", "%Y%m%d %H%M%S", "%Y%m%dT%H%M%SZ", "%Y%m%d%H%M", "%Y%m%d%H%M%S",
    "%Y%m%d %H:%M:%S", "%Y年%m月%d日 %H:%M", "%d.%m.%Y, %H:%M", "%d.%m.%Y %H.%M",
    "%d.%m.%Y %H:%M:%S.000 GMT+0200",
]  # fmt: skip


@pytest.fixture
def file(tmp_path):
    return tmp_path / "EURUSD_H1.csv"


def spelled(spelling, bars=BARS):
    def spell(time):  # code by code, since Windows formats only what its code page can hold
        return re.sub("%.", lambda code: time.strftime(code[0]), spelling)

    return bars.assign(time=[spell(time) for time in bars.time])


def test_every_reference_file_has_its_expected_outcome(reference_data):
    for row in pd.read_csv(reference_data / "formats/expected.csv").itertuples():
        path = reference_data / "formats" / row.file
        if row.outcome == "refuse":
            with pytest.raises(UserError, match="ticks" if "tick" in row.file else "mangled"):
                read(path)
            continue
        history = read(path)
        first, last = history.bars.iloc[0], history.bars.iloc[-1]
        found = (history.symbol, len(history.bars), str(first.time), str(last.time))
        assert found == (row.symbol, row.bars, row.first, row.last), row.file
        assert (first.open, last.close) == pytest.approx((row.first_open, row.last_close), abs=1e-12)


@given(
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    spelling=st.sampled_from(SPELLINGS),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "EURUSD, hourly", "Exported 2024-05-01 by Zoë", "sep=;"]),
    newest_first=st.booleans(),
    columns=st.permutations(list(BARS)),
)
def test_resaving_a_file_gives_the_same_bars(
    tmp_path_factory,
    separator,
    decimal,
    case,
    spelling,
    encoding,
    line_end,
    quoting,
    title,
    newest_first,
    columns,
):
    rows = spelled(spelling)[columns].rename(columns=case).iloc[:: -1 if newest_first else 1]
    lines = rows.to_csv(sep=separator, decimal=decimal, quoting=quoting, index=False).splitlines()
    lines = [title, *lines[:9], "", separator * 6, *lines[9:], "", "End of report"]
    path = tmp_path_factory.mktemp("resaved") / "EURUSD.csv"
    path.write_bytes(line_end.join(lines).encode(encoding))
    assert_frame_equal(read(path).bars, BARS)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_date_spelling_gives_the_same_bars(file, spelling):
    spelled(spelling).to_csv(file, index=False)
    assert_frame_equal(read(file).bars, BARS)


@pytest.mark.parametrize("units_a_second", [1, 10**3, 10**6, 10**9])
def test_times_may_count_from_1970_in_any_unit(file, units_a_second):
    BARS.assign(time=BARS.time.astype("int64") * units_a_second).to_csv(file)
    assert_frame_equal(read(file).bars, BARS)


def test_times_may_be_a_spreadsheets_day_numbers(file):
    BARS.assign(time=(BARS.time.astype("int64") / 86400 + 25569).round(5)).to_csv(file, index=False)
    assert_frame_equal(read(file).bars, BARS)


@pytest.mark.parametrize("spelling", ["%H%M%S", "%H%M", "%H"])
def test_a_time_column_may_be_digits_without_leading_zeros(file, spelling):
    times = BARS.time.dt.strftime(spelling).astype(int)
    export_table(BARS).assign(**{"<DATE>": BARS.time.dt.strftime("%Y%m%d"), "<TIME>": times}).to_csv(file)
    assert_frame_equal(read(file).bars, BARS)


@pytest.mark.parametrize("separator", ["\t", " ", "   ", ", "])
@pytest.mark.parametrize("header", [True, False])
def test_the_export_is_read_with_any_separator_and_without_its_header(file, separator, header):
    file.write_text(export_table(BARS).to_csv(index=False, header=header).replace(",", separator))
    assert_frame_equal(read(file).bars, BARS)


@pytest.mark.parametrize(("group", "mark"), [(",", "."), (".", ","), (" ", ","), ("'", "."), ("\xa0", ",")])
def test_thousands_separators_are_ignored(tmp_path, group, mark):
    bars = hourly(100, level=200_000, digits=2, spread=25)
    marks = str.maketrans({",": group, ".": mark})
    cells = {name: bars[name].map("{:,.2f}".format).str.translate(marks) for name in PRICES}
    volumes = bars.tick_volume.map("{:,}".format).str.translate(marks)
    bars.assign(**cells, tick_volume=volumes).to_csv(tmp_path / "XAUUSD.csv", index=False)
    assert_frame_equal(read(tmp_path / "XAUUSD.csv").bars, bars)


def test_three_decimals_after_a_comma_are_decimals_for_a_pair_and_ambiguous_for_a_share(tmp_path):
    bars = hourly(100, level=150_000, digits=3)
    bars.to_csv(path := tmp_path / "bars.csv", index=False, decimal=",", float_format="%.3f", sep="\t")
    assert_frame_equal(read(path, symbol="USDJPY").bars, bars)
    with pytest.raises(UserError, match="decimals or thousands"):
        read(path, symbol="AAPL")


def test_an_8_bit_file_with_a_russian_header_is_read(file):
    names = ["Дата", "Открытие", "Макс", "Мин", "Закрытие", "Объём", "spread"]
    text = "Котировки евро к доллару, часовые бары\n" + BARS.set_axis(names, axis=1).to_csv(
        index=False, sep=";"
    )
    file.write_bytes(text.encode("cp1251"))
    assert_frame_equal(read(file).bars[["time", *PRICES]], BARS[["time", *PRICES]])


def test_joined_exports_are_read_without_their_duplicates(file):
    file.write_text(BARS[:200].to_csv(index=False) + BARS[150:].to_csv(index=False))
    history = read(file)
    assert_frame_equal(history.bars, BARS)
    assert history.notes[0].startswith("Duplicates: 50 ")


def test_batches_join_without_losing_a_row(file, monkeypatch):
    monkeypatch.setattr(table, "BATCH_CHARACTERS", 1000)
    assert_frame_equal(read(write_export(file, BARS)).bars, BARS)


def test_compressed_files_are_read(tmp_path):
    text = BARS.to_csv(index=False).encode()
    (tmp_path / "EURUSD.csv.gz").write_bytes(gzip.compress(text))
    with zipfile.ZipFile(tmp_path / "EURUSD.zip", "w") as archive:
        archive.writestr("EURUSD.csv", text)
    for name in ("EURUSD.csv.gz", "EURUSD.zip"):
        assert_frame_equal(read(tmp_path / name).bars, BARS)
    (tmp_path / "EURUSD.csv.gz").write_bytes(gzip.compress(text)[:-50])
    with pytest.raises(UserError, match="damaged"):
        read(tmp_path / "EURUSD.csv.gz")


@pytest.mark.parametrize(
    "frame",
    [
        BARS,
        BARS.set_index("time").rename_axis(None),
        BARS.assign(time=BARS.time.dt.tz_localize("UTC")).set_index("time"),
        BARS.assign(time=BARS.time.astype("int64")),
        BARS.astype(str),
        export_table(BARS),
    ],
    ids=["plain", "unnamed index", "labelled UTC", "seconds", "text", "export"],
)
def test_other_peoples_parquet_is_read(tmp_path, frame):
    frame.to_parquet(tmp_path / "EURUSD.parquet")
    assert_frame_equal(read(tmp_path / "EURUSD.parquet").bars, BARS)


def test_a_spread_in_price_units_or_an_ask_column_becomes_points(file):
    for frame in (
        BARS.assign(spread=0.00012),
        BARS.drop(columns="spread").assign(AskOpen=BARS.open + 0.00012),
    ):
        frame.to_csv(file, index=False)
        assert set(read(file).bars.spread) == {12}


def test_a_file_of_several_symbols_needs_one_named(tmp_path):
    both = pd.concat([BARS.assign(symbol="EURUSD"), hourly(300, seed=1).assign(symbol="GBPUSD")])
    both.to_csv(path := tmp_path / "pairs.csv", index=False)
    assert_frame_equal(read(path, symbol="EURUSD").bars, BARS)
    with pytest.raises(UserError, match="EURUSD, GBPUSD"):
        read(path)


def test_rows_without_a_time_or_a_price_are_counted(file):
    BARS.assign(open=BARS.open.mask(BARS.index == 5), time=BARS.time.mask(BARS.index == 9)).to_csv(file)
    history = read(file)
    assert len(history.bars) == 298
    assert history.notes == ("Incomplete rows: 2 left out for lack of a time or a price.",)


def _half_swapped():
    late = BARS.time.dt.day > 12
    return BARS.assign(time=spelled("%d/%m/%Y %H:%M").time.where(late, spelled("%m/%d/%Y %H:%M").time))


FAULTS = {
    "day or the month first": spelled("%d/%m/%Y %H:%M", BARS[:100]),
    "Day and month are swapped": _half_swapped(),
    "ticks, not bars": pd.DataFrame({"time": BARS.time, "bid": BARS.open, "ask": BARS.high}),
    "seconds apart": BARS.assign(time=pd.date_range("2021-01-04", periods=300, freq="s")),
    "where EURUSD trades near": BARS.assign(**{name: BARS[name] * 100 for name in PRICES}),
    "in whole points": BARS.assign(**{name: BARS[name] * 1e5 for name in PRICES}),
    "jump about tenfold": BARS.assign(high=BARS.high.where(BARS.index % 9 > 0, BARS.high * 100)),
    "mangled by a spreadsheet": BARS.assign(low=BARS.low.astype(str).mask(BARS.index == 200, "1.104.370")),
    "'#VALUE!', which is not a number": BARS.assign(
        low=BARS.low.astype(str).mask(BARS.index == 3, "#VALUE!")
    ),
    "'2021-02-30' is not a date": BARS.assign(time=BARS.time.astype(str).mask(BARS.index == 3, "2021-02-30")),
    "times of day are lost": spelled("%Y-%m-%d"),
    "no low column": BARS.drop(columns="low"),
    "order of the columns": BARS.rename(columns={"high": "low", "low": "high"}),
    "open and close columns look swapped": BARS.rename(columns={"open": "close", "close": "open"}),
    "45 minutes apart": BARS.assign(time=pd.date_range("2021-01-04", periods=300, freq="45min")),
    "holds no bars": BARS[:0],
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_file_that_cannot_be_trusted_is_refused_with_its_cause(file, cause):
    FAULTS[cause].to_csv(file, index=False)
    with pytest.raises(UserError, match=cause):
        read(file)


def test_unquoted_decimal_commas_between_commas_are_refused(file):
    file.write_text(BARS.to_csv(index=False).replace(".", ","))
    with pytest.raises(UserError):
        read(file, symbol="AAPL")


@given(st.binary(max_size=60), st.integers(0, 3000), st.integers(0, 200))
def test_damage_anywhere_gives_bars_or_a_message(tmp_path_factory, junk, at, length):
    text = export_table(BARS[:50]).to_csv(index=False).encode()
    path = tmp_path_factory.mktemp("damaged") / "EURUSD.csv"
    path.write_bytes(text[:at] + junk + text[at + length :])
    try:
        assert read(path).bars.time.is_monotonic_increasing
    except UserError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("name", ["EURUSD.csv", "EURUSD.parquet"])
def test_more_bars_than_the_limit_are_refused(tmp_path, monkeypatch, name):
    (BARS.to_csv if name.endswith("csv") else BARS.to_parquet)(tmp_path / name)
    monkeypatch.setattr(table, "MOST_BARS", 100)
    with pytest.raises(UserError, match="more than 100 bars"):
        read(tmp_path / name)


def test_the_sample_is_a_year_in_utc_and_says_what_it_assumes():
    history = sample()
    assert (history.symbol, history.timeframe, len(history.bars)) == ("EURUSD", "H1", 6225)
    assert (str(history.clock), history.clock_assumed) == ("utc", False)
    assert "ask prices and no spread" in history.notes[0]
