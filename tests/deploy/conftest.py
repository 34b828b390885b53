import io
import sys
import zipfile
from importlib import resources
from pathlib import Path

import pytest


def write_stand_in(path):
    script = Path(__file__).with_name("stand_in.py").read_bytes()
    if sys.platform != "win32":
        path.write_bytes(f"#!{sys.executable}\n".encode() + script)
        path.chmod(0o755)
        return
    # As pip makes a command: its launcher, the interpreter's path, and the script in a zip.
    launcher = resources.files("pip._vendor.distlib").joinpath("t64.exe").read_bytes()
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("__main__.py", script)
    path.write_bytes(launcher + f'#!"{sys.executable}"\n'.encode() + zipped.getvalue())


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a terminal of stand-in programs for a user who has no other, and returns its two folders."""
    home = tmp_path / "Zoë Müller"
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("APPDATA", str(home / "AppData/Roaming"))
    monkeypatch.delenv("WINEPREFIX", raising=False)
    monkeypatch.setitem(sys.modules, "MetaTrader5", None)

    def run(habit="", name="Брокер MT5", portable=False):
        programs = tmp_path / "Program Files" / name
        data = programs if portable else home / "AppData/Roaming/MetaQuotes/Terminal" / name.encode().hex()
        (data / "MQL5").mkdir(parents=True)
        programs.mkdir(parents=True, exist_ok=True)
        if not portable:
            (data / "origin.txt").write_text(str(programs), encoding="utf-16")
            (programs / "data.txt").write_text(str(data), encoding="utf-8")
        (programs / "habit.txt").write_text(habit, encoding="utf-8")
        for program in ("MetaEditor64.exe", "terminal64.exe"):
            write_stand_in(programs / program)
        return data, programs

    return run
