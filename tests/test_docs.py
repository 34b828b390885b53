"""The manual's commands run, and its links and options exist. docs/python.md is run with the environments."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

from offline import Settings
from offline.core.settings import CommonSettings, default_in_words
from offline.learn.shared.settings import option_name
from tests.fake_terminal import FakeTerminal
from tests.markets import momentum, random_bars

ROOT = Path(__file__).parents[1]
PAGES = {
    page.relative_to(ROOT).as_posix(): page.read_text("utf-8")
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
}


def commands(page):
    blocks = re.findall(r"^```\w*\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)
    lines = re.findall(r"(?:^|&& )goexplore (.*)", "".join(blocks), re.MULTILINE)
    return [shlex.split(re.split(r"\s\s", line)[0], comments=True) for line in lines]


RUN_PAGES = ("getting-started", "method", "portfolios", "rules", "recipes")
SYMBOLS = "EURUSD GBPUSD AUDUSD NZDUSD USDJPY USDCHF USDCAD EURGBP EURJPY XAUUSD"
NO_SEARCH = ["--phases", "rewards"]
ANSWERS = {"check": (0, 3, 4), "refresh": (0, 5)}
"""Exit codes that are an answer, and no failure."""


def quicker(command):
    if command[0] == "validate":
        return ["--folds", 2, "--seeds", 1, "--workers", 1, *([] if "--long" in command else NO_SEARCH)]
    if command[0] == "train" and "article" in command:
        return ["--steps", 50]
    return ["--learner", "qtable"] if command[0] == "train" and "models/ten" in command else []


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in RUN_PAGES)])
def test_a_pages_commands_run_in_order(page, goexplore, monkeypatch, tmp_path):
    symbols = enumerate(SYMBOLS.split())
    bars = {symbol: random_bars(2700, seed, momentum, start="2022-12-12") for seed, symbol in symbols}
    FakeTerminal(bars).install(monkeypatch)
    for name in ("HOME", "USERPROFILE", "APPDATA", "WINEPREFIX"):
        monkeypatch.setenv(name, str(tmp_path))
    if page in ("docs/method.md", "docs/rules.md"):
        goexplore("sync")
    assert commands(page)
    for command in commands(page):
        outcome = goexplore(*command, *quicker(command))
        assert outcome.code in ANSWERS.get(command[0], (0,)), (command, outcome.err, outcome.out)
    assert len(pd.read_parquet(tmp_path / "history" / "EURUSD_H1.parquet")) == 2699


@pytest.mark.parametrize("page", PAGES)
def test_every_documented_option_exists(page, goexplore):
    for name, *arguments in commands(page):
        known = re.findall(r"--[\w-]+", goexplore(name, "--help").out)
        assert {"--json", *(word for word in arguments if word.startswith("--"))} <= set(known), (
            name,
            arguments,
        )


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (
                path
            )


def assert_described(settings, names, text):
    for name in names:
        field = settings.model_fields[name]
        assert f"| `{option_name(name)}` | {default_in_words(field)} | {field.description} |" in text, name


def test_the_settings_page_describes_every_common_setting():
    assert_described(Settings, CommonSettings.model_fields, PAGES["docs/settings.md"])


@pytest.mark.parametrize("name", re.findall(r"^### (\w+)", PAGES["docs/settings.md"], re.MULTILINE))
def test_a_learners_table_on_the_settings_page_is_complete(name):
    table = PAGES["docs/settings.md"].split(f"### {name}")[1].split("\n#")[0]
    settings = Settings(learner=name).chosen_learner.settings
    assert_described(settings, settings.model_fields.keys() - CommonSettings.model_fields.keys(), table)
