"""The EAs that are already in place: which folder is a symbol's, and which verdict trades there."""

import hashlib
import re
from pathlib import Path

from bridge.deploy.expert import MODEL_FILE
from bridge.deploy.installation import read_text
from offline.core.errors import UserError
from offline.model.folder import Manifest

UTF16_CODE = re.compile(r"\\x([0-9a-f]{4})")


def folder_for(manifest: Manifest, experts: Path) -> Path:
    """One place for each symbol and timeframe, so that a chart finds the new model where the old one was.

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
    header = folder / MODEL_FILE
    found = re.search(rf'^#define {name} "(.*)"', read_text(header) if header.is_file() else "", re.MULTILINE)
    if found is None:
        return None
    codes = UTF16_CODE.sub(lambda code: chr(int(code[1], 16)), found[1])
    return codes.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
