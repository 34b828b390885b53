import pytest
from pandas.testing import assert_frame_equal

from offline.core.errors import UserError
from offline.history import read
from tests.bar_files import hourly

BARS = hourly(100).iloc[:, :5]


def read_as(tmp_path, header, bars=BARS):
    bars.set_axis(header.split(","), axis=1).to_csv(path := tmp_path / "EURUSD.csv", index=False)
    return read(path).bars.iloc[:, :5]


@pytest.mark.parametrize(
    ("header", "missing"),
    [
        ("Date,Close,BB_upper,BB_lower,SMA_10", "open, high or low"),
        ("Date,Mid,Upper,Lower,Average", "open, high, low or close"),
        ("Date,ema_open,bb_high,bb_low,Close", "open, high or low"),
        ("Date,Open,High,Low,Prev Close", "close"),
        ("Дата,Закрытие,Граница,Предел,Средняя", "open, high or low"),
    ],
)
def test_columns_that_a_header_names_otherwise_are_not_taken_by_position(tmp_path, header, missing):
    with pytest.raises(UserError, match=f"no {missing} column"):
        read_as(tmp_path, header)


@pytest.mark.parametrize(
    "header",
    [
        "Column1,Column2,Column3,Column4,Column5",
        "0,1,2,3,4",
        "Data,Otwarcie,Najwyzszy,Najnizszy,Zamkniecie",
        "date,1. open,2. high,3. low,4. close",
        "time,midOpen,midHigh,midLow,midClose",
        "วันที่,เปิด,สูงสุด,ต่ำสุด,ปิด",
    ],
)
def test_a_header_may_be_numbered_affixed_or_foreign(tmp_path, header):
    assert_frame_equal(read_as(tmp_path, header), BARS)


def test_unknown_words_over_columns_in_another_order_are_refused(tmp_path):
    with pytest.raises(UserError, match="no open, high, low or close column"):
        read_as(tmp_path, "วันที่,ปิด,สูงสุด,ต่ำสุด,เปิด", BARS[["time", "close", "high", "low", "open"]])


def test_the_prices_of_two_symbols_side_by_side_are_refused(tmp_path):
    with pytest.raises(UserError, match="several symbols"):
        read_as(
            tmp_path,
            "Date,Open,Open,High,High,Low,Low,Close,Close",
            BARS.iloc[:, [0, 1, 1, 2, 2, 3, 3, 4, 4]],
        )
