"""Where a terminal keeps its files and its programs, and how those programs are started."""

import ctypes
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer

from offline.core.errors import UserError

TERMINAL, EDITOR = "terminal64.exe", "metaeditor64.exe"
DATA_FOLDERS = "MetaQuotes/Terminal"
WINE_PREFIXES = (".mt5", ".wine", "Library/Application Support/net.metaquotes.wine.metatrader5")


@dataclass(frozen=True)
class Installation:
    data: Path
    """The folder that holds MQL5. In portable mode it holds the programs too."""

    @classmethod
    def at(cls, folder: Path) -> "Installation":
        folder = folder.resolve()
        data = folder.parent if folder.name.upper() == "MQL5" else folder
        if not (data / "MQL5").is_dir():
            raise UserError(
                f"{folder} is not a terminal's data folder: it has no MQL5 folder. In the terminal, "
                "File > Open Data Folder shows the right one; --out writes to any folder."
            )
        return cls(data)

    @property
    def portable(self) -> bool:
        return _file_in(self.data, TERMINAL) is not None

    @property
    def is_a_terminals(self) -> bool:
        """Any folder that `deploy --out` has written holds MQL5 too."""
        return self.portable or (self.data / "origin.txt").is_file()

    @property
    def programs(self) -> Path:
        origin = self.data / "origin.txt"
        if self.portable or not origin.is_file():
            return self.data
        return Path(read_text(origin).strip())

    def program(self, name: str) -> Path | None:
        return _file_in(self.programs, name)

    @property
    def common_files(self) -> Path:
        """The Files folder that all of a user's terminals and their testers share."""
        roaming = os.environ.get("APPDATA")
        terminals = Path(roaming, DATA_FOLDERS) if self.portable and roaming else self.data.parent
        return terminals / "Common" / "Files"


def _file_in(folder: Path, name: str) -> Path | None:
    """Installers differ on capitals, which matters outside Windows."""
    return next((path for path in folder.glob("*.[eE][xX][eE]") if path.name.lower() == name), None)


def read_text(path: Path) -> str:
    return str(charset_normalizer.from_path(path).best() or "")


def find_installations() -> list[Installation]:
    """This user's terminals, on Windows or under Wine. Uninstalling leaves a data folder behind, which is skipped."""
    found = []
    if roaming := os.environ.get("APPDATA"):
        candidates = (Installation(mql5.parent) for mql5 in Path(roaming).glob(f"{DATA_FOLDERS}/*/MQL5"))
        found += [candidate for candidate in candidates if candidate.program(TERMINAL)]
    for prefix in filter(None, [os.environ.get("WINEPREFIX"), *WINE_PREFIXES]):
        for pattern in ("Program Files/*/MQL5", f"users/*/AppData/Roaming/{DATA_FOLDERS}/*/MQL5"):
            found += [Installation(mql5.parent) for mql5 in (Path.home() / prefix / "drive_c").glob(pattern)]
    return sorted(set(found), key=lambda installation: installation.data)


def terminal_at(place: Path) -> tuple[Path, bool]:
    """The terminal that a program, its folder or its data folder stands for, and whether it runs as portable."""
    folder = (place if place.is_dir() else place.parent).resolve()
    named = Installation(folder)
    program = (named.program(TERMINAL) or place / TERMINAL) if place.is_dir() else place
    if not (folder / "MQL5").is_dir() or not (named.portable or place.is_file()):
        return program, False

    def last_used(installation: Installation) -> str:
        return max((log.name for log in installation.data.glob("[lL]ogs/[0-9]*.log")), default="")

    # A terminal that has been run both ways has two data folders.
    ordinary = [
        each for each in find_installations() if not each.portable and each.programs.resolve() == folder
    ]
    return program, all(last_used(named) > last_used(each) for each in ordinary)


def only_installation() -> Installation | None:
    """Choosing between terminals is choosing between accounts, so that is left to the trader."""
    found = find_installations()
    if len(found) > 1:
        choices = "".join(f'\n  --terminal "{each.data}"   ({each.programs})' for each in found)
        raise UserError(f"There are {len(found)} terminals. Name one:{choices}")
    return found[0] if found else None


def under_wine() -> bool:
    """Whether Windows programs run through Wine here, as this Python itself may."""
    if sys.platform == "win32":
        return hasattr(ctypes.windll.ntdll, "wine_get_version")
    return True


def command_line(program: Path, switches: dict[str, Path | None]) -> str:
    """MetaTrader silently does nothing if the quotes take in the switch, as `subprocess` would put them."""
    parts = [f'/{name}:"{path}"' if path else f"/{name}" for name, path in switches.items()]
    return " ".join([f'"{program}"', *parts])


def run_program(program: Path, switches: dict[str, Path | None], limit_seconds: int) -> None:
    """The exit code is dropped, because it says nothing. Raises OSError if the program cannot start."""
    arguments = [
        str(program),
        *(f"/{name}:{path}" if path else f"/{name}" for name, path in switches.items()),
    ]
    try:
        subprocess.run(
            command_line(program, switches) if sys.platform == "win32" else arguments,
            cwd=program.parent,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=limit_seconds,
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        raise UserError(
            f"{program.name} had not finished after {limit_seconds} s and was stopped. Start it by hand, answer "
            "any question that it asks, close it, and try again."
        ) from error
