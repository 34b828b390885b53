import re
import subprocess
import sys

import pytest

from bridge.cli.main import COMMANDS


def test_help_loads_no_heavy_library():
    code = "import sys; from bridge.cli.main import main; main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "reconcile" in words
    assert not {"numpy", "pydantic", "offline"} & set(words)


def test_a_commands_help_loads_no_torch():
    code = (
        "import sys; from bridge.cli.main import COMMANDS, main; "
        "[main([name, '--help']) for name in COMMANDS]; print('torch' in sys.modules)"
    )
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "--qtable-levels" in words
    assert words[-1] == "False", "a learner of one file must import what loads torch inside its `learn`"


def groups_of(help_text):
    parts = re.split(r"^(\S.*):\n", help_text, flags=re.MULTILINE)[1:]
    return {title: " ".join(text.split()) for title, text in zip(parts[::2], parts[1::2], strict=True)}


def test_help_groups_the_options_and_each_learner_describes_its_own(goexplore):
    groups = groups_of(goexplore("train", "--help").out)
    assert list(groups)[:5] == [
        "Options",
        "Bars",
        "The run",
        "Account and limits",
        "With --learner goexplore",
    ]
    assert "--symbol" in groups["Bars"]
    assert "--deposit" in groups["Account and limits"]
    assert "Updates of the network [default: 6,000" in groups["With --learner fqf"]
    assert "800,000 for ppo" in groups["With --learner ppo, a2c, dqn"]
    assert "--steps" not in groups["With --learner qtable"] + groups["Options"]


def test_explores_help_shows_no_learner(goexplore):
    said = goexplore("explore", "--help").out
    assert ("--rollouts" in said, "--learner" in said, "--steps" in said) == (True, False, False)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_with_a_value_tells_its_default(goexplore, command):
    entries = re.split(r"^  (?=--)", goexplore(command, "--help").out, flags=re.MULTILINE)[1:]
    with_value = [entry for entry in entries if re.match(r"--[\w-]+ [<A-Z]", entry)]
    assert with_value
    assert [entry for entry in with_value if "[default:" not in entry] == []


def test_the_version_is_printed(goexplore):
    assert goexplore("--version").out.startswith("goexplore 0.")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["explore"], "goexplore sync EURUSD"),
        (["explore", "--from", "yesterday"], "--from"),
        (["explore", "--lot", "-1"], "lot: Input should be greater than 0"),
        (["explore", "--config", "mine.toml"], "lifetime: no such name"),
        (["explore", "--config", "absent.toml"], "absent.toml"),
    ],
)
def test_an_expected_failure_is_one_message_and_one_json_object(goexplore, tmp_path, arguments, cause):
    (tmp_path / "mine.toml").write_text("lifetime = 3", encoding="utf-8")
    outcome = goexplore(*arguments, "--json")
    assert outcome.code == 2
    assert cause in outcome.json["error"]
    assert outcome.err == f"Error: {outcome.json['error']}\n"
