"""MetaEditor and the terminal as their users describe them. `habit.txt` beside the program picks the behaviour."""

import configparser
import shutil
import subprocess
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


def update():
    """Hands the command line to an updater, which may start the terminal again."""
    (data / "logs").mkdir(exist_ok=True)
    with (data / "logs/20270104.log").open("a", encoding="utf-16") as journal:
        journal.write(
            f'KQ\t0\t09:00:01.250\tLiveUpdate\tstart "{program}" /update /config:"{switches["config"]}"\n'
        )
    if habit != "updates for ever":
        (program.parent / "habit.txt").write_text("", encoding="utf-8")
    if habit == "updates and returns":
        updater = "import subprocess, sys, time; time.sleep(1); subprocess.run(sys.argv[1:])"
        subprocess.Popen([sys.executable, "-c", updater, *sys.argv])
    return 0


def terminal():
    """The test leaves the report and the log of the run beside the program."""
    with (program.parent / "starts.txt").open("a", encoding="utf-8") as starts:
        starts.write("started\n")
    if habit.startswith("updates"):
        return update()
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
