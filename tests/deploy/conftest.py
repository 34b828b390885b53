import sys
from pathlib import Path

import pytest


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
        if sys.platform == "win32":
            pytest.skip("the stand-in programs are scripts, which Windows does not start as .exe files")
        programs = tmp_path / "Program Files" / name
        data = programs if portable else home / "AppData/Roaming/MetaQuotes/Terminal" / name.encode().hex()
        (data / "MQL5").mkdir(parents=True)
        programs.mkdir(parents=True, exist_ok=True)
        if not portable:
            (data / "origin.txt").write_text(str(programs), encoding="utf-16")
            (programs / "data.txt").write_text(str(data), encoding="utf-8")
        (programs / "habit.txt").write_text(habit, encoding="utf-8")
        script = Path(__file__).with_name("stand_in.py").read_text(encoding="utf-8")
        for program in ("MetaEditor64.exe", "terminal64.exe"):
            (programs / program).write_text(f"#!{sys.executable}\n{script}", encoding="utf-8")
            (programs / program).chmod(0o755)
        return data, programs

    return run
