"""What a file's name says about its bars, and finding a symbol's file."""

import re
from collections.abc import Sequence
from pathlib import Path

from offline.core.errors import UserError
from offline.core.timeframe import SECONDS
from offline.history.catalogue import mention, same_instrument
from offline.history.containers import FEATHER, JSON, TEXT, WORKBOOKS

SELDOM_BARS = (*WORKBOOKS, *JSON, *FEATHER)
SUFFIXES = (".parquet", ".gz", ".zip", *TEXT, *SELDOM_BARS)
VENDOR = re.compile(r"^(?:HISTDATA_COM|DAT)_[A-Z]+_|^[A-Z_]+_(?=[^_,]+, \w+)")
"""HistData's prefix, and the exchange in TradingView's NASDAQ_AAPL, 60."""
ONLY_TIME = re.compile(
    rf"(?i)(?:{'|'.join(SECONDS)}|daily|weekly|hourly|\d++(?:min|m|h|d|w)?|[-_ .=]|year|month|part)*"
)
FOLDER_LEVELS = 4
TIMEFRAME = re.compile(rf"[-_ ,]({'|'.join(SECONDS)}|Daily|Weekly)(?![A-Za-z\d])", re.IGNORECASE)
LONG_NAMES = {"DAILY": "D1", "WEEKLY": "W1"}


def stem(path: Path) -> str:
    name = path.name
    while Path(name).suffix.lower() in SUFFIXES:
        name = Path(name).stem
    return name


def timeframe_in(path: Path) -> str | None:
    found = TIMEFRAME.findall(stem(path))
    return LONG_NAMES.get(found[-1].upper(), found[-1].upper()) if found else None


def names_only_time(path: Path) -> bool:
    """Such as H1.csv or 2024-01.parquet."""
    return bool(ONLY_TIME.fullmatch(stem(path)))


def symbol_of_folder(path: Path) -> str | None:
    """As in XAUUSDm/H1.csv or EURUSD/M5/2024/01.csv: the nearest folder that names more than a time."""
    folders = path.absolute().parents[:FOLDER_LEVELS]
    name = next((folder.name for folder in folders if not ONLY_TIME.fullmatch(folder.name)), "")
    symbol = symbol_in(Path(f"{name}_H1"))
    if symbol and mention(symbol):
        return symbol if len(name) <= len(symbol) + 1 else None
    return symbol if symbol == name and name.isupper() and names_only_time(path) else None


def symbol_in(path: Path) -> str | None:
    """Before a timeframe, as in EURUSD.m_H1, the symbol keeps the broker's prefix and suffix."""
    name = VENDOR.sub("", stem(path))
    if names_only_time(path):
        return None
    head = TIMEFRAME.split(name)[0]
    if word := mention(head) or mention(name):
        exact = re.fullmatch(
            rf"[#.@]?(?:[A-Za-z][.-]?)?{re.escape(word)}([^_ ,=(]{{0,8}}|_[A-Za-z]{{1,2}})", head
        )
        if exact and head != name and not exact[1].isdigit():
            return head.replace(word, re.sub(r"[-_/ ]", "", word.upper()))
        return re.sub(r"[-_/ ]", "", word.upper())
    if head != name and re.fullmatch(r"[^a-z_ ]{2}[^_]*|[A-Z][^_]* [^_]*", head):
        return head
    ticker = re.match(r"[#.@]?[A-Z][A-Z\d.$#-]*+(?![a-z])", name)
    return ticker[0] if ticker else None


def store_path(folder: Path, symbol: str, timeframe: str) -> Path:
    safe = re.sub(r'[<>:"/\\|?*\x00-\x1f]', "-", symbol)
    # Windows takes CON.DE_H1.parquet for the console.
    safe = re.sub(r"(?i)^(CON|PRN|AUX|NUL|COM\d|LPT\d) *\.", r"\1-", safe)
    return folder / f"{safe}_{timeframe}.parquet"


def require_one_symbol(symbol: str, given_as: str = "The symbol") -> None:
    """A list would be taken for its first symbol, with the others as a broker's suffix."""
    rest = symbol.replace(mention(symbol) or symbol, "", 1)
    if re.search(r"[,;]", symbol) or (mention(rest) and not same_instrument(symbol.replace(rest, ""), rest)):
        raise UserError(
            f"{given_as} {symbol!r} lists several symbols where one is expected. Give --symbol a list with commas."
        )


def listed_symbols(text: str) -> list[str]:
    """From A,B,C. A name that is given twice counts once."""
    symbols: dict[str, str] = {}
    for symbol in filter(None, map(str.strip, re.split(r"[,;]", text))):
        require_one_symbol(symbol, "--symbol")
        symbols.setdefault(symbol.casefold(), symbol)
    if not symbols:
        raise UserError(f"--symbol {text!r} names no symbol. An example: --symbol EURUSD,GBPUSD")
    return list(symbols.values())


def _best(folder: Path, symbol: str, timeframes: list[str], in_order: bool) -> Path | None:
    """Among files of these `timeframes`, the first is best. The others tie, unless they are `in_order`."""
    ranks = {}
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.suffix.lower() not in SUFFIXES or not path.is_file():
            continue
        own, named = timeframe_in(path), symbol_in(path) or stem(path)
        is_store = path.name.casefold() == store_path(folder, symbol, own or "").name.casefold()
        exact = is_store or named.casefold() == symbol.casefold()
        if (exact or same_instrument(named, symbol)) and own in (*timeframes, None):
            is_store = path == store_path(folder, named, own or "") or is_store
            place = timeframes.index(own) if own else 0
            seldom = path.suffix.lower() in SELDOM_BARS
            ranks[path] = (not exact, own is None, place if in_order else place > 0, not is_store, seldom)
    best = [path for path, rank in ranks.items() if rank == min(ranks.values())]
    if len(best) > 1:
        raise UserError(
            f"Several files in {folder} may hold {symbol}: {', '.join(path.name for path in best)}. "
            "Name one with --data, or move the others away."
        )
    return best[0] if best else None


def find(folder: Path | str, symbol: str, timeframe: str | None = None) -> Path | None:
    """The file of `symbol`'s bars in `folder`.

    The exact name beats one with a broker's suffix, a store beats a plain file, and without a
    `timeframe` H1 beats the others. A choice that is still open raises `UserError`.
    """
    return _best(Path(folder), symbol, [timeframe] if timeframe else ["H1", *SECONDS], in_order=False)


def find_source(folder: Path | str, symbol: str, timeframe: str) -> Path | None:
    """As `find`, but the file may have finer bars: those of the longest timeframe that divides `timeframe`."""
    dividing = [name for name in reversed(SECONDS) if SECONDS[timeframe] % SECONDS[name] == 0]
    return _best(Path(folder), symbol, dividing, in_order=True)


def bar_files(folder: Path, symbols: Sequence[str], timeframe: str | None) -> list[Path]:
    """The file of each of `symbols`; or without them, of every symbol that a file's name in `folder` gives."""
    if folder.is_file() or not (symbols or folder.is_dir()):
        raise UserError(
            f"{folder} is not a folder. Several symbols need a folder with a file of bars for each."
        )
    paths = []
    for symbol in symbols or _symbols_in(folder, timeframe):
        path = (
            find_source(folder, symbol, timeframe)
            if timeframe
            else find(folder, symbol, "H1") or find(folder, symbol)
        )
        if path is None:
            wanted = f" whose bars can be made into {timeframe}" if timeframe else ""
            option = f" --timeframe {timeframe}" if timeframe else ""
            raise UserError(
                f"There is no history of {symbol} in {folder.resolve()}{wanted}. "
                f"Run `goexplore sync {symbol}{option}`, or name other bars with --data."
            )
        paths.append(path)
    return paths


def _symbols_in(folder: Path, timeframe: str | None) -> list[str]:
    """A file that may be bars is never passed over in silence, since the portfolio would lack a symbol."""
    symbols: dict[str, str] = {}
    for path in sorted(folder.iterdir(), key=lambda each: each.name.casefold()):
        if path.suffix.lower() not in SUFFIXES or not path.is_file() or path.name.startswith((".", "~$")):
            continue
        if symbol := symbol_in(path):
            symbols.setdefault(symbol.casefold(), symbol)
        elif {".csv", ".parquet"} & {suffix.lower() for suffix in path.suffixes}:
            raise UserError(
                f"The name of {path} does not say which symbol it holds. Name it as in EURUSD_{timeframe or 'H1'}"
                f"{''.join(path.suffixes)}, move it away, or list the symbols with --symbol."
            )
    if not symbols:
        raise UserError(f"{folder} has no file of bars. Name each as in EURUSD_H1.csv.")
    return list(symbols.values())
