import subprocess
import sys

import pytest


def test_help_loads_no_heavy_library():
    code = "import sys; from bridge.cli.main import main; main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "reconcile" in words
    assert not {"numpy", "pydantic", "offline"} & set(words)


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
