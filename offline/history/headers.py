"""What the names in a header mean."""

import re
from itertools import product

from offline.core.errors import UserError
from offline.history.catalogue import PRICES

# Best first.
NAMES = {
    "open": "open bidopen openbid openprice o bido opening openingprice apertura abertura eröffnung eroeffnung "
    "erster ouverture otwarcie a\u00e7\u0131l\u0131\u015f pembukaan откр открытие 始値 开盘 开盘价 開盤 開盤價 시가",
    "high": "high bidhigh highbid highprice h bidh highest highestprice max maximum máximo máxima maximo maxima "
    "massimo hoch haut plushaut hoog najwyzszy najwyższy yüksek tertinggi "
    "макс максимум 高値 高 最高 最高价 最高價 고가",
    "low": "low bidlow lowbid lowprice l bidl lowest lowestprice min minimum mínimo mínima minimo minima tief bas "
    "plusbas laag najnizszy najniższy düşük terendah мин минимум 安値 低 最低 最低价 最低價 저가",
    "close": "close bidclose closebid closeprice closelast c bidc closing closingprice last lastprice price "
    "adjclose cierre fechamento chiusura último ultimo schluss schlusskurs zuletzt clôture cloture fermeture "
    "dernier slot laatste zamkniecie zamknięcie kapan\u0131\u015f terakhir "
    "цена закр закрытие 終値 收盘 收盘价 收盤 收盤價 종가",
    "tick_volume": "tickvolume tickvol ticks tickqty volume vol v realvolume volumen wolumen объём объем 出来高 "
    "成交量 거래량",
    "ask_open": "askopen openask asko",
    "ask_close": "askclose closeask askc ask",
    "symbol": "symbol ticker instrument pair",
}
TIME_NAME = re.compile(
    r"date|time|^(dt.*|t|ts|unix|epoch|data|datum|day|fecha|hora|hour|heure|zeit|uhrzeit|дата|время)$"
)
PLACEHOLDER = re.compile(r"(|col|column|field|unnamed|var|v|f|x|c)\d+|")
"""What a program calls the columns of a file that had no header."""

SPREAD = re.compile(r"spread|sprd|spr|спред|スプレッド|点差|點差")
# Of a bar's several spreads, the one nearest to what its open would cost comes first.
SPREAD_KINDS = ("", "open", "avg", "average", "mean", "median", "typical", "close", "max", "raw", "min")
SPREAD_UNITS = {
    "pips": r"pips?|пипс\w*",
    "points": r"points?|pts?|pipettes?|пункт\w*",
    "percent": r"percent(?:age)?|pct|perc|%",
    "basis_points": r"basispoints?|bps?",
    "price": r"price|abs(?:olute)?|usd|\$",
    "fraction": r"rel(?:ative)?|ratio|frac(?:tion)?",
}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", re.sub(r"(?<=\w)\s*[(\[].*[)\]]", "", name.casefold()))


def is_terminals(header: list[str]) -> bool:
    """Whether the header has both volumes of the terminal's export, or the one that only its rates have."""
    names = set(map(plain, header))
    return "realvolume" in names or {"tickvol", "vol"} <= names


def _spread_meaning(name: str) -> tuple[str, str | None] | None:
    """A spread column's kind and unit. None for other columns, such as an indicator's `spread_zscore`."""
    others, found = SPREAD.subn("", re.sub(r"[^\w%$]|_", "", name.casefold()), 1)
    others = re.sub(r"bid|ask|^ba(?!sis)", "", others)
    if not found:
        return None
    for (unit, spelling), kind in product([(None, ""), *SPREAD_UNITS.items()], SPREAD_KINDS):
        if re.fullmatch(rf"{kind}(in)?({spelling})|({spelling}){kind}", others):
            return kind, unit
    return ("", None) if plain(name) == "spread" else None


def spread_column(header: list[str]) -> tuple[int, str | None] | None:
    """The spread's position, and the unit that its name gives."""
    columns = [
        (SPREAD_KINDS.index(meaning[0]), at, meaning[1])
        for at, name in enumerate(header)
        if (meaning := _spread_meaning(name))
    ]
    return min(columns)[1:] if columns else None


def _affixed_prices(header: list[str]) -> dict[str, int]:
    """Four prices with one affix, such as EURUSD.Open or ('Open', 'EURUSD=X'). A lone BB_high is no price."""
    by_affix: dict[tuple[str, ...], dict[str, int]] = {}
    for at, name in enumerate(header):
        words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
        for role in set(words) & set(PRICES):
            by_affix.setdefault(tuple(word for word in words if word != role), {}).setdefault(role, at)
    whole = [columns for columns in by_affix.values() if len(columns) == len(PRICES)]
    return whole[0] if len(whole) == 1 else {}


def named_columns(header: list[str]) -> dict[str, int]:
    """The position of each role that `header` names, but the time's."""
    names = [plain(name) for name in header]
    columns = {}
    for role, spellings in NAMES.items():
        if found := [names.index(name) for name in map(plain, spellings.split()) if name in names]:
            columns[role] = found[0]
    if not columns.keys() >= set(PRICES):
        columns |= _affixed_prices(header)
    elif all(names.count(names[columns[role]]) > 1 for role in PRICES):
        raise UserError(
            "It has several columns of each price, as for several symbols. Save each symbol apart."
        )
    if spread := spread_column(header):
        columns["spread"] = spread[0]
    return columns
