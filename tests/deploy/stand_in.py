"""MetaEditor and the terminal as their users describe them. `habit.txt` beside the program picks the behaviour."""

import configparser
import shutil
import sys
import time
from pathlib import Path

program = Path(sys.argv[0])
habit = (program.parent / "habit.txt").read_text(encoding="utf-8")
switches = dict(argument[1:].partition(":")[::2] for argument in sys.argv[1:])
data = (
    program.parent
    if "portable" in switches
    else Path((program.parent / "data.txt").read_text(encoding="utf-8"))
)


def editor():
    source = Path(switches["compile"])
    if habit == "hangs":
        time.sleep(60)
    if habit == "silent" or not source.is_file() or Path(switches["include"]) != data / "MQL5":
        return 0
    errors = [f"{source}(12,5) : error 256: undeclared identifier"] if habit == "errors" else []
    lines = [
        f"{source} : information: compiling",
        *errors,
        f"Result: {len(errors)} errors, 1 warnings, 900 msec",
    ]
    Path(switches["log"]).write_text("\n".join(lines), encoding="utf-16")
    if not errors and habit != "no program":
        source.with_suffix(".ex5").write_bytes(b"EX5")
    return 0 if errors else 1


def terminal():
    """The test leaves the report and the log of the run beside the program."""
    ini = configparser.ConfigParser(interpolation=None)
    ini.read(switches["config"], encoding="utf-16")
    tester = {name: value.replace("\\", "/") for name, value in ini["Tester"].items()}
    needed = [
        data / "MQL5/Experts" / tester["expert"],
        data / "MQL5/Profiles/Tester" / tester["expertparameters"],
    ]
    if (
        habit != "already running"
        and all(path.is_file() for path in needed)
        and tester["shutdownterminal"] == "1"
    ):
        shutil.copy(program.parent / "report.htm", data / f"{tester['report']}.htm")
        if (program.parent / "Files").is_dir():
            shutil.copytree(
                program.parent / "Files",
                data.parent / "Common/Files",
                copy_function=shutil.copy,
                dirs_exist_ok=True,
            )
    return 0


sys.exit(editor() if "editor" in program.name.lower() else terminal())
