"""The EAs that are already in place: which folder is a model's, and which verdict trades there."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from bridge.deploy.installation import read_text
from bridge.deploy.model_files import MODEL_FILE
from offline.core import atomic
from offline.core.errors import UserError
from offline.history.catalogue import same_instrument
from offline.model.folder import Manifest

UTF16_CODE = re.compile(r"\\x([0-9a-f]{4})")
PORTFOLIO = "portfolio"


def folder_for(manifest: Manifest, experts: Path) -> Path:
    """Where the model that this one succeeds is, so that a chart finds the new one in its place."""
    return (
        _portfolios_folder(manifest, experts)
        if len(manifest.symbols) > 1
        else _symbols_folder(manifest, experts)
    )


def symbols_in(folder: Path) -> list[str]:
    """What the EA in `folder` trades. Earlier versions named only their one symbol."""
    listed = re.search(r"^const string MEMBER_SYMBOL\[\] = (.*)", _header(folder), re.MULTILINE)
    if listed:
        return [_decoded(literal) for literal in re.findall(r'"([^"]*)"', listed[1])]
    symbol = _constant(folder, "MODEL_SYMBOL")
    return [] if symbol is None else [symbol]


def shared_symbols(manifest: Manifest, experts: Path) -> dict[Path, list[str]]:
    """Each EA of the model's timeframe that trades any of its symbols, with those symbols."""
    shared = {
        folder: [name for name in symbols_in(folder) if _is_among(name, manifest.symbols)]
        for folder in sorted(experts.glob("*"))
        if _constant(folder, "MODEL_TIMEFRAME_NAME") == manifest.timeframe
    }
    return {folder: symbols for folder, symbols in shared.items() if symbols}


def dropped_symbols(manifest: Manifest, folder: Path) -> list[str]:
    return [name for name in symbols_in(folder) if not _is_among(name, manifest.symbols)]


def _is_among(name: str, symbols: Sequence[str]) -> bool:
    return any(name.casefold() == symbol.casefold() or same_instrument(name, symbol) for symbol in symbols)


def _portfolios_folder(manifest: Manifest, experts: Path) -> Path:
    """That of the portfolio which has most symbols in common with this one, or else a new one."""
    shared = shared_symbols(manifest, experts)
    portfolios = [folder for folder in shared if len(symbols_in(folder)) > 1]
    if portfolios:
        return max(portfolios, key=lambda folder: len(shared[folder]))
    return atomic.unused(experts / f"{PORTFOLIO}_{manifest.timeframe}")


def _symbols_folder(manifest: Manifest, experts: Path) -> Path:
    """One for each symbol and timeframe.

    The plain name is the same for `EURUSD+` and `EURUSD#`, and for any two names of a length in another script. A mark
    then tells them apart. Capitals never do, since Windows ignores them.
    """
    symbol = manifest.symbol.casefold()
    plain = re.sub(r"[^\w-]", "_", f"{manifest.symbol}_{manifest.timeframe}", flags=re.ASCII)
    marked = f"{plain}-{hashlib.sha256(symbol.encode()).hexdigest()[:8]}"
    present = {folder.name.casefold(): folder for folder in experts.glob("*")}
    if marked.casefold() in present:
        return present[marked.casefold()]
    plain_folder = present.get(plain.casefold(), experts / plain)
    owner = _constant(plain_folder, "MODEL_SYMBOL")
    is_ours = symbol.isascii() if owner is None else owner.casefold() == symbol
    return plain_folder if is_ours else experts / marked


def require_no_worse(manifest: Manifest, folder: Path) -> None:
    """A real account that trades an `edge` EA would stop trading."""
    if manifest.verdict == "edge":
        return
    verdict = _constant(folder, "MODEL_VERDICT")
    if verdict == "edge":
        in_place = "has the verdict `edge`"
    elif verdict is None and any(folder.glob("*.ex5")):
        in_place = f"may have the verdict `edge` (its {MODEL_FILE} is missing or damaged)"
    else:
        return
    raise UserError(
        f"The EA in {folder} {in_place}, and this model's is `{manifest.verdict}`, with which a real account opens "
        "no more positions. Nothing was changed. To replace it all the same, add --replace-edge."
    )


def _constant(folder: Path, name: str) -> str | None:
    """A text that the EA in `folder` was deployed with."""
    found = re.search(rf'^#define {name} "(.*)"', _header(folder), re.MULTILINE)
    return None if found is None else _decoded(found[1])


def _header(folder: Path) -> str:
    header = folder / MODEL_FILE
    return read_text(header) if header.is_file() else ""


def _decoded(literal: str) -> str:
    codes = UTF16_CODE.sub(lambda code: chr(int(code[1], 16)), literal)
    return codes.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
